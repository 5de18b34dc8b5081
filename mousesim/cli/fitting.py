"""Commands that fit."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from mousesim.cli import common
from mousesim.cli.common import progress_bar

Data = Annotated[
    Path, typer.Option(metavar="PATH", help="A run folder, or anything that `import` reads.")
]
Sessions = Annotated[int | None, typer.Option(help="Keep each mouse's first so many.")]
Effort = Annotated[float, typer.Option(help="Scales the number of simulations.")]
Scenarios = Annotated[
    list[str], typer.Argument(metavar="SCENARIO...", help="YAML files or bundled names.")
]


def _tell(written: Any, fits: Sequence[Any]) -> None:
    for note in dict.fromkeys(note for fit in fits for note in fit.notes):
        print(f"note: {note}", file=sys.stderr)
    common.show(written)


@common.simulating
def fit(
    scenario: common.ScenarioName,
    data: Data,
    out: common.Out,
    group: Annotated[str | None, typer.Option(help="Which, if the scenario has several.")] = None,
    mapping: common.MappingFile = None,
    sessions: Sessions = None,
    effort: Effort = 1.0,
    **options: Any,
) -> None:
    """Fit a scenario's free parameters to each real mouse."""
    from mousesim import fitting
    from mousesim.report.fits import report_fit

    with progress_bar("mice") as progress:
        options |= {"group": group, "sessions": sessions, "effort": effort, "progress": progress}
        result = fitting.fit(scenario, data, out, mapping=mapping, **options)
    _tell(report_fit(result, run_plugins=True), [result])


@common.simulating
def rank(
    scenarios: Scenarios,
    data: Data,
    out: common.Out,
    mapping: common.MappingFile = None,
    sessions: Sessions = None,
    effort: Effort = 1.0,
    **options: Any,
) -> None:
    """Rank scenarios, or finished fits, by their prediction of held-out sessions."""
    from mousesim import fitting
    from mousesim.report.fits import report_ranking

    with progress_bar("fits") as progress:
        options |= {"sessions": sessions, "effort": effort, "progress": progress}
        result = fitting.rank(scenarios, data, out, mapping=mapping, **options)
    _tell(report_ranking(result), result.fits)


@common.simulating
def recover(
    scenarios: Scenarios,
    out: common.Out,
    mice: Annotated[int, typer.Option(help="Simulated from each scenario.")] = 20,
    trials: Annotated[int, typer.Option(help="For each mouse.")] = 10_000,
    effort: Effort = 1.0,
    **options: Any,
) -> None:
    """Simulate known models and parameters, and fit them back."""
    from mousesim import fitting
    from mousesim.report.fits import report_recovery

    with progress_bar("fits") as progress:
        options |= {"mice": mice, "trials": trials, "effort": effort, "progress": progress}
        result = fitting.recover(scenarios, out, **options)
    _tell(report_recovery(result), result.fits)
