"""Comparisons between groups, in which the mouse is the unit."""

import numpy as np
import pandas as pd
from scipy import optimize, stats

MAX_MICE = 10_000
COLUMNS = ["difference", "low", "high", "g", "g_low", "g_high", "p"]


def compare(first: pd.Series, second: pd.Series) -> pd.Series:
    """`first` minus `second`, each with one value a mouse. NaN unless both have two mice.

    It gives the `difference` with Welch's 95% interval (`low`, `high`) and `p`; and Hedges' `g`,
    the difference over the root of the mean variance, with Bonett's (2008) 95% interval.
    """
    a, b = (np.asarray(pd.Series(values).dropna(), float) for values in (first, second))
    if min(len(a), len(b)) < 2 or a.var() + b.var() == 0:
        return pd.Series(np.nan, COLUMNS)
    variances, n = np.array([a.var(ddof=1), b.var(ddof=1)]), np.array([len(a), len(b)])
    difference, shares = a.mean() - b.mean(), variances / n
    error, df = np.sqrt(shares.sum()), shares.sum() ** 2 / (shares**2 / (n - 1)).sum()
    half, pooled = stats.t.ppf(0.975, df) * error, variances.mean()
    d = difference / np.sqrt(pooled)
    spread = 1.959964 * np.sqrt(
        d**2 * (variances**2 / (n - 1)).sum() / (8 * pooled**2)
        + (variances / (n - 1)).sum() / pooled
    )
    g, p = d * (1 - 3 / (4 * (n.sum() - 2) - 1)), 2 * stats.t.sf(abs(difference) / error, df)
    return pd.Series(
        [difference, difference - half, difference + half, g, d - spread, d + spread, p], COLUMNS
    )


def compare_groups(table: pd.DataFrame, values: list[str], reference: str) -> pd.DataFrame:
    """Each group minus the `reference`, on each of the columns `values` of a table of mice.

    `p_adjusted` is Holm's over the whole result: between identical groups, there is at most a 5%
    chance that any is below 0.05.
    """
    if table.duplicated(["group", "mouse"]).any():
        raise ValueError("compare_groups takes one row for each mouse, such as `summary` gives")
    base = table[table.group == reference]
    rows = [
        {"group": group, "statistic": value, **compare(own[value], base[value])}
        for group, own in table[table.group != reference].groupby("group", sort=False)
        for value in values
    ]
    result = pd.DataFrame(rows, columns=["group", "statistic", *COLUMNS])
    return result.assign(p_adjusted=holm(result.p))


def holm(p: pd.Series) -> pd.Series:
    """Holm's adjustment of several tests' p values."""
    ranked = p.dropna().sort_values()
    return (ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1)


def compare_paired(first: pd.Series, second: pd.Series) -> pd.Series:
    """`first` minus `second`, both indexed by mouse: a paired t test with its 95% interval."""
    differences = (first - second).dropna()
    found = {"difference": differences.mean(), "low": np.nan, "high": np.nan, "p": np.nan}
    if differences.nunique() > 1:
        test = stats.ttest_1samp(differences, 0)
        found |= dict(zip(("low", "high"), test.confidence_interval(), strict=True), p=test.pvalue)
    return pd.Series(found | {"ahead": (differences > 0).sum(), "mice": len(differences)})


def power(effect: float, mice: float) -> float:
    """The chance that a two-sided t test at 5% finds a standardised effect in two groups."""
    df = 2 * mice - 2
    return float(stats.ncf.sf(stats.f.ppf(0.95, 1, df), 1, df, max(effect**2 * mice / 2, 1e-12)))


def mice_needed(effect: float, wanted: float = 0.8) -> float:
    """Mice in each group for that power: at least 2, and infinite if 10,000 would not do."""
    if not np.isfinite(effect):
        return np.nan
    if power(effect, 2) >= wanted or power(effect, MAX_MICE) < wanted:
        return 2 if power(effect, 2) >= wanted else np.inf
    return float(np.ceil(optimize.brentq(lambda n: power(effect, n) - wanted, 2, MAX_MICE)))
