"""The report on a run of the wheel task."""

from mousesim.pages.panels import MAX_PANELS, draw
from mousesim.pages.report import Report
from mousesim.paradigms.wheel import panels, tables
from mousesim.paradigms.wheel.measures import ibl_mice, measure

CREDIT = (
    "“IBL mice” are 27 trained mice of The International Brain Laboratory et al. (2021), "
    "eLife 10:e63711, as exported for Schaeffer et al. (2020)."
)
_COMPARED = ["shift", "accuracy_1", "accuracy_0.125", "no_choice", "time_0", "time_1", "slow"]
BANDS = "Bands are 95% intervals across mice."
SQUEEZED = "The contrast axis is squeezed beyond 25%."

# Each figure's file name, title, caption and kinds of panel.
FIGURES = [
    (
        "psychometric",
        "Choices",
        f"Answered trials, by block. {SQUEEZED} {BANDS}",
        [panels.PSYCHOMETRIC],
    ),
    (
        "switch",
        "After a block switch",
        "Choices at zero contrast, and the exponential fitted to them.",
        [panels.SWITCH],
    ),
    (
        "times",
        "Response times",
        "Each mouse's median, and the distribution over answered trials.",
        [panels.TIMES, panels.DISTRIBUTION],
    ),
    (
        "history",
        "Earlier choices",
        "Logistic regression on the last five choices, with contrast held fixed.",
        [panels.HISTORY],
    ),
    (
        "learning",
        "Learning",
        "All phases, in bins of 250 trials. No choice counts as wrong.",
        panels.LEARNING,
    ),
    (
        "trajectories",
        "Wheel trajectories",
        "Single trials of one mouse, coloured by its choice.",
        panels.TRACES,
    ),
    (
        "movements",
        "Wheel movements",
        "The wheel has moved once it is a quarter of the way to a bound; if that is the side not "
        "chosen, it is a change of mind. Speed is over 100 ms.",
        panels.MOVES,
    ),
    (
        "errors",
        "Prediction errors",
        "The model's dopamine: its sum over a trial's first five ticks, and its value on the last. "
        f"{BANDS}",
        panels.ERRORS,
    ),
    (
        "network",
        "The block in the network",
        "One mouse's hidden units before the stimulus, at zero contrast; and decoding of single "
        "trials in held-out blocks. Dotted lines are pseudo-sessions, with blocks drawn afresh "
        "from IBL's law.",
        panels.NETWORK,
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
    report.add_curves(groups)
    report.tables += [
        tables.everything(task, groups, own),
        tables.spread(task, groups),
        tables.fits(groups),
    ]
