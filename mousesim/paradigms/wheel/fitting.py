"""What a fit to a mouse on the wheel compares, and the models that it is scored beside."""

import numpy as np

from mousesim.components.task import Trials
from mousesim.numerics.history import choice_traces, trace
from mousesim.paradigms.wheel.statistics import block_sides

_CONTRASTS = np.array([0, 0.0625, 0.125, 0.25, 0.5, 1])
_MIN_TRIALS = 20  # for a regressor
_KERNEL_TRIALS = 5


def levels(trials: Trials) -> tuple[np.ndarray, np.ndarray]:
    """The nearest of IBL's contrasts; and the rewarded side, or at zero contrast the block's."""
    level = np.searchsorted((_CONTRASTS[1:] + _CONTRASTS[:-1]) / 2, np.abs(trials["contrast"]))
    return level, np.where(level == 0, block_sides(trials["p_right"]), trials["side"])


def regressors(trials: Trials) -> list[np.ndarray]:
    """The block, the side at each contrast, earlier choices, and their use at two contrasts."""
    choices, sides = trials["choice"], trials["side"]
    level, blocks = levels(trials)[0], block_sides(trials["p_right"])
    stimuli = [np.ones(len(blocks)), blocks, blocks * (level == 0)]
    stimuli += [sides * (level == i) for i in range(len(_CONTRASTS))]
    met = [x for x in stimuli if np.count_nonzero(x[trials["counted"]]) >= _MIN_TRIALS]
    past, lean = choice_traces(choices, choices == sides, trials), trace(choices, trials, 4)
    return [*met, *past, lean * (level == 0), lean * (level >= 4)]


def baselines(trials: Trials) -> dict[str, list[np.ndarray]]:
    """tanh(5 × contrast): alone, with the block's side, and with a fading mean of earlier sides."""
    seen = np.tanh(5 * trials["contrast"])
    return {
        "contrast": [seen],
        "true-block": [seen, block_sides(trials["p_right"])],
        "stimulus-kernel": [seen, trace(trials["side"], trials, _KERNEL_TRIALS)],
    }
