"""The report's numbers, as rows of text."""

from collections.abc import Callable, Collection, Sequence
from html import escape
from typing import NamedTuple

import numpy as np
import pandas as pd

from mousesim.components.task import Task
from mousesim.pages.drawing import MAX_SINGLES
from mousesim.stats import conditions
from mousesim.stats.measures import Findings
from mousesim.stats.scales import Limits, Measure, describe
from mousesim.stats.trials import across_mice

MEANS = "Means across mice, with 95% intervals."
SINGLES = f"Faint lines are single mice, up to {MAX_SINGLES} of a group."
UNKNOWN = "not identifiable"


class Table(NamedTuple):
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]

    def as_html(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            kinds = [(' class="short"' * (len(x) < 24 and tag == "td"), escape(x)) for x in cells]
            return f"<tr>{''.join(f'<{tag}{kind}>{text}</{tag}>' for kind, text in kinds)}</tr>\n"

        head, body = row(self.header, "th"), "".join(row(cells, "td") for cells in self.rows)
        table = f"<table>\n<thead>{head}</thead>\n<tbody>{body}</tbody>\n</table>"
        return f'<div class="wide">{table}</div>\n<p class="note">{escape(self.note)}</p>'

    def as_text(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def estimate(
    row: pd.Series | None, scale: float = 1, digits: int | None = 2, missing: str = UNKNOWN
) -> str:
    """A mean with its interval, if it has one. Mice that all have one value leave it none."""
    if row is None or not np.isfinite(row["mean"]):
        return missing
    values = scale * row.reindex(["mean", "low", "high"]).astype(float)
    if digits is None:
        size = values.abs().max() or 1
        digits = int(np.clip((1 if size < 0.1 else 2) - np.floor(np.log10(size)), 1, 12))
    mean, low, high = (f"{np.round(value, digits) + 0.0:.{digits}f}" for value in values)
    if row.get("sd") == 0:
        return f"{mean} (every mouse)"
    return f"{mean} [{low}, {high}]" if np.isfinite(values.low) else mean


def p_value(p: float) -> str:
    return "–" if np.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def _cell(group: Findings, name: str, measure: Measure, missing: str) -> str:
    if (row := group.statistic(name)) is None:
        return missing
    fewer = f", n = {row.mice:g}" if row.mice < group.size else ""
    return estimate(row, measure.scale, measure.digits) + fewer


def statistics(
    title: str,
    note: str,
    task: type[Task],
    names: Sequence[str],
    groups: list[Findings],
    always: Collection[str] = (),
) -> Table:
    """A column for each group, and a row for each statistic that any has, or is in `always`."""
    rows = []
    for name in names:
        if name in always or any(group.statistic(name) is not None for group in groups):
            measure, missing = describe(task, name), UNKNOWN if name in always else "–"
            rows.append([measure.label, *(_cell(g, name, measure, missing) for g in groups)])
    return Table(title, note, ["", *(f"{g.name} (n = {g.size:,})" for g in groups)], rows)


def by_phase(
    title: str,
    note: str,
    task: type[Task],
    names: Sequence[str],
    mice: pd.DataFrame,
    limits: Callable[[str], Callable[[str], Limits]],
) -> Table:
    """A row for each group, phase and intervention, from `measures.by_phase` and groups' limits."""
    shown, rows = {name: describe(task, name) for name in names}, []
    treated = bool((mice.intervention != "").any())
    for (group, phase), part in mice.groupby(["group", "phase"], sort=False):
        for label, among in conditions.masks(part).items():
            own = part[among].reindex(columns=["group", *names])
            cells = [
                estimate(across_mice(own, name, (), limits(group)).iloc[0], m.scale, m.digits, "–")
                for name, m in shown.items()
            ]
            rows.append([group, phase, *[label or "none"] * treated, *cells, str(len(own))])
    labels = (measure.label for measure in shown.values())
    return Table(
        title, note, ["Group", "Phase", *["Intervention"] * treated, *labels, "Mice"], rows
    )
