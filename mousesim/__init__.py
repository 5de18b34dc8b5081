"""Agent-based models of how mice decide, at compiled speed, beside real mice."""

import importlib
from typing import TYPE_CHECKING, Any

from mousesim.cohort import Cohort
from mousesim.components.attention import AlwaysEngaged, Attention, DrowsyAttention, MarkovAttention
from mousesim.components.base import Component, Link, Outcome, Scratch, State
from mousesim.components.belief import (
    Belief,
    KalmanBelief,
    PlaceBelief,
    SerialCompound,
    WheelBelief,
)
from mousesim.components.deep_learning import DQN, ActorCritic
from mousesim.components.deep_policy import DeepPolicy
from mousesim.components.fast_synapses import FastSlowReinforce
from mousesim.components.greedy import GreedyPolicy, QNetwork, QTable
from mousesim.components.learning import LearningRule, NoLearning, Reinforce
from mousesim.components.plant import Joystick, Plant, Still, Wheel
from mousesim.components.policy import MLPPolicy, NetworkPolicy, Policy
from mousesim.components.sensor import (
    DetectingSensor,
    GaussianSensor,
    LapsingSensor,
    PlaceSensor,
    Sensor,
)
from mousesim.components.temporal_difference import QLearning, TDLambda, ValueLearning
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
from mousesim.tasks.base import BlockSchedule, NoBlocks, Task
from mousesim.tasks.blocks import (
    AlternatingBlocks,
    ExplicitBlocks,
    FixedBlocks,
    IBLBlocks,
    Unbiased,
)
from mousesim.tasks.curriculum import IBLTraining
from mousesim.tasks.joystick import JoystickTask
from mousesim.tasks.pavlovian import PavlovianTask
from mousesim.tasks.replay import Replay
from mousesim.tasks.wheel import WheelTask

if TYPE_CHECKING:
    from mousesim.fitting import Fit, fit, rank, recover
    from mousesim.sweeping import sweep

__all__ = [
    "DQN",
    "ActorCritic",
    "AlternatingBlocks",
    "AlwaysEngaged",
    "Attention",
    "Belief",
    "BlockSchedule",
    "Cohort",
    "CompileError",
    "Component",
    "DeepPolicy",
    "DetectingSensor",
    "DrowsyAttention",
    "ExplicitBlocks",
    "FastSlowReinforce",
    "Fit",
    "FixedBlocks",
    "GaussianSensor",
    "GreedyPolicy",
    "IBLBlocks",
    "IBLTraining",
    "InputError",
    "Joystick",
    "JoystickTask",
    "KalmanBelief",
    "LapsingSensor",
    "LearningRule",
    "Link",
    "MLPPolicy",
    "MarkovAttention",
    "Mouse",
    "MousesimError",
    "NetworkPolicy",
    "NoBlocks",
    "NoLearning",
    "Outcome",
    "PavlovianTask",
    "PlaceBelief",
    "PlaceSensor",
    "Plant",
    "Policy",
    "QLearning",
    "QNetwork",
    "QTable",
    "Reinforce",
    "Replay",
    "Run",
    "Scenario",
    "Scratch",
    "Sensor",
    "SerialCompound",
    "SimulationError",
    "State",
    "Still",
    "TDLambda",
    "Task",
    "TorchPolicy",
    "Unbiased",
    "ValueLearning",
    "Wheel",
    "WheelBelief",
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
