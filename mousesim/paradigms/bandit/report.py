"""The bandit's reports. They take all their measures and curves from the task's hooks."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from mousesim.pages import curves, tables
from mousesim.pages.display import Display
from mousesim.pages.drawing import LEFT, RIGHT
from mousesim.pages.panels import Plot
from mousesim.pages.progress import Source
from mousesim.pages.report import Report
from mousesim.pages.twins import TwinReport
from mousesim.paradigms.bandit import figures
from mousesim.paradigms.bandit.measures import HISTORY, INCOME, LAG, MIN_REWARDS, REVERSAL
from mousesim.runs.folder import Run
from mousesim.stats import measures
from mousesim.stats.measures import Findings
from mousesim.support.files import read_parquet
from mousesim.support.layout import SAMPLE

MAX_SESSIONS = 4
SESSION = (
    "Ticks above are choices of the right port, and below of the left; long ones were rewarded. "
    "Grey ticks are forced trials, and crosses ignored ones. The running mean is over nine choices."
)
FIGURES = {  # by the label of the x axis: the file, the title and the caption
    REVERSAL: ("reversals", "Around a reversal", "Trial 0 is the first with the new better port."),
    HISTORY: (
        "history",
        "Switching by recent history",
        "The earlier trial comes first. A is its port and B the other; a capital was rewarded.",
    ),
    LAG: (
        "weights",
        "Weights of earlier choices",
        "From a logistic regression. A positive weight draws the mouse back to that port (logits).",
    ),
    INCOME: (
        "matching",
        "Matching",
        f"Over blocks with at least {MIN_REWARDS} rewards. The diagonal is perfect matching.",
    ),
}
_NAMES = {  # by the label of the y axis: a plot's name and title
    "Chooses the newly better port (share)": ("reversals", "Around a reversal"),
    "Switches port (share)": ("switches", "Switching around a reversal"),
    "Switches next (share)": ("history", "Switching by recent history"),
    "Weight of a rewarded choice": ("history_rewarded", "Earlier rewarded choices"),
    "Weight of an unrewarded choice": ("history_unrewarded", "Earlier unrewarded choices"),
    "Rightward choices (share)": ("matching", "Matching"),
    "Rewarded (%)": ("learning", "Learning"),
}


def _examples(source: Source) -> Iterator[tuple[str, pd.DataFrame]]:
    """A session of each group's first mouse: the recorded one, or else the longest."""
    first = ~(run := source.run).mice.group.duplicated().to_numpy()
    for place in np.flatnonzero(first)[:MAX_SESSIONS]:
        trials = read_parquet(file := run.files()[place])
        recording = run.recorded_for(f"{SAMPLE}choices", file)
        if recording is None or recording.empty:
            own = trials[trials.session == trials.session.mode()[0]]
        else:
            recording["p_right"] = np.stack(recording["policy.probabilities"])[:, -1]
            own = trials.merge(recording[["session", "trial", "p_right"]])
        yield f"{source.label(own.group.iloc[0])}: {own.mouse.iloc[0]}", own


class BanditDisplay(Display):
    responses: ClassVar = {-1: LEFT, 1: RIGHT}
    actions = LEFT, RIGHT

    def blocks(self, trials: pd.DataFrame) -> pd.Series | None:
        return figures.right_share(trials) if "p_reward_right" in trials else None

    def measure(self, source: Source, wanted: str = "") -> list[Findings]:
        curves.average(groups := measures.gather(source.run, source.task, lambda _: ()))
        return source.mark(groups)

    def learned(self, run: Run) -> list[str]:
        return ["rewarded"]

    def plots(self, groups: Sequence[Findings]) -> list[Plot]:
        return [
            plot._replace(
                name=(own := _NAMES.get(plot.table.y, plot[:2]))[0],
                title=own[1],
                draw=functools.partial(figures.curve, plot.table),
            )
            for plot in super().plots(groups)
        ]


def build(report: Report) -> None:
    display = BanditDisplay(report.task, [report.run])
    own, *others = map(display.measure, report.sources())
    report.lead += [
        "Measures and curves are from each mouse's test phase, or else its last.",
        "Rewards are a share of the free choices in the tables, and of all under Learning.",
    ]
    groups, mice = report.choose(own, [group for run in others for group in run])
    names = measures.main_measures(report.task, report.run.roles, mice)
    report.opening.append(tables.statistics("In brief", tables.MEANS, report.task, names, groups))
    sessions = [example for source in report.sources() for example in _examples(source)]
    report.add_figure(figures.sessions(sessions), "session", "A session", SESSION)
    for number, (x, figure) in enumerate(curves.figures(display.plots(groups), groups), 1):
        name, title, caption = FIGURES.get(
            x, (f"curves-{number}", f"By {x.lower() or 'level'}", "")
        )
        report.add_figure(figure, name, title, f"{caption} {tables.MEANS} {tables.SINGLES}".strip())
    report.add_comparisons(own, mice, names)
    replace(report, against=None).add_progress(report.tables, ["rewarded"])


def build_fit(report: TwinReport) -> None:
    if len(report.examples):
        sessions = [(str(m), own) for m, own in report.examples.groupby("mouse", sort=False)]
        caption = f"{SESSION} The model's probability is given the mouse's own earlier trials."
        report.add_figure(figures.sessions(sessions), "session", "A session and its fit", caption)
    report.add_general()
