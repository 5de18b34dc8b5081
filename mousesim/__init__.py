"""Agent-based models of how mice decide, at compiled speed, beside real mice."""

import importlib
from typing import TYPE_CHECKING, Any

from mousesim.cohort import Cohort
from mousesim.components.attention import AlwaysEngaged, Attention, DrowsyAttention, MarkovAttention
from mousesim.components.base import Component, Link, Outcome, Scratch, State
from mousesim.components.belief import Belief, KalmanBelief
from mousesim.components.fast_synapses import FastSlowReinforce
from mousesim.components.learning import LearningRule, NoLearning, Reinforce
from mousesim.components.plant import Plant, Wheel
from mousesim.components.policy import MLPPolicy, NetworkPolicy, Policy
from mousesim.components.sensor import DetectingSensor, GaussianSensor, LapsingSensor, Sensor
from mousesim.components.torch_policy import TorchPolicy
from mousesim.contract import check_component
from mousesim.errors import CompileError, InputError, MousesimError, SimulationError
from mousesim.mouse import Mouse
from mousesim.reference import describe_components
from mousesim.runs.exporting import export_alf
from mousesim.runs.folder import Run
from mousesim.runs.importing import import_mice
from mousesim.runs.running import run, validate
from mousesim.scenario import Scenario, load_scenario
from mousesim.scenario.schema import scenario_schema
from mousesim.tasks.base import BlockSchedule, Task
from mousesim.tasks.blocks import (
    AlternatingBlocks,
    ExplicitBlocks,
    FixedBlocks,
    IBLBlocks,
    Unbiased,
)
from mousesim.tasks.curriculum import IBLTraining
from mousesim.tasks.replay import Replay
from mousesim.tasks.wheel import WheelTask

if TYPE_CHECKING:
    from mousesim.fitting import Fit, fit, rank, recover
    from mousesim.sweeping import sweep

__all__ = [
    "AlternatingBlocks",
    "AlwaysEngaged",
    "Attention",
    "Belief",
    "BlockSchedule",
    "Cohort",
    "CompileError",
    "Component",
    "DetectingSensor",
    "DrowsyAttention",
    "ExplicitBlocks",
    "FastSlowReinforce",
    "Fit",
    "FixedBlocks",
    "GaussianSensor",
    "IBLBlocks",
    "IBLTraining",
    "InputError",
    "KalmanBelief",
    "LapsingSensor",
    "LearningRule",
    "Link",
    "MLPPolicy",
    "MarkovAttention",
    "Mouse",
    "MousesimError",
    "NetworkPolicy",
    "NoLearning",
    "Outcome",
    "Plant",
    "Policy",
    "Reinforce",
    "Replay",
    "Run",
    "Scenario",
    "Scratch",
    "Sensor",
    "SimulationError",
    "State",
    "Task",
    "TorchPolicy",
    "Unbiased",
    "Wheel",
    "WheelTask",
    "check_component",
    "describe_components",
    "export_alf",
    "fit",
    "import_mice",
    "load_scenario",
    "rank",
    "recover",
    "run",
    "scenario_schema",
    "sweep",
    "validate",
]


# These bring in the analyses, which are slow to import.
_LAZY = {"sweep": "sweeping"} | dict.fromkeys(("Fit", "fit", "rank", "recover"), "fitting")


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'mousesim' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mousesim.{_LAZY[name]}"), name)
