"""Each figure takes a table, from `across_mice` unless it says otherwise, and returns its axes."""

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from mousesim.pages.drawing import INK, PAIR, band, labelled, reference, well_sampled
from mousesim.stats import conditions

# From Okabe and Ito's palette too, and used for nothing else.
BLOCKS = {-1: ("Left block", "#D55E00"), 0: ("Unbiased", "#777777"), 1: ("Right block", "#0072B2")}


def contrast_axis(ax: Axes, signed: bool = True) -> None:
    """Linear to 25%, and squeezed beyond, where little changes."""
    knots, places = [-1000, -25, 25, 1000], [-220, -25, 25, 220]
    ax.set_xscale(
        "function",
        functions=(lambda x: np.interp(x, knots, places), lambda x: np.interp(x, places, knots)),
    )
    ax.set_xticks([-100, -25, 0, 25, 100] if signed else [0, 12.5, 25, 100])
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    ax.set_xlim(-115 if signed else -2, 115)


def _by_block(table: pd.DataFrame, ax: Axes, scale: float) -> Axes:
    for block, own in table.groupby("block"):
        label, colour = BLOCKS[block]
        band(ax, 100 * well_sampled(own).contrast, well_sampled(own), colour, label, scale)
    contrast_axis(ax)
    return ax


def psychometric(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    ax = labelled(ax, "Signed contrast (%)", "Rightward choices (%)")
    reference(ax, 50)
    ax.set_ylim(-2, 102)
    return _by_block(table, ax, 100)


def times(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    return _by_block(table, labelled(ax, "Signed contrast (%)", "Median response time (s)"), 1)


def mean_times(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    return _by_block(table, labelled(ax, "Signed contrast (%)", "Mean response time (s)"), 1)


def distribution(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    ax = labelled(ax, "Response time (s)", "Trials in bin (%)")
    band(ax, table.time, table, INK, scale=100, marker="")
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    return ax


def switch(table: pd.DataFrame, ax: Axes | None = None, tau: pd.DataFrame | None = None) -> Axes:
    """With `tau`, from `switch_tau`, the fitted curve too."""
    ax = labelled(ax, "Trials since the switch", "Guesses toward new block (%)")
    reference(ax, 50)
    ax.axvline(-0.5, color="#BBBBBB", linewidth=0.7, zorder=0)
    band(ax, table.lag, table, INK, scale=100, linewidth=0)
    for fit in () if tau is None else tau.dropna(subset="tau").itertuples():
        lags = np.linspace(0, table.lag.max(), 100)
        curve = 100 * (fit.end - fit.rise * np.exp(-lags / fit.tau))
        under = f", {name}" if (name := getattr(fit, conditions.COLUMN, "")) else ""
        ax.plot(lags, curve, color=PAIR[0], label=f"τ = {fit.tau:.1f} trials{under}")
    ax.set_ylim(0, 100)
    return ax


def history(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    ax = labelled(ax, "Trials ago", "Weight of that choice (log odds)")
    reference(ax, 0)
    for colour, marker, (outcome, own) in zip(PAIR, "os", table.groupby("outcome"), strict=False):
        band(ax, own.lag, own, colour, str(outcome).capitalize(), marker=marker)
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    return ax


def learning(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    return _over_life(table, labelled(ax, "Trial", "Correct at contrasts ≥ 50% (%)"))


def unanswered(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """From `learning_curve`'s `no_choice`."""
    return _over_life(table, labelled(ax, "Trial", "No choice at contrasts ≥ 50% (%)"))


def _over_life(table: pd.DataFrame, ax: Axes) -> Axes:
    reference(ax, 50)
    band(ax, well_sampled(table).trial, well_sampled(table), INK, scale=100, markersize=2)
    ax.set_ylim(-2, 102)
    ax.xaxis.set_major_locator(ticker.MaxNLocator(5))
    return ax


def traces(table: pd.DataFrame, ax: Axes | None = None, level: float = 1) -> Axes:
    """From `trajectories`, at one contrast: `level` 0 is the lowest, and 1 the highest."""
    levels = np.sort(table.strength.unique())
    strength = levels[round(level * (len(levels) - 1))]
    ax = labelled(ax, "Time from the stimulus (s)", f"Wheel at {100 * strength:g}% contrast")
    reference(ax, 0)
    for _, trial in table[table.strength == strength].groupby(["session", "trial"]):
        colour = {1: PAIR[0], -1: PAIR[1], 0: INK}[trial.choice.iloc[0]]
        ax.plot(trial.time, trial.position, color=colour, linewidth=0.7, alpha=0.8)
    ax.set(xlim=(0, 1.5), ylim=(-1.1, 1.1))
    ax.set_yticks([-1, 0, 1], ["Left", "0", "Right"])
    return ax


MOVES = {
    "first_movement": ("First movement (s)", 1),
    "peak_speed": ("Peak speed (bounds/s)", 1),
    "changed_mind": ("Changes of mind (%)", 100),
}


def moves(table: pd.DataFrame, ax: Axes | None = None, measure: str = "first_movement") -> Axes:
    label, scale = MOVES[measure]
    ax, own = labelled(ax, "Contrast (%)", label), well_sampled(table[table.measure == measure])
    band(ax, 100 * own.strength, own, INK, scale=scale)
    contrast_axis(ax, signed=False)
    return ax


def units(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """From `block_activity`."""
    ax = labelled(ax, "Hidden unit", "Activity before the stimulus")
    for block, column, style in [(-1, "left", "-"), (1, "right", "--")]:
        label, colour = BLOCKS[block]
        ax.plot(table.unit, table[column], style, color=colour, label=label, linewidth=1)
    ax.margins(y=0.3)
    return ax


def differences(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """From `block_activity`."""
    ax = labelled(ax, "Hidden unit", "Right − left block (% of mean)")
    ax.axhspan(-2, 2, color="#DDDDDD", linewidth=0, label="±2%")
    ax.plot(table.unit, 100 * table.difference, "o", color=INK, markersize=2.5)
    ax.set_yscale("symlog", linthresh=2)
    ax.set_yticks([-100, -10, -2, 0, 2, 10, 100])
    ax.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    ax.set_ylim(-900, 900)
    return ax


def decoding(table: pd.DataFrame, ax: Axes | None = None, null: pd.DataFrame | None = None) -> Axes:
    ax = labelled(ax, "Added noise (%)", "Block decoded correctly (%)")
    for colour, marker, (source, own) in zip(PAIR, "os", table.groupby("source"), strict=False):
        band(ax, 100 * own.noise, own, colour, str(source).capitalize(), 100, marker=marker)
        if null is not None:
            chance = null[null.source == source]
            ax.plot(100 * chance.noise, 100 * chance["mean"], ":", color=colour)
    ax.set_xscale("symlog", linthresh=0.5, linscale=0.5)
    ax.set_xticks(100 * table.noise.unique())
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    ax.set_ylim(40, 100)
    return ax


EVENTS = {"stimulus": "δ at the stimulus", "reward": "δ at a reward", "error": "δ at an error"}


def errors(table: pd.DataFrame, ax: Axes | None = None, event: str = "stimulus") -> Axes:
    ax = labelled(ax, "Signed contrast (%)", EVENTS[event])
    reference(ax, 0)
    return _by_block(table[(table.event == event) & (table.block != 0)], ax, 1)
