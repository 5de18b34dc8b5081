"""The report on a run of the wheel task."""

from collections.abc import Sequence
from typing import Any, ClassVar

import pandas as pd

from mousesim.pages import curves
from mousesim.pages.display import Display
from mousesim.pages.drawing import LEFT, RIGHT, SIDES, Look
from mousesim.pages.panels import MAX_PANELS, Plot, draw, each
from mousesim.pages.progress import Source
from mousesim.pages.report import Report
from mousesim.pages.tables import SINGLES, Table
from mousesim.paradigms.wheel import figures, sessions, tables, training
from mousesim.paradigms.wheel.measures import ibl_mice, measure
from mousesim.runs.folder import Run
from mousesim.stats.measures import Findings

CREDIT = (
    "“IBL mice” are 27 trained mice of The International Brain Laboratory et al. (2021), "
    "eLife 10:e63711, as exported for Schaeffer et al. (2020)."
)
_COMPARED = ["shift", "accuracy_1", "accuracy_0.125", "no_choice", "time_0", "time_1", "slow"]
BANDS = f"Bands and whiskers are 95% intervals across mice. {SINGLES}"
SQUEEZED = "The contrast axis is squeezed beyond 25%."


_BLOCKS = dict(figures.BLOCKS.values())
_CHOICES = {name: SIDES[side] for side, name in figures.CHOICES.items()}


def _plot(name: str, title: str, table: str = "", draw: Any = None, **more: Any) -> Plot:
    """By default its table and its function have its name."""
    table = table or name
    return Plot(name, title, table, each(draw or getattr(figures, table), table, **more))


def _missed(group: Findings) -> str:
    row = group.statistic("no_choice")
    return "" if row is None else f"{row['mean']:.1%} without a choice"


PSYCHOMETRIC = _plot("psychometric", "Choices")._replace(parts=_BLOCKS, remark=_missed)
SWITCH = Plot("switch", "After a block switch", "switch", each(figures.switch, "switch", "tau"))
TIMES = _plot("times", "Response times")._replace(parts=_BLOCKS)
MEAN_TIMES = _plot("mean_times", "Mean response times")._replace(parts=_BLOCKS)
DISTRIBUTION = _plot("distribution", "Distribution of times")
HISTORY = [
    _plot(f"history_{kind}", f"Earlier {kind} choices", "history", outcome=kind)
    for kind in ("rewarded", "unrewarded")
]
COURSE = [
    _plot("session_accuracy", "Accuracy through a session"),
    _plot("session_times", "Times through a session"),
]
LEARNING = [_plot("learning", "Learning"), _plot("unanswered", "Trials without a choice")]
TRACES = [
    _plot(name, "Wheel trajectories", "traces", level=level)._replace(alone=True, parts=_CHOICES)
    for name, level in [("traces_hard", 0), ("traces_middle", 0.5), ("traces", 1)]
]
MOVES = [_plot(key, text, "moves", measure=key) for key, (text, _) in figures.MOVES.items()]
ERRORS = [
    _plot(f"errors_at_{key}", text, "errors", event=key)._replace(parts=_BLOCKS)
    for key, text in figures.EVENTS.items()
]
NETWORK = [
    _plot("units", "Hidden units")._replace(alone=True, parts=_BLOCKS),
    _plot("differences", "Their change", "units", figures.differences)._replace(alone=True),
    Plot(
        "decoding", "Decoding", "decoding", each(figures.decoding, "decoding", "null"), alone=True
    ),
]
_MAIN = [PSYCHOMETRIC, TIMES, LEARNING[0], SWITCH, DISTRIBUTION, *COURSE, *HISTORY]
_OTHERS = [LEARNING[1], MEAN_TIMES, *TRACES, *MOVES, *ERRORS, *NETWORK]


class WheelDisplay(Display):
    responses: ClassVar = {-1: LEFT, 1: RIGHT}
    actions = LEFT, Look("Still", SIDES[0]), RIGHT
    movement = ("plant.position",)

    def blocks(self, trials: pd.DataFrame) -> pd.Series | None:
        return trials.get("p_right")

    def bounds(self, plant: Any) -> dict[float, Look]:
        return {plant.bound: RIGHT, -plant.bound: LEFT}

    def measure(self, source: Source, wanted: str = "") -> list[Findings]:
        groups = measure(source.run, source.task, None if self.depends_on(wanted) else ())
        curves.average(groups)
        return source.mark(groups, named=source.run.info["kind"] != "imported")

    def depends_on(self, wanted: str) -> Any:
        """Whether it takes decoding."""
        return wanted in [plot.name for plot in NETWORK]

    def learned(self, run: Run) -> list[str]:
        return []

    def usual(self) -> list[Findings]:
        return [ibl_mice()]

    def plots(self, groups: Sequence[Findings]) -> list[Plot]:
        return [*_MAIN, *super().plots(groups), *_OTHERS]

    def main_plots(self, groups: Sequence[Findings]) -> list[Plot]:
        return [plot for plot in super().main_plots(groups) if plot not in _OTHERS]

    def summary(self, groups: list[Findings]) -> Table:
        return tables.headline(self.task, groups)


# Each figure's file name, title, caption and kinds of panel.
FIGURES = [
    (
        "psychometric",
        "Choices",
        f"Answered trials, by block, and erf curves fitted to the means. {SQUEEZED} {BANDS}",
        [PSYCHOMETRIC],
    ),
    (
        "switch",
        "After a block switch",
        "Choices at zero contrast, and the exponential fitted to them.",
        [SWITCH],
    ),
    (
        "times",
        "Response times",
        "Each mouse's median, and the distribution over answered trials.",
        [TIMES, DISTRIBUTION],
    ),
    (
        "history",
        "Earlier choices",
        "Logistic regression on the last five choices, with contrast held fixed.",
        HISTORY,
    ),
    (
        "session",
        "The course of a session",
        "Answered trials at all contrasts, in bins of 50, as far as half of the mice went.",
        COURSE,
    ),
    (
        "learning",
        "Learning",
        "All phases, in bins of 250 trials. No choice counts as wrong. Real mice are drawn only "
        "if the data have their training: they begin without blocks, and under 80% correct.",
        LEARNING,
    ),
    (
        "trajectories",
        "Wheel trajectories",
        "Single trials of one mouse, coloured by its choice.",
        TRACES,
    ),
    (
        "movements",
        "Wheel movements",
        "The wheel has moved once it is a quarter of the way to a bound; if that is the side not "
        "chosen, it is a change of mind. Speed is over 100 ms.",
        MOVES,
    ),
    (
        "errors",
        "Prediction errors",
        "The model's dopamine: its sum over a trial's first five ticks, and its value on the last. "
        f"{BANDS}",
        ERRORS,
    ),
    (
        "network",
        "The block in the network",
        "One mouse's hidden units before the stimulus, at zero contrast; and decoding of single "
        "trials in held-out blocks. Pseudo-sessions have their blocks drawn afresh from IBL's law.",
        NETWORK,
    ),
]


def build(report: Report) -> None:
    task, display = report.task, WheelDisplay(report.task, [report.run])
    own, *more = (display.measure(source, "decoding") for source in report.sources())
    report.lead.append("Choices and times are from each mouse's test phase, or else its last.")
    report.lead += [] if more else [CREDIT]
    others = more[0] if more else display.usual()
    groups, mice = report.choose(own, others)
    report.opening.append(tables.headline(task, groups))
    phases = tables.other_phases(task, own[:MAX_PANELS])
    report.add_comparisons(own, mice, _COMPARED + tables.added(own), phases)
    for name, title, caption, rows in FIGURES:
        report.add_figure(draw(rows, groups), name, title, caption)
    if days := {group.label: group.tables["days"] for group in own if "days" in group.tables}:
        report.add_figure(training.figure(days), "training", "Training", training.CAPTION)
        report.tables.append(training.table(days))
    report.add_curves(groups)
    report.add_telling_apart(sessions.describe)
    report.tables += [
        tables.everything(task, groups, own),
        tables.spread(task, groups),
        tables.fits(groups),
    ]
