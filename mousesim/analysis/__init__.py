"""Analyses: tables in, tables out, the same for real and simulated mice."""

from mousesim.analysis.behaviour import (
    block_shift,
    learning_curve,
    psychometric,
    response_times,
    summary,
    time_distribution,
    trials_to_criterion,
)
from mousesim.analysis.decoding import block_activity, decode_block, overall_difference
from mousesim.analysis.groups import compare, compare_groups, mice_needed
from mousesim.analysis.history import history_weights, switch_curve, switch_tau
from mousesim.analysis.psychometric_fit import erf_curve, fit_psychometric
from mousesim.analysis.trials import across_mice, under_test
from mousesim.analysis.wheel import movement_summary, movements, trajectories
from mousesim.runs.samples import wheel_traces

__all__ = [
    "across_mice",
    "block_activity",
    "block_shift",
    "compare",
    "compare_groups",
    "decode_block",
    "erf_curve",
    "fit_psychometric",
    "history_weights",
    "learning_curve",
    "mice_needed",
    "movement_summary",
    "movements",
    "overall_difference",
    "psychometric",
    "response_times",
    "summary",
    "switch_curve",
    "switch_tau",
    "time_distribution",
    "trajectories",
    "trials_to_criterion",
    "under_test",
    "wheel_traces",
]
