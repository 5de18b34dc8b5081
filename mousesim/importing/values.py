"""Reads a column as the kind of value that a task needs."""

import contextlib
from typing import Any

import numpy as np

from mousesim.components.needs import GENERAL_NEEDS, Need
from mousesim.importing.cells import MISSING, TRUTH, NeedsMapping, Sheet, Words, normal, plain
from mousesim.importing.mapping import Codes, TableMapping
from mousesim.support.errors import InputError

FLAGS = dict.fromkeys(["y", "t", "correct", "hit", "rewarded"], "1") | dict.fromkeys(
    ["n", "f", "incorrect", "error", "wrong", "miss", "unrewarded"], "0"
)
MIN_JUDGED = 20
"""The trials that it takes to judge one mouse or session apart from the others in its table."""


def replacements(name: str, need: Need, mapping: TableMapping) -> dict[str, str]:
    """The words that stand for other values."""
    given = {plain(k): "" if v is None else str(v) for k, v in mapping.values.get(name, {}).items()}
    if need.kind == "time":
        given |= dict.fromkeys(map(plain, mapping.no_time or ()), "")
    return given


def _codes(need: Need, mapping: TableMapping) -> Codes:
    return getattr(mapping, need.key) if need.key else Codes()


def vocabulary(name: str, need: Need, mapping: TableMapping) -> set[str]:
    """The words other than numbers that a trial may have in this column."""
    sides = _codes(need, mapping).meanings() if need.kind in ("side", "choice") else ()
    truths = [*TRUTH, *FLAGS] if need.kind == "flag" else ()
    return {*sides, *truths, *replacements(name, need, mapping)} - MISSING


def holds_amounts(sheet: Sheet, column: int) -> bool:
    """Whether outcomes are amounts, such as ±25. With 1 and 2, or 0, 1 and 2, they may be codes."""
    with contextlib.suppress(InputError):
        numbers = sheet.numbers(column)
        numbers = numbers[~np.isnan(numbers)]
        coded = np.isin(numbers, (0, -1)).all() or 1 in numbers
        return bool(not coded and (numbers <= 0).any())
    return False


def named_side(name: str) -> str | None:
    """The side in a name such as ChoiceLeft, for which the column has 1."""
    sides = [side for side in ("left", "right") if side in normal(name)]
    return sides[0] if len(sides) == 1 else None


def _sides(sheet: Sheet, column: int, words: Words, need: Need, codes: Codes, mice: Words) -> Any:
    meanings = codes.meanings()
    if need.kind == "choice" and not codes.given():
        numbers = {word: int(word) for word in words.values if word.removeprefix("-").isdecimal()}
        meanings |= {word: number for word, number in numbers.items() if abs(number) < 1e15}
    complaint = f"is not listed as left, right or none under {need.key or 'values'} in the mapping"
    sheet.require(column, words.each(meanings.__contains__), complaint, NeedsMapping)
    if named_side(sheet.names[column]) == "left" and "1" not in codes.given():
        complaint = f"would be read as right; say what it means under {need.key} in the mapping"
        sheet.require(column, words.each("1".__ne__), complaint, NeedsMapping)
    sides = words.each(meanings.__getitem__, int)
    if "0" in words.values and "0" not in codes.given() and need.kind == "side":
        counts = np.bincount(mice.codes)
        for side, word in [(-1, "left"), (1, "right")]:
            seen = np.bincount(mice.codes, sides == side) > 0
            doubted = (~seen & ((counts >= MIN_JUDGED) | ~seen.any()))[mice.codes]
            complaint = f"could mean {word} or no choice; say which under {need.key} in the mapping"
            sheet.require(column, ~(doubted & words.each("0".__eq__)), complaint, NeedsMapping)
    return sides


def _flags(sheet: Sheet, column: int, name: str, instead: dict[str, str]) -> np.ndarray:
    complaint = f"is neither true nor false; say what it means under values: {{{name}: …}}"
    if instead or sheet.exact(column) is None:
        instead = FLAGS | instead
        known = {"1", "0", "-1", *TRUTH, *MISSING, *instead}
        valid = sheet.words(column).each(lambda word: plain(word) in known)
        sheet.require(column, valid, complaint, NeedsMapping)
    values = sheet.numbers(column, instead)
    allowed = (0, 1) if name in GENERAL_NEEDS else (-1, 0, 1)  # -1 may be the side that was forced
    sheet.require(column, np.isin(values, allowed) | np.isnan(values), complaint, NeedsMapping)
    return values.clip(0)


def _scaled(sheet: Sheet, column: int, values: np.ndarray, need: Need, unit: str) -> np.ndarray:
    if unit == "percent":
        bare = np.ones(len(values), bool)
        if sheet.exact(column) is None:
            bare = sheet.words(column).each(lambda word: not word.endswith("%"))
        if 0 < np.nanmax(np.abs(values[bare]), initial=0) < 1:
            complaint = f"is a fraction, but {need.key} is percent"
            sheet.require(column, ~(bare & (np.abs(values) > 0)), complaint)
        values = values / np.where(bare, 100, 1)
    low = -1 if need.kind == "fraction" and not need.instead_of else 0
    hint = f" (for percentages, set {need.key}: percent)" * (bool(need.key) and unit != "percent")
    complaint = f"is not from {low} to 1{hint}" if unit != "percent" else "is not a percentage"
    sheet.require(column, ~((values < low) | (values > 1)), complaint, NeedsMapping)
    return values


def read(
    sheet: Sheet, column: int, name: str, need: Need, mapping: TableMapping, mice: Words
) -> np.ndarray:
    """Sides are whole numbers, and text is objects. All else is floats, with NaN for no value."""
    instead = replacements(name, need, mapping)
    if need.kind in ("side", "choice", "text"):
        words = sheet.words(column).map(lambda word: instead.get(plain(word), word))
        if need.kind == "text":
            return words.each(str, object)
        return _sides(sheet, column, words.map(plain), need, _codes(need, mapping), mice)
    if need.kind == "flag":
        return _flags(sheet, column, name, instead)
    values = sheet.numbers(column, instead)
    if need.kind in ("fraction", "probability"):
        values = _scaled(sheet, column, values, need, getattr(mapping, need.key, "fraction"))
    if need.kind == "whole":
        whole = np.isnan(values) | ((values == values.round()) & (np.abs(values) < 1e15))
        sheet.require(column, whole, "is not a whole number")
    return values
