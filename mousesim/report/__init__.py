"""A run's summary and figure."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from mousesim import analysis
from mousesim.runs.folder import REPORT, Run


def write_report(folder: str | Path) -> str:
    """Draw the last phase's psychometric curves into the run folder, and return a summary."""
    run = Run(folder)
    curves, levels = [], []
    for trials in run.by_mouse():
        last = trials[trials.phase == trials.phase.iloc[-1]]
        curves.append(analysis.psychometric(last))
        levels.append(analysis.by_contrast(last))
    figure = Figure(layout="constrained")
    ax = figure.subplots()
    for (group, p_right), curve in pd.concat(curves).groupby(["group", "p_right"]):
        label = f"{group}, P(right) = {p_right:g}".replace("$", r"\$")
        ax.plot(curve.groupby("contrast").rightward.mean(), "o-", label=f" {label}")
    ax.set(xlabel="Signed contrast", ylabel="Share of rightward choices")
    ax.legend()
    (run.path / REPORT).mkdir(exist_ok=True)
    figure.savefig(path := run.path / REPORT / "psychometric.png")
    summary = pd.concat(levels).groupby(["group", "contrast"])[["accuracy", "time"]].mean()
    return f"{summary.round(3).to_string()}\n\nPsychometric curves: {path}"
