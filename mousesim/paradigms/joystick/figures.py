"""The figures of the joystick task."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from mousesim.pages.drawing import DARKS, INK, MODEL, band, labelled
from mousesim.pages.panels import grid
from mousesim.paradigms.joystick.measures import KINDS, STAGES, Stage, where_sought
from mousesim.paradigms.joystick.spatial import ARENA
from mousesim.stats.scales import SHARE
from mousesim.stats.trials import across_mice


def _arena(ax: Axes, title: str, zone: float, values: Any = None, **scale: Any) -> Any:
    ax.add_patch(Rectangle((-zone, -zone), 2 * zone, 2 * zone, fill=False, edgecolor="#999999"))
    image = None if values is None else ax.imshow(values, origin="lower", extent=ARENA, **scale)
    ax.set(xlim=(-1, 1), ylim=(-1, 1), xticks=[], yticks=[], aspect="equal", title=title)
    return image


def behaviour(stages: dict[str, Stage]) -> Figure:
    """For each stage of one mouse: trajectories, the value map and the policy's field."""
    figure, axes = grid(3 * len(stages), 3, (2.6, 2.4))
    for row, (name, stage) in enumerate(stages.items()):
        paths, value, field = axes[3 * row : 3 * row + 3]
        zone = stage.paths["task.zone"].iloc[0]
        _arena(paths, f"Trajectories, {name}", zone)
        for i, (_, own) in enumerate(stage.paths.groupby(["session", "trial"])):
            x, y = ([own[f"plant.from_{a}"].iloc[0], *own[f"plant.{a}"]] for a in "xy")
            paths.plot(x, y, "o-", color=MODEL, lw=0.7, ms=3, markevery=[0], label=f"_Path {i + 1}")
        figure.colorbar(_arena(value, f"Value, {name}", zone, stage.value), ax=value, shrink=0.8)
        _arena(field, f"Policy, {name}", zone)
        centres = np.linspace(-1, 1, 2 * stage.arrows.shape[1] + 1)[1::2]
        field.quiver(
            centres, centres, *stage.arrows, color=INK, scale_units="xy", scale=4, angles="xy"
        )
    return figure


def tuning(stage: Stage, units: pd.DataFrame) -> Figure | None:
    """A row of example maps for each class of unit."""
    if not len(units) or not (kinds := stage.examples(units)):
        return None
    across = max(map(len, kinds.values()))
    figure, axes = grid(across * len(kinds), across, (1.9, 2))
    for ax in axes:
        ax.set_visible(False)
    for row, (kind, examples) in enumerate(kinds.items()):
        for ax, (name, values) in zip(axes[row * across :], examples, strict=False):
            ax.set_visible(True)
            _arena(ax, f"{kind.capitalize()}\n{name}", stage.paths["task.zone"].iloc[0], values)
    return figure


def shares(table: pd.DataFrame) -> Figure:
    """The share of each class by layer, from a table with a row a mouse, stage and layer."""
    groups = list(table.groupby("group", sort=False))
    figure, axes = grid(len(KINDS) * len(groups), len(KINDS), (2.6, 2.4))
    panels = ((group, where_sought(own, kind), kind) for group, own in groups for kind in KINDS)
    for ax, (group, own, kind) in zip(axes, panels, strict=True):
        labelled(ax, "Layer", f"{KINDS[kind].capitalize()} (%)").set_title(group)
        for colour, marker, stage in zip((DARKS[1], MODEL), "os", STAGES, strict=True):
            means = across_mice(own[own.stage == stage], kind, ["layer"], SHARE)
            band(ax, means.layer, means, colour, stage.capitalize(), 100, marker=marker)
        ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
        ax.set_ylim(bottom=0)
    axes[0].legend()
    return figure


def silencing(table: pd.DataFrame) -> Figure:
    """Each mouse's steps: intact, with controls silenced, and with the class silenced."""
    panels = list(table.groupby(["group", table.kind.map(KINDS), "dose"]))
    figure, axes = grid(len(panels), 3, (2.5, 2.3))
    for ax, ((group, kind, dose), own) in zip(axes, panels, strict=True):
        steps = own[["intact", "control", "silenced"]]
        labelled(ax, "", "Steps a trial").set_title(f"{group}\n{kind.capitalize()}:\n{dose}")
        ax.plot(
            range(3),
            steps.to_numpy().T,
            color=MODEL,
            lw=0.5,
            alpha=0.4,
            label=[f"_{mouse}" for mouse in own.mouse],
        )
        ax.plot(range(3), steps.mean(), "o-", color=MODEL, markersize=3, label="_Mean")
        ax.set_xticks(range(3), ["Intact", "Controls", "Class"])
        ax.set(xlim=(-0.4, 2.4), ylim=(0, 1.05 * table[steps.columns].max(axis=None)))
    return figure
