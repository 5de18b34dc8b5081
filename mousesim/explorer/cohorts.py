"""Simulates a scenario a few mice at a time, and draws them as they come."""

import functools
import shutil
import tempfile
import threading
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mousesim.engine.driver import Engine
from mousesim.explorer.work import Latest, Ticket
from mousesim.pages.display import Display, display_of
from mousesim.pages.panels import drawable
from mousesim.pages.plotted import table_of
from mousesim.pages.progress import Source
from mousesim.pages.report import Report
from mousesim.pages.saving import as_svg, styled
from mousesim.pages.tables import Table
from mousesim.runs.checking import check
from mousesim.runs.folder import Run
from mousesim.runs.running import MouseJob
from mousesim.runs.tasks import describe_task
from mousesim.scenario import Scenario
from mousesim.stats.measures import MAX_DETAILED, Findings


class Shown(NamedTuple):
    """A figure, as the page has it and as it is saved."""

    title: str
    svg: str
    table: pd.DataFrame
    width: int  # the most that it takes on the page, in pixels
    caption: str

    @classmethod
    def of(cls, title: str, figure: Any, table: Any = None, caption: str = "") -> "Shown":
        """By default its table has the points of each panel."""
        if table is None:
            tables = {number: table_of(ax) for number, ax in enumerate(figure.axes, 1)}
            table = pd.concat(tables, names=["panel"]).reset_index(0, drop=len(tables) == 1)
        return cls(title, as_svg(figure), table, round(135 * figure.get_figwidth()), caption)


class _SoFar(Run):
    """The first mice of a scenario, in a folder that has only their files."""

    def __init__(self, path: Path, spec: Scenario, size: int, name: str) -> None:
        self.path, self.spec, self.size, self.ticket = path, spec, size, Ticket()
        task: Any = spec.cohort[0].task.cls
        self.info = {"kind": "simulated", "name": name, "mice": size, "task": describe_task(task)}

    def files(self) -> Any:
        """Whatever reads them stops soon after its `ticket` is outdated."""
        for file in super().files():
            self.ticket.check()
            yield file

    def written_scenario(self) -> dict[str, Any]:
        return {}  # which only the report's figures of training and decoding read

    def label(self, group: str) -> str:
        return str(self.info["name"]) if len(self.spec.cohort) == 1 else group


class Cohorts:
    """`figures` and `summary` are of the latest scenario, but for those named in `stale`."""

    def __init__(self, real: Run | None) -> None:
        self.real, self.folder = real, Path(tempfile.mkdtemp(prefix="mousesim-"))
        self.simulating, self.drawing = Latest(), Latest()
        self.figures: dict[str, Shown] = {}
        self.stale: set[str] = set()
        self.summary: Table | None = None
        self.notices: list[str] = []
        self.drawn, self.total = 0, 0  # mice
        self.own: list[Findings] = []
        self.pinned: list[Findings] = []
        self._others: tuple[Any, Display, list[Findings]] | None = None
        self._latest: _SoFar | None = None
        self._turn = threading.Lock()

    def show(self, spec: Scenario, name: str) -> None:
        with self._turn:
            self.simulating.start(self._simulate, spec, name)
            self.drawing.cancel()
            self.stale, self.drawn, self.own, self._latest = set(self.figures), 0, [], None

    def pin(self, on: bool) -> None:
        """Keep the mice that are shown now, to compare others with."""
        self.pinned = [group.renamed(", pinned") for group in self.own if on]
        with self._turn:
            if self._latest and not on:
                self.drawing.start(self._draw, self._latest)

    def _simulate(self, ticket: Ticket, spec: Scenario, name: str) -> None:
        task: Any = spec.cohort[0].task.cls
        sample = display_of(task, []).sample
        spec = spec.model_copy(update={"sample": sample, "record": {}, "save_mice": False})
        for old in list(self.folder.iterdir()):
            shutil.rmtree(old, ignore_errors=True)
        job = MouseJob(spec, Engine(), Path(tempfile.mkdtemp(dir=self.folder)), ticket.check)
        sizes = {group.name: min(group.size, MAX_DETAILED) for group in spec.cohort}
        self.total, self.notices, done = sum(sizes.values()), job.engine.fallbacks, 0
        for number in range(1, max(sizes.values()) + 1):
            for group in (group for group, size in sizes.items() if number <= size):
                ticket.check()
                job((done, group, number))
                done += 1
            if number in (1, 4, 10, 20, 40, 70) or done == self.total:
                with self._turn:
                    ticket.check()
                    self._latest = _SoFar(job.out, spec, done, name)
                    if number == 1 or done == self.total or not self.drawing.busy:
                        self.drawing.start(self._draw, self._latest)
            while self.drawing.busy and not self.drawn and not ticket.outdated.wait(0.01):
                pass  # the first figure comes sooner if it has Python to itself
        check(spec, quiet=True, few=1)  # what `run` would refuse

    def _beside(self, run: _SoFar) -> tuple[Display, list[Findings]]:
        """The real mice are measured once, unless their task's class is written anew."""
        task: Any = run.spec.cohort[0].task.cls
        if self.real and self._others and self._others[0] is task:
            return self._others[1:]
        display = display_of(task, [self.real or run])
        if not self.real:
            return display, display.usual()
        source = Source(self.real, Report(run, task).task_for(self.real))
        first_phase = next(self.real.by_mouse()).phase.iloc[0]
        from_the_start = self.real.info["kind"] != "imported" or first_phase == "training"
        groups = display.with_learning(source) if from_the_start else display.measure(source)
        self._others = task, display, [group.renamed("", beside=True) for group in groups]
        return self._others[1:]

    def _draw(self, ticket: Ticket, run: _SoFar) -> None:
        run.ticket = ticket
        display, others = self._beside(run)
        own = display.with_learning(Source(run, display.task))
        groups = [*own, *self.pinned, *others]
        plots = drawable(display.main_plots(groups), own)
        for plot in plots:
            with styled():
                shown = Shown.of(plot.title, plot.figure(groups))
            with self._turn:
                ticket.check()
                self.figures, self.stale = (
                    self.figures | {plot.name: shown},
                    self.stale - {plot.name},
                )
                self.own, self.drawn = own, run.size
        summary = display.summary(groups)
        with self._turn:
            ticket.check()
            self.figures = {plot.name: self.figures[plot.name] for plot in plots}
            self.summary, self.stale = summary, set()

    def close(self) -> None:
        self.drawing.close()
        self.simulating.close(functools.partial(shutil.rmtree, self.folder, ignore_errors=True))
