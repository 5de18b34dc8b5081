"""A mapping says how a lab's table holds what a task needs."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ValidationError,
    create_model,
    model_validator,
)

from mousesim.components.needs import GENERAL_NEEDS, Need, usual_need
from mousesim.components.task import Task
from mousesim.importing import patterns
from mousesim.importing.cells import MISSING, plain
from mousesim.scenario import document
from mousesim.scenario.fields import describe
from mousesim.scenario.model import report
from mousesim.scenario.selection import Section
from mousesim.support.errors import InputError, suggest

Given = str | Path | Mapping[str, Any] | None

LABELS = {
    "mouse": "mouse mouse_id mouse_name subject subject_id subject_name subject_nickname subj "
    "subj_id subj_idx animal animal_id animal_name nickname participant rat monkey",
    "session": "session session_id session_num session_number session_no sess eid",
    "date": "session_start_time date session_date datetime timestamp day",
    "trial": "trial trial_num trial_number trial_no trial_nr trial_index",
    "group": "group",
    "phase": "phase",
    "intervention": "intervention",
}
"""What any task's table may have, and the names under which each is found without a mapping."""

ONSET = "onset"
OFF = ["0", "false", "no", "n", "off", "control", *MISSING]

_USUAL = {
    0: ["0", "miss", "nogo", "no-go", "no_go", "no go", "timeout", "no response", *MISSING],
    -1: ["left", "l", "-1"],
    1: ["right", "r", "1"],
}


def _listed(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    if any(isinstance(one, list | dict) for one in values):
        raise ValueError("takes one value, or a list of them")
    return ["" if one is None else str(one) for one in values]


def _encoding(name: str) -> str:
    try:
        "".encode(name).decode(name), "a".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is no encoding; try utf-8, utf-16 or cp1252") from None
    return name


def _conditions(value: Any) -> Any:
    return value if isinstance(value, dict) else dict.fromkeys(_listed(value), OFF)


def _units(value: Any) -> Any:
    return value if isinstance(value, dict) else {"*": value}


Listed = Annotated[list[str], BeforeValidator(_listed)]
Pattern = Annotated[str, AfterValidator(patterns.checked)]


class Codes(Section):
    """The values that mean each side. One that is not given has the usual ones."""

    left: Listed = []  # noqa: RUF012
    right: Listed = []  # noqa: RUF012
    none: Listed = []  # noqa: RUF012

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        left, right = ({*map(plain, self._given()[side] or _USUAL[side])} for side in (-1, 1))
        if left & right:
            raise ValueError("left and right share a value; give both")
        return self

    def _given(self) -> dict[int, list[str]]:
        return {0: self.none, -1: self.left, 1: self.right}

    def given(self) -> dict[str, int]:
        return {plain(word): side for side, words in self._given().items() for word in words}

    def meanings(self) -> dict[str, int]:
        unsaid = [side for side, words in self._given().items() if not words]
        usual = {word: side for side in unsaid for word in _USUAL[side]}
        return dict.fromkeys(["", "nan"], 0) | usual | self.given()


class TableMapping(Section):
    """The keys that serve every task. A task's needs add those for its codes and units."""

    columns: dict[str, Listed] = {}  # noqa: RUF012
    values: dict[str, dict[str, str | float | bool | None]] = {}  # noqa: RUF012
    conditions: Annotated[dict[str, Listed], BeforeValidator(_conditions)] = {}  # noqa: RUF012
    time_unit: Annotated[dict[str, Literal["s", "ms"]], BeforeValidator(_units)] = {}  # noqa: RUF012
    no_time: Listed | None = None
    path: Pattern | None = None
    sheet: Pattern | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] = "utf-8"
    date_order: Literal["ymd", "dmy", "mdy"] | None = None
    sessions: Listed = []  # noqa: RUF012


def all_needs(task: type[Task]) -> dict[str, Need]:
    """The task's own, those of any other columns that it replays, and those of every task."""
    needs, state = dict(task.needs()), task.declared("state")
    for name in task.replayed_columns():
        if name not in task.columns:
            needs.setdefault(name, usual_need(getattr(state.get(name), "annotation", None), None))
    return needs | {name: need for name, need in GENERAL_NEEDS.items() if name not in needs}


@functools.cache
def _model(task: type[Task]) -> type[TableMapping]:
    unit = Literal["fraction", "percent"], "fraction"
    keys: dict[str, Any] = {
        need.key: (Codes, Codes()) if need.kind in ("side", "choice") else unit
        for need in task.needs().values()
        if need.key
    }
    return create_model("TableMapping", __base__=TableMapping, **keys)


def read(given: Given) -> document.Table:
    if isinstance(given, str | Path):
        return document.read(Path(given), str(given), example="columns: {choice: Resp}")
    if not isinstance(given, Mapping | None):
        raise InputError(f"a mapping is a YAML file or a dict, not {given!r:.60}")
    return document.adopt(given or {}, document.Place("the mapping", Path.cwd()))


def validated(written: Any, task: type[Task]) -> TableMapping:
    try:
        mapping = _model(task).model_validate(written)
    except ValidationError as error:
        raise report(describe(error, _model(task)), written, "the mapping") from None
    needs = [*all_needs(task)]
    known = {"columns": [*LABELS, *needs, *[ONSET] * bool(task.columns_with("time"))]}
    problems: list[Any] = [
        ((key, name), f"{task.__name__} has no such column; {suggest(name, names)}")
        for key, names in (known | {"values": needs}).items()
        for name in getattr(mapping, key)
        if name not in names
    ]
    if problems:
        raise report(problems, written, "the mapping")
    return mapping
