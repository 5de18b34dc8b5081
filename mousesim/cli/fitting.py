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
Effort = Annotated[float, typer.Option(help="Scales the number of starts, or of simulations.")]
Group = Annotated[str | None, typer.Option(help="Which, if the scenario has several.")]
Folds = Annotated[
    int | None, typer.Option(help="Hold out each of so many sets of sessions in turn.")
]
By = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Parameters for each session, or each value of a column."),
]
Hierarchical = Annotated[
    bool,
    typer.Option("--hierarchical", help="Let mice borrow from each other, and compare groups."),
]
Baselines = Annotated[bool, typer.Option(help="Score history-glm, glm-hmm and psytrack too.")]
Gru = Annotated[bool, typer.Option("--gru", help="Score a GRU too, trained across the mice.")]
Scenarios = Annotated[
    list[str], typer.Argument(metavar="SCENARIO...", help="YAML files or bundled names.")
]


def _tell(written: Any, fits: Sequence[Any]) -> None:
    from mousesim.fitting.folder import notes_of

    for note in notes_of(fits):
        print(f"note: {note}", file=sys.stderr)
    common.show(written)


def _call(name: str, unit: str, arguments: dict[str, Any]) -> Any:
    """The function of `fitting` that a command is named after, with that command's arguments."""
    from mousesim import fitting

    own = {key: value for key, value in arguments.items() if key != "options"}
    with progress_bar(unit) as progress:
        return getattr(fitting, name)(**own, **arguments["options"], progress=progress)


def _one(name: str, arguments: dict[str, Any]) -> None:
    result = _call(name, "mice", arguments)
    from mousesim.report.fits import report_fit

    _tell(report_fit(result, run_plugins=True), [result])


@common.simulating
def score(
    scenario: common.ScenarioName,
    data: Data,
    out: common.Out,
    group: Group = None,
    mapping: common.MappingFile = None,
    sessions: Sessions = None,
    effort: Effort = 1.0,
    **options: Any,
) -> None:
    """Predict each real mouse's choices at a scenario's values, and write its latents."""
    _one("score", locals())


@common.simulating
def fit(
    scenario: common.ScenarioName,
    data: Data,
    out: common.Out,
    group: Group = None,
    mapping: common.MappingFile = None,
    sessions: Sessions = None,
    effort: Effort = 1.0,
    folds: Folds = None,
    by: By = None,
    hierarchical: Hierarchical = False,
    baselines: Baselines = True,
    gru: Gru = False,
    **options: Any,
) -> None:
    """Fit a scenario's free parameters to each real mouse."""
    _one("fit", locals())


@common.simulating
def rank(
    scenarios: Scenarios,
    data: Data,
    out: common.Out,
    mapping: common.MappingFile = None,
    sessions: Sessions = None,
    effort: Effort = 1.0,
    folds: Folds = None,
    by: By = None,
    hierarchical: Hierarchical = False,
    baselines: Baselines = True,
    gru: Gru = False,
    **options: Any,
) -> None:
    """Rank scenarios, or finished fits, by their prediction of held-out sessions."""
    result = _call("rank", "fits", locals())
    from mousesim.report.fits import report_ranking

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
    result = _call("recover", "fits", locals())
    from mousesim.report.fits import report_recovery

    _tell(report_recovery(result), result.fits)
