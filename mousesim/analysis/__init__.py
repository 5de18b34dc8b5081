"""Analyses: tables in, tables out, the same for real and simulated mice."""

from mousesim.paradigms.joystick.spatial import (
    classify_units,
    discounted_success,
    policy_field,
    spatial_maps,
)
from mousesim.paradigms.pavlovian.dopamine import cue_errors, wheel_errors
from mousesim.paradigms.wheel.behaviour import (
    block_shift,
    learning_curve,
    psychometric,
    response_times,
    summary,
    time_distribution,
    trials_to_criterion,
    trials_to_learn,
)
from mousesim.paradigms.wheel.decoding import block_activity, decode_block, overall_difference
from mousesim.paradigms.wheel.history import history_weights, switch_curve, switch_tau
from mousesim.paradigms.wheel.movements import movement_summary, movements, trajectories
from mousesim.paradigms.wheel.psychometric_fit import erf_curve, fit_psychometric
from mousesim.runs.samples import wheel_traces
from mousesim.stats.actions import decode_actions, motor_regressors
from mousesim.stats.activations import filter_pictures, layer_activations, pixel_features, untrained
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
from mousesim.stats.trials import across_mice, under_test

__all__ = [
    "across_mice",
    "block_activity",
    "block_shift",
    "classify_units",
    "compare",
    "compare_groups",
    "compare_interventions",
    "compare_paired",
    "compare_rdms",
    "cue_errors",
    "decode_actions",
    "decode_block",
    "delayed",
    "discounted_success",
    "encode",
    "erf_curve",
    "filter_pictures",
    "filter_predictivity",
    "fit_psychometric",
    "haemodynamic",
    "history_weights",
    "layer_activations",
    "learning_curve",
    "mice_needed",
    "motor_regressors",
    "movement_summary",
    "movements",
    "noise_ceiling",
    "nuisance_invariance",
    "overall_difference",
    "pixel_features",
    "policy_field",
    "psychometric",
    "rdm",
    "rdm_test",
    "response_times",
    "spatial_maps",
    "summary",
    "switch_curve",
    "switch_tau",
    "time_distribution",
    "trajectories",
    "trials_to_criterion",
    "trials_to_learn",
    "under_test",
    "untrained",
    "wheel_errors",
    "wheel_traces",
]
