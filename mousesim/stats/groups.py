"""Comparisons between groups, in which the mouse is the unit.

A t test takes the shape of the mice's spread on trust, and a few mice cannot bear that out. So no
p here is below the least that an exact permutation test could give with that many mice, and where
that least is above 5%, there is no 95% interval. `p_student` is the t test's own, which `adjust`
needs.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from mousesim.stats import conditions
from mousesim.stats.scales import ANY, Limits, limits_of
from mousesim.stats.trials import varies

LEVEL = 0.05
MAX_MICE = 10_000
_ENOUGH_FOR_WELCH = 6  # mice in the smaller group
COLUMNS = ["difference", "low", "high", "g", "g_low", "g_high", "p", "p_student"]
_KEYS = ["group", conditions.COLUMN, "against"]
_TESTED = [name for name in COLUMNS if not name.startswith("g")]


def least_p(first: int, second: int | None = None) -> float:
    """Of an exact two-sided test: of `first` mice's signs, or of two groups of these sizes."""
    return min(2 / (2**first if second is None else math.comb(first + second, first)), 1.0)


def _t_test(
    difference: float, error: float, df: float, least: float, limits: Limits
) -> dict[str, float]:
    """`error` is 0 where the mice do not vary, which leaves the exact test alone."""
    if not error:
        p = least if difference else 1.0
        return {"difference": difference, "p": p, "p_student": p}
    p = 2 * special.stdtr(df, -abs(difference) / error)
    half = special.stdtrit(df, 1 - LEVEL / 2) * error if least < LEVEL else np.nan
    most = limits[1] - limits[0]
    low, high = np.clip([difference - half, difference + half], -most, most)
    return {"difference": difference, "low": low, "high": high, "p": max(p, least), "p_student": p}


def _limits(first: pd.Series, second: pd.Series, given: Limits | None) -> Limits:
    low, high = given or limits_of(first.name)
    within = all(values.dropna().between(low, high).all() for values in (first, second))
    return (low, high) if within else ANY


def _satterthwaite(variances: np.ndarray, mice: np.ndarray) -> float:
    """The degrees of freedom of a sum of variances, each estimated from so many mice."""
    return float(variances.sum() ** 2 / (variances**2 / (mice - 1)).sum())


def _noncentrality(t: float, df: float, below: float) -> float:
    """Of the t distribution that has this share below `t`."""
    if abs(t) > 1000:  # all the doubt is in the spread
        return float(t * np.sqrt(special.chdtri(df, below if t > 0 else 1 - below) / df))
    return float(special.nctdtrinc(df, below, t))


def compare(first: pd.Series, second: pd.Series, limits: Limits | None = None) -> pd.Series:
    """`first` minus `second`, each with one value a mouse. NaN unless both have two mice.

    It gives the `difference` with Welch's 95% interval (`low`, `high`) and `p`; and Hedges' `g`,
    the difference over the root of the mean variance, with a noncentral t interval. `limits` is
    the range of the values. Equal groups need four mice each for an interval or a p below 0.05.
    If a group has under six, the degrees of freedom are at most what equal variances would give.
    """
    a, b = (pd.Series(values).dropna().astype(float) for values in (first, second))
    if min(len(a), len(b)) < 2:
        return pd.Series(np.nan, COLUMNS)
    variances = np.array([x.var() * varies(x.min(), x.max()) for x in (a, b)])
    n, means = np.array([len(a), len(b)]), (a.mean(), b.mean())
    difference, shares = (means[0] - means[1]) * varies(*sorted(means)), variances / n
    error = np.sqrt(shares.sum())
    df = error and _satterthwaite(shares, n)
    if n.min() < _ENOUGH_FOR_WELCH:  # a few mice that are alike by chance would raise it
        df = min(df, _satterthwaite(1 / n, n))
    least = least_p(len(a), len(b))
    found = _t_test(difference, error, df, least, _limits(a, b, limits))
    if error:
        spread = np.sqrt(variances.mean())
        spread_df = max(_satterthwaite(variances, n), 2)
        found["g"] = difference / spread * (1 - 3 / (4 * spread_df - 1))
        for name, below in [("g_low", 1 - LEVEL / 2), ("g_high", LEVEL / 2)] * (least < LEVEL):
            found[name] = _noncentrality(difference / error, df, below) * error / spread
    return pd.Series(found, COLUMNS, float)


def compare_groups(
    table: pd.DataFrame,
    values: list[str],
    reference: str,
    limits: Callable[[str], Limits] = limits_of,
) -> pd.DataFrame:
    """Each group minus the `reference`, on each of the columns `values` of a table of mice.

    With a column `intervention`, each is set `against` the reference's that is most like it.
    `p_adjusted` is Holm's over the whole result: between identical groups, there is at most a 5%
    chance that any is below 0.05.
    """
    if table.duplicated(conditions.with_intervention(table, "group", "mouse")).any():
        raise ValueError("compare_groups takes one row for each mouse, such as `summary` gives")
    keys = _KEYS if conditions.COLUMN in table else ["group"]
    table = conditions.labelled(table.assign(intervention=table.get(conditions.COLUMN, "")))
    base, rows = table[table.group == reference], []
    others = table[table.group != reference].groupby(["group", conditions.COLUMN], sort=False)
    for (group, label), own in others:
        against = conditions.counterpart(label, set(base.intervention) or {""})
        rows += [
            {"group": group, conditions.COLUMN: label, "against": against, "statistic": value}
            | dict(compare(own[value], base[value][base.intervention == against], limits(value)))
            for value in values
        ]
    return adjust(pd.DataFrame(rows, columns=[*keys, "statistic", *COLUMNS]))


def compare_interventions(
    table: pd.DataFrame, values: list[str], limits: Callable[[str], Limits] = limits_of
) -> pd.DataFrame:
    """Within each group, each intervention minus the control, which has the fewest.

    The table is as `summary` gives it. The test is paired, unless no mouse had both.
    `p_adjusted` is Holm's over the whole result.
    """
    table = conditions.labelled(table.assign(intervention=table.get(conditions.COLUMN, "")))
    rows = []
    for group, own in table.set_index("mouse").groupby("group", sort=False):
        control, *labels = conditions.in_order(own.intervention)
        for label, value in itertools.product(labels, values):
            first, second = (own[value][own.intervention == x] for x in (label, control))
            test = compare_paired if first.index.isin(second.index).any() else compare
            keys = {"group": group, conditions.COLUMN: label, "against": control}
            rows.append(keys | {"statistic": value, **test(first, second, limits(value))})
    return adjust(pd.DataFrame(rows, columns=[*_KEYS, "statistic", *_TESTED]))


def adjust(tests: pd.DataFrame) -> pd.DataFrame:
    """A table of tests, with `p_adjusted` in place of `p_student`.

    It is Holm's adjustment of the t tests, and never below `p`. The exact test's least is not
    multiplied, since one that permutes the mice for all rows at once can reach it.
    """
    ranked = tests.p_student.dropna().sort_values()
    holm = (ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1)
    adjusted = np.maximum(holm.reindex(tests.index), tests.p)
    return tests.drop(columns="p_student").assign(p_adjusted=adjusted)


def compare_paired(first: pd.Series, second: pd.Series, limits: Limits | None = None) -> pd.Series:
    """`first` minus `second`, both indexed by mouse: a paired t test with its 95% interval.

    `limits` is the range of the values. It takes six mice that differ for an interval or a p
    below 0.05.
    """
    a, b = (values.astype(float) for values in first.align(second))
    differences = ((a - b) * varies(np.minimum(a, b), np.maximum(a, b))).dropna() + 0.0
    count, found = len(differences), {"difference": differences.mean()}
    if count > 1:
        error = differences.sem() * varies(differences.min(), differences.max())
        least = least_p(int(np.count_nonzero(differences)))
        found = _t_test(differences.mean(), error, count - 1, least, _limits(first, second, limits))
    found |= {"ahead": (differences > 0).sum(), "mice": count}
    return pd.Series(found, [*_TESTED, "ahead", "mice"], float)


def power(effect: float, mice: float) -> float:
    """The chance that a two-sided t test at 5% finds a standardised effect in two groups."""
    from scipy import stats

    df, centre = 2 * mice - 2, max(effect**2 * mice / 2, 1e-12)
    return float(stats.ncf.sf(stats.f.isf(LEVEL, 1, df), 1, df, centre))


def mice_needed(effect: float, wanted: float = 0.8) -> float:
    """Mice in each group for that power: at least 4, and infinite if 10,000 would not do."""
    from scipy import optimize

    if not np.isfinite(effect):
        return np.nan
    fewest = next(n for n in itertools.count(2) if least_p(n, n) < LEVEL)
    if power(effect, fewest) >= wanted:
        return fewest
    if power(effect, MAX_MICE) < wanted:
        return np.inf
    return float(np.ceil(optimize.brentq(lambda n: power(effect, n) - wanted, fewest, MAX_MICE)))
