"""Analyses: tables in, tables out, the same for real and simulated mice."""

from mousesim.analysis.behaviour import (
    block_shift,
    learning_curve,
    psychometric,
    response_times,
    summary,
    time_distribution,
    trials_to_criterion,
    trials_to_learn,
)
from mousesim.analysis.decoding import block_activity, decode_block, overall_difference
from mousesim.analysis.dopamine import cue_errors, wheel_errors
from mousesim.analysis.groups import compare, compare_groups, compare_paired, mice_needed
from mousesim.analysis.history import history_weights, switch_curve, switch_tau
from mousesim.analysis.psychometric_fit import erf_curve, fit_psychometric
from mousesim.analysis.spatial import classify_units, discounted_success, policy_field, spatial_maps
from mousesim.analysis.trials import across_mice, under_test
from mousesim.analysis.wheel import movement_summary, movements, trajectories
from mousesim.runs.samples import wheel_traces

__all__ = [
    "across_mice",
    "block_activity",
    "block_shift",
    "classify_units",
    "compare",
    "compare_groups",
    "compare_paired",
    "cue_errors",
    "decode_block",
    "discounted_success",
    "erf_curve",
    "fit_psychometric",
    "history_weights",
    "learning_curve",
    "mice_needed",
    "movement_summary",
    "movements",
    "overall_difference",
    "policy_field",
    "psychometric",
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
    "wheel_errors",
    "wheel_traces",
]
