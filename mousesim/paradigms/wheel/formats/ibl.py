"""The names under which IBL's trials are published."""

import numpy as np
import pandas as pd

from mousesim.paradigms.wheel.formats.standard import Source
from mousesim.runs.reading import Columns

EXPORT = (
    *("trial_num", "session_num", "stim_probability_left", "contrast", "position"),
    *("response_choice", "trial_correct"),
)
ALF = ("contrastLeft", "contrastRight", "choice", "feedbackType")
NWB = ("gabor_stimulus_contrast", "gabor_stimulus_side", "mouse_wheel_choice", "is_mouse_rewarded")

_TURNS = {"counter_clockwise": 1, "clockwise": -1, "left": -1, "right": 1, "-1": 1, "1": -1}
_NO_TURN = dict.fromkeys(["none", "no_go", "nogo", "no_response", "timeout", "0", ""], 0)


def _optional(table: Columns, *names: str) -> pd.Series:
    name = table.first_of(*names)
    return table.numbers(name) if name else pd.Series(np.nan, table.cells.index)


def from_export(table: Columns, mouse: str) -> Source:
    """A CSV export of the database: all sessions of a mouse, with +1 for a rightward choice."""
    strength, side = table.fraction("contrast"), np.sign(table.numbers("position")).fillna(0)
    table.require("position", (side != 0) | (strength == 0), "names no side")
    trials = {
        "session": table.whole("session_num"),
        "trial": table.whole("trial_num"),
        "p_right": 1 - table.fraction("stim_probability_left"),
        "side": side.astype(int),
        "strength": strength,
        "choice": table.among("response_choice", -1, 0, 1),
        "correct": table.among("trial_correct", 0, 1) == 1,
        "response_time": _optional(table, "reaction_time"),
    }
    return Source(mouse, table.path, pd.DataFrame(trials))


def _session(table: Columns, mouse: str, onset: str, response: str, **trials: pd.Series) -> Source:
    notes = []
    if response not in table and (feedback := table.first_of("feedback_times", "feedback_time")):
        notes.append(f"there is no {response}, so response times run to {feedback}")
        response = feedback
    p_left = table.fraction("probabilityLeft", optional=True) if "probabilityLeft" in table else 0.5
    frame = pd.DataFrame(trials).assign(
        session=1,
        trial=np.arange(len(table.cells)) + 1,
        p_right=1 - p_left,
        response_time=_optional(table, response) - _optional(table, onset),
    )
    return Source(mouse, table.path, frame, sides_are_named=True, notes=notes)


def _turns(table: Columns, column: str) -> pd.Series:
    """+1 for a rightward choice. ALF's number for it is -1, and the wheel turns anticlockwise."""
    words = table.text(column).str.lower().str.replace(r"[ -](?=[a-z])", "_", regex=True)
    turns = words.str.replace(r"^\+|[.,]0+$", "", regex=True).map(_TURNS | _NO_TURN)
    table.require(column, turns.notna(), "is not a choice")
    return turns.astype(int)


def from_alf(table: Columns, mouse: str) -> Source:
    """One session under ALF's names, or those of older NWB files, which differ only in spelling."""
    left, right = (table.fraction(name, optional=True) for name in ALF[:2])
    table.require(ALF[0], left.notna() | right.notna(), "is missing, and so is contrastRight")
    table.require(ALF[0], ~((left > 0) & (right > 0)), "comes with a grating on the right too")
    # The absent side is NaN, so at zero contrast it is the NaN that tells the side.
    side = np.sign(right.fillna(-1) - left.fillna(-1)).astype(int)
    return _session(
        table,
        mouse,
        table.first_of("stimOn_times", "stim_on_time") or "stimOn_times",
        table.first_of("response_times", "response_time") or "response_times",
        side=side,
        strength=np.fmax(left, right),
        choice=_turns(table, "choice"),
        correct=table.among("feedbackType", -1, 0, 1) == 1,
    )


def from_nwb(table: Columns, mouse: str) -> Source:
    """One session under the names of IBL's NWB converter."""
    side = table.text(NWB[1]).str.lower().map({"left": -1, "right": 1, "none": 0, "": 0})
    strength = table.fraction(NWB[0], scale=100)
    table.require(NWB[1], side.notna() & ((side != 0) | (strength == 0)), "is not left or right")
    return _session(
        table,
        mouse,
        "gabor_stimulus_onset_time",
        "choice_registration_time",
        side=side.astype(int),
        strength=strength,
        choice=_turns(table, NWB[2]),
        correct=table.among(NWB[3], 0, 1) == 1,
    )


READERS = {EXPORT: from_export, ALF: from_alf, NWB: from_nwb}
