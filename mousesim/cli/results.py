"""Commands that bring in real mice, and that read run folders."""

from pathlib import Path
from typing import Annotated

import typer

import mousesim
from mousesim.cli import common
from mousesim.cli.common import app, progress_bar
from mousesim.support.errors import InputError

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]
Against = Annotated[
    Path | None, typer.Option(metavar="DATA", help="A run folder or real trials, to show beside.")
]


@app.command("import")
def import_(
    paths: Annotated[list[Path], typer.Argument(help="Files of trials, or folders of them.")],
    out: common.Out,
    task: common.TaskName = None,
    mapping: common.MappingFile = None,
    group: Annotated[
        str | None, typer.Option(help="The mice's group; by default their table's, or 'real'.")
    ] = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Read real mice into a run folder, and show what was read."""
    from mousesim.importing.folder import write_import

    with progress_bar("files", resumable=False, lasting=False) as progress:
        *_, summary = write_import(paths, out, task, mapping, group, overwrite, progress)
    print(summary)


@app.command()
def export(
    folder: Folder,
    out: common.Out,
    wheel: Annotated[bool, typer.Option(help="Simulate again, for the wheel's traces.")] = True,
) -> None:
    """Write a run's mice as IBL's ALF sessions."""
    print(f"{len(mousesim.export_alf(folder, out, wheel))} sessions in {out}")


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DATA", help="A run, a fit, or real trials.")],
    against: Against = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For real trials: the run folder to make.")
    ] = None,
    task: common.TaskName = None,
    mapping: common.MappingFile = None,
    run_plugins: Annotated[
        bool,
        typer.Option(
            "--run-plugins", help="Run them, for a task's own measures and for silencing."
        ),
    ] = False,
) -> None:
    """Print a run's summary, and write its report and figures to DIR/report."""
    from mousesim.report import write_report
    from mousesim.support.files import has_record

    imported = not has_record(folder) or (mapping and not against)
    if out is None and folder.exists() and imported:
        raise InputError(f"to read {folder} as real trials, name a run folder to make with --out")
    common.show(write_report(folder, against, run_plugins, out=out, task=task, mapping=mapping))


@app.command()
def explore(
    scenario: common.ScenarioName,
    data: Annotated[
        Path | None, typer.Option(metavar="DATA", help="Real mice, to show and to fit.")
    ] = None,
    mapping: common.MappingFile = None,
    plugins: common.Plugins = None,
    port: Annotated[
        int, typer.Option(help="By default, any that is free.", show_default=False)
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
) -> None:
    """Open a local page, whose figures follow its controls."""
    mousesim.explore(**locals())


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
