"""The report's numbers, as rows of text."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mousesim.analysis import across_mice
from mousesim.paradigms.wheel.figures import BLOCKS
from mousesim.paradigms.wheel.measures import Measures
from mousesim.paradigms.wheel.psychometric_fit import PARAMETERS
from mousesim.stats import conditions

UNKNOWN = "not identifiable"


class Table(NamedTuple):
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]

    def as_text(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def estimate(row: pd.Series | None, scale: float = 1, digits: int = 2) -> str:
    """A mean with its interval, if it has one. Mice that all have one value leave it none."""
    if row is None or not np.isfinite(row["mean"]):
        return UNKNOWN
    mean, low, high = (
        f"{round(scale * row[k], digits) + 0.0:.{digits}f}" for k in ("mean", "low", "high")
    )
    if row.get("sd") == 0:
        return f"{mean} (every mouse)"
    return f"{mean} [{low}, {high}]" if np.isfinite(row["low"]) else mean


def p_value(p: float) -> str:
    return "–" if np.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


# Each statistic's label, scale and digits.
_LABELS = {
    "no_choice": ("Trials without a choice (%)", 100, 2),
    "shift": ("Block shift", 1, 2),
    "tau": ("τ after a switch (trials)", 1, 1),
    "repeat_after_reward": ("Guess repeats a rewarded choice (%)", 100, 1),
    "repeat_after_error": ("Guess repeats an error (%)", 100, 1),
    "slow": ("Trials over 2 s (%)", 100, 1),
    "slow_after_slow": ("Trials over 2 s, after one such (%)", 100, 1),
    "trials_to_learn": ("Trials to 90% on easy contrasts", 1, 0),
    "trials_to_criterion": ("Trials to criterion", 1, 0),
    "activity_difference": ("Hidden activity's change between blocks (%)", 100, 2),
    "decoding_activity": ("Block decoded from activity, 2% noise (%)", 100, 1),
    "decoding_weights": ("Block decoded from weights, 2% noise (%)", 100, 1),
}


def label(name: str) -> tuple[str, float, int]:
    if name in _LABELS:
        return _LABELS[name]
    kind, _, strength = name.partition("_")
    if kind not in ("accuracy", "time"):
        return name, 1, 2
    at = f"at {100 * float(strength):g}% contrast"
    return (f"Correct {at} (%)", 100, 1) if kind == "accuracy" else (f"Median time {at} (s)", 1, 2)


def _cell(group: Measures, name: str) -> str:
    row, (_, scale, digits) = group.statistic(name), label(name)
    if row is None:
        return UNKNOWN if name in ("shift", "tau") else "–"
    return estimate(row, scale, digits) + (f", n = {row.mice:g}" if row.mice < group.size else "")


def _statistics(title: str, note: str, names: list[str], groups: list[Measures]) -> Table:
    names = [
        n for n in names if n in ("shift", "tau") or any(g.statistic(n) is not None for g in groups)
    ]
    header = ["", *(f"{group.name} (n = {group.size:,})" for group in groups)]
    return Table(
        title, note, header, [[label(n)[0], *(_cell(g, n) for g in groups)] for n in names]
    )


def headline(groups: list[Measures]) -> Table:
    names = ["shift", "tau", "accuracy_1", "accuracy_0.125", "no_choice", "time_0", "time_1"]
    names += ["slow", "trials_to_learn", "trials_to_criterion"]
    note = (
        "Means across mice, with 95% intervals. The shift is P(right) at zero contrast in right "
        "blocks minus left blocks; τ is how fast those choices follow a switch. Accuracy is over "
        "answered trials."
    )
    return _statistics("In brief", note, names, groups)


def other_phases(groups: list[Measures]) -> list[Table]:
    """The phases that the rest of the report leaves out, where an intervention acts in them."""
    found = [group.mice["phases"] for group in groups if "phases" in group.mice]
    names, rows = ["shift", "accuracy_1", "accuracy_0.125", "no_choice", "time_0"], []
    limits = {group.group: group.limits for group in groups}
    parts = pd.concat(found).groupby(["group", "phase"], sort=False) if found else ()
    for (group, phase), own in parts:
        means = across_mice(own, "value", ["statistic"], limits[group]).dropna(subset="mean")
        for name, among in conditions.masks(means).items() if own.intervention.any() else ():
            known = means[among].set_index("statistic")
            cells = [
                estimate(known.loc[n], *label(n)[1:]) if n in known.index else "–" for n in names
            ]
            rows.append([group, phase, name or "none", *cells, f"{known.mice.max()}"])
    header = ["Group", "Phase", "Intervention", *(label(name)[0] for name in names), "Mice"]
    note = "Means across mice, with 95% intervals. Accuracy is over answered trials."
    return [Table("Interventions in other phases", note, header, rows)] if rows else []


def everything(groups: list[Measures], own: list[Measures]) -> Table:
    """The contrasts listed are those of the run's `own` groups."""
    known = {name for group in own for name in group.tables["statistics"].statistic}
    accuracies, times = (
        sorted((n for n in known if n.startswith(kind)), key=lambda n: float(n.split("_")[1]))
        for kind in ("accuracy_", "time_")
    )
    names = list(dict.fromkeys([*accuracies, "no_choice", *times, *_LABELS]))
    note = (
        "A guess is a choice at zero contrast. Accuracy is over answered trials, in biased "
        "blocks if there are any."
    )
    return _statistics("All statistics", note, names, groups)


def spread(groups: list[Measures]) -> Table:
    rows = []
    for name in ("trials_to_learn", "accuracy_1", "accuracy_0.125", "no_choice", "shift", "time_0"):
        text, scale, digits = label(name)
        sds = [np.nan if (row := group.statistic(name)) is None else row.sd for group in groups]
        if np.isfinite(sds).any():
            rows.append(
                [text, *("–" if np.isnan(sd) else f"{scale * sd:.{digits}f}" for sd in sds)]
            )
    header = ["", *(group.name for group in groups)]
    return Table("Variability", "Standard deviations between mice.", header, rows)


def fits(groups: list[Measures]) -> Table:
    rows = []
    for group in groups:
        table = group.tables.get("fits", pd.DataFrame(columns=["block"]))
        for block in sorted(set(group.tables.get("psychometric", table).block)):
            own = table[table.block == block]
            found = own.set_index("parameter") if len(own) and own.mice.max() else None
            cells = [estimate(None if found is None else found.loc[p], 100, 1) for p in PARAMETERS]
            count = 0 if found is None else found.mice.max()
            rows.append([group.name, BLOCKS[block][0], *cells, f"{count:g} of {group.size}"])
    header = [
        "Group",
        "Block",
        "Bias (%)",
        "Threshold (%)",
        "Lapse, low (%)",
        "Lapse, high (%)",
        "Mice fitted",
    ]
    return Table(
        "Psychometric fits",
        "IBL's erf function with two lapse rates, fitted to each mouse.",
        header,
        rows,
    )
