"""The summary and one-line plots of a run."""

import functools
from collections.abc import Sequence
from html import escape
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mousesim.importing.sources import Data
from mousesim.pages import panels
from mousesim.pages.display import display_of
from mousesim.pages.page import Written
from mousesim.pages.progress import Source
from mousesim.pages.saving import styled
from mousesim.pages.tables import Table
from mousesim.report.runs import opened, write_report
from mousesim.runs.folder import Run
from mousesim.stats.measures import Findings
from mousesim.support.errors import InputError, suggest

MAX_SUMMARISED = 200
"""Showing a run of more mice measures none, since that would take too long."""


def summary(heading: str, tables: Sequence[Table], plots: Sequence[str]) -> str:
    parts = [f"<p><b>{escape(table.title)}</b></p>{table.as_html()}" for table in tables]
    calls = ", ".join(f"<code>.plot.{escape(name)}()</code>" for name in plots)
    more = f"<p><small>See also <code>.report()</code>{', ' * bool(calls)}{calls}</small></p>"
    return f"<div><p>{escape(heading)}</p>{''.join(parts)}{more}</div>"


class RunPlots:
    """Each plot takes `against`, `ax`, `group` and `run_plugins`, and returns its axes.

    `against` is a run, real trials, a list of those, or False. By default it is IBL's mice, on the
    wheel. `group` keeps to one of the run's.
    """

    def __init__(self, run: Run) -> None:
        self._run, self._known = run, dict[Any, list[Findings]]()

    def _measured(self, against: Any = None, run_plugins: bool = False, name: str = "") -> Any:
        given = [] if against is None or against is False else against
        runs_given = isinstance(given, list) and all(isinstance(one, Run) for one in given)
        reports = [
            opened(self._run, one, run_plugins) for one in (given if runs_given else [given])
        ]
        sources = [Source(self._run, (reports or [opened(self._run, None, run_plugins)])[0].task)]
        sources += [report.sources()[1] for report in reports]
        display, groups = display_of(sources[0].task, [own.run for own in sources]), []
        for source in sources:
            key = source, display.depends_on(name)
            self._known[key] = self._known.get(key) or display.with_learning(source, name)
            groups += self._known[key]
        return display, groups + (display.usual() if against is None else [])

    def _plots(self) -> list[str]:
        display, groups = self._measured()
        own = [group for group in groups if not group.beside]
        return [plot.name for plot in panels.drawable(display.plots(groups), own)]

    def _draw(
        self,
        name: str,
        against: Data | Sequence[Run] | bool | None = None,
        ax: Axes | None = None,
        group: str | None = None,
        run_plugins: bool = False,
    ) -> Axes:
        display, groups = self._measured(against, run_plugins, name)
        own = [g for g in groups if not g.beside and group in (None, g.group, g.label, g.name)]
        if not own:
            hint = suggest(str(group), [g.group for g in groups if not g.beside])
            raise InputError(f"{self._run.path} has no group {group!r}; {hint}")
        plots = {plot.name: plot for plot in panels.drawable(display.plots(groups), own)}
        if name not in plots:
            raise InputError(f"{self._run.path} has no plot {name!r}; {suggest(name, plots)}")
        marked = panels.looks(groups)
        shown = [pair for pair in marked if pair[0].beside or any(pair[0] is g for g in own)]
        if plots[name].alone:
            shown = [pair for pair in shown if plots[name].table in pair[0].tables][:1]
        return plots[name].show(shown, ax or new_axes((4.6, 3.8)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        draw = functools.partial(self._draw, name)
        draw.__doc__ = self.__doc__
        return draw

    def __call__(self, against: Any = None, run_plugins: bool = False) -> Figure | None:
        """All the main ones."""
        display, groups = self._measured(against, run_plugins)
        with styled():
            return panels.draw(display.main_plots(groups), groups)

    def __dir__(self) -> list[str]:
        return self._plots()

    def __repr__(self) -> str:
        return f"<Plots: {', '.join(self._plots())}>"

    def _report(self, *arguments: Any, **options: Any) -> Written:
        return write_report(self._run, *arguments, **options)

    def _summary(self) -> str:
        run, kind = self._run, self._run.info["kind"]
        heading = f"{run.info['name']}: {run.size:,} {kind} {'mouse' if run.size == 1 else 'mice'}"
        if not run.complete or run.size > MAX_SUMMARISED or kind not in ("simulated", "imported"):
            return summary(
                f"{heading}, in {run.path}" + ", unfinished" * (not run.complete), [], []
            )
        display, groups = self._measured()
        names = [plot.name for plot in display.main_plots(groups)]
        return summary(f"{heading}, in {run.path}", [display.summary(groups)], names)


def new_axes(size: tuple[float, float]) -> Axes:
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]
