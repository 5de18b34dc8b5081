"""The report on a run of the wheel task."""

from collections.abc import Callable
from typing import Any

from mousesim.pages.panels import MAX_PANELS, Row, draw
from mousesim.pages.report import Report
from mousesim.paradigms.wheel import figures, sessions, tables, training
from mousesim.paradigms.wheel.measures import ibl_mice, measure
from mousesim.stats.measures import Findings

CREDIT = (
    "“IBL mice” are 27 trained mice of The International Brain Laboratory et al. (2021), "
    "eLife 10:e63711, as exported for Schaeffer et al. (2020)."
)
_COMPARED = ["shift", "accuracy_1", "accuracy_0.125", "no_choice", "time_0", "time_1", "slow"]
BANDS = "Bands are 95% intervals across mice."
SQUEEZED = "The contrast axis is squeezed beyond 25%."


def _row(table: str, draw: Callable[..., Any], *more: Any) -> Row:
    return Row(table, lambda tables, ax: draw(tables[table], ax, *more))


def _missed(group: Findings) -> str:
    row = group.statistic("no_choice")
    return "" if row is None else f"{row['mean']:.1%} without a choice"


PSYCHOMETRIC = _row("psychometric", figures.psychometric)._replace(remark=_missed)
SWITCH = Row("switch", lambda t, ax: figures.switch(t["switch"], ax, t.get("tau")), own_legend=True)
TIMES, MEAN_TIMES = _row("times", figures.times), _row("mean_times", figures.mean_times)
DISTRIBUTION, HISTORY = _row("distribution", figures.distribution), _row("history", figures.history)
LEARNING = [_row("learning", figures.learning), _row("unanswered", figures.unanswered)]
TRACES = [_row("traces", figures.traces, level) for level in (0, 0.5, 1)]
MOVES = [_row("moves", figures.moves, measure) for measure in figures.MOVES]
ERRORS = [_row("errors", figures.errors, event) for event in figures.EVENTS]
NETWORK = [
    _row("units", figures.units),
    _row("units", figures.differences),
    Row("decoding", lambda t, ax: figures.decoding(t["decoding"], ax, t.get("null"))),
]

# Each figure's file name, title, caption and kinds of panel.
FIGURES = [
    (
        "psychometric",
        "Choices",
        f"Answered trials, by block. {SQUEEZED} {BANDS}",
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
        [HISTORY],
    ),
    (
        "learning",
        "Learning",
        "All phases, in bins of 250 trials. No choice counts as wrong.",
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
        "trials in held-out blocks. Dotted lines are pseudo-sessions, with blocks drawn afresh "
        "from IBL's law.",
        NETWORK,
    ),
]


def build(report: Report) -> None:
    task, against = report.task, report.against
    own = measure(report.run, task)
    report.lead.append("Choices and times are from each mouse's test phase, or else its last.")
    report.lead += [] if against else [CREDIT]
    others = measure(against, report.task_for(against)) if against else [ibl_mice()]
    groups, mice = report.choose(own, others)
    report.opening.append(tables.headline(task, groups))
    phases = tables.other_phases(task, own[:MAX_PANELS])
    report.add_comparisons(own, mice, _COMPARED + tables.added(own), phases)
    for name, title, caption, rows in FIGURES:
        report.add_figure(draw(rows, groups), name, title, caption)
    if days := {group.group: group.tables["days"] for group in own if "days" in group.tables}:
        report.add_figure(training.figure(days), "training", "Training", training.CAPTION)
        report.tables.append(training.table(days))
    report.add_curves(groups)
    report.add_telling_apart(sessions.describe)
    report.tables += [
        tables.everything(task, groups, own),
        tables.spread(task, groups),
        tables.fits(groups),
    ]
