"""The figures of one session and of one trial, each with the table of what it shows."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mousesim.explorer.watching import PROBABILITIES, Session, Trial
from mousesim.pages.drawing import DARKS, GUIDE, INK, MODEL, SERIES, Look, labelled
from mousesim.pages.saving import Sheet

_MOST = 6  # lines in a panel
_SMOOTH = 9  # trials


def _rows(count: int, height: float) -> tuple[Figure, list[Axes]]:
    """Their margins are fixed, which is quicker than finding them and keeps the figures in line."""
    figure = Sheet(figsize=(9.4, total := height * count + 0.5))
    axes = figure.subplots(count, sharex=True, squeeze=False)[:, 0]
    figure.subplots_adjust(0.075, 0.42 / total, 0.79, 1 - 0.08 / total, hspace=0.16)
    return figure, list(axes)


def _keyed(ax: Axes, y: str) -> None:
    labelled(ax, "", y).legend(loc="center left", bbox_to_anchor=(1.005, 0.5))
    ax.yaxis.set_label_coords(-0.062, 0.5)


def _responses(own: Session) -> dict[Any, Look]:
    """What to call each value of the choice. Empty if the task has none, or it has too many."""
    for name in own.display.task.columns_with("choice"):
        values = sorted(own.trials[name].dropna().unique())
        labels = {value: f"{name} = {value}" for value in values if len(values) <= _MOST}
        if own.trials[name].dtype == bool:
            labels = {False: f"not {name}", True: name}
        usual = {
            k: Look(labels[k], colour)
            for k, colour in zip(labels, SERIES[1:] + DARKS, strict=False)
        }
        return dict(own.display.responses or usual)
    return {}


def _running_mean(values: pd.Series) -> pd.Series:
    return values.astype(float).rolling(_SMOOTH, center=True, min_periods=1).mean()


def session(own: Session, variable: str | None, at: int) -> tuple[Figure, pd.DataFrame]:
    figure, (top, bottom) = _rows(2, 1.0)
    trials, task, mean = own.trials, own.display.task, f"Mean of {_SMOOTH} trials"
    if (odds := own.display.blocks(trials)) is not None:
        shade: Any = {"step": "mid", "color": "#E4E4E4", "lw": 0}
        top.fill_between(trials.trial, odds, label="Block", **shade)
        bottom.fill_between(trials.trial, odds, transform=bottom.get_xaxis_transform(), **shade)
    if responses := _responses(own):
        choice = trials[task.columns_with("choice")[0]]
        heights = np.linspace(1.1, -0.1, len(responses))
        for (value, look), height in zip(reversed(responses.items()), heights, strict=True):
            x = trials.trial[choice == value]
            top.plot(x, 0 * x + height, "|", color=look.colour, ms=4, mew=0.6, label=look.label)
        last, look = [*responses.items()][-1]
        values, y = (choice == last).where(choice.isin(responses)), f"{look.label} (share)"
    else:
        y = [*task.columns_with("outcome"), "reward"][0]
        values = trials[y]
    top.plot(trials.trial, _running_mean(values), color=INK, linewidth=0.8, label=mean)
    _keyed(top, y)
    name = variable or "n_ticks"
    if name == own.lean and trials.n_ticks.max() > 1:  # that tick's evidence makes it noisy
        bottom.plot(trials.trial, trials[name], ".", color=MODEL, ms=1.5, label="Each trial")
        bottom.plot(trials.trial, _running_mean(trials[name]), color=MODEL, lw=0.9, label=mean)
    else:
        label = f" {textwrap.fill(name, 28)}"
        bottom.plot(trials.trial, trials[name], color=MODEL, linewidth=0.9, label=label)
    _keyed(bottom, "Probability" if name == own.lean else "")
    for ax in (top, bottom):
        ax.axvline(at, color=SERIES[1], linewidth=1.2)
    bottom.set(xlabel=f"Trial of session {own.number}", xlim=(0, len(trials) + 1))
    return figure, trials.assign(running_mean=_running_mean(values))


def _changing(ticks: pd.DataFrame, slot: str) -> list[str]:
    own = [name for name in ticks if name.startswith(f"{slot}.") and ticks[name].dtype == float]
    return [name for name in own if ticks[name].nunique() > 1 or len(ticks) == 1][:_MOST]


def _lines(own: Trial) -> dict[str, list[tuple[str, Any, str]]]:
    """For each panel: each line's label, values and colour."""
    ticks, found = own.ticks, {}

    def several(name: str, colours: Any) -> list[tuple[str, Any, str]]:
        columns: Any = np.stack(ticks[name]).T[: len(colours)] if name in ticks else []
        names = [name.capitalize() + f" {i + 1}" * (len(columns) > 1) for i in range(len(columns))]
        return list(zip(names, columns, colours, strict=False))

    def state(slot: str, *usual: str) -> list[tuple[str, Any, str]]:
        names = [name for name in usual if name in ticks] or _changing(ticks, slot)
        return [(name, ticks[name], colour) for name, colour in zip(names, SERIES, strict=False)]

    found["Senses"] = several("evidence", SERIES[:3]) + several("stimulus", DARKS)
    found["Belief"] = state("belief", "belief.mean")
    found["Attention"] = [("Engaged", ticks.engaged.astype(float), MODEL)]
    if PROBABILITIES in ticks and len(chances := np.stack(ticks[PROBABILITIES]).T) in (2, 3):
        actions = zip(own.display.action_looks(len(chances)), chances, strict=True)
        found["Probability"] = [(look.label, p, look.colour) for look, p in actions]
    elif PROBABILITIES not in ticks or len(chances) > 1:
        found["Action"] = [("Action taken", ticks.action, MODEL)]
    found["Movement"] = state("plant", *own.display.movement)
    found["Learning"] = [line for line in state("learning_rule") if line[0].endswith("_error")]
    return {name: lines for name, lines in found.items() if lines}


def trial(own: Trial) -> tuple[Figure, pd.DataFrame]:
    panels, ticks = _lines(own), own.ticks
    figure, axes = _rows(len(panels), 0.72)
    time, marks = ticks.tick * own.tick, "o" * (len(ticks) < 20)
    table = pd.DataFrame({"Time (s)": time.round(9)})
    for ax, (name, lines) in zip(axes, panels.items(), strict=True):
        for label, values, colour in lines:
            table[label] = values
            ax.plot(time, values, color=colour, marker=marks, ms=3, lw=1, label=label)
        if name == "Belief" and {"belief.mean", "belief.variance"} <= set(ticks):
            mean, sd = ticks["belief.mean"].array, np.sqrt(ticks["belief.variance"].array)
            table["Its SD"] = sd
            ax.fill_between(time, mean - sd, mean + sd, color=MODEL, alpha=0.2, lw=0, label="± SD")
        if name in ("Attention", "Probability"):
            ax.set(ylim=(-0.08, 1.08), yticks=[0, 1])
        elif name != "Action":
            ax.axhline(0, color=GUIDE, linewidth=0.7, zorder=0)
        for bound, look in own.display.bounds(own.plant).items() if name == "Movement" else ():
            ax.axhline(bound, color=look.colour, ls="--", lw=0.8, label=f"{look.label} bound")
        _keyed(ax, name)
    axes[-1].set(xlabel="Time from the trial's start (s)", xlim=(0, time.iloc[-1] + own.tick))
    return figure, table
