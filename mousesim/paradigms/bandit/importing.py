"""What the bandit needs of real trials, the Allen Institute's names for them, and baiting."""

from collections.abc import Callable, Mapping

import numpy as np

from mousesim.components.needs import HINTS, Format, Need
from mousesim.importing.checking import Checker

PROBABILITIES = "p_reward_left", "p_reward_right"
_EARNED = "earned_left", "earned_right"
_PRIOR = 5.0  # the most that a mouse's other sessions add to one session's log-odds of baiting

NEEDS = {
    "choice": Need("side", True, "choices", hints=HINTS["choice"]),
    "rewarded": Need("flag", True, hints=HINTS["outcome"]),
    "p_reward_left": Need("probability", key="probability_unit", hints=["probleft", "pleft"]),
    "p_reward_right": Need("probability", key="probability_unit", hints=["probright", "pright"]),
    "baiting": Need("flag"),
    **dict.fromkeys(_EARNED, Need("flag", instead_of="rewarded")),
}

FORMATS = (
    Format(
        "the Allen Institute's NWB",
        ["animal_response", "rewarded_historyL", "rewarded_historyR"],
        {
            "choice": ["animal_response"],
            "earned_left": ["rewarded_historyL"],
            "earned_right": ["rewarded_historyR"],
            "p_reward_left": ["reward_probabilityL"],
            "p_reward_right": ["reward_probabilityR"],
        },
        {"choices": {"left": [0], "right": [1], "none": [2]}},
    ),
)


def check(trials: Checker) -> None:
    """Leaves `rewarded` true for earned rewards alone, and `baiting` NaN where it is not known."""
    choice = trials["choice"]
    if "rewarded" not in trials:
        left, right = (trials[name] == 1 for name in _EARNED)
        elsewhere = (left & (choice == 1)) | (right & (choice == -1))
        trials.expect(~elsewhere, "the port that was not chosen gave a reward")
        trials["rewarded"] = np.where(choice == 1, right, left & (choice == -1))
        trials["rewarded"] |= (choice == 0) & (left | right)
    for name in _EARNED:
        trials.pop(name, None)
    free = trials["rewarded"] & (choice == 0)
    trials.note("trials have a reward but no choice; it was not earned, and does not count", free)
    trials["rewarded"] = trials["rewarded"] & ~free
    trials["ignoring"] = choice == 0
    trials["baiting"] = trials.get("baiting", np.full(len(choice), np.nan)).astype(float)


def _evidence_of_baiting(trials: Mapping[str, np.ndarray]) -> np.ndarray:
    """For each trial, the log-likelihood of its outcome with baiting, less that without."""
    choice, rows = trials["choice"], np.arange(len(trials["choice"]))
    opens = np.diff(trials["session"], prepend=np.nan) != 0
    opens |= np.diff(trials["trial"], prepend=np.nan) != 1
    evidence = np.zeros(len(rows))
    for side, name in zip((-1, 1), PROBABILITIES, strict=True):
        plain = np.nan_to_num(trials[name].astype(float))
        emptied = np.maximum.accumulate(rows * (opens | (np.roll(choice, 1) == side)))
        misses = np.log1p(-plain.clip(0, 0.999))
        total = np.cumsum(misses)
        baited = -np.expm1(total - (total - misses)[emptied])
        chances = np.clip([baited, plain], 0.01, 0.99)
        with_it, without = np.log(np.where(trials["rewarded"], chances, 1 - chances))
        evidence += (with_it - without) * ((choice == side) & ~np.isnan(trials[name]))
    return evidence


def complete(trials: dict[str, np.ndarray], note: Callable[..., None]) -> None:
    """Where the table does not say, a session is baited if its rewards are likelier that way."""
    given = trials["baiting"].astype(float)
    unknown = np.isnan(given)
    sessions = np.unique(trials["session"], return_inverse=True)[1]
    own = np.bincount(sessions, _evidence_of_baiting(trials))
    inferred = (own + (own.sum() - own).clip(-_PRIOR, _PRIOR) > 1e-6)[sessions]
    note("trials are in sessions whose rewards show baiting; see baiting", unknown & inferred)
    trials["baiting"] = np.where(unknown, inferred, given == 1)
