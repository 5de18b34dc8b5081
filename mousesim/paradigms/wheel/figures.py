"""Each figure takes a table, from `across_mice` unless it says otherwise, and returns its axes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from mousesim.pages.drawing import (
    GUIDE,
    PLAIN,
    SIDES,
    Look,
    labelled,
    reference,
    trace,
    well_sampled,
)
from mousesim.paradigms.wheel.psychometric_fit import erf_curve, fit_curves
from mousesim.stats import conditions

BLOCKS = {
    side: (name, SIDES[side])
    for side, name in [(-1, "Left block"), (0, "Unbiased"), (1, "Right block")]
}
CHOICES = {-1: "Chose left", 0: "No choice", 1: "Chose right"}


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


def _by_block(table: pd.DataFrame, ax: Axes, look: Look, scale: float = 1) -> Axes:
    for block, own in table.groupby("block"):
        trace(ax, well_sampled(own), "contrast", look, scale, 100, BLOCKS[block], whiskers=True)
    contrast_axis(ax)
    return ax


def _fitted(blocks: list[pd.DataFrame]) -> np.ndarray:
    """The curve through each block's means. It is only drawn, so all weigh alike."""
    apart = any(len(conditions.masks(own)) > 1 for own in blocks)
    points = [own[["contrast", "mean"]].assign(n=1000).to_numpy(float) for own in blocks]
    return fit_curves([own[: 0 if apart else None] for own in points])


def psychometric(table: pd.DataFrame, ax: Axes | None = None, look: Look = PLAIN) -> Axes:
    """The lines are erf curves fitted to the means, which they join where none can be."""
    ax = labelled(ax, "Signed contrast (%)", "Rightward choices (%)")
    reference(ax, 50)
    ax.set_ylim(-2, 102)
    blocks = {block: well_sampled(own) for block, own in table.groupby("block")}
    for (block, own), fit in zip(blocks.items(), _fitted([*blocks.values()]), strict=True):
        if np.isnan(fit[0]):
            trace(ax, own, "contrast", look, 100, 100, BLOCKS[block])
            continue
        trace(
            ax,
            own,
            "contrast",
            look,
            100,
            100,
            (part := BLOCKS[block]),
            whiskers=True,
            linestyle="",
        )
        x = np.linspace(np.cbrt(own.contrast.min()), np.cbrt(own.contrast.max()), 81) ** 3
        label = ", ".join(filter(None, [look.label.strip(), part[0], "fitted"]))
        style: Any = {"ls": look.line, "lw": 0.9 if look.beside else 1.2, "zorder": 1.9}
        ax.plot(100 * x, 100 * erf_curve(x, *fit), color=part[1], label=f"_{label}", **style)
    contrast_axis(ax)
    return ax


def times(table: pd.DataFrame, ax: Axes | None = None, look: Look = PLAIN) -> Axes:
    return _by_block(table, labelled(ax, "Signed contrast (%)", "Median response time (s)"), look)


def mean_times(table: pd.DataFrame, ax: Axes | None = None, look: Look = PLAIN) -> Axes:
    return _by_block(table, labelled(ax, "Signed contrast (%)", "Mean response time (s)"), look)


def distribution(table: pd.DataFrame, ax: Axes | None = None, look: Look = PLAIN) -> Axes:
    ax = labelled(ax, "Response time (s)", "Trials in bin (%)")
    trace(ax, table, "time", look, 100, marker="")
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    return ax


def switch(
    table: pd.DataFrame, ax: Axes | None = None, tau: pd.DataFrame | None = None, look: Look = PLAIN
) -> Axes:
    """With `tau`, from `switch_tau`, the fitted curve too."""
    ax = labelled(ax, "Trials since the switch", "Guesses toward new block (%)")
    reference(ax, 50)
    ax.axvline(-0.5, color=GUIDE, linewidth=0.7, zorder=0)
    fits = [] if tau is None else list(tau.dropna(subset="tau").itertuples())
    dots = look._replace(singles=None, label="_" * bool(fits) + look.label)  # singles are too noisy
    trace(ax, table, "lag", dots, 100, linestyle="", markersize=2.2)
    for fit in fits:
        lags = np.linspace(0, table.lag.max(), 100)
        curve = 100 * (fit.end - fit.rise * np.exp(-lags / fit.tau))
        under = f", {name}" if (name := getattr(fit, conditions.COLUMN, "")) else ""
        label = f"{look.label}{':' * bool(look.label)} τ = {fit.tau:.1f} trials{under}"
        ax.plot(lags, curve, color=look.colour, linestyle=look.line, label=label)
    ax.set_ylim(0, 100)
    return ax


def history(
    table: pd.DataFrame, ax: Axes | None = None, outcome: str | None = None, look: Look = PLAIN
) -> Axes:
    """Of the choices that had this `outcome`, "rewarded" or "unrewarded"; by default of both."""
    ax = labelled(ax, "Trials ago", f"Weight of {outcome or 'that'} choice (log odds)")
    reference(ax, 0)
    for line, (kind, own) in zip("-:", table.groupby("outcome"), strict=False):
        if outcome is None:
            trace(ax, own, "lag", look, part=(str(kind).capitalize(), look.colour), linestyle=line)
        elif outcome == kind:
            trace(ax, own, "lag", look)
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    return ax


def learning(table: pd.DataFrame, ax: Axes | None = None, look: Look = PLAIN) -> Axes:
    ax = labelled(ax, "Trials so far", "Correct at contrasts ≥ 50% (%)")
    reference(ax, 50)
    ax.set_ylim(-2, 102)
    return _along(table, ax, look, 100)


def unanswered(table: pd.DataFrame, ax: Axes | None = None, look: Look = PLAIN) -> Axes:
    """From `learning_curve`'s `no_choice`."""
    ax = labelled(ax, "Trials so far", "No choice at contrasts ≥ 50% (%)")
    ax.set_ylim(-2, 102)
    return _along(table, ax, look, 100)


def session_accuracy(table: pd.DataFrame, ax: Axes | None = None, look: Look = PLAIN) -> Axes:
    """From `session_course`'s `accuracy`."""
    return _along(table, labelled(ax, "Trial in the session", "Correct (%)"), look, 100)


def session_times(table: pd.DataFrame, ax: Axes | None = None, look: Look = PLAIN) -> Axes:
    """From `session_course`'s `median`."""
    return _along(table, labelled(ax, "Trial in the session", "Median response time (s)"), look, 1)


def _along(table: pd.DataFrame, ax: Axes, look: Look, scale: float) -> Axes:
    own = well_sampled(table)
    trace(ax, own, "trial", look, scale, markersize=2.5 * (len(own) < 30))
    ax.xaxis.set_major_locator(ticker.MaxNLocator(5))
    return ax


def traces(
    table: pd.DataFrame, ax: Axes | None = None, level: float = 1, look: Look = PLAIN
) -> Axes:
    """From `trajectories`, at one contrast: `level` 0 is the lowest, and 1 the highest."""
    levels = np.sort(table.strength.unique())
    strength = levels[round(level * (len(levels) - 1))]
    ax = labelled(ax, "Time from the stimulus (s)", f"Wheel at {100 * strength:g}% contrast")
    reference(ax, 0)
    for (_, number), trial in table[table.strength == strength].groupby(["session", "trial"]):
        side = trial.choice.iloc[0]
        label = f"{CHOICES[side]}, trial {number}"
        ax.plot(trial.time, trial.position, color=SIDES[side], lw=0.7, alpha=0.8, label=label)
    ax.set(xlim=(0, 1.5), ylim=(-1.1, 1.1))
    ax.set_yticks([-1, 0, 1], ["Left", "0", "Right"])
    return ax


MOVES = {
    "first_movement": ("First movement (s)", 1),
    "peak_speed": ("Peak speed (bounds/s)", 1),
    "changed_mind": ("Changes of mind (%)", 100),
}


def moves(
    table: pd.DataFrame, ax: Axes | None = None, measure: str = "first_movement", look: Look = PLAIN
) -> Axes:
    label, scale = MOVES[measure]
    ax, own = labelled(ax, "Contrast (%)", label), well_sampled(table[table.measure == measure])
    trace(ax, own, "strength", look, scale, 100)
    contrast_axis(ax, signed=False)
    return ax


def units(table: pd.DataFrame, ax: Axes | None = None, look: Look = PLAIN) -> Axes:
    """From `block_activity`."""
    ax = labelled(ax, "Hidden unit", "Activity before the stimulus")
    for block, column, style in [(-1, "left", "-"), (1, "right", "--")]:
        label, colour = BLOCKS[block]
        ax.plot(table.unit, table[column], style, color=colour, label=label, linewidth=1)
    return ax


def differences(table: pd.DataFrame, ax: Axes | None = None, look: Look = PLAIN) -> Axes:
    """From `block_activity`."""
    ax = labelled(ax, "Hidden unit", "Right − left block (% of mean)")
    ax.axhspan(-2, 2, color="#DDDDDD", linewidth=0, label="±2%")
    ax.plot(table.unit, 100 * table.difference, "o", color=look.colour, ms=2.5, label=look.label)
    ax.set_yscale("symlog", linthresh=2)
    ax.set_yticks([-100, -10, -2, 0, 2, 10, 100])
    ax.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    ax.set_ylim(-900, 900)
    return ax


def decoding(
    table: pd.DataFrame,
    ax: Axes | None = None,
    null: pd.DataFrame | None = None,
    look: Look = PLAIN,
) -> Axes:
    ax, look = (
        labelled(ax, "Added noise (%)", "Block decoded correctly (%)"),
        look._replace(singles=None),
    )
    for marker, (source, own) in zip("o^", table.groupby("source"), strict=False):
        trace(ax, own, "noise", look, 100, 100, (f"from {source}", look.colour), marker=marker)
        if null is not None:
            chance, label = null[null.source == source], f"Pseudo-sessions, from {source}"
            x, y = 100 * chance.noise, 100 * chance["mean"]
            ax.plot(x, y, ":", marker=marker, markersize=2, color=GUIDE, label=label)
    ax.set_xscale("symlog", linthresh=0.5, linscale=0.5)
    ax.set_xticks(100 * table.noise.unique())
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    ax.set_ylim(40, 100)
    return ax


EVENTS = {"stimulus": "δ at the stimulus", "reward": "δ at a reward", "error": "δ at an error"}


def errors(
    table: pd.DataFrame, ax: Axes | None = None, event: str = "stimulus", look: Look = PLAIN
) -> Axes:
    ax = labelled(ax, "Signed contrast (%)", EVENTS[event])
    reference(ax, 0)
    return _by_block(table[(table.event == event) & (table.block != 0)], ax, look)
