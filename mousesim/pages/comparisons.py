"""The report's part on telling groups apart, and on the size of experiment that it takes."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.figure import Figure

from mousesim.pages import tables
from mousesim.pages.drawing import SERIES
from mousesim.pages.panels import Picture, picture
from mousesim.pages.saving import styled
from mousesim.pages.tables import Table
from mousesim.paradigms.wheel import statistics
from mousesim.paradigms.wheel.measures import Measures
from mousesim.runs.folder import Run
from mousesim.stats import conditions
from mousesim.stats import groups as inference
from mousesim.stats.trials import columns_of
from mousesim.support.errors import suggest

_TRIALS = (250, 500, 1000, 2000, 4000)
_COMPARED = ["shift", "accuracy_1", "accuracy_0.125", "no_choice", "time_0", "time_1", "slow"]
_STYLES = list(zip(SERIES, "os^vD", strict=True))
EXACT = (
    "No p is below what an exact test could give with so many mice, and where that is above 0.05 "
    "there is no interval."
)
_ADJUSTED = "Intervals are 95%, and go with p; adjusted p is Holm's, for the whole table."


def _difference(found: Any, statistic: str) -> str:
    row = pd.Series({"mean": found.difference, "low": found.low, "high": found.high})
    return tables.estimate(row, *tables.label(statistic)[1:])


def _effect(found: Any) -> str:
    row = pd.Series({"mean": found.g, "low": found.g_low, "high": found.g_high})
    return "–" if np.isnan(found.g) else tables.estimate(row, 1, 1)


def _among(mice: pd.DataFrame, shown: list[Measures]) -> tuple[pd.DataFrame, list[str]]:
    """The rows of those shown, in their order, and the statistics to compare."""
    keys = pd.DataFrame(
        [(m.group, m.intervention) for m in shown], columns=["group", "intervention"]
    )
    return keys.merge(mice), [name for name in _COMPARED if name in mice]


def against_first(mice: pd.DataFrame, shown: list[Measures]) -> list[Table]:
    """Each group against the first, on the opening statistics."""
    first, names = shown[0].group, {(m.group, m.intervention): m.name for m in shown}
    found = inference.compare_groups(*_among(mice, shown), first).dropna(subset="difference")
    rows = [
        [
            names[r.group, r.intervention],
            names[first, r.against],
            tables.label(r.statistic)[0],
            _difference(r, r.statistic),
            _effect(r),
            *map(tables.p_value, (r.p, r.p_adjusted)),
        ]
        for r in found.itertuples()
    ]
    note = f"The mouse is the unit, and the test is Welch's. {_ADJUSTED} {EXACT}"
    header = ["Group", "Minus", "Statistic", "Difference", "Hedges' g", "p", "Adjusted p"]
    return [Table(f"Each group minus {first}", note, header, rows)] if rows else []


def within_groups(mice: pd.DataFrame, shown: list[Measures]) -> list[Table]:
    """Each intervention against its group's control, on the opening statistics."""
    found = inference.compare_interventions(*_among(mice, shown)).dropna(subset="difference")
    rows = [
        [
            r.group,
            f"{r.intervention} − {r.against or 'none'}",
            tables.label(r.statistic)[0],
            _difference(r, r.statistic),
            *map(tables.p_value, (r.p, r.p_adjusted)),
        ]
        for r in found.itertuples()
    ]
    note = f"Paired, where the same mice had both. {_ADJUSTED} {EXACT}"
    header = ["Group", "Interventions", "Statistic", "Difference", "p", "Adjusted p"]
    return [Table("What each intervention does", note, header, rows)] if rows else []


def _by_length(run: Run, plans: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """For each comparison, its mice's statistics from their first so many trials."""
    rows = defaultdict(list)
    for trials in run.by_mouse():
        group = trials.group.iloc[0]
        for name, plan in plans.items():
            phase = (plan["phases"] or [conditions.judged_phase(list(trials.phase.unique()))])[0]
            own = trials[(trials.phase == phase) & (group in plan["groups"])]
            for length in [*(n for n in _TRIALS if n < len(own)), len(own)] if len(own) else ():
                for label, among in conditions.masks(own[:length]).items():
                    keys = {"group": group, conditions.COLUMN: label, "length": length}
                    rows[name].append(keys | statistics.statistics(columns_of(own[:length]), among))
    return {name: pd.DataFrame(own) for name, own in rows.items()}


def _matched(table: pd.DataFrame, pair: list[str]) -> list[list[tuple[str, pd.DataFrame]]]:
    """The two groups' names and rows, for each pair of interventions that are most alike."""
    first, second = (conditions.in_order(table.intervention[table.group == g]) for g in pair)
    if not (first and second):
        return []
    labels = [(label, conditions.counterpart(label, second)) for label in first]
    labels += [(conditions.counterpart(label, first), label) for label in second]
    return [
        [
            (conditions.title(g, x, known), table[(table.group == g) & (table.intervention == x)])
            for g, x, known in zip(pair, both, (first, second), strict=True)
        ]
        for both in dict.fromkeys(labels)
    ]


def _needed(effect: float) -> str:
    count = inference.mice_needed(effect)
    return "–" if np.isnan(count) else f"{count:,.0f}" if count < np.inf else "over 10,000"


def _verdict(
    statistic: str, sides: list[tuple[str, pd.DataFrame]]
) -> tuple[list[str], dict[float, float]]:
    """The cells of one comparison, and the mice that it needs at each length."""
    lengths = sorted(set.intersection(*(set(own.length) for _, own in sides)))
    curve = {}
    for length in lengths or [0]:
        parts = [own[own.length == (length or own.length.max())] for _, own in sides]
        found = inference.compare(*(own[statistic] for own in parts))
        if length and found.p < inference.LEVEL:
            curve[length] = inference.mice_needed(found.g)
    means = []
    for name in [statistic, *["no_choice"] * statistic.startswith("accuracy")]:
        label, scale, digits = tables.label(name)
        each = (
            f"{title} {scale * own[name].mean():.{digits}f}" if own[name].count() else f"{title} –"
            for (title, _), own in zip(sides, parts, strict=True)
        )
        means.append(f"{label}: {'; '.join(each)}")
    if found.p < inference.LEVEL:
        least = max(0, found.g_low, -found.g_high)
        size = f"{_needed(found.g)} (up to {_needed(least)})" if np.isfinite(found.g) else "–"
        size += f", at {length:,} trials" if length else ""
    elif inference.least_p(*(own[statistic].count() for own in parts)) < inference.LEVEL:
        size = "no difference found"
    else:
        size = "too few mice to tell"
    cells = [_difference(found, statistic), _effect(found), tables.p_value(found.p), size]
    return [". ".join(means), *cells], curve


def planned(
    run: Run, plans: dict[str, Any], mice: pd.DataFrame, out: Path
) -> tuple[list[Table], list[Picture]]:
    """The scenario's `compare`: what each measurement finds, and the mice and trials it needs."""
    if not plans:
        return [], []
    by_length, rows, curves = _by_length(run, plans), [], {}
    for name, plan in plans.items():
        statistic, table = plan["statistic"], by_length.get(name, pd.DataFrame())
        table = table if statistic in table else mice.assign(length=0)
        if statistic not in table:
            known = mice.columns.drop(["group", "mouse", conditions.COLUMN])
            rows.append([name, f"No mouse has {statistic!r}; {suggest(statistic, known)}", *"––––"])
            continue
        if not (matched := _matched(table, plan["groups"])):
            rows.append([name, "One of its groups has no such phase", *"––––"])
        for sides in matched:
            cells, curve = _verdict(statistic, sides)
            rows.append([name, *cells])
            under = f" ({' − '.join(title for title, _ in sides)})" if len(matched) > 1 else ""
            curves[name + under] = curve
    note = (
        "Differences are the first group minus the second, with 95% intervals; p is Welch's, for "
        f"each row on its own. {EXACT} The mice are for that test, two-sided at 5%, from g and "
        "from the smallest effect in its interval. They hold for mice that vary as these do."
    )
    header = ["Measurement", "Means", "Difference", "Hedges' g", "p", "Mice a group for 80% power"]
    return [Table("What tells the groups apart", note, header, rows)], _power_figure(curves, out)


def _power_figure(curves: dict[str, dict[float, float]], out: Path) -> list[Picture]:
    drawn = {name: curve for name, curve in curves.items() if len(curve) > 1}
    if not drawn:
        return []
    with styled():
        figure = Figure(figsize=(5.2, 2.7 + 0.15 * len(drawn)), layout="constrained")
        ax = figure.subplots()
        for i, (name, curve) in enumerate(drawn.items()):
            colour, marker = _STYLES[i % len(_STYLES)]
            ax.loglog(
                list(curve),
                list(curve.values()),
                color=colour,
                marker=marker,
                markersize=3,
                label=f" {name}",
            )
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(
                ticker.LogLocator(subs=(1, 2, 3, 5) if axis is ax.yaxis else (1, 2, 5))
            )
            axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
            axis.set_minor_formatter(ticker.NullFormatter())
        ax.set(xlabel="Trials a mouse", ylabel="Mice a group for 80% power")
        ax.spines[["top", "right"]].set_visible(False)
        figure.legend(loc="outside lower center", ncols=1 + (max(map(len, drawn)) < 40))
        caption = "From each mouse's first so many trials, wherever the groups differ."
        return [picture(figure, out, "power", "The size of the experiment", caption)]
