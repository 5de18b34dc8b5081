"""Commands that simulate."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

import mousesim
from mousesim.cli import common
from mousesim.cli.common import progress_bar
from mousesim.support import layout
from mousesim.support.errors import InputError


@common.simulating
def run(
    scenario: common.ScenarioName, out: common.Out, mice: common.Mice = None, **options: Any
) -> None:
    """Simulate a scenario into a run folder."""
    start = time.perf_counter()
    with progress_bar("mice") as progress:
        result = mousesim.run(scenario, out, mice=mice, progress=progress, **options)
    print(
        f"{common.mice(result.size)} in {out} "
        f"({result.info['engine']} engine, {time.perf_counter() - start:.1f} s). "
        f"Next: mousesim report {out}"
    )


def _lists(texts: list[str] | None, option: str) -> dict[str, list[Any]]:
    from mousesim.scenario.document import Place, parse

    found = {}
    for text in texts or ():
        path, _, values = (part.strip() for part in text.partition("="))
        if not path or not values or path in found:
            raise InputError(f"{option} {text}: give each PATH=A,B once")
        listed = f"[{values}]"
        if values.startswith("[") and len(parse(listed, Place(option, Path.cwd()))) == 1:
            listed = values  # it has its own brackets
        found[path] = parse(listed, Place(f"{option} {text}", Path.cwd()))
    return found


@common.simulating
def sweep(
    scenario: common.ScenarioName,
    out: common.Out,
    grid: Annotated[
        list[str] | None, typer.Option(metavar="PATH=A,B,C", help="Values to cross; repeatable.")
    ] = None,
    ranges: Annotated[
        list[str] | None,
        typer.Option("--range", metavar="PATH=LOW,HIGH[,log][,int]", help="To sample."),
    ] = None,
    points: Annotated[int | None, typer.Option(help="Quasi-random points in the ranges.")] = None,
    summaries_only: Annotated[
        bool, typer.Option("--summaries-only", help="Keep no trials.")
    ] = False,
    plot: Annotated[list[str] | None, typer.Option(help="A statistic to draw; repeatable.")] = None,
    mice: common.Mice = None,
    **options: Any,
) -> None:
    """Run a scenario at many values of its parameters."""
    with progress_bar("points") as progress:
        options |= {"grid": _lists(grid, "--grid"), "ranges": _lists(ranges, "--range")}
        options |= {"points": points, "summaries_only": summaries_only, "statistics": plot}
        table = mousesim.sweep(scenario, out, mice=mice, progress=progress, **options)
    print(
        f"{table.point.nunique()} points in {out / layout.SWEEP}; figures in {out / layout.REPORT}"
    )
