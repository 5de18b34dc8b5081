"""The models that a fit to a mouse on the wheel is scored beside."""

import numpy as np

from mousesim.components.task import Trials
from mousesim.numerics.history import trace
from mousesim.paradigms.wheel.statistics import block_sides

_KERNEL_TRIALS = 5


def baselines(trials: Trials) -> dict[str, list[np.ndarray]]:
    """tanh(5 × contrast): alone, with the block's side, and with a fading mean of earlier sides."""
    seen = np.tanh(5 * trials["contrast"])
    return {
        "contrast": [seen],
        "true-block": [seen, block_sides(trials["p_right"])],
        "stimulus-kernel": [seen, trace(trials["side"], trials, _KERNEL_TRIALS)],
    }
