"""Agent-based models of how mice decide, at compiled speed, beside real mice."""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mousesim.explorer import explore
    from mousesim.fitting import Fit, fit, rank, recover, score
    from mousesim.importing.folder import import_mice
    from mousesim.paradigms.built_in import *  # noqa: F403
    from mousesim.paradigms.wheel.exporting import export_alf
    from mousesim.runs.folder import Run
    from mousesim.runs.running import run, validate
    from mousesim.scenario import Scenario, load_scenario
    from mousesim.scenario.reference import describe_components
    from mousesim.scenario.schema import scenario_schema
    from mousesim.simulation.cohort import Cohort
    from mousesim.simulation.contract import check_component
    from mousesim.simulation.mouse import Mouse
    from mousesim.studies.sweeping import sweep
    from mousesim.support.errors import CompileError, InputError, MousesimError, SimulationError

# Nothing is imported until it is asked for, so that a command loads only what it uses.
_HOMES = {
    name: home
    for home, names in {
        "importing.folder": "import_mice",
        "paradigms.wheel.exporting": "export_alf",
        "runs.folder": "Run",
        "runs.running": "run validate",
        "scenario": "Scenario load_scenario",
        "scenario.reference": "describe_components",
        "scenario.schema": "scenario_schema",
        "simulation.cohort": "Cohort",
        "simulation.contract": "check_component",
        "simulation.mouse": "Mouse",
        "support.errors": "CompileError InputError MousesimError SimulationError",
        "fitting": "Fit fit rank recover score",
        "studies.sweeping": "sweep",
        "explorer": "explore",
    }.items()
    for name in names.split()
}


def _components() -> dict[str, Any]:
    found = vars(importlib.import_module("mousesim.paradigms.built_in"))
    return {name: value for name, value in found.items() if not name.startswith("_")}


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_components()])


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"mousesim.{_HOMES[name]}"), name)
    if name == "__all__":
        return __dir__()
    if name[:1].isupper() and name in _components():
        return globals().setdefault(name, _components()[name])
    if name.isalpha() and importlib.util.find_spec(f"mousesim.{name}"):
        return importlib.import_module(f"mousesim.{name}")
    raise AttributeError(f"module 'mousesim' has no attribute {name!r}")
