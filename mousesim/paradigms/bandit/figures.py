"""A session at the bandit, and its curves with their guides."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mousesim.pages import curves
from mousesim.pages.drawing import GUIDE, INK, MODEL, SIDES, labelled, reference
from mousesim.pages.panels import Drawn, grid, with_legend
from mousesim.pages.plotted import note
from mousesim.paradigms.bandit.measures import INCOME, LAG, REVERSAL
from mousesim.stats.measures import Curve

MAX_TRIALS = 400


def right_share(trials: pd.DataFrame) -> pd.Series:
    """The right port's share of the two chances of reward."""
    return trials.p_reward_right / (trials.p_reward_left + trials.p_reward_right)


def session(trials: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Its first choices and rewards, with the model's `p_right` if the table has it."""
    ax, trials = labelled(ax, "Trial", "Rightward"), trials.head(MAX_TRIALS)
    answered, ignored = trials[trials.choice != 0], trials[trials.choice == 0]
    edge, won = 0.5 + 0.56 * answered.choice, answered.rewarded.astype(bool).to_numpy()
    tips = edge + answered.choice * np.where(won, 0.14, 0.05)
    free = answered.choice * (answered.get("forced", False) != 1)  # 0 on a forced trial
    colours = [SIDES[side] for side in free]
    ticks = ax.vlines(answered.trial, edge, tips, colours, lw=0.7, label="_Choice")
    note(ticks, x=trials.trial.array, choice=trials.choice.array, rewarded=trials.rewarded.array)
    note(*ax.plot(ignored.trial, np.full(len(ignored), 1.27), "x", color=SIDES[0], ms=3))
    share = right_share(trials)
    if share.notna().any():
        label = "The right port's share of the chances"
        shade = ax.fill_between(trials.trial, share, step="mid", color="#E8E8E8", lw=0, label=label)
        note(shade, x=trials.trial.array, y=share.array)
    if "p_right" in trials:
        ax.plot(trials.trial, trials.p_right, color=MODEL, lw=1, label="The model's probability")
    answered = answered[free != 0]
    smooth = (answered.choice == 1).rolling(9, center=True, min_periods=1).mean()
    ax.plot(answered.trial, smooth, color=INK, linewidth=1, label="Choices, running mean")
    ax.set(yticks=[0, 0.5, 1], ylim=(-0.25, 1.33), xmargin=0.005)
    return ax


def sessions(examples: Sequence[tuple[str, pd.DataFrame]]) -> Figure:
    """A row for each title and its trials."""
    figure, axes = grid(len(examples), 1, (8.0, 1.9))
    for ax, (title, trials) in zip(axes, examples, strict=True):
        session(trials, ax).set_title(f"{title}, session {trials.session.iloc[0]}")
    return with_legend(figure, 3)


def curve(key: Curve, groups: Drawn, ax: Axes) -> None:
    curves.draw(key, groups, ax)
    if key.x == REVERSAL:
        ax.axvline(0, color=GUIDE, linewidth=0.7, zorder=0)
    elif key.x == INCOME:
        note(*ax.plot([0, 1], [0, 1], color=GUIDE, linewidth=0.7, zorder=0))
    elif key.x == LAG:
        reference(ax, 0)
