"""The report's part on telling groups apart, and on the size of experiment that it takes."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.figure import Figure

from mousesim.analysis import groups as inference
from mousesim.analysis import one_mouse
from mousesim.analysis.trials import columns_of
from mousesim.errors import suggest
from mousesim.report import tables
from mousesim.report.figures import SERIES
from mousesim.report.panels import Picture, picture
from mousesim.report.saving import styled
from mousesim.report.tables import Table
from mousesim.runs.folder import Run

_TRIALS = (250, 500, 1000, 2000, 4000)
_COMPARED = ["shift", "accuracy_1", "accuracy_0.125", "time_0", "time_1", "slow"]
_STYLES = list(zip(SERIES, "os^vD", strict=True))


def _cells(found: Any, statistic: str) -> list[str]:
    _, scale, digits = tables.label(statistic)
    difference = pd.Series({"mean": found.difference, "low": found.low, "high": found.high})
    effect = pd.Series({"mean": found.g, "low": found.g_low, "high": found.g_high})
    return [tables.estimate(difference, scale, digits), tables.estimate(effect, 1, 1)]


def against_first(mice: pd.DataFrame, order: list[str]) -> list[Table]:
    """Each group against the first, on the opening statistics."""
    found = inference.compare_groups(
        mice[mice.group.isin(order)], [s for s in _COMPARED if s in mice], order[0]
    ).dropna()
    rows = [
        [
            r.group,
            tables.label(r.statistic)[0],
            *_cells(r, r.statistic),
            tables.p_value(r.p_adjusted),
        ]
        for r in found.itertuples()
    ]
    note = (
        "The mouse is the unit. Intervals are 95%, each on its own; p is Welch's, adjusted by "
        "Holm's method for the whole table."
    )
    header = ["Group", "Statistic", "Difference", "Hedges' g", "Adjusted p"]
    return [Table(f"Each group minus {order[0]}", note, header, rows)] if rows else []


def _by_length(run: Run, plans: dict[str, Any]) -> dict[tuple[str, str, float], list[float]]:
    """Each mouse's statistic from its first so many trials, by comparison, group and length."""
    values: dict[tuple[str, str, float], list[float]] = defaultdict(list)
    for trials in run.by_mouse():
        group = trials.group.iloc[0]
        for name, plan in plans.items():
            phase = (plan["phases"] or [one_mouse.judged_phase(list(trials.phase.unique()))])[0]
            own = trials[(trials.phase == phase) & (group in plan["groups"])]
            for length in [*(n for n in _TRIALS if n < len(own)), len(own)] if len(own) else ():
                found = one_mouse.statistics(columns_of(own[:length]))
                if plan["statistic"] in found:
                    values[name, group, length].append(found[plan["statistic"]])
    return values


def _needed(effect: float) -> str:
    count = inference.mice_needed(effect)
    return "–" if np.isnan(count) else f"{count:,.0f}" if count < np.inf else "over 10,000"


def planned(
    run: Run, plans: dict[str, Any], mice: pd.DataFrame, out: Path
) -> tuple[list[Table], list[Picture]]:
    """The scenario's `compare`: what each measurement finds, and the mice and trials it needs."""
    if not plans:
        return [], []
    values, rows = _by_length(run, plans), []
    curves: dict[str, dict[float, float]] = defaultdict(dict)
    for name, plan in plans.items():
        statistic, pair = plan["statistic"], plan["groups"]
        lengths = sorted(
            {n for k, _, n in values if k == name and all((k, g, n) in values for g in pair)}
        )
        if not lengths and statistic not in mice:
            known = mice.columns.drop(["group", "mouse"])
            rows.append([name, f"No mouse has {statistic!r}; {suggest(statistic, known)}", *"––––"])
            continue
        samples = {n: [pd.Series(values[name, g, n]) for g in pair] for n in lengths}
        samples = samples or {np.nan: [mice[statistic][mice.group == g] for g in pair]}
        for length, (first, second) in samples.items():
            found = inference.compare(first, second)
            if found.low * found.high > 0:
                curves[name][length] = inference.mice_needed(found.g)
        label, scale, digits = tables.label(statistic)
        means = "; ".join(
            f"{g} {scale * x.mean():.{digits}f}" for g, x in zip(pair, (first, second), strict=True)
        )
        least = max(0, found.g_low, -found.g_high)
        size = (
            f"{_needed(found.g)} (up to {_needed(least)})"
            if found.low * found.high > 0
            else "no difference found"
        )
        size += f", at {length:,} trials" if lengths and found.low * found.high > 0 else ""
        rows.append(
            [name, f"{label}: {means}", *_cells(found, statistic), tables.p_value(found.p), size]
        )
    note = (
        "Differences are the first group minus the second, with 95% intervals; p is Welch's, for "
        "each row on its own. The mice are for a two-sided test at 5%, from g and from the "
        "smallest effect in its interval. They hold for mice that vary as these do."
    )
    header = ["Measurement", "Means", "Difference", "Hedges' g", "p", "Mice a group for 80% power"]
    return [Table("What tells the groups apart", note, header, rows)], _power_figure(curves, out)


def _power_figure(curves: dict[str, dict[float, float]], out: Path) -> list[Picture]:
    drawn = {name: curve for name, curve in curves.items() if len(curve) > 1}
    if not drawn:
        return []
    with styled():
        figure = Figure(figsize=(5.2, 2.7), layout="constrained")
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
        figure.legend(loc="outside right upper")
        caption = "From each mouse's first so many trials, wherever the groups differ."
        return [picture(figure, out, "power", "The size of the experiment", caption)]
