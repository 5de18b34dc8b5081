"""The claims of Krishnagopal and Latham (2021), each with a measure and a rule for its verdict."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mousesim import analysis
from mousesim.pages.tables import Table, estimate
from mousesim.paradigms.wheel.measures import PAPER_NOISE
from mousesim.paradigms.wheel.statistics import SLOW
from mousesim.runs.folder import Run
from mousesim.stats.groups import LEVEL, least_p
from mousesim.stats.measures import Findings
from mousesim.stats.scales import ANY, SHARE, SIGNED, Limits

RATES = (0.001, 0.006, 0.01)
"""The learning rates that the paper names."""


class Model(NamedTuple):
    """One scenario's groups: as it is, at each learning rate, and always engaged."""

    main: Findings
    rates: list[Findings]
    engaged: Findings
    run: Run


def _mean(values: pd.Series, limits: Limits = ANY) -> pd.Series:
    table = pd.DataFrame({"group": "", "value": [*values, np.nan]})
    return analysis.across_mice(table, "value", limits=limits).iloc[0]


def _gap(groups: list[Findings], table: str, limits: Limits, **where: Any) -> pd.Series:
    """The difference between two groups' means, with Welch's interval."""
    first, second = (_each(group, table, **where) for group in groups)
    found = analysis.compare(first, second, limits).rename({"difference": "mean"})
    return pd.Series({**found, "least_p": least_p(first.count(), second.count())})


def _each(group: Findings, table: str, value: str = "value", **where: object) -> pd.Series:
    """One value for each mouse, averaged over the rows that match."""
    rows = group.mice.get(table, pd.DataFrame(columns=["mouse", value, *where]))
    for column, wanted in where.items():
        rows = rows[rows[column] == wanted]
    return rows.groupby("mouse")[value].mean().astype(float)


def _statistic(model: Model, name: str) -> pd.Series:
    return _each(model.main, "statistics", statistic=name)


def _by_contrast(model: Model, measure: str) -> pd.Series:
    """At full contrast minus at zero."""
    full, zero = (_each(model.main, "moves", measure=measure, strength=s) for s in (1, 0))
    return _mean(full - zero)


def _decoding(model: Model, source: str, value: str = "accuracy") -> pd.Series:
    return _each(model.main, "decoding", value, source=source, noise=PAPER_NOISE)


def _slow_penalty(model: Model) -> pd.Series:
    """Accuracy on slow trials minus on the others, at the same contrasts above zero."""
    gaps = []
    for trials in model.run.by_mouse():
        if trials.group.iloc[0] == model.main.name:
            trials = analysis.under_test(trials).query("strength > 0 and choice != 0")
            slow = trials.response_time > SLOW
            usual = trials[slow].strength.map(trials[~slow].groupby("strength").correct.mean())
            gaps.append((trials[slow].correct - usual).mean())
    return _mean(pd.Series(gaps, dtype=float), SIGNED)


def _too_few(found: pd.Series) -> bool:
    """Whether no exact test could reach 5% with the mice behind this estimate."""
    least = least_p(int(found.mice)) if "mice" in found else found.get("least_p", 0)
    return bool(least > LEVEL)


class Claim(NamedTuple):
    """It holds if the measure's whole 95% interval lies between `above` and `below`."""

    text: str
    measure: str
    find: Callable[[Model], pd.Series | None]
    above: float = -np.inf
    below: float = np.inf
    scale: float = 1
    digits: int = 2
    of_accuracy: bool = False

    def rule(self) -> str:
        limits = [("above", self.above), ("below", self.below)]
        return " and ".join(f"{word} {x:g}" for word, x in limits if np.isfinite(x))

    def cell(self, model: Model) -> str:
        found = self.find(model)
        if found is None or np.isnan(found["mean"]):
            verdict = "Not shown"
        elif _too_few(found):
            verdict, found = "Too few mice", pd.Series({**found, "low": np.nan, "high": np.nan})
        else:
            verdict = self._verdict(found)
        text = f"{verdict}: {estimate(found, self.scale, self.digits)}"
        if self.of_accuracy:
            text += f"; {_statistic(model, 'no_choice').mean():.1%} without a choice"
        return text

    def _verdict(self, found: pd.Series) -> str:
        ends = ("mean", "mean") if found.get("sd") == 0 else ("low", "high")
        low, high = (self.scale * found[end] for end in ends)
        if self.above < low and high < self.below:
            return "Holds"
        return "FAILS" if high <= self.above or low >= self.below else "Not shown"


_in_percent = functools.partial(Claim, scale=100, digits=1)

CLAIMS = [
    _in_percent(
        "Accuracy rises with contrast",
        "Correct at 100% minus at 0% (points)",
        lambda m: _mean(_statistic(m, "accuracy_1") - _statistic(m, "accuracy_0"), SIGNED),
        above=0,
        of_accuracy=True,
    ),
    Claim(
        "Trials are shorter at high contrast",
        "Median time at 100% minus at 0% (s)",
        lambda m: _mean(_statistic(m, "time_1") - _statistic(m, "time_0")),
        below=0,
    ),
    Claim(
        "The wheel moves sooner at high contrast",
        "First movement at 100% minus at 0% (s)",
        lambda m: _by_contrast(m, "first_movement"),
        below=0,
        digits=3,
    ),
    Claim(
        "It moves faster at high contrast",
        "Peak speed at 100% minus at 0% (bounds/s)",
        lambda m: _by_contrast(m, "peak_speed"),
        above=0,
    ),
    _in_percent(
        "Some first movements come after 1 s",
        "Share of trials (%)",
        lambda m: _mean(_each(m.main, "moves", measure="late"), SHARE),
        above=1,
    ),
    _in_percent(
        "Attention is needed for those",
        "That share, minus its value when always engaged (points)",
        lambda m: _gap([m.main, m.engaged], "moves", SHARE, measure="late"),
        above=0,
    ),
    _in_percent(
        "A few trajectories change direction",
        "Changes of mind (% of trials)",
        lambda m: _mean(_each(m.main, "moves", measure="changed_mind"), SHARE),
        above=0,
        below=20,
    ),
    _in_percent(
        "On very long trials the mouse loses track",
        "Correct on trials over 2 s minus on others (points)",
        _slow_penalty,
        of_accuracy=True,
        below=0,
    ),
    Claim(
        "The curves shift toward the block",
        "Block shift",
        lambda m: m.main.statistic("shift"),
        above=0,
    ),
    Claim(
        "A higher learning rate shifts them more",
        "Shift at rate 0.01 minus at 0.001",
        lambda m: _gap([m.rates[-1], m.rates[0]], "statistics", SIGNED, statistic="shift"),
        above=0,
    ),
    Claim(
        "A new block is learned in about 10 trials",
        "τ (trials); 10 trials are 1 to 3 τ",
        lambda m: m.main.statistic("tau"),
        above=3,
        below=10,
        digits=1,
    ),
    Claim(
        "Hidden activity is the same within 2%",
        "Change between blocks (%)",
        lambda m: m.main.statistic("activity_difference"),
        below=2,
        scale=100,
    ),
    _in_percent(
        "With 2% noise, activity hardly tells the block",
        "Decoded correctly (%)",
        lambda m: _mean(_decoding(m, "activity"), SHARE),
        below=60,
    ),
    _in_percent(
        "With 2% noise, activity decodes at chance",
        "Decoded correctly, minus on pseudo-sessions (points)",
        lambda m: _mean(_decoding(m, "activity") - _decoding(m, "activity", "null"), SIGNED),
        below=2,
    ),
    _in_percent(
        "The weights hold the block",
        "Decoded correctly, minus on pseudo-sessions (points)",
        lambda m: _mean(_decoding(m, "weights") - _decoding(m, "weights", "null"), SIGNED),
        above=2,
    ),
]


def judge(models: list[Model]) -> Table:
    note = (
        "Means across mice, with 95% intervals. A claim holds if the whole interval meets its "
        "rule, and fails if none of it does. A verdict takes six mice, or four in each of two "
        "groups. The rules are our reading of the paper's words."
    )
    header = ["Claim", "Measure", "Rule", *(model.main.name for model in models)]
    rows = [[c.text, c.measure, c.rule(), *map(c.cell, models)] for c in CLAIMS]
    return Table("The paper's claims", note, header, rows)
