"""The kinds of panel in the wheel task's report."""

from collections.abc import Callable
from typing import Any

from mousesim.pages.panels import Row
from mousesim.paradigms.wheel import figures
from mousesim.stats.measures import Findings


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
