"""Commands that bring in real mice, and that read run folders."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from mousesim.cli import common
from mousesim.cli.common import app, progress_bar
from mousesim.paradigms.wheel.exporting import export_alf
from mousesim.paradigms.wheel.importing import import_mice

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]
Against = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A run folder of the same task to show beside.")
]


@app.command("import")
def import_(
    paths: Annotated[list[Path], typer.Argument(help="ALF folders, CSV files or NWB files.")],
    out: common.Out,
    mapping: Annotated[Path | None, typer.Option(help="YAML that names your own columns.")] = None,
    group: Annotated[str, typer.Option(help="The name of the mice's group.")] = "real",
    overwrite: common.Overwrite = False,
) -> None:
    """Read real mice into a run folder."""
    run = import_mice(paths, out, mapping=mapping, group=group, overwrite=overwrite)
    totals = run.mice.drop(columns=["mouse", "group"]).sum()
    counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in totals.items())
    print(f"{common.mice(run.size)} in {out}: {counts}")
    pooled = Counter[str]()
    for mouse, notes in run.info["notes"].items():
        for note in notes:
            if counted := re.fullmatch(r"([\d,]+) (.*)", note):
                pooled[counted[2]] += int(counted[1].replace(",", ""))
            else:
                print(f"note: {mouse}: {note}")
    for what, count in pooled.items():
        print(f"note: {count:,} {what}")


@app.command()
def export(
    folder: Folder,
    out: common.Out,
    wheel: Annotated[bool, typer.Option(help="Simulate again, for the wheel's traces.")] = True,
) -> None:
    """Write a run's mice as IBL's ALF sessions."""
    print(f"{len(export_alf(folder, out, wheel))} sessions in {out}")


@app.command()
def report(
    folder: Folder,
    against: Against = None,
    run_plugins: Annotated[
        bool,
        typer.Option(
            "--run-plugins", help="Run them, for a task's own measures and for silencing."
        ),
    ] = False,
) -> None:
    """Print a run's summary, and write its report and figures to DIR/report."""
    from mousesim.report import write_report

    common.show(write_report(folder, against, run_plugins))


@app.command()
def paper(
    out: common.Out,
    mice: Annotated[int, typer.Option(help="The size of each group.")] = 40,
    seed: common.Seed = None,
    against: Against = None,
    workers: common.Workers = 1,
    overwrite: common.Overwrite = False,
) -> None:
    """Draw the counterparts of the paper's Figures 2 to 6, and measure each of its claims."""
    arguments = dict(locals())
    from mousesim.report import reproduce_paper

    with progress_bar("mice", resumable=False) as progress:
        written = reproduce_paper(**arguments, progress=progress)
    common.show(written)
