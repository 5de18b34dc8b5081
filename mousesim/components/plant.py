"""Plants are what the mouse moves."""

from abc import abstractmethod
from typing import ClassVar

from mousesim.components.base import Component, Rng


class Plant(Component):
    """Turns actions into movement, and declares how many actions there are."""

    n_actions: ClassVar[int]

    @abstractmethod
    def move(self, action: int, engaged: bool, rng: Rng) -> None:
        """Advance by one tick. `action` is from 0 to `n_actions` - 1."""
        return


class Still(Plant):
    """For a task in which there is nothing to do."""

    n_actions: ClassVar[int] = 1

    def move(self, action: int, engaged: bool, rng: Rng) -> None:
        super().move(action, engaged, rng)
