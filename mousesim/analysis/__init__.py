"""Analyses: tables in, tables out, the same for real and simulated mice."""
# ruff: noqa: F401

import inspect

from mousesim.analysis import data
from mousesim.analysis.activations import (
    filter_pictures,
    layer_activations,
    pixel_features,
    untrained,
)
from mousesim.paradigms.bandit.tables import bandit_curves, bandit_summary
from mousesim.paradigms.joystick.spatial import (
    classify_units,
    discounted_success,
    policy_field,
    spatial_maps,
)
from mousesim.paradigms.pavlovian.dopamine import cue_errors
from mousesim.paradigms.wheel.behaviour import (
    block_shift,
    learning_curve,
    psychometric,
    response_times,
    session_course,
    summary,
    time_distribution,
    trials_to_criterion,
    trials_to_learn,
)
from mousesim.paradigms.wheel.decoding import block_activity, decode_block, overall_difference
from mousesim.paradigms.wheel.dopamine import wheel_errors
from mousesim.paradigms.wheel.history import history_weights, switch_curve, switch_tau
from mousesim.paradigms.wheel.movements import movement_summary, movements, trajectories
from mousesim.paradigms.wheel.psychometric_fit import erf_curve, fit_psychometric
from mousesim.paradigms.wheel.samples import wheel_traces
from mousesim.paradigms.wheel.training import training_days
from mousesim.paradigms.wheel.trials import under_test
from mousesim.stats.actions import decode_actions, motor_regressors
from mousesim.stats.encoding import delayed, encode, haemodynamic
from mousesim.stats.filters import filter_predictivity, nuisance_invariance
from mousesim.stats.groups import (
    compare,
    compare_groups,
    compare_interventions,
    compare_paired,
    mice_needed,
)
from mousesim.stats.rsa import compare_rdms, noise_ceiling, rdm, rdm_test
from mousesim.stats.trials import across_mice

__all__ = [name for name in dir() if not name.startswith("_") and callable(globals()[name])]

for _name in __all__:
    _found = globals()[_name]
    if ".wheel." in _found.__module__ and "trials" in inspect.signature(_found).parameters:
        globals()[_name] = data.taking_data(_found)
