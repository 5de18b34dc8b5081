"""Runs a scenario at many values of its parameters, with the same random numbers at each."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mousesim.engine.driver import Engine, EngineName
from mousesim.runs import claims, fingerprints, influence, provenance, running, writing
from mousesim.runs.checking import check
from mousesim.runs.running import Finished, Progress
from mousesim.runs.tasks import describe_task
from mousesim.scenario import Overrides, Scenario, Source, load_scenario
from mousesim.scenario.recipe import plain
from mousesim.simulation import log
from mousesim.simulation.lone import LoneMouse
from mousesim.stats import conditions
from mousesim.stats.measures import main_measures
from mousesim.stats.points import Point, take_extremes
from mousesim.support import files, layout
from mousesim.support.errors import InputError, SimulationError
from mousesim.support.notebooks import or_bar

MAX_POINTS = 100_000


def _design(
    grid: Mapping[str, Iterable[Any]],
    ranges: Mapping[str, Sequence[Any]],
    points: int | None,
    seed: int,
) -> list[dict[str, Any]]:
    """Every combination of the grid's values, with each point of a Halton sample of the ranges."""
    axes = {path: plain(list(values)) for path, values in grid.items()}
    if not (axes or ranges) or not all(axes.values()) or axes.keys() & ranges.keys():
        raise InputError(
            "give each parameter once, with --grid PATH=A,B,C or --range PATH=LOW,HIGH"
        )
    if bool(ranges) != (points is not None):
        raise InputError("--range and --points go together")
    count = math.prod(map(len, axes.values())) * (1 if points is None else points)
    if not 1 <= count <= MAX_POINTS:
        raise InputError(f"a sweep has from 1 to {MAX_POINTS:,} points")
    sample: list[dict[str, Any]] = [{} for _ in range(points or 1)]
    if ranges:
        from scipy.stats import qmc

        shares = qmc.Halton(len(ranges), seed=seed).random(len(sample))
        for column, (path, limits) in zip(shares.T, ranges.items(), strict=True):
            for point, value in zip(sample, _spread(path, limits, column), strict=True):
                point[path] = value
    return [
        dict(zip(axes, values, strict=True)) | point
        for values in itertools.product(*axes.values())
        for point in sample
    ]


def _spread(path: str, limits: Sequence[Any], shares: np.ndarray) -> list[Any]:
    ends, options = list(limits[:2]), set(map(str, limits[2:]))
    numeric = len(ends) == 2 and all(isinstance(x, int | float) and math.isfinite(x) for x in ends)
    if (
        not numeric
        or ends[0] >= ends[1]
        or options - {"log", "int"}
        or ("log" in options and ends[0] <= 0)
    ):
        raise InputError(f"{path}: a range is LOW,HIGH, then 'log' (above 0) or 'int' if need be")
    low, high = ends[0], ends[1] + ("int" in options)
    values = low * (high / low) ** shares if "log" in options else low + (high - low) * shares
    return list((np.floor(values).astype(int) if "int" in options else values).tolist())


class _JudgedLog(log.Log):
    """Keeps the rows of the phase that is judged, and passes all rows on with their point."""

    def __init__(self, phase: str, point: int, onward: log.Log | None) -> None:
        super().__init__()
        self.phase, self.point, self.onward = phase, point, onward

    def add(self, table: str, rows: log.Rows) -> None:
        if table == log.TRIALS and rows.phase == self.phase:
            super().add(table, rows)
        if self.onward:
            columns = rows.columns | {"point": np.full(rows.count(), self.point)}
            self.onward.add(table, rows._replace(columns=columns))


@dataclass
class _Job:
    scenario: Scenario
    engine: Engine
    out: Path
    keep_trials: bool

    def measure(
        self, spec: Scenario, point: int = 0, onward: log.Log | None = None
    ) -> tuple[Point, set[str]]:
        """The summary of a scenario's mice, and the engines that ran them."""
        task: Any = spec.cohort[0].task.cls
        summary, engines = Point(task), set[str]()
        for group, number in spec.members():
            mouse = LoneMouse(spec, group.name, number, self.engine)
            mouse.log = judged = _JudgedLog(conditions.judged_phase(mouse.schedules), point, onward)
            mouse.run()
            summary.add(log.frame([judged], log.TRIALS))
            engines |= mouse.engines_used
        return summary, engines

    def __call__(self, item: tuple[int, dict[str, Any]]) -> Finished:
        point, values = item
        kept = writing.FileLog(self.out, point) if self.keep_trials else contextlib.nullcontext()
        with kept as onward:
            try:
                summary, engines = self.measure(load_scenario(self.scenario, values), point, onward)
            except SimulationError as error:
                raise SimulationError(f"at {values}: {error}") from error
        table = summary.columns(point)
        with files.replacing(self.out / layout.SUMMARIES / layout.file_name(point)) as partial:
            pq.write_table(pa.table(table), partial)
        return Finished(engines, self.engine.fallbacks)


def _tidy(out: Path, design: list[dict[str, Any]]) -> pd.DataFrame:
    parts = [
        pq.ParquetFile(out / layout.SUMMARIES / layout.file_name(i)).read()
        for i in range(len(design))
    ]
    results = pa.concat_tables(parts, promote_options="permissive").to_pandas()
    points = pd.DataFrame(design).rename_axis("point")
    points = points.apply(lambda values: values.map(str) if values.dtype == object else values)
    return points.reset_index().merge(results, on="point")


def sweep(
    scenario: Source,
    out: str | Path,
    *,
    grid: Mapping[str, Iterable[Any]] | None = None,
    ranges: Mapping[str, Sequence[Any]] | None = None,
    points: int | None = None,
    summaries_only: bool = False,
    statistics: Sequence[str] | None = None,
    overrides: Overrides | None = None,
    mice: int | None = None,
    seed: int | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    engine: EngineName = "auto",
    overwrite: bool = False,
    resume: bool = False,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Run a sweep into `out`, as `mousesim sweep` does, and return a row for each point and mouse.

    `grid` maps dotted paths to values. `ranges` maps them to (low, high), followed by "log" or
    "int" if need be, and is sampled at `points` quasi-random points. `statistics` are drawn:
    by default the task's main measures, such as the shift and an accuracy on the wheel.
    """
    spec, path = load_scenario(scenario, overrides, mice=mice, seed=seed), Path(out)
    design = _design(grid or {}, ranges or {}, points, spec.seed)
    claims.holds_result(path, overwrite, resume)
    job = _Job(spec, Engine(engine), path, not summaries_only)
    inputs, recordings = set[Path](), dict[str, None]()
    last_points: dict[str, Scenario] = {}  # for each combination of classes
    for values in design:  # a bad value stops the sweep now, not halfway
        point = load_scenario(spec, values)
        check(point, quiet=True, few=1)
        inputs.update(provenance.data_paths(point))
        recordings |= dict.fromkeys(point.record)
        last_points[str([*map(fingerprints.own_classes, point.cohort)])] = point
    first = load_scenario(spec, design[0])
    task: Any = first.cohort[0].task.cls
    check(first, job.engine)
    axes = {key: list(dict.fromkeys(str(values[key]) for values in design)) for key in grid or ()}
    settings = {"grid": axes, "ranges": dict(ranges or {}), "points": points}
    settings = plain(settings | {"summaries_only": summaries_only})
    entries = {"kind": "sweep", "sweep": settings, "points": len(design)}
    entries |= {"task": describe_task(task), "recordings": [*recordings]}
    needs = [layout.SWEEP, *claims.numbered(path, layout.SUMMARIES, len(design))]
    needs += [] if summaries_only else running.recording_needs(path, [*recordings], len(design))
    drawn = [f"{layout.REPORT}/{layout.figure_name(name)}" for name in statistics or ()]
    needs += [f"{name}.{suffix}" for name in drawn for suffix in ("png", "pdf")]
    options = running.Options(workers, scheduler, overwrite, resume)
    variants = [first, *last_points.values()]
    with running.working(job, entries, needs, options, sorted(inputs), variants=variants) as work:
        work.do(list(enumerate(design)), layout.SUMMARIES, or_bar(progress, "points"))
        table = _tidy(work.draft.path, design)
        extremes = take_extremes(table)
        measured = table.drop(columns=["point", *design[0]])
        table = influence.Sweep(spec, design, table, lambda s: job.measure(s)[0].rows).marked()
        files.write(work.draft.inbox / layout.SWEEP, table.to_parquet())
    if statistics is None:
        statistics = main_measures(task, task.roles, measured)
    if statistics:
        from mousesim.pages.sweeps import draw_sweep

        with claims.report(path, adding=True):
            folder = path / layout.REPORT
            draw_sweep(task, table, list(design[0]), bool(ranges), statistics, folder, extremes)
    return table
