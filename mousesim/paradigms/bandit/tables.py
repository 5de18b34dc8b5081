"""The measures of the bandit's report, as tables with rows for each mouse and intervention."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from mousesim.paradigms.bandit.measures import Play
from mousesim.stats import conditions
from mousesim.stats.trials import MOUSE


def _plays(trials: pd.DataFrame) -> Iterator[tuple[dict[str, Any], Play]]:
    for names, own in trials.groupby(MOUSE, sort=False):
        own = own.sort_values(["session", "trial"])
        for label, among in conditions.masks(own).items():
            treated = {conditions.COLUMN: label} if conditions.COLUMN in trials else {}
            yield dict(zip(MOUSE, names, strict=True)) | treated, Play(own, among)


def bandit_summary(trials: pd.DataFrame) -> pd.DataFrame:
    """Each mouse's shares of rewards, better choices, switches and more, and its matching."""
    return pd.DataFrame(who | play.statistics() for who, play in _plays(trials))


def bandit_curves(trials: pd.DataFrame) -> pd.DataFrame:
    """Each mouse's curves of the bandit's report: `x` and `y`, under `x_label` and `y_label`."""
    return pd.DataFrame(
        who | {"x_label": curve.index.name, "y_label": label, "x": x, "y": y}
        for who, play in _plays(trials)
        for label, curve in play.curves().items()
        for x, y in curve.items()
    )
