"""What is measured and drawn of a task at a glance, in a notebook or the explorer."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import pandas as pd

from mousesim.components.task import Task
from mousesim.pages import curves, progress, tables
from mousesim.pages.drawing import SERIES, Look
from mousesim.pages.panels import MAX_PANELS, Plot, drawable
from mousesim.pages.progress import Source
from mousesim.runs.folder import Run
from mousesim.runs.tasks import with_role
from mousesim.stats import measures
from mousesim.stats.measures import Findings
from mousesim.stats.roles import RoleCurves


class Display:
    """For any task. The `runs` settle the bins of its conditions."""

    sample = 0
    """The mice of each group whose `sample_recordings` its main plots need."""

    responses: ClassVar[Mapping[Any, Look]] = {}
    """The name and colour of each value of the choice. By default they come from its column."""

    actions: ClassVar[Sequence[Look]] = ()
    """Those of its usual plant's actions. By default they are numbered."""

    movement: ClassVar[Sequence[str]] = ()
    """The variables that show how the plant moves. By default, all that change in a trial."""

    def __init__(self, task: type[Task], runs: Sequence[Run]) -> None:
        self.task, self.runs = task, runs

    @functools.cached_property
    def roles(self) -> RoleCurves:
        mice = (trials for run in self.runs for trials in run.by_mouse())
        return RoleCurves(self.runs[0].roles, mice)

    def measure(self, source: Source, wanted: str = "") -> list[Findings]:
        """Each group. What is slow is left out, unless the plot that is `wanted` needs it."""
        groups = measures.gather(source.run, source.task, self.roles.examine)
        curves.average(groups, self.roles.limits)
        return source.mark(groups)

    def depends_on(self, wanted: str) -> Any:
        """What `measure` goes by, besides its source."""
        return tuple(self.runs)

    def with_learning(self, source: Source, wanted: str = "") -> list[Findings]:
        """`measure`, with each group's learning curves beside its control's others."""
        groups = self.measure(source, wanted)[:MAX_PANELS]
        if columns := self.learned(source.run):
            controls = {group.group: group for group in reversed(groups)}
            for own in progress.learning(source, columns):
                if control := controls.get(own.group):
                    control.absorb(own)
        return groups

    def learned(self, run: Run) -> list[str]:
        """The columns whose learning curves matter."""
        return [*(with_role(run.roles, "outcome") or ["reward"]), "n_ticks"]

    def usual(self) -> list[Findings]:
        """The real mice that stand beside a run when no others are given."""
        return []

    def plots(self, groups: Sequence[Findings]) -> list[Plot]:
        """All that there are, the most telling first."""
        return curves.plots(groups)

    def main_plots(self, groups: Sequence[Findings]) -> list[Plot]:
        return [plot for plot in drawable(self.plots(groups), groups) if not plot.alone][:12]

    def summary(self, groups: list[Findings]) -> tables.Table:
        groups = [group for group in groups if "statistics" in group.mice]
        mice = measures.table_of_mice(groups[:1])
        names = measures.main_measures(self.task, self.runs[0].roles, mice)
        return tables.statistics("In brief", tables.MEANS, self.task, names, groups)

    def action_looks(self, count: int) -> Sequence[Look]:
        """For a plant with so many actions."""
        numbered = [Look(f"Action {i}", SERIES[i % len(SERIES)]) for i in range(count)]
        return self.actions if len(self.actions) == count else numbered

    def blocks(self, trials: pd.DataFrame) -> pd.Series | None:
        """How far each trial's block favours the last response, from 0 to 1."""
        return None

    def bounds(self, plant: Any) -> dict[float, Look]:
        """The places at which a movement ends the trial."""
        return {}


def display_of(task: type[Task], runs: Sequence[Run]) -> Display:
    made: Display = (task._display() or Display)(task, runs)
    return made
