"""Whose each trial is, and its session, group and conditions, as words."""

import functools
import re
import unicodedata

import numpy as np

from mousesim.importing.cells import MISSING, NeedsMapping, Sheet, Words, normal, plain
from mousesim.importing.mapping import OFF
from mousesim.importing.plan import Layout

JOINED = " / "
"""Stands between the parts of a session's label, where it is made of several columns."""

_ON = {"1", "true", "yes", "y", "on"}
_LASER = re.compile(r"(is)?(laser|opto)(on|stim|stimulation)?(trial)?")
_MOST_POWERS = 12
_PERHAPS_MICE = re.compile(r"id|name|tag|eartag|rfid|(mouse|animal|subject|rat)(n\w{0,5}|code|tag)")
_NO_NAME = MISSING - {"none"}


def _tidy(word: str) -> str:
    word = " ".join(unicodedata.normalize("NFC", word).split())
    if word.endswith((".0", ",0")) and word[:-2].isdigit():
        return word[:-2]
    return "" if word.lower() in _NO_NAME else word


def read(sheet: Sheet, layout: Layout) -> dict[str, Words]:
    """Those that the sheet or its file gives."""
    found = {key: Words.same(word, len(sheet)) for key, word in sheet.given.items()}
    for key in ("mouse", "session", "date", "group", "phase"):
        parts = []
        for column in layout.columns.get(key, ()):
            parts.append(words := sheet.words(column).map(_tidy))
            if key != "date" or "session" not in layout.columns:
                hint = "" if key in layout.mapping.columns else f" ('{key}: null' ignores it)"
                sheet.require(column, words.each(bool), f"is empty; each trial needs one{hint}")
        if parts:
            between = JOINED if key in ("session", "date") else "-"
            found[key] = functools.reduce(lambda one, other: one.join(other, between), parts)
    if parts := [sheet.words(column) for column in layout.columns.get("intervention", ())]:
        parts = [words.map(lambda word: "" if plain(word) in MISSING else word) for words in parts]
    for name, controls in (layout.mapping.conditions | _lasers(sheet, layout)).items():
        label = functools.partial(_condition, name, {*map(plain, controls)})
        parts.append(sheet.words(sheet.find(name) or 0).map(label))
    if parts:
        found["intervention"] = functools.reduce(lambda one, other: one.join(other, "+"), parts)
    return found


def _lasers(sheet: Sheet, layout: Layout) -> dict[str, list[str]]:
    """The columns that say when a laser was on, unless the table has interventions of its own."""
    if "intervention" in {*layout.columns, *layout.mapping.columns}:
        return {}
    used = {column for own in layout.columns.values() for column in own}
    used.update(sheet.find(name) or 0 for name in layout.mapping.conditions)
    found = {}
    for column, name in enumerate(sheet.names):
        if column not in used and _LASER.fullmatch(normal(name)):
            powers = {*map(plain, sheet.words(column).values)} - {*OFF}
            if 0 < len(powers) <= _MOST_POWERS:  # a column with more values holds times
                found[name] = OFF
    return found


def _condition(name: str, controls: set[str], word: str) -> str:
    if (word := plain(word)) in controls:
        return ""
    label = name if word in _ON else f"{name}={word or 'blank'}"
    return label.replace("+", "\N{FULLWIDTH PLUS SIGN}")  # a plain one joins two conditions


def controls_seen(sheet: Sheet, layout: Layout) -> dict[str, set[str]]:
    """Some of each condition's values, or none if one of them is its control."""
    found = {}
    for name, controls in layout.mapping.conditions.items():
        values = {*map(plain, sheet.words(sheet.find(name) or 0).values)}
        found[name] = set() if values & {*map(plain, controls)} else set(sorted(values)[:10])
    return found


def require_one_mouse(sheet: Sheet, layout: Layout) -> None:
    """A table with no column for the mouse must not have one that looks like it."""
    if "mouse" in layout.mapping.columns:
        return
    used = {column for own in layout.columns.values() for column in own}
    for column, name in enumerate(sheet.names):
        if column not in used and _PERHAPS_MICE.fullmatch(normal(name)):
            words = sheet.words(column)
            if 1 < np.count_nonzero(words.values) <= len(sheet) / 2:
                raise NeedsMapping(
                    f"{sheet.label}: {name} may name several mice ({', '.join(words.values[:3])}). "
                    f"Under the mapping's columns, say 'mouse: {name}', or 'mouse: null' if not"
                )
