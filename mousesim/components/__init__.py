"""The parts of a mouse: a module for each slot."""

from mousesim.components.attention import Attention
from mousesim.components.base import Component
from mousesim.components.belief import Belief
from mousesim.components.learning import LearningRule
from mousesim.components.plant import Plant
from mousesim.components.policy import Policy
from mousesim.components.sensor import Sensor

SLOTS: dict[str, type[Component]] = {
    "sensor": Sensor,
    "attention": Attention,
    "plant": Plant,
    "belief": Belief,
    "policy": Policy,
    "learning_rule": LearningRule,
}
"""Each slot's base class, in the order in which their hooks are called."""
