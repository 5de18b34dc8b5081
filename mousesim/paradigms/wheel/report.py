"""The report on a run of the wheel task."""

from pathlib import Path

import pandas as pd

from mousesim.pages import comparisons, panels, tables
from mousesim.pages.page import CREDIT, Written, listings, write_report_page
from mousesim.paradigms.wheel.figures import EVENTS
from mousesim.paradigms.wheel.measures import MAX_DETAILED, comparison, measure
from mousesim.runs.folder import Run
from mousesim.support import files, layout

BANDS = "Bands are 95% intervals across mice."
SQUEEZED = "The contrast axis is squeezed beyond 25%."

# Each figure's file name, title, caption and kinds of panel.
FIGURES = [
    ("psychometric", "Choices", f"Answered trials, by block. {SQUEEZED} {BANDS}", ["psychometric"]),
    (
        "switch",
        "After a block switch",
        "Choices at zero contrast, and the exponential fitted to them.",
        ["switch"],
    ),
    (
        "times",
        "Response times",
        "Each mouse's median, and the distribution over answered trials.",
        ["times", "distribution"],
    ),
    (
        "history",
        "Earlier choices",
        "Logistic regression on the last five choices, with contrast held fixed.",
        ["history"],
    ),
    (
        "learning",
        "Learning",
        "All phases, in bins of 250 trials. No choice counts as wrong.",
        ["learning", "unanswered"],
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
        ["first_movement", "peak_speed", "changed_mind"],
    ),
    (
        "errors",
        "Prediction errors",
        "The model's dopamine: its sum over a trial's first five ticks, and its value on the last. "
        f"{BANDS}",
        [f"errors_{event}" for event in EVENTS],
    ),
    (
        "network",
        "The block in the network",
        "One mouse's hidden units before the stimulus, at zero contrast; and decoding of single "
        "trials in held-out blocks. Dotted lines are pseudo-sessions, with blocks drawn afresh "
        "from IBL's law.",
        ["units", "differences", "decoding"],
    ),
]


def report_wheel(run: Run, against: str | Path | None) -> Written:
    others, own = comparison(against), measure(run)
    groups, out = own[: panels.MAX_PANELS] + others[: panels.MAX_PANELS], run.path / layout.REPORT
    lead = ["Choices and times are from each mouse's test phase, or else its last."]
    lead += [CREDIT] if against is None else []
    if len(groups) < len(own) + len(others):
        lead.append(f"Only the first {panels.MAX_PANELS} groups are shown; mice.parquet has all.")
    if max(group.size for group in groups) > MAX_DETAILED:
        lead.append(f"Curves and fits are from each group's first {MAX_DETAILED} mice.")
    if treated := any(group.intervention for group in own):
        lead.append(
            "Each trial goes by the interventions that act on it, whatever acted on those before."
        )
    pictures = [picture for figure in FIGURES for picture in panels.save(out, *figure, groups)]
    statistics = pd.concat(
        group.mice["statistics"].assign(intervention=group.intervention) for group in own
    )
    keys = ["group", "mouse", "intervention"]
    wide = statistics.pivot(index=keys, columns="statistic", values="value")
    mice = wide.rename_axis(columns=None).reset_index()
    files.write(out / "mice.parquet", mice.drop(columns=[] if treated else keys[2:]).to_parquet())
    plans = run.written_scenario().get("compare", {})
    verdicts, power = comparisons.planned(run, plans, mice, out)
    shown = own[: panels.MAX_PANELS]
    opening = [
        tables.headline(groups),
        *comparisons.within_groups(mice, shown),
        *tables.other_phases(shown),
        *verdicts,
    ]
    return write_report_page(
        out,
        title=run.info["name"],
        lead=lead,
        opening=opening,
        pictures=power + pictures,
        tables=[
            *comparisons.against_first(mice, shown),
            tables.everything(groups, own),
            tables.spread(groups),
            tables.fits(groups),
        ],
        listings=listings(run),
    )
