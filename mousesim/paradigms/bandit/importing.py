"""What the bandit needs of real trials, the Allen Institute's names, free water and baiting."""

from collections.abc import Callable, Mapping

import numpy as np

from mousesim.components.needs import HINTS, Format, Need
from mousesim.importing.checking import Checker

PROBABILITIES = "p_reward_left", "p_reward_right"
_EARNED = "earned_left", "earned_right"
_FREE = "auto_waterL", "auto_waterR"
_PROTOCOLS = {  # the Allen Institute's, and whether each is baited
    "Coupled Baiting": True,
    "Uncoupled Baiting": True,
    "Coupled Without Baiting": False,
    "Uncoupled Without Baiting": False,
}
_PRIOR = 5.0  # the most that a mouse's other sessions add to one session's log-odds of baiting

NEEDS = {
    "choice": Need("side", True, "choices", hints=HINTS["choice"]),
    "rewarded": Need("flag", True, hints=["reward", "outcome", "feedback", "success", "hit"]),
    "p_reward_left": Need("probability", key="probability_unit", hints=["probleft", "pleft"]),
    "p_reward_right": Need("probability", key="probability_unit", hints=["probright", "pright"]),
    "baiting": Need("flag"),
    "protocol": Need("text", instead_of="baiting"),
    "free_water": Need("flag"),
    **dict.fromkeys(_FREE, Need("flag", instead_of="free_water")),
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
            **{name: [name] for name in ("protocol", *_FREE)},
        },
        {"choices": {"left": [0], "right": [1], "none": [2]}},
    ),
)


def _add_free_water(trials: Checker) -> None:
    """The mouse drinks free water at the port that it chose, so that is a reward like any other."""
    choice, none = trials["choice"], np.zeros(len(trials["choice"]))
    left, right, free = (trials.get(name, none) == 1 for name in (*_FREE, "free_water"))
    paid = trials["rewarded"] & (choice == 0) & ~(left | right | free)
    if not trials.format:
        doubt = "as a third port would be, or free water that no column free_water marks"
        trials.expect(~paid, f"a trial without a choice was rewarded, {doubt}")
    trials.note("trials have a reward but no choice; it was not earned, and does not count", paid)
    trials.note("trials have free water", left | right | free)
    free |= (left & (choice == -1)) | (right & (choice == 1))
    drunk = free & (choice != 0)
    trials.note("trials have free water at the chosen port, and count as rewarded", drunk)
    trials.require("reward", ~drunk | (trials.get("reward", 1) > 0), "leaves out the free water")
    trials["rewarded"] = (trials["rewarded"] & (choice != 0)) | drunk
    if trials.keys() & {*_FREE, "free_water"}:
        trials["free_water"] = free


def check(trials: Checker) -> None:
    """Leaves the task's columns, with `baiting` NaN where it is not known."""
    choice = trials["choice"]
    if trials.keys() & _EARNED:
        left, right = (trials[name] == 1 for name in _EARNED)
        elsewhere = (left & (choice == 1)) | (right & (choice == -1))
        trials.expect(~elsewhere, "the port that was not chosen gave a reward")
        trials["rewarded"] = (left & (choice != 1)) | (right & (choice != -1))
        del trials["earned_left"], trials["earned_right"]
    _add_free_water(trials)
    trials["ignoring"] = choice == 0
    trials["baiting"] = trials.get("baiting", np.full(len(choice), np.nan)).astype(float)
    for protocol, baited in _PROTOCOLS.items():
        trials["baiting"][trials.get("protocol") == protocol] = baited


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
    return np.where(trials.get("free_water", False), 0, evidence)


def complete(trials: dict[str, np.ndarray], note: Callable[..., None]) -> None:
    """Where the table does not say, a session is baited if its rewards are likelier that way."""
    if "free_water" in trials:
        trials["free_water"] = trials["free_water"] == 1  # it is None where a file lacks the column
    given = trials["baiting"].astype(float)
    unknown = np.isnan(given)
    sessions = np.unique(trials["session"], return_inverse=True)[1]
    own = np.bincount(sessions, _evidence_of_baiting(trials))
    inferred = (own + (own.sum() - own).clip(-_PRIOR, _PRIOR) > 1e-6)[sessions]
    note("trials are in sessions whose rewards show baiting; see baiting", unknown & inferred)
    trials["baiting"] = np.where(unknown, inferred, given == 1)
