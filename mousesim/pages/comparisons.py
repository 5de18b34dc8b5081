"""The report's part on telling groups apart, and on the size of experiment that it takes."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mousesim.components.task import Task
from mousesim.pages import tables
from mousesim.pages.drawing import SERIES, labelled, plain_ticks
from mousesim.pages.tables import Table
from mousesim.runs.folder import Run
from mousesim.runs.tasks import ask
from mousesim.stats import conditions
from mousesim.stats import groups as inference
from mousesim.stats.measures import KEYS, Findings, main_measures, measure_each
from mousesim.stats.scales import Limits, Measure, describe
from mousesim.support.errors import suggest

_TRIALS = (250, 500, 1000, 2000, 4000)
_LENGTH = "trials a mouse"
_STYLES = list(zip(SERIES, "os^vDP", strict=True))
EXACT = (
    "No p is below what an exact test could give with so many mice, and where that is above 0.05 "
    "there is no interval."
)
_ADJUSTED = "Intervals are 95%, and go with p; adjusted p is Holm's, for the whole table."


def _difference(found: Any, measure: Measure) -> str:
    row = pd.Series({"mean": found.difference, "low": found.low, "high": found.high})
    return tables.estimate(row, measure.scale, measure.digits)


def _effect(found: Any) -> str:
    row = pd.Series({"mean": found.g, "low": found.g_low, "high": found.g_high})
    return "–" if np.isnan(found.g) else tables.estimate(row, 1, 1)


def _limits(groups: list[Findings], name: str) -> Limits:
    """The range of a measure over all these groups."""
    lows, highs = zip(*(group.limits(name) for group in groups), strict=True)
    return min(lows), max(highs)


def _tested(
    test: Any,
    task: type[Task],
    mice: pd.DataFrame,
    shown: list[Findings],
    names: Sequence[str],
    *more: str,
) -> list[tuple[Any, list[str], list[str]]]:
    """Each result of a test on the groups shown, with the cells of its difference and of its p."""
    keys = pd.DataFrame(
        [(m.group, m.intervention) for m in shown], columns=["group", "intervention"]
    )
    measures = {name: describe(task, name) for name in names if name in mice}
    found = test(keys.merge(mice), list(measures), *more, functools.partial(_limits, shown))
    return [
        (
            r,
            [measures[r.statistic].label, _difference(r, measures[r.statistic])],
            [*map(tables.p_value, (r.p, r.p_adjusted))],
        )
        for r in found.dropna(subset="difference").itertuples()
    ]


def against_first(
    task: type[Task], mice: pd.DataFrame, shown: list[Findings], names: Sequence[str]
) -> list[Table]:
    """Each group against the first, on these statistics."""
    first, titles = shown[0].group, {(m.group, m.intervention): m.name for m in shown}
    rows = [
        [titles[r.group, r.intervention], titles[first, r.against], *difference, _effect(r), *p]
        for r, difference, p in _tested(inference.compare_groups, task, mice, shown, names, first)
    ]
    note = f"The mouse is the unit, and the test is Welch's. {_ADJUSTED} {EXACT}"
    header = ["Group", "Minus", "Statistic", "Difference", "Hedges' g", "p", "Adjusted p"]
    return [Table(f"Each group minus {first}", note, header, rows)] if rows else []


def within_groups(
    task: type[Task], mice: pd.DataFrame, shown: list[Findings], names: Sequence[str]
) -> list[Table]:
    """Each intervention against its group's control, on these statistics."""
    labels = {group.group: group.label for group in shown}
    rows = [
        [labels[r.group], f"{r.intervention} − {r.against or 'none'}", *difference, *p]
        for r, difference, p in _tested(inference.compare_interventions, task, mice, shown, names)
    ]
    note = f"Paired, where the same mice had both. {_ADJUSTED} {EXACT}"
    header = ["Group", "Interventions", "Statistic", "Difference", "p", "Adjusted p"]
    return [Table("What each intervention does", note, header, rows)] if rows else []


def _by_length(run: Run, task: type[Task], plans: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """For each comparison, its mice's statistics from their first so many trials."""
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for trials in run.by_mouse():
        group = trials.group.iloc[0]
        for name, plan in plans.items():
            phase = (plan["phases"] or [conditions.judged_phase(list(trials.phase.unique()))])[0]
            own = trials[(trials.phase == phase) & (group in plan["groups"])]
            if len(own) and len(judged := ask(task.judged_trials, own)):
                for length in [*(n for n in _TRIALS if n < len(own)), len(own)]:
                    rows[name] += [
                        {**values, "group": group, conditions.COLUMN: label, _LENGTH: length}
                        for label, values, _ in measure_each(task, judged[:length])
                    ]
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
    task: type[Task], statistic: str, sides: list[tuple[str, pd.DataFrame]], limits: Limits
) -> tuple[list[str], dict[float, float]]:
    """The cells of one comparison, and the mice that it needs at each length."""
    lengths = sorted(set.intersection(*(set(own[_LENGTH]) for _, own in sides)))
    curve, measure = {}, describe(task, statistic)
    for length in lengths or [0]:
        parts = [own[own[_LENGTH] == (length or own[_LENGTH].max())] for _, own in sides]
        found = inference.compare(parts[0][statistic], parts[1][statistic], limits)
        if length and found.p < inference.LEVEL:
            curve[length] = inference.mice_needed(found.g)
    means = []
    for name in (name for name in (statistic, measure.beside) if name in parts[0]):
        label, scale, digits, *_ = describe(task, name)
        texts = (
            tables.estimate(pd.Series({"mean": own[name].mean()}), scale, digits, "–")
            for own in parts
        )
        each = (f"{title} {text}" for (title, _), text in zip(sides, texts, strict=True))
        means.append(f"{label}: {'; '.join(each)}")
    if found.p < inference.LEVEL:
        least = max(0, found.g_low, -found.g_high)
        size = f"{_needed(found.g)} (up to {_needed(least)})" if np.isfinite(found.g) else "–"
        size += f", at {length:,} trials" if length else ""
    elif inference.least_p(*(own[statistic].count() for own in parts)) < inference.LEVEL:
        size = "no difference found"
    else:
        size = "too few mice to tell"
    cells = [_difference(found, measure), _effect(found), tables.p_value(found.p), size]
    return [". ".join(means), *cells], curve


def planned(
    run: Run, task: type[Task], mice: pd.DataFrame, groups: list[Findings]
) -> tuple[list[Table], Figure | None]:
    """The scenario's `compare`: what each measurement finds, and the mice and trials it needs."""
    if not (plans := run.written_scenario().get("compare")):
        return [], None
    by_length, rows, curves = _by_length(run, task, plans), [], {}
    for name, plan in plans.items():
        table = by_length.get(name, pd.DataFrame())
        main = main_measures(task, run.roles, table.drop(columns=_LENGTH, errors="ignore"))
        statistic = plan["statistic"] or next(iter(main), "")
        table = table if statistic in table else mice.assign(**{_LENGTH: 0})
        if statistic not in table:
            known = mice.columns.drop(KEYS)
            rows.append([name, f"No mouse has {statistic!r}; {suggest(statistic, known)}", *"––––"])
            continue
        if not (matched := _matched(table, plan["groups"])):
            rows.append([name, "One of its groups has no such phase", *"––––"])
        for sides in matched:
            cells, curve = _verdict(task, statistic, sides, _limits(groups, statistic))
            rows.append([name, *cells])
            under = f" ({' − '.join(title for title, _ in sides)})" if len(matched) > 1 else ""
            curves[name + under] = curve
    note = (
        "Differences are the first group minus the second, with 95% intervals; p is Welch's, for "
        f"each row on its own. {EXACT} The mice are for that test, two-sided at 5%, from g and "
        "from the smallest effect in its interval. They hold for mice that vary as these do."
    )
    header = ["Measurement", "Means", "Difference", "Hedges' g", "p", "Mice a group for 80% power"]
    return [Table("What tells the groups apart", note, header, rows)], _power_figure(curves)


def _power_figure(curves: dict[str, dict[float, float]]) -> Figure | None:
    drawn = {name: curve for name, curve in curves.items() if len(curve) > 1}
    if not drawn:
        return None
    figure = Figure(figsize=(5.2, 2.7 + 0.15 * len(drawn)), layout="constrained")
    ax = labelled(figure.subplots(), "Trials a mouse", "Mice a group for 80% power")
    for (name, curve), (colour, marker) in zip(drawn.items(), itertools.cycle(_STYLES)):
        mice = list(curve.values())
        ax.loglog(list(curve), mice, color=colour, marker=marker, markersize=3, label=f" {name}")
    plain_ticks(ax.xaxis, 1, 2, 5)
    plain_ticks(ax.yaxis, 1, 2, 3, 5)
    figure.legend(loc="outside lower center", ncols=1 + (max(map(len, drawn)) < 40))
    return figure
