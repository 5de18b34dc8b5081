"""Figures for the analyses of networks. Each takes the analysis's table, and returns its axes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mousesim.pages.drawing import INK, SERIES, labelled, reference


def decoding(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """From `decode_actions`."""
    ax = labelled(ax, "", "Left or right, decoded (%)")
    reference(ax, 50)
    ax.plot(table.layer, 100 * table.accuracy, "o", color=INK, markersize=4)
    ax.tick_params("x", labelrotation=30)
    return ax


def _bars(table: pd.DataFrame, ax: Axes) -> Axes:
    """A cluster for each row, and a colour for each column."""
    width = 0.8 / table.shape[1]
    for i, name in enumerate(table):
        places = np.arange(len(table)) + (i + 0.5) * width - 0.4
        ax.bar(places, table[name], width, color=SERIES[i % len(SERIES)], label=f" {name}")
    reference(ax, 0)
    ax.set_xticks(range(len(table)), table.index, rotation=30 if len(table) > 4 else 0)
    ax.legend(ncols=min(table.shape[1], 4))
    ax.margins(y=0.2)
    return ax


def encoding(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """From `encode`, with the columns `model` and `region` added."""
    means = table.pivot_table("r", "model", "region", sort=False)
    return _bars(means, labelled(ax, "", "Held-out r"))


def layer_shares(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """From `encode` on several layers, with the column `region` added."""
    shares = table.filter(like="share_").rename(columns=lambda name: name.removeprefix("share_"))
    return _bars(shares.groupby(table.region, sort=False).mean(), labelled(ax, "", "Share of r"))


def similarity(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """With the columns `layer`, `model` and `rho`."""
    means = table.pivot_table("rho", "layer", "model", sort=False)
    return _bars(means, labelled(ax, "", "Spearman's ρ"))


def matrix(values: Any, ax: Axes | None = None) -> Axes:
    """From `rdm`."""
    ax = labelled(ax, "Condition", "Condition")
    ax.imshow(values)
    return ax


def invariance(predictivity: pd.Series, scores: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A column of `filter_predictivity`, against `nuisance_invariance`."""
    ax = labelled(ax, "Invariance (bits)", "The filter's held-out r")
    ax.plot(scores.invariance, predictivity, "o", color=INK, markersize=2.5)
    return ax
