"""Commands that read run folders."""

from pathlib import Path
from typing import Annotated

import typer

from mousesim.cli.common import app


@app.command()
def report(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]) -> None:
    """Print a run's summary, and draw its psychometric curves."""
    from mousesim.report import write_report

    print(write_report(folder))
