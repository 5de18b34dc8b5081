"""Takes a task's measures from a run, one mouse at a time, and averages across each group."""

import functools
import numbers
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mousesim.components.task import Task
from mousesim.runs.folder import Run
from mousesim.runs.tasks import Roles, ask, with_role
from mousesim.stats import conditions
from mousesim.stats.batches import Batch, batches
from mousesim.stats.conditions import COLUMN
from mousesim.stats.scales import Limits, extremes_of, limits_given, limits_of
from mousesim.stats.trials import MOUSE, across_mice
from mousesim.support import layout
from mousesim.support.errors import InputError

MAX_DETAILED = 100
"""Past this many mice in a group, the others count toward the statistics alone."""

KEYS = [*MOUSE, COLUMN]
Tables = dict[Any, pd.DataFrame]
Prepare = Callable[[pd.DataFrame], pd.DataFrame]
Measured = Iterator[tuple[str, dict[str, float], dict[str, np.ndarray]]]
"""For each intervention among one mouse's judged trials: its label, numbers and arrays."""


class Curve(NamedTuple):
    """The labels of a curve's axes, and the key of its tables."""

    y: str
    x: str


@dataclass
class Examined:
    """One mouse of a run. It is `detailed` if it is among the first of its group."""

    file: Path
    batch: Batch
    rows: slice
    judge: Prepare
    detailed: bool = False

    @functools.cached_property
    def everything(self) -> pd.DataFrame:
        return self.batch.trials.iloc[self.rows].reset_index(drop=True)

    @functools.cached_property
    def judged(self) -> pd.DataFrame:
        return self.judge(self.everything)


@dataclass
class Findings:
    """What is known of one group under one intervention.

    `tables` are across mice, and `mice` mouse by mouse; `singles` are the values that a table
    averages. `arrays` are by measure, and then by mouse. `label` is what figures call the group,
    and it is `beside` if it is there to be compared with.
    """

    name: str
    size: int
    real: bool
    group: str
    intervention: str = ""
    tables: Tables = field(default_factory=dict)
    mice: Tables = field(default_factory=dict)
    arrays: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    limits: Callable[[str], Limits] = limits_of
    singles: Tables = field(default_factory=dict)
    label: str = ""
    beside: bool = False

    def __post_init__(self) -> None:
        self.label = self.label or self.group

    def renamed(self, suffix: str, beside: bool = False) -> "Findings":
        names = {key: getattr(self, key) + suffix for key in ("name", "group", "label")}
        return replace(self, beside=beside, **names)

    def absorb(self, other: "Findings") -> None:
        self.tables |= other.tables
        self.mice |= other.mice
        self.singles |= other.singles

    def statistic(self, name: str) -> pd.Series | None:
        """The row of one statistic; None if no mouse has it."""
        if (table := self.tables.get("statistics")) is None:
            return None
        names, means = table["statistic"].to_numpy(), table["mean"].to_numpy(float)
        rows = np.flatnonzero((names == name) & ~np.isnan(means))
        return table.iloc[rows[0]] if len(rows) else None

    def average(
        self, key: Any, source: Any, value: str, by: Sequence[str], limits: Limits | None = None
    ) -> None:
        """Make the table `key` from that of single mice, `source`, if any has the value."""
        if source in self.mice and self.mice[source][value].notna().any():
            mice = self.mice[source]
            self.tables[key] = across_mice(mice, value, by, limits or self.limits).drop(
                columns="group"
            )
            kept = mice[conditions.with_intervention(mice, "mouse", *by)]
            self.singles[key] = kept.assign(value=mice[value].to_numpy())


def long_form(table: pd.DataFrame, keys: Sequence[str], name: str) -> pd.DataFrame:
    """With each measure's name in the column `name`, beside its `value`."""
    kept = conditions.with_intervention(table, *MOUSE, *keys)
    return table.melt(kept, var_name=name).astype({"value": float})


def judged(task: type[Task], everything: pd.DataFrame) -> pd.DataFrame:
    """What a task judges one mouse by, of its phase named "test", or else its last."""
    phases = everything["phase"].array
    phase = conditions.judged_phase(known := phases.unique().tolist())
    own = everything[everything.phase == phase] if len(known) > 1 else everything.copy(deep=False)
    trials = ask(task.judged_trials, own)
    if not isinstance(trials, pd.DataFrame) or trials.empty:
        who = everything.mouse.iloc[0]
        raise InputError(f"{task.__name__}.judged_trials: it gave no trials of {who} in {phase!r}")
    return trials


def _each(hook: Any, context: pd.DataFrame, kind: Any, wanted: str) -> Iterator[tuple[str, Any]]:
    """What a hook gives for each intervention among one mouse's trials."""
    for label, among in conditions.masks(context).items() if len(context) else ():
        found = ask(hook, context.copy(deep=False) if among.all() else context[among], context)
        if not isinstance(found, Mapping) or not all(
            isinstance(name, str) and name not in (*KEYS, "phase") and isinstance(value, kind)
            for name, value in found.items()
        ):
            raise InputError(
                f"{hook.__qualname__}: it must give a dict of {wanted} under names of their own, "
                f"not {found!r:.200}"
            )
        yield label, found


def measure_each(task: type[Task], trials: pd.DataFrame) -> Measured:
    kinds = numbers.Real, np.bool_, np.ndarray
    for label, found in _each(task.measure_mouse, trials, kinds, "numbers"):
        arrays = {name: value for name, value in found.items() if isinstance(value, np.ndarray)}
        yield label, {name: value for name, value in found.items() if name not in arrays}, arrays


def main_measures(task: type[Task], roles: Roles, mice: pd.DataFrame) -> list[str]:
    """Those that the task picks from a table of mice, less its keys and conditions."""
    given = [*KEYS, *with_role(roles, "condition")]
    return ask(task.main_measures, mice.drop(columns=given, errors="ignore"))


def by_phase(
    task: type[Task], everything: pd.DataFrame, prepare: Prepare = pd.DataFrame
) -> pd.DataFrame:
    """One mouse's measures, with a row for each phase and intervention."""
    return pd.DataFrame(
        {"group": group, "mouse": mouse, "phase": phase, COLUMN: label, **values}
        for (group, mouse, phase), own in everything.groupby([*MOUSE, "phase"], sort=False)
        for label, values, _ in measure_each(task, prepare(ask(task.judged_trials, own)))
    )


def curves_of(hook: Any, trials: pd.DataFrame) -> Tables:
    """One mouse's tables, by `Curve`, from a function such as a task's `measure_curves`."""
    found, who = defaultdict(list), {key: trials[key].iloc[0] for key in MOUSE}
    for label, curves in _each(hook, trials, pd.Series, "Series"):
        for y, curve in curves.items():
            if len(curve) and curve.dtype.kind not in "biuf":
                raise InputError(f"{hook.__qualname__}: the curve {y!r} must hold numbers")
            x = curve.index.map(str) if curve.index.nlevels > 1 else np.asarray(curve.index)
            rows = {**who, COLUMN: label, "x": x, "y": curve.to_numpy(float, na_value=np.nan)}
            key = Curve(y, ", ".join(str(name or "") for name in curve.index.names))
            found[key].append(pd.DataFrame(rows).dropna())
    return {key: pd.concat(tables) for key, tables in found.items()}


@dataclass
class _Pool:
    """What has been found so far in one group under one intervention."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    arrays: dict[str, dict[str, np.ndarray]] = field(default_factory=lambda: defaultdict(dict))
    pieces: dict[Any, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))

    def fill(self, own: Findings) -> Findings:
        self.pieces["statistics"].insert(0, long_form(pd.DataFrame(self.rows), [], "statistic"))
        own.mice = {key: pd.concat(parts, ignore_index=True) for key, parts in self.pieces.items()}
        own.average("statistics", "statistics", "value", ["statistic"])
        own.arrays = self.arrays
        return own


def _share_out(found: Tables, pools: dict[str, _Pool], whole: Collection[str]) -> None:
    """Give each of a mouse's pools the rows of its intervention. The first is its control."""
    for key, table in found.items():
        if COLUMN in table and key not in whole and not isinstance(key, Curve):
            rest = table.drop(columns=COLUMN)
            for label, among in conditions.masks(table).items():
                if label in pools:
                    pools[label].pieces[key].append(rest[among])
        elif len(table):
            next(iter(pools.values())).pieces[key].append(table)


@threadpool_limits.wrap(1)  # the matrices are small, and threads only slow them
def gather(
    run: Run,
    task: type[Task],
    examine: Callable[[Examined], Iterable[Tables]],
    prepare: Prepare = pd.DataFrame,
    whole: Collection[str] = (),
    shortcut: Callable[[dict[str, np.ndarray]], Measured] | None = None,
) -> list[Findings]:
    """Each group of a run, under each intervention of its judged trials.

    `prepare` changes those trials first. `examine` gives more tables of a mouse that is detailed or
    has recordings. Curves, and the tables named in `whole`, are not parted by intervention but kept
    with the group's control. A `shortcut` gives from a mouse's arrays what the task's hooks would
    from its DataFrame, which in a large run takes longer to handle than to measure.
    """
    pools: dict[str, dict[str, _Pool]] = defaultdict(lambda: defaultdict(_Pool))
    extremes: dict[str, dict[str, Limits]] = {}
    recorded = {file.name for file in (run.path / layout.RECORDINGS).glob("*/*")}
    for batch in batches(run):
        group = batch.trials["group"].iloc[0]
        extremes[group] = extremes_of(batch.trials, extremes.get(group))
        for file, name, rows in batch.by_mouse():
            mouse, own = Examined(file, batch, rows, lambda x: prepare(judged(task, x))), {}
            measured = (
                shortcut(batch.columns(rows)) if shortcut else measure_each(task, mouse.judged)
            )
            for label, values, arrays in measured:
                own[label] = pools[group][label]
                own[label].rows.append({"group": group, "mouse": name, **values})
                for key, array in arrays.items():
                    own[label].arrays[key][name] = array
            mouse.detailed = any(len(pool.rows) <= MAX_DETAILED for pool in own.values())
            if mouse.detailed:
                _share_out(curves_of(task.measure_curves, mouse.judged), own, whole)
            for more in examine(mouse) if mouse.detailed or file.name in recorded else ():
                _share_out(more, own, whole)
    groups, real = [], run.info["kind"] == "imported"
    for group, own in pools.items():
        limits, called = limits_given(task, run.roles, extremes[group]), run.label(group)
        for label in conditions.in_order(own):
            name, size = conditions.title(called, label, own), len(own[label].rows)
            found = Findings(name, size, real, group, label, limits=limits, label=called)
            groups.append(own[label].fill(found))
    return groups


def table_of_mice(groups: list[Findings]) -> pd.DataFrame:
    """A row for each mouse and intervention, and a column for each statistic."""
    rows = pd.concat(own.mice["statistics"].assign(intervention=own.intervention) for own in groups)
    wide = rows.pivot(index=KEYS, columns="statistic", values="value")
    return wide.rename_axis(columns=None).reset_index()
