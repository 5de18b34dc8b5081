"""How a task says what it needs of a real animal's table."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

Kind = Literal[
    "number", "whole", "flag", "text", "side", "choice", "time", "fraction", "probability"
]


class Need(NamedTuple):
    """A column to read.

    A "side" is -1, +1 or 0 for none. A "choice" is one too, unless it is written in whole numbers,
    which are kept. A "fraction" is from -1 to 1. `key` is the mapping's key for the values of a
    side, or the unit of a fraction or a probability. It is `also` found under other names, and a
    draft mapping offers a column whose name has one of the `hints`. One that serves `instead_of`
    another is read only where a mapping or a format names it. A draft guesses which value is left
    only if the table has the columns that the task has it `checked_against`.
    """

    kind: Kind
    required: bool = False
    key: str = ""
    also: Sequence[str] = ()
    hints: Sequence[str] = ()
    instead_of: str = ""
    checked_against: Sequence[str] = ()


class Format(NamedTuple):
    """A published table, which is read without a mapping if it has all the columns of `marks`.

    `columns` and `settings` are as in a mapping. Of several columns, a trial takes the first value.
    """

    name: str
    marks: Sequence[str]
    columns: Mapping[str, Sequence[str]]
    settings: Mapping[str, Any] = {}


GENERAL_NEEDS = {
    "forced": Need("flag", also=["forced_choice", "forced_trial", "is_forced", "is_forced_choice"]),
    "free_choice": Need("flag"),
    "reward": Need("number"),
}
"""What is read for any task, unless it has a column of that name itself."""

HINTS = {
    "choice": ("choice", "resp", "keys", "answer", "action", "turn", "port"),
    "outcome": ("correct", "corr", "outcome", "feedback", "success", "reward", "hit", "acc"),
    "time": ("rt", "reaction", "latency", "responsetime", "resptime"),
}


def usual_need(annotation: Any, role: str | None) -> Need:
    """For a task's column of this type and role."""
    kinds: dict[Any, Kind] = {bool: "flag", int: "whole", str: "text"}
    hints = HINTS.get(role or "", ())
    if role == "time":
        return Need("time", hints=hints)
    if role == "choice" and annotation is int:
        return Need("choice", True, "choices", hints=hints)
    return Need(kinds.get(annotation, "number"), role is not None, hints=hints)
