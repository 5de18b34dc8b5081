"""Scenarios: experiments described in YAML."""

from mousesim.scenario.loading import DEFAULT, Overrides, Source, bundled, load_scenario
from mousesim.scenario.model import Group, Phase, Scenario
from mousesim.scenario.selection import Recording

__all__ = [
    "DEFAULT",
    "Group",
    "Overrides",
    "Phase",
    "Recording",
    "Scenario",
    "Source",
    "bundled",
    "load_scenario",
]
