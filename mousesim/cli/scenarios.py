"""Commands that explain scenarios and components."""

import json
from typing import Annotated

import typer

import mousesim
from mousesim.cli import common
from mousesim.cli.common import app


@app.command()
def validate(
    scenario: common.ScenarioName,
    overrides: common.Set = None,
    show: Annotated[bool, typer.Option("--show", help="Print it with every value.")] = False,
) -> None:
    """Check a scenario without simulating. Its plugins are run."""
    spec = mousesim.validate(scenario, overrides)
    groups = ", ".join(f"{group.name} ({group.size})" for group in spec.cohort)
    print(spec.to_yaml().rstrip() if show else f"{scenario} is valid. Groups: {groups}")


@app.command()
def components(
    name: Annotated[str | None, typer.Argument(help="A class or a slot.")] = None,
    plugins: common.Plugins = None,
) -> None:
    """List the components, or show one's parameters and state."""
    from rich.console import Console
    from rich.markdown import Markdown

    text, console = mousesim.describe_components(name, plugins or ()), Console()
    if console.is_terminal:
        console.print(Markdown(text))
    else:
        print(text)


@app.command()
def schema(plugins: common.Plugins = None) -> None:
    """Print the JSON Schema of scenario files."""
    print(json.dumps(mousesim.scenario_schema(plugins or ()), indent=2))
