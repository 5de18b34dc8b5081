"""Drafts a mapping from a table's names and values. What they do not tell is left to the user."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mousesim.components.needs import Need
from mousesim.importing import naming
from mousesim.importing.cells import MISSING, NUMBER, TRUTH, Sheet, normal, plain
from mousesim.importing.mapping import LABELS, Codes
from mousesim.importing.plan import Plan
from mousesim.importing.times import LONG
from mousesim.importing.values import FLAGS, holds_amounts, named_side
from mousesim.scenario import document

_SAMPLE, _MOST_CODES = 20_000, 6
_LABEL_HINTS = {
    "mouse": ("mouse", "animal", "subj", "id", "name"),
    "session": ("sess",),
    "date": ("date",),
    "trial": (),
}
_EASIEST = {"time": 0, "flag": 0, "text": 2}  # the kinds that pick their columns first and last
_FLAG_WORDS = {"1", "0", "-1", *TRUTH, *FLAGS}
_QUANTITIES = {"n", "num", "count", "total", "turns", "entries", "time", "times", "prob", "rate"}
"""A column with one of these words in its name is no choice or outcome."""


def _quoted(word: str) -> str:
    bare = re.fullmatch(r"[A-Za-z][\w. -]*|-?[1-9]\d*|0", word)
    return word if bare and word.lower() not in ("null", "true", "false") else json.dumps(word)


def _listed(words: Sequence[str]) -> str:
    return f"[{', '.join(map(_quoted, words))}]"


class _Column:
    """Its `words` are the commonest first, and `numbers` are None unless most are numbers."""

    def __init__(self, sheet: Sheet, place: int) -> None:
        self.sheet, self.place = sheet, place
        self.name, words = sheet.names[place], sheet.words(place)
        self.field = re.sub(r"^(\w+\.){2,}", "", self.name)  # without the structs that hold it
        pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", self.field)
        self.pieces = {piece.lower() for piece in pieces}
        counts = np.bincount(words.codes)
        filled = [
            i for i in np.argsort(-counts, kind="stable") if plain(words.values[i]) not in MISSING
        ]
        self.words = [re.sub(r"^(-?\d+)\.0$", r"\1", words.values[i]) for i in filled]
        plainly = (plain(word).replace(",", ".") for word in self.words)
        numbers = [float(w) if re.fullmatch(r"-?\d*\.?\d+", w) else 0.0 for w in plainly]
        mostly = 2 * sum(bool(NUMBER.fullmatch(plain(word))) for word in self.words) > len(filled)
        self.numbers = np.abs(numbers).repeat(counts[filled]) if mostly else None

    def has(self, hint: str) -> bool:
        return hint in self.pieces or (len(hint) > 3 and hint in normal(self.field))

    def suits(self, kind: str) -> bool:
        if kind in ("side", "choice", "flag"):
            whole = self.numbers is None or not (self.numbers % 1).any()
            coded = 0 < len(self.words) <= _MOST_CODES and whole
            fits = coded or (kind == "flag" and holds_amounts(self.sheet, self.place))
            return fits and not self.pieces & _QUANTITIES
        return bool(self.words) and (kind == "text" or self.numbers is not None)


def _pick(columns: list[_Column], names: Sequence[str], need: Need) -> _Column | None:
    named = (c for name in names for c in columns if normal(c.name) == normal(name) and c.words)
    hinted = (c for hint in need.hints for c in columns if c.has(hint) and c.suits(need.kind))
    return next(named, None) or next(hinted, None)


def _codes(key: str, column: _Column, checked: bool) -> Iterator[str]:
    """Unless the import has them `checked`, sides are given only if the table names them."""
    words, usual = column.words, Codes().meanings()
    sides = {usual.get(plain(word)) for word in words}
    named = named_side(column.field)
    other = "right" if named == "left" else "left"
    # With a column for each side, 0 may be the other side or no choice.
    paired = named and column.sheet.find(normal(column.name).replace(named, other)) is not None
    pair = sorted(word for word in words if usual.get(plain(word)) != 0 or plain(word) == "0")
    if named and not paired and {*map(plain, pair)} <= {"1", "0", "true", "false"}:
        yield f"{key}: {{{named}: [1, true], {other}: [0, false]}}  # as {column.field} is named"
    elif not named and None not in sides and (0 not in sides or {-1, 1} <= sides):
        return
    elif checked and len(pair) == 2:
        left, right = sorted(pair, key=lambda w: ("right" in w.lower(), "left" not in w.lower()))
        guess = f"{{left: {_listed([left])}, right: {_listed([right])}}}"
        yield f"{key}: {guess}  # a guess, which the import checks against the rewards"
    else:
        yield f"# {key}: {{left: [], right: [], none: []}}  # share out {_listed(words[:20])}"


def _settings(name: str, need: Need, column: _Column, checked: bool) -> Iterator[str]:
    if need.kind in ("side", "choice") and need.key:
        yield from _codes(need.key, column, checked)
    elif need.kind == "flag":
        unknown = {*map(plain, column.words)} - _FLAG_WORDS
        if unknown and not holds_amounts(column.sheet, column.place):
            entries = ", ".join(f"{_quoted(word)}: ?" for word in column.words[:_MOST_CODES])
            yield f"# values: {{{name}: {{{entries}}}}}  # 1 or 0; or list amounts as reward"
    elif column.numbers is not None and need.kind == "time":
        median = np.median(column.numbers)
        yield f"time_unit: {'ms' if median > LONG else 's'}  # the median is {median:g}"
    elif column.numbers is not None and need.key and column.numbers.max() > 1:
        yield f"{need.key}: percent  # it goes up to {column.numbers.max():g}"


def _likely_columns(sheet: Sheet, plan: Plan, used: set[str]) -> dict[str, _Column | None]:
    sheet = sheet.keep(np.arange(len(sheet)) < _SAMPLE)
    free = [_Column(sheet, i) for i, name in enumerate(sheet.names) if name and name not in used]
    wanted = {key: Need("text", hints=hints) for key, hints in _LABEL_HINTS.items()}
    wanted |= {key: Need("text") for key in [*sheet.given, *["session"] * ("date" in sheet.given)]}
    wanted |= {name: need for name, need in plan.needs.items() if not need.instead_of}
    for name in plan.general.keys() - plan.named.keys():  # these need no mapping
        del wanted[name]
    picked = dict[str, _Column | None].fromkeys(wanted)
    for by_hint in (False, True):
        for key in sorted(wanted, key=lambda key: _EASIEST.get(wanted[key].kind, 1)):
            names = [*plan.named.get(key, ()), *LABELS.get(key, key).split(), *wanted[key].also]
            need = wanted[key] if by_hint else wanted[key]._replace(hints=())
            if not picked[key] and (column := _pick(free, names, need)):
                picked[key] = column
                free.remove(column)
    return picked


def mapping_for(sheet: Sheet, plan: Plan, path: Path | None) -> str:
    """The end of an error's message. What the user's mapping says, beyond `columns`, is kept."""
    found = plan.layout(sheet).columns
    by_name = found.keys() & plan.general.keys() - plan.named.keys()
    used = {sheet.names[found[key][0]] for key in by_name}
    lines, settings, picked = ["columns:"], list[str](), _likely_columns(sheet, plan, used)
    for key, column in picked.items():
        if column:
            examples = ", ".join(word[:20] for word in column.words[:4])
            lines.append(f"  {key}: {_quoted(column.name)}  # {' '.join(examples.split())}")
            if need := plan.needs.get(key):
                checked = bool(need.checked_against) and all(map(picked.get, need.checked_against))
                settings += _settings(key, need, column, checked)
        elif key in plan.outcomes and "reward" in found:
            lines.append(f"  # {key}: which column? Without one, it is true if reward is above 0")
        elif key in plan.needs and plan.needs[key].required:
            lines.append(f"  # {key}: which column? If it is not {plan.task.__name__}, give --task")
    if plan.format_of(sheet.names):
        lines, settings = [], [line for line in settings if re.match(r"\w+: (ms|percent)", line)]
        if not settings:
            return ""
    pattern = path and naming.likely_pattern(path)
    if pattern and not (picked["mouse"] or "mouse" in sheet.given):
        settings.append(f'path: "{pattern}"')
    kept = {key: value for key, value in plan.written.items() if key != "columns" or not lines}
    drafted = {line.partition(":")[0]: line for line in settings}
    for key, value in json.loads(json.dumps(kept, default=str)).items():
        if key not in drafted or not isinstance(value, dict) or key == "time_unit":
            drafted[key] = document.dump({key: value}).strip()
            drafted[key] = drafted[key][1:-1] if drafted[key].startswith("{") else drafted[key]
    used |= {column.name for column in picked.values() if column}
    others = [" ".join(name.split()) for name in sheet.names if name and name not in used]
    ending = [f"# Other columns, which are kept: {', '.join(others[:40])}"] * bool(others)
    return "\n".join(
        [
            "\n\nHere is a draft mapping, from its names and values. Correct it, save it as "
            "mapping.yaml, and import with that mapping:\n",
            *lines,
            *drafted.values(),
            *ending,
        ]
    )
