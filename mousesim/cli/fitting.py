"""Commands that fit."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from mousesim.cli import common
from mousesim.cli.common import app, progress_bar

Data = Annotated[Path, typer.Option(metavar="DIR", help="A run folder, such as `import` writes.")]
Sessions = Annotated[int | None, typer.Option(help="Keep each mouse's first so many.")]
Effort = Annotated[float, typer.Option(help="Scales the number of simulations.")]
Scenarios = Annotated[
    list[str], typer.Argument(metavar="SCENARIO...", help="YAML files or bundled names.")
]


def _tell(written: Any, fits: Sequence[Any]) -> None:
    for note in dict.fromkeys(note for fit in fits for note in fit.notes):
        print(f"note: {note}", file=sys.stderr)
    common.show(written)


@app.command()
def fit(
    scenario: common.ScenarioName,
    data: Data,
    out: common.Out,
    group: Annotated[str | None, typer.Option(help="Which, if the scenario has several.")] = None,
    sessions: Sessions = None,
    effort: Effort = 1.0,
    seed: common.Seed = None,
    workers: common.Workers = 1,
    overrides: common.Set = None,
    engine: common.EngineOption = "auto",
    scheduler: common.Scheduler = None,
    overwrite: common.Overwrite = False,
    resume: common.Resume = False,
) -> None:
    """Fit a scenario's free parameters to each real mouse."""
    arguments = dict(locals())
    from mousesim import fitting
    from mousesim.report.fits import report_fit

    with progress_bar("mice") as progress:
        result = fitting.fit(**arguments, progress=progress)
    _tell(report_fit(result), [result])


@app.command()
def rank(
    scenarios: Scenarios,
    data: Data,
    out: common.Out,
    sessions: Sessions = None,
    effort: Effort = 1.0,
    seed: common.Seed = None,
    workers: common.Workers = 1,
    overrides: common.Set = None,
    engine: common.EngineOption = "auto",
    scheduler: common.Scheduler = None,
    overwrite: common.Overwrite = False,
    resume: common.Resume = False,
) -> None:
    """Rank scenarios, or finished fits, by their prediction of held-out sessions."""
    arguments = dict(locals())
    from mousesim import fitting
    from mousesim.report.fits import report_ranking

    with progress_bar("fits") as progress:
        result = fitting.rank(**arguments, progress=progress)
    _tell(report_ranking(result), result.fits)


@app.command()
def recover(
    scenarios: Scenarios,
    out: common.Out,
    mice: Annotated[int, typer.Option(help="Simulated from each scenario.")] = 20,
    trials: Annotated[int, typer.Option(help="For each mouse.")] = 10_000,
    effort: Effort = 1.0,
    seed: common.Seed = None,
    workers: common.Workers = 1,
    overrides: common.Set = None,
    engine: common.EngineOption = "auto",
    scheduler: common.Scheduler = None,
    overwrite: common.Overwrite = False,
    resume: common.Resume = False,
) -> None:
    """Simulate known models and parameters, and fit them back."""
    arguments = dict(locals())
    from mousesim import fitting
    from mousesim.report.fits import report_recovery

    with progress_bar("fits") as progress:
        result = fitting.recover(**arguments, progress=progress)
    _tell(report_recovery(result), result.fits)
