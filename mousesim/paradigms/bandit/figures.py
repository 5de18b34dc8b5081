"""A session at the bandit, and curves with all groups on the same axes."""

import itertools
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mousesim.pages.drawing import INK, PAIR, band, labelled, reference, well_sampled
from mousesim.pages.panels import grid
from mousesim.paradigms.bandit.measures import INCOME, LAG, REVERSAL
from mousesim.stats.measures import Curve, Findings
from mousesim.stats.trials import across_mice

MAX_TRIALS = 400
_GREY = "#BBBBBB"
_SIMULATED = (*PAIR, "#E69F00", "#56B4E9", "#D55E00", "#0072B2")
_REAL = (INK, "#888888", "#8C510A", "#542788")


def session(trials: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Its first choices and rewards, with the model's `p_right` if the table has it."""
    ax, trials = labelled(ax, "Trial", "Rightward"), trials.head(MAX_TRIALS)
    answered, ignored = trials[trials.choice != 0], trials[trials.choice == 0]
    edge, won = 0.5 + 0.56 * answered.choice, answered.rewarded.astype(bool).to_numpy()
    tips = edge + answered.choice * np.where(won, 0.14, 0.05)
    ax.vlines(answered.trial, edge, tips, np.where(won, INK, "#999999").tolist(), linewidth=0.7)
    ax.plot(ignored.trial, np.full(len(ignored), 1.27), "x", color=PAIR[1], markersize=3)
    share = trials.p_reward_right / (trials.p_reward_left + trials.p_reward_right)
    if share.notna().any():
        label = "The right port's share of the chances"
        ax.fill_between(trials.trial, share, step="mid", color="#E8E8E8", lw=0, label=label)
    if "p_right" in trials:
        ax.plot(trials.trial, trials.p_right, color=PAIR[0], lw=1, label="The model's probability")
    smooth = (answered.choice == 1).rolling(9, center=True, min_periods=1).mean()
    ax.plot(answered.trial, smooth, color=INK, linewidth=1, label="Choices, running mean")
    ax.set(yticks=[0, 0.5, 1], ylim=(-0.25, 1.33), xmargin=0.005)
    return ax


def _legend(figure: Figure, across: int) -> None:
    found: dict[str, Artist] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        found |= dict(zip(labels, handles, strict=True))
    figure.legend(found.values(), [*found], loc="outside lower center", ncols=across, frameon=False)


def sessions(examples: Sequence[tuple[str, pd.DataFrame]]) -> Figure:
    """A row for each title and its trials."""
    figure, axes = grid(len(examples), 1, (8.0, 1.9))
    for ax, (title, trials) in zip(axes, examples, strict=True):
        session(trials, ax).set_title(f"{title}, session {trials.session.iloc[0]}")
    _legend(figure, 3)
    return figure


def _curve(key: Curve, groups: Sequence[tuple[Findings, str]], ax: Axes) -> None:
    labelled(ax, textwrap.fill(key.x, 36), textwrap.fill(key.y, 26))
    having = [(group, colour) for group, colour in groups if key in group.mice]
    levels = pd.Index(pd.concat(group.mice[key].x for group, _ in having).unique())
    named = levels.dtype.kind not in "iuf"
    for i, (group, colour) in enumerate(having):
        table = well_sampled(across_mice(group.mice[key], "y", ["x"], group.limits(key.y)))
        label = f"{group.group}: {group.size:,} {'real' if group.real else 'simulated'}"
        aside = 0.4 * ((i + 0.5) / len(having) - 0.5)
        x = levels.get_indexer(table.x) + aside if named else table.x
        size = 3 if len(levels) < 15 else 0
        band(ax, x, table, colour, label, whiskers=named, markersize=size)
    if named:
        ax.set_xticks(range(len(levels)), [textwrap.fill(str(level), 10) for level in levels])
    if key.x == REVERSAL:
        ax.axvline(0, color=_GREY, linewidth=0.7, zorder=0)
    elif key.x == INCOME:
        ax.plot([0, 1], [0, 1], color=_GREY, linewidth=0.7, zorder=0)
    elif key.x == LAG:
        reference(ax, 0)


def overlaid(groups: Sequence[Findings]) -> Iterator[tuple[str, Figure]]:
    """For each x axis: a panel for each curve, with a line for each group. Real mice are dark."""
    colours = itertools.cycle(_SIMULATED), itertools.cycle(_REAL)
    keys = [*dict.fromkeys(key for group in groups for key in group.mice if isinstance(key, Curve))]
    drawn = [(g, next(colours[g.real])) for g in groups if any(key in g.mice for key in keys)]
    for x in dict.fromkeys(key.x for key in keys):
        own = [key for key in keys if key.x == x]
        height = 2.7 + 0.17 * -(-len(drawn) // min(len(own), 2))
        figure, axes = grid(len(own), 2, (3.9, height))
        for key, ax in zip(own, axes, strict=True):
            _curve(key, drawn, ax)
        _legend(figure, min(len(own), 2))
        yield x, figure
