"""Drafts a mapping from a table's names and values, for the user to correct."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mousesim.components.needs import Need
from mousesim.importing import naming
from mousesim.importing.cells import MISSING, NUMBER, Sheet, normal, plain
from mousesim.importing.mapping import LABELS, Codes
from mousesim.importing.plan import Plan
from mousesim.importing.times import LONG
from mousesim.importing.values import FLAGS
from mousesim.scenario import document

_SAMPLE, _MOST_CODES = 20_000, 6
_LABEL_HINTS = {
    "mouse": ("mouse", "animal", "subj", "id", "name"),
    "session": ("sess",),
    "date": ("date",),
    "trial": (),
}
_EASIEST = {"time": 0, "flag": 0, "text": 2}  # the kinds that pick their columns first and last
_SUCCESS = {"1", "true", "yes", *(word for word, value in FLAGS.items() if value == "1")}


def _quoted(word: str) -> str:
    bare = re.fullmatch(r"[A-Za-z][\w. -]*|-?[1-9]\d*|0", word)
    return word if bare and word.lower() not in ("null", "true", "false") else json.dumps(word)


def _listed(words: Sequence[str]) -> str:
    return f"[{', '.join(map(_quoted, words))}]"


class _Column:
    """Its `words` are the commonest first, and `numbers` are None unless most are numbers."""

    def __init__(self, sheet: Sheet, place: int) -> None:
        self.name, words = sheet.names[place], sheet.words(place)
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
        pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", self.name)
        return hint in map(str.lower, pieces) or (len(hint) > 3 and hint in normal(self.name))

    def suits(self, kind: str) -> bool:
        if kind in ("side", "choice", "flag"):
            whole = self.numbers is None or not (self.numbers % 1).any()
            return 0 < len(self.words) <= _MOST_CODES and whole
        return bool(self.words) and (kind == "text" or self.numbers is not None)


def _pick(columns: list[_Column], names: Sequence[str], need: Need) -> _Column | None:
    named = (c for name in names for c in columns if normal(c.name) == normal(name) and c.words)
    hinted = (c for hint in need.hints for c in columns if c.has(hint) and c.suits(need.kind))
    return next(named, None) or next(hinted, None)


def _codes(key: str, words: list[str]) -> Iterator[str]:
    usual = Codes().meanings()
    sides = {word: usual.get(plain(word)) for word in words}
    if None not in sides.values() and (0 not in sides.values() or {-1, 1} <= {*sides.values()}):
        return
    answers = [w for w in words if sides[w] != 0 or plain(w) == "0"][:2]
    pair = sorted(
        answers, key=lambda word: ("right" in word.lower(), "left" not in word.lower(), word)
    )
    if len(pair) == 2:
        rest = [word for word in words if word not in pair]
        given = {"left": pair[:1], "right": pair[1:]} | ({"none": rest} if rest else {})
        entries = ", ".join(f"{side}: {_listed(own)}" for side, own in given.items())
        yield f"{key}: {{{entries}}}  # a guess: check which side is which"


def _settings(name: str, need: Need, column: _Column) -> Iterator[str]:
    if need.kind in ("side", "choice") and need.key:
        yield from _codes(need.key, column.words)
    elif need.kind == "flag" and {*map(plain, column.words)} - {
        *_SUCCESS,
        *FLAGS,
        "0",
        "-1",
        "false",
        "no",
    }:
        entries = (f"{_quoted(w)}: {int(plain(w) in _SUCCESS)}" for w in column.words[:_MOST_CODES])
        yield f"values: {{{name}: {{{', '.join(entries)}}}}}  # a guess: 1 is true, and 0 false"
    elif column.numbers is not None and need.kind == "time":
        median = np.median(column.numbers)
        yield f"time_unit: {'ms' if median > LONG else 's'}  # the median is {median:g}"
    elif column.numbers is not None and need.key and column.numbers.max() > 1:
        yield f"{need.key}: percent  # it goes up to {column.numbers.max():g}"


def likely_columns(sheet: Sheet, plan: Plan) -> dict[str, _Column | None]:
    sheet = sheet.keep(np.arange(len(sheet)) < _SAMPLE)
    free = [_Column(sheet, place) for place, name in enumerate(sheet.names) if name]
    wanted = {key: Need("text", hints=hints) for key, hints in _LABEL_HINTS.items()}
    wanted |= {key: Need("text") for key in [*sheet.given, *["session"] * ("date" in sheet.given)]}
    wanted |= {name: need for name, need in plan.needs.items() if not need.instead_of}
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
    lines, settings, picked = ["columns:"], list[str](), likely_columns(sheet, plan)
    for key, column in picked.items():
        if column:
            examples = ", ".join(word[:20] for word in column.words[:4])
            lines.append(f"  {key}: {_quoted(column.name)}  # {' '.join(examples.split())}")
            settings += _settings(key, plan.needs[key], column) if key in plan.needs else []
        elif key in plan.needs and plan.needs[key].required:
            lines.append(f"  # {key}: which column? If it is not {plan.task.__name__}, give --task")
    if plan.format_of(sheet.names):
        lines, settings = [], [line for line in settings if re.match(r"\w+: (ms|percent)", line)]
        if not settings:
            return ""
    if (
        not (picked["mouse"] or "mouse" in sheet.given)
        and path
        and (pattern := naming.likely_pattern(path))
    ):
        settings.append(f'path: "{pattern}"')
    kept = {key: value for key, value in plan.written.items() if key != "columns" or not lines}
    drafted = {line.partition(":")[0]: line for line in settings}
    for key, value in json.loads(json.dumps(kept, default=str)).items():
        if key not in drafted or not isinstance(value, dict) or key == "time_unit":
            drafted[key] = document.dump({key: value}).strip()
            drafted[key] = drafted[key][1:-1] if drafted[key].startswith("{") else drafted[key]
    used = {column.name for column in picked.values() if column}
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
