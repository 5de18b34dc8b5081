"""What the wheel task needs of real trials, IBL's names for them, and what must hold."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mousesim.components.needs import HINTS, Format, Need
from mousesim.importing.checking import MAX_EXCEPTIONS, Checker
from mousesim.importing.values import MIN_JUDGED
from mousesim.paradigms.wheel.samples import WHEEL
from mousesim.support.errors import InputError
from mousesim.support.lazy import pd

RADIUS, AZIMUTH, USUAL_GAIN = 31.0, 35.0, 4.0
"""IBL's wheel (mm), how far the stimulus must move for a choice (°), and how it moves (°/mm)."""

MAX_UNLOGGED = 3
"""A block goes on through this many trials in a row that log no probability."""

_STRENGTHS = "contrast", "coh", "strength", "intensity", "stim", "level"
_SIDES = "side", "stim", "direction", "dir", "position", "location", "target"
NEEDS = {
    "contrast": Need("fraction", True, "contrast_unit", hints=_STRENGTHS),
    "contrast_left": Need("fraction", key="contrast_unit", instead_of="contrast"),
    "contrast_right": Need("fraction", key="contrast_unit", instead_of="contrast"),
    "choice": Need(
        "side", True, "choices", hints=HINTS["choice"], checked_against=["side", "correct"]
    ),
    "side": Need("side", key="sides", hints=_SIDES),
    "position": Need("number", instead_of="side"),
    "correct": Need("flag", hints=HINTS["outcome"]),
    "response_time": Need("time", hints=HINTS["time"]),
    "p_right": Need(
        "probability", key="probability_unit", also=["probabilityRight"], hints=["probright"]
    ),
    "p_left": Need(
        "probability", key="probability_unit", also=["probabilityLeft"], hints=["probleft"]
    ),
    "side_known": Need("flag"),
    "logged_p_right": Need("probability"),
}

_TURNS = {  # ALF's number for a rightward choice is -1, and the wheel then turns anticlockwise
    "left": [1, "clockwise", "left"],
    "right": [
        -1,
        "counter_clockwise",
        "counter-clockwise",
        "counterclockwise",
        "counter clockwise",
        "right",
    ],
    "none": [
        0,
        "none",
        "no_go",
        "no-go",
        "no go",
        "nogo",
        "no_response",
        "no response",
        "timeout",
        "na",
    ],
}
_ALF = {
    "contrast_left": ["contrastLeft"],
    "contrast_right": ["contrastRight"],
    "choice": ["choice"],
    "correct": ["feedbackType"],
}
_MARKS = [name for (name,) in _ALF.values()]
_EXPORT = {
    "p_left": ["stim_probability_left"],
    "contrast": ["contrast"],
    "position": ["position"],
    "choice": ["response_choice"],
    "correct": ["trial_correct"],
}
_NWB = {
    "contrast": ["gabor_stimulus_contrast"],
    "side": ["gabor_stimulus_side"],
    "choice": ["mouse_wheel_choice"],
    "correct": ["is_mouse_rewarded"],
}


def _timed(response: list[str], onset: list[str]) -> dict[str, list[str]]:
    return {"p_left": ["probabilityLeft"], "response_time": response, "onset": onset}


EXPORT = Format(
    "IBL's export",
    [name for (name,) in _EXPORT.values()],
    _EXPORT | {"response_time": ["reaction_time"]},
    {"choices": {"none": [0, "na"]}},
)
FORMATS = (
    EXPORT,
    Format(
        "IBL's older NWB",
        [*_MARKS, "stim_on_time"],
        _ALF | _timed(["response_time", "feedback_time"], ["stim_on_time", "go_cue_time"]),
        {"choices": _TURNS},
    ),
    Format(
        "ALF",
        _MARKS,
        _ALF | _timed(["response_times", "feedback_times"], ["stimOn_times", "goCue_times"]),
        {"choices": _TURNS},
    ),
    Format(
        "IBL's NWB",
        [name for (name,) in _NWB.values()],
        _NWB
        | _timed(
            ["choice_registration_time", "feedback_time"],
            ["gabor_stimulus_onset_time", "auditory_cue_time"],
        ),
        {"choices": _TURNS, "contrast_unit": "percent"},
    ),
)


def _stimuli(trials: Checker) -> tuple[np.ndarray, np.ndarray]:
    """The side, which is 0 where the table does not tell it, and the unsigned contrast."""
    if "contrast" not in trials:
        left, right = trials["contrast_left"], trials["contrast_right"]
        other = trials.called("contrast_right")
        trials.require(
            "contrast_left", ~np.isnan(np.fmax(left, right)), f"is missing, and so is {other}"
        )
        trials.require(
            "contrast_left", ~((left > 0) & (right > 0)), "comes with a grating on the right too"
        )
        # The absent side is NaN, so at zero contrast it is the NaN that tells the side.
        return np.sign(np.nan_to_num(right, nan=-1) - np.nan_to_num(left, nan=-1)), np.fmax(
            left, right
        )
    contrast = trials["contrast"]
    signed = (contrast < 0).any()
    for name in {"side", "position"} & trials.keys():
        side = np.sign(np.nan_to_num(trials[name]))
        agrees = (contrast == 0) | (side == np.sign(contrast) if signed else side != 0)
        trials.require(name, agrees, f"does not agree with {trials.called('contrast')}")
        return side * trials.get("side_known", 1), np.abs(contrast)
    if not signed:
        if "correct" not in trials:
            trials.refuse(
                f"{trials.called('contrast')} has no sign, so map a side or a correct column"
            )
        trials.note("no column tells the stimulus's side, so it is taken from choice and correct")
    return np.sign(contrast) * signed, np.abs(contrast)


def _check_rewards(trials: Checker, side: np.ndarray) -> None:
    """Against the choices' signs, which published sessions are known to have either way."""
    choice, correct = trials["choice"], trials["correct"]
    judged = (choice != 0) & (side != 0)
    against = judged & ((choice == side) != correct)
    most = 1 - MAX_EXCEPTIONS
    if trials.format not in (None, EXPORT):
        share = trials.in_session(judged)
        turned = (share > 0) & (trials.in_session(against) >= most * share)
        if against.sum() < most * judged.sum():  # a session must then be long enough to tell
            turned &= np.bincount(trials.sessions, judged)[trials.sessions] >= MIN_JUDGED
        trials.note(
            "trials' choices were reversed, as their rewards show, and are put right", turned
        )
        trials["choice"], against = np.where(turned, -choice, choice), judged & (against != turned)
    elif judged.any() and against.sum() >= most * judged.sum():
        trials.refuse(
            "the rewards show that left and right are reversed in the choices or in the stimuli. "
            "Say in the mapping which values mean left and right"
        )
    complaint = "the reward does not follow from the choice and the side"
    trials.expect(~against & ~(correct & (choice == 0)), complaint)


def check(trials: Checker) -> None:
    """Leaves the task's columns, with `side` 0 where it is unknown, and `contrast` unsigned."""
    if trials.format and not trials["choice"].all():
        trials.leave_out(
            trials.in_session(trials.blank("choice")) == 1, "it has no choices, as in habituation"
        )
    side, strength = _stimuli(trials)
    if "correct" in trials:
        _check_rewards(trials, side)
    else:
        known = (side != 0) | (trials["choice"] == 0)
        trials.require("contrast", known, "needs a side or a correct column")
        trials.note("there is no correct column, so the choices' sign is unchecked")
    choice, rows = trials["choice"], len(side)
    correct = trials.get("correct", choice == side) & (choice != 0)
    p_right = trials.get("p_right", 1 - trials.get("p_left", np.full(rows, 0.5))).round(6)
    columns = {
        "p_right": p_right,
        "side": np.where(side != 0, side, choice * np.where(correct, 1, -1)).astype(int),
        "contrast": strength.round(6),
        "choice": choice,
        "correct": correct,
        "logged_p_right": trials.get("logged_p_right", p_right),
        "from_ibl": np.full(rows, trials.format is not None),
    }
    for name in trials.keys() & NEEDS.keys() - {"response_time"}:
        del trials[name]
    trials.update(columns)


def _has_ibl_blocks(p_right: np.ndarray) -> bool:
    """Whether a session has 80/20 blocks, not the probabilities with which training fights bias."""
    biased = p_right != 0.5
    if not (~biased | (p_right == 0.2) | (p_right == 0.8)).all():
        return False
    edges = np.flatnonzero(np.diff(p_right, prepend=-1, append=-1))
    returns = (biased[:-1] & ~biased[1:]).any()
    return bool(not returns or np.median(np.diff(edges)[biased[edges[:-1]]]) >= 10)


def _blocks(logged: np.ndarray, from_ibl: bool) -> np.ndarray | None:
    """One session's probabilities, if it has blocks."""
    missing = np.isnan(logged)
    known = logged[~missing]
    if (known == 0.5).all() or (from_ibl and not _has_ibl_blocks(known)):
        return None
    if not missing.any():
        return logged
    runs = np.cumsum(~missing)
    short = np.bincount(runs, missing)[runs] <= MAX_UNLOGGED
    return np.where(missing & ~short, 0.5, known[(runs - 1).clip(0)])


def complete(trials: dict[str, np.ndarray], note: Callable[..., None]) -> None:
    """Finds the sessions that have blocks, and gives every trial a side."""
    logged, from_ibl = trials["p_right"], trials.pop("from_ibl")
    p_right, blocks = np.full(len(logged), 0.5), np.zeros(len(logged), bool)
    edges = np.flatnonzero(np.diff(trials["session"], prepend=-1, append=-1))
    for rows in map(slice, edges[:-1], edges[1:]):
        if (own := _blocks(logged[rows], from_ibl[rows.start])) is not None:
            p_right[rows], blocks[rows] = own, True
    # The table has no way to leave a side out, so it gets the likelier one, and `side_known`.
    known = trials["side"] != 0
    side = np.where(known, trials["side"], np.where(p_right > 0.5, 1, -1))
    phase = pd.Categorical.from_codes(blocks.astype(np.int8), ["training", "test"])
    trials.update(phase=phase, p_right=p_right, side=side, side_known=known)
    trials["contrast"] = side * trials["contrast"] + 0.0
    if not np.isnan(times := trials["response_time"]).all():
        note("trials have no response time, or one that is not positive", ~(times > 0))
    note("unanswered trials have no side, and got the likelier one; see side_known", ~known)
    note("trials log no probability; see p_right", np.isnan(logged))
    unused = ~np.isnan(logged) & (logged != p_right)
    note("trials log a probability that is no block; their p_right is 0.5", unused)


def _threshold(settings: Any, turns: np.ndarray) -> float:
    """The turn that makes a choice (radians), by the rig's settings, or else by those that did."""
    if settings is None:
        usual = np.median(np.abs(turns)) * RADIUS if len(turns) >= MIN_JUDGED else 0
        settings = {"STIM_GAIN": max(round(AZIMUTH / usual), 1) if usual > 0 else USUAL_GAIN}
    with contextlib.suppress(AttributeError, LookupError, TypeError, ValueError, ZeroDivisionError):
        azimuth = settings.get("STIM_POSITIONS", [AZIMUTH])[0]
        distance = abs(float(azimuth) / float(settings["STIM_GAIN"]))
        if 0 < distance < np.inf:
            return distance / RADIUS
    raise InputError("the rig's settings give no STIM_GAIN, so the wheel is not read")


def wheel(trials: Mapping[str, np.ndarray], load: Callable[[str], Any]) -> dict[str, pd.DataFrame]:
    """Each trial's turn, every 10 ms. Anticlockwise, which is positive, is a rightward choice."""
    times, turned = load("wheel.timestamps"), load("wheel.position")
    timed = (trials["response_time"] > 0) & (trials["response_time"] <= 120)
    if times is None or turned is None or "onset" not in trials or not timed.any():
        return {}
    times, turned = times.squeeze(), turned.squeeze()
    alike = times.ndim == 1 and times.shape == turned.shape and len(times) > 1
    if (
        not alike
        or {times.dtype.kind, turned.dtype.kind} - {*"iuf"}
        or not (np.diff(times) >= 0).all()
    ):
        raise InputError("the wheel's times and positions do not match")
    steps = np.ceil(trials["response_time"][timed] * 100 - 1e-6).astype(int)
    row = np.repeat(np.flatnonzero(timed), steps)
    since = (np.arange(len(row)) - np.repeat(np.cumsum(steps) - steps, steps) + 1) / 100
    onset = trials["onset"][row]
    change = np.interp(onset + since, times, turned) - np.interp(onset, times, turned)
    at_choices = change[np.cumsum(steps) - 1][trials["choice"][timed] != 0]
    threshold = _threshold(load("taskSettings.raw"), at_choices)
    trace = {"trial": trials["trial"][row], "time": since, "position": change / threshold}
    return {WHEEL: pd.DataFrame(trace)}
