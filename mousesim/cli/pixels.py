"""Commands for networks that play from pixels."""

from pathlib import Path
from typing import Annotated

import typer

from mousesim.cli import common
from mousesim.cli.common import app, progress_bar
from mousesim.support.errors import require_extra

Seed = Annotated[int, typer.Option(help="For the first weights and the games.")]


@app.command()
def dqn(
    game: Annotated[str, typer.Argument(help="pong, enduro, space-invaders or wheel.")],
    out: common.Out,
    steps: Annotated[int, typer.Option(help="Train until there have been this many.")] = 1_000_000,
    weights: Annotated[
        Path | None, typer.Option(help="Start from these; with --steps 0, only score them.")
    ] = None,
    seed: Seed = 0,
    overwrite: common.Overwrite = False,
    resume: common.Resume = False,
) -> None:
    """Train a DQN from pixels, and score it."""
    arguments = dict(locals())
    from mousesim.pixels.training import train_dqn

    with progress_bar("steps") as progress:
        found = train_dqn(**arguments, progress=progress)
    accuracy = found.get("accuracy_at_full_contrast")
    result = (
        f"score {found['score']:.1f}" if accuracy is None else f"{accuracy:.1%} at full contrast"
    )
    print(f"{found['game']} in {out}: {found['steps']:,} steps, {result}")


@app.command()
def pixels(
    out: common.Out,
    steps: Annotated[int, typer.Option(help="Of training on the pixel wheel.")] = 10_000,
    moments: Annotated[int, typer.Option(help="Frames that the subject sees.")] = 2000,
    seed: Seed = 0,
    overwrite: common.Overwrite = False,
) -> None:
    """Hold a DQN against synthetic recordings, on a pixel version of the wheel task."""
    arguments = dict(locals())
    require_extra("gymnasium", "pixels")
    from mousesim.pixels.study import pixel_study
    from mousesim.report.pixels import report_pixels

    with progress_bar("steps", resumable=False) as progress:
        study = pixel_study(**arguments, progress=progress)
    common.show(report_pixels(study))
