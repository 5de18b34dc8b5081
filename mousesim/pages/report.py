"""The report on a run, which its task fills."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from mousesim.components.task import Task
from mousesim.pages import comparisons, curves, progress, tables, telling_apart
from mousesim.pages.display import Display
from mousesim.pages.panels import MAX_PANELS, Picture, draw, picture
from mousesim.pages.tables import Table
from mousesim.runs.folder import Run
from mousesim.runs.tasks import built_in_tasks, own_hooks
from mousesim.stats import measures
from mousesim.stats.conditions import COLUMN
from mousesim.stats.measures import Findings
from mousesim.stats.sessions import Describe
from mousesim.support import files, layout


@dataclass
class Report:
    """A page has its `lead`, `opening`, `pictures` and `tables`, in that order.

    The opening tables are also printed. `studies` are tables from simulations made beforehand.
    """

    run: Run
    task: type[Task]
    against: Run | None = None
    studies: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    lead: list[str] = field(default_factory=list)
    opening: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # that it wrote, besides figures

    @property
    def out(self) -> Path:
        return self.run.path / layout.REPORT

    def add_figure(self, figure: Figure | None, name: str, title: str, caption: str = "") -> None:
        """Show it, and write it as `name.png` and `name.pdf`, and panel by panel."""
        if figure is not None:
            self.pictures.append(
                picture(figure, self.out, layout.figure_name(name), title, caption)
            )

    def task_for(self, run: Run) -> type[Task]:
        """A user's class measures only a run that has all its columns."""
        suits = set(self.task.columns) <= set(run.roles)
        return self.task if suits else built_in_tasks()[self.run.info["task"]["built_in"]]

    def sources(self) -> list[progress.Source]:
        """The run, and then any that it is set against."""
        own = progress.Source(self.run, self.task)
        if not (other := self.against):
            return [own]
        return [
            own,
            progress.Source(other, self.task_for(other), f" ({other.path.resolve().name})"),
        ]

    def add_general(self) -> None:
        """All that any task gets."""
        self.add_measures()
        self.add_progress(self.tables)

    def add_progress(self, place: list[Table], columns: Sequence[str] = (), bins: int = 20) -> None:
        """Learning curves, and a table by phase in `place`: of all measures, or these columns."""
        place.append(progress.by_phase(self.sources(), columns))
        groups = [g for source in self.sources() for g in progress.learning(source, columns, bins)]
        caption = f"All phases, in {bins} bins. {tables.MEANS} {tables.SINGLES}"
        self.add_figure(draw(curves.plots(groups), groups), "learning", "Learning", caption)

    def add_measures_if_asked(self) -> None:
        """For a task whose own report leaves no place for `compare` or a subclass's measures."""
        if self.against or own_hooks(self.task) or self.run.written_scenario().get("compare"):
            self.add_measures()

    def add_measures(self) -> None:
        """The task's measures and curves, the curves of its roles, and comparisons."""
        display = Display(self.task, [source.run for source in self.sources()])
        own, *others = map(display.measure, self.sources())
        self.lead.append("Measures and curves are from each mouse's test phase, or else its last.")
        self.lead += [f"“{name}” has too many values to draw." for name in display.roles.left_out]
        groups, mice = self.choose(own, [group for run in others for group in run])
        names = measures.main_measures(self.task, self.run.roles, mice)
        plain = "measure_mouse" not in own_hooks(self.task)
        note = tables.MEANS + " A mouse's value is a column's mean over all its trials." * plain
        self.opening.append(tables.statistics("In brief", note, self.task, names, groups))
        self.add_comparisons(own, mice, names)
        self.add_curves(groups)
        self.add_telling_apart()

    def add_telling_apart(self, more: Describe | None = None) -> None:
        """Whether a classifier can tell the run from `against`. `more` gives other features."""
        if not self.against or not all(map(telling_apart.suits, sources := self.sources())):
            return
        if not (found := telling_apart.verdicts(sources[0], sources[1], more)):
            self.lead.append(telling_apart.TOO_FEW)
            return
        other = "the real mice" if self.against.info["kind"] == "imported" else "the other run"
        self.opening.append(telling_apart.scores(found, other))
        self.tables.append(telling_apart.giveaways(found, other.capitalize()))
        figure = telling_apart.figure(found, other)
        self.add_figure(figure, "giveaways", "What gives them away", telling_apart.CAPTION)

    def choose(
        self, own: list[Findings], others: list[Findings]
    ) -> tuple[list[Findings], pd.DataFrame]:
        """The groups to show, with notes on them, and the table that `mice.parquet` gets."""
        groups, most = own[:MAX_PANELS] + others[:MAX_PANELS], measures.MAX_DETAILED
        if len(groups) < len(own) + len(others):
            self.lead.append(f"Only the first {MAX_PANELS} groups are shown; mice.parquet has all.")
        if max(group.size for group in groups) > most:
            self.lead.append(f"Curves and fits are from each group's first {most} mice.")
        if treated := any(group.intervention for group in own):
            self.lead.append(
                "Each trial goes by the interventions that act on it, whatever acted on those "
                "before."
            )
        mice = measures.table_of_mice(own)
        kept = mice if treated else mice.drop(columns=COLUMN)
        files.write(self.out / layout.MICE, kept.to_parquet())
        self.files.append(layout.MICE)
        return groups, mice

    def add_comparisons(
        self,
        own: list[Findings],
        mice: pd.DataFrame,
        names: Sequence[str],
        between: Sequence[Table] = (),
    ) -> None:
        """Interventions and groups on the statistics `names`, and then the scenario's `compare`."""
        compared = self.task, mice, own[:MAX_PANELS], names
        verdicts, power = comparisons.planned(self.run, self.task, mice, own)
        self.opening += [*comparisons.within_groups(*compared), *between, *verdicts]
        self.tables += comparisons.against_first(*compared)
        caption = "From each mouse's first so many trials, wherever the groups differ."
        self.add_figure(power, "power", "The size of the experiment", caption)

    def add_curves(self, groups: list[Findings]) -> None:
        """A figure for each x axis that the groups have curves on."""
        caption = f"{tables.MEANS} {tables.SINGLES}"
        for number, (x, figure) in enumerate(curves.figures(curves.plots(groups), groups), 1):
            self.add_figure(figure, f"curves-{number}", f"By {x}" if x else "Curves", caption)
