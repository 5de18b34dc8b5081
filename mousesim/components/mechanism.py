"""Mechanisms are what is added to a mouse: any number of them, in order."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from mousesim.components.base import Component, Rng


class Mechanism(Component):
    """One idea, which acts between the slots. Its other hooks run after those of the slots."""

    plastic: ClassVar[bool] = False
    """Whether it is a form of learning, whose `end_trial` stops under `freeze`."""

    part_of: str | None = Field(
        None, description="A slot's class. The mechanism is reset with it, and leaves with it"
    )

    def on_stimulus(self, stimulus: Any, rng: Rng) -> Any:
        """What reaches the sensor."""
        return stimulus

    def on_evidence(self, evidence: Any, rng: Rng) -> Any:
        """What reaches the belief."""
        return evidence

    def on_attention(self, engaged: bool, rng: Rng) -> bool:
        """Whether the mouse is engaged."""
        return engaged

    def on_logits(self, logits: np.ndarray, rng: Rng) -> None:
        """Change the policy's logits in place, before it chooses."""

    @staticmethod
    def belongs(part_of: str | None, classes: Iterable[type]) -> bool:
        """Whether a mechanism with this `part_of` has its place among these classes."""
        return part_of is None or any(part_of == b.__name__ for c in classes for b in c.__mro__)

    @classmethod
    def has(cls, hook: str) -> bool:
        """Whether the class overrides this hook."""
        return getattr(cls, hook) is not getattr(Mechanism, hook)
