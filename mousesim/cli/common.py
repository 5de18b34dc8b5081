"""What the commands share: their options, the progress bar and notices."""

import contextlib
import inspect
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from mousesim.support.options import EngineName, Progress

app = typer.Typer(
    help="Agent-based models of how mice decide.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        import importlib.metadata

        print("mousesim", importlib.metadata.version("mousesim-neuro"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


ScenarioName = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A YAML file or a bundled name.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")]
Mice = Annotated[int | None, typer.Option(help="The size of each group.")]
Seed = Annotated[int | None, typer.Option(help="Replaces the scenario's seed.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="PATH=VALUE", help="Such as mouse.sensor.noise=0.3; repeatable."),
]
Workers = Annotated[int, typer.Option(help="Processes to use.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what mousesim wrote there.")]
Resume = Annotated[bool, typer.Option("--resume", help="Finish what was started there.")]
MappingFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="YAML that says how to read your own table.")
]
TaskName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="A built-in task (wheel by default), a plugin or a scenario."
    ),
]
Plugins = Annotated[
    list[str] | None, typer.Option("--plugin", help="Include a plugin's classes; it is run.")
]


def _shared_options(
    seed: Seed = None,
    workers: Workers = 1,
    overrides: Set = None,
    engine: Annotated[
        EngineName, typer.Option(help="'compiled' fails where 'auto' would run a hook in Python.")
    ] = "auto",
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
    ] = None,
    overwrite: Overwrite = False,
    resume: Resume = False,
) -> None: ...


def simulating(function: Any) -> Any:
    """Add a command whose `**options` are those of all that simulate."""
    *own, _ = inspect.signature(function).parameters.values()
    shared = inspect.signature(_shared_options).parameters.values()
    function.__signature__ = inspect.Signature([*own, *shared])
    return app.command()(function)


def mice(count: int) -> str:
    return f"{count:,} {'mouse' if count == 1 else 'mice'}"


def show(written: Any) -> None:
    print(f"{written.summary}\n\nReport: {written.page}")


@contextlib.contextmanager
def progress_bar(unit: str, resumable: bool = True, lasting: bool = True) -> Iterator[Progress]:
    """A bar on a terminal, and elsewhere one line at the end if it is `lasting`.

    Ctrl-C exits with 130.
    """
    from rich import progress as bars
    from rich.console import Console

    columns = [
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
    ]
    console = Console(stderr=True, soft_wrap=True)
    brief: Any = {"transient": not lasting, "disable": not (lasting or console.is_terminal)}
    bar = bars.Progress(
        *columns, console=console, auto_refresh=False, **brief
    )  # no thread; see `workers`
    task = bar.add_task("compiling" if lasting else unit, total=None, visible=console.is_terminal)
    drawn = 0.0

    def update(done: float, total: int) -> None:
        nonlocal drawn
        due = time.monotonic() > drawn + 0.2
        drawn = time.monotonic() if due else drawn
        bar.update(task, description=unit, completed=done, total=total, visible=True, refresh=due)

    try:
        with bar:
            yield update
    except KeyboardInterrupt:
        hint = f" Finished {unit} are kept; --resume goes on from here." if resumable else ""
        print(f"Stopped.{hint}", file=sys.stderr)
        raise typer.Exit(130) from None
