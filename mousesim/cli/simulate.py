"""Commands that simulate."""

import time
from typing import Annotated

import typer

from mousesim.cli import common
from mousesim.cli.common import app, progress_bar
from mousesim.engine.driver import EngineName
from mousesim.runs import running


@app.command()
def run(
    scenario: common.ScenarioName,
    out: common.Out,
    mice: common.Mice = None,
    seed: common.Seed = None,
    workers: common.Workers = 1,
    overrides: common.Set = None,
    engine: Annotated[
        EngineName, typer.Option(help="'compiled' fails where 'auto' would use Python.")
    ] = "auto",
    overwrite: common.Overwrite = False,
    resume: common.Resume = False,
) -> None:
    """Simulate a scenario into a run folder."""
    start = time.perf_counter()
    with progress_bar("mice") as progress:
        result = running.run(
            scenario,
            out,
            overrides=overrides,
            mice=mice,
            seed=seed,
            workers=workers,
            engine=engine,
            overwrite=overwrite,
            resume=resume,
            progress=progress,
        )
    print(
        f"{common.mice(result.size)} in {out} "
        f"({result.info['engine']} engine, {time.perf_counter() - start:.1f} s). "
        f"Next: mousesim report {out}"
    )
