"""How the two ports' chances of reward change."""

import math
from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from mousesim.components.base import Rng, State
from mousesim.components.schedule import BlockSchedule

_Chances = Annotated[list[Annotated[float, Field(ge=0, le=1)]], AfterValidator(sorted)]


class Reversals(BlockSchedule):
    """Base of the bandit's schedules, which differ in how long a block lasts.

    Coupled ports change together: the better side swaps, and they get the lowest and the highest of
    `probabilities`, or the second lowest and the second highest, and so on. An uncoupled port has
    blocks of its own, and moves to any other entry. Each session starts afresh.
    """

    calls: ClassVar[str] = "offer(p_left, p_right, rng)"

    probabilities: _Chances = Field([0.2, 0.8], min_length=2, description="The chances of reward")
    coupled: bool = Field(True, description="Whether the two ports change together")

    left: int = State(0, "The left port's place in `probabilities`")
    right: int = State(0, "The right port's place in `probabilities`")
    left_for: int = State(0, "Trials until the left port changes")
    right_for: int = State(0, "Trials until the right port changes, if it is uncoupled")
    better: int = State(1, "The better side of coupled ports")

    @abstractmethod
    def length(self, rng: Rng) -> int:
        """Draw the number of trials in a block."""

    def other(self, place: int, rng: Rng) -> int:
        """Any place in `probabilities` but this one."""
        count = len(self.probabilities)
        return (place + 1 + int(rng.random() * (count - 1))) % count

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.left = int(rng.random() * len(self.probabilities))
        self.right = int(rng.random() * len(self.probabilities))
        self.better = 1 if rng.random() < 0.5 else -1
        self.left_for = self.right_for = 0

    def next_trial(self, task: Any, rng: Rng) -> None:
        super().next_trial(task, rng)
        if self.coupled and self.left_for <= 0:
            last = len(self.probabilities) - 1
            low = int(rng.random() * (last // 2 + 1))
            self.better, self.left_for = -self.better, self.length(rng)
            self.left = low if self.better == 1 else last - low
            self.right = last - self.left
        if not self.coupled and self.left_for <= 0:
            self.left, self.left_for = self.other(self.left, rng), self.length(rng)
        if not self.coupled and self.right_for <= 0:
            self.right, self.right_for = self.other(self.right, rng), self.length(rng)
        self.left_for -= 1
        self.right_for -= 1
        task.offer(self.probabilities[self.left], self.probabilities[self.right], rng)


class RandomReversals(Reversals):
    """A block may end after any trial, with the same chance, as in Beron et al. (2022)."""

    hazard: float = Field(0.02, ge=0, le=1, description="Chance that a block ends after a trial")

    def length(self, rng: Rng) -> int:
        if self.hazard == 1:
            return 1
        return 1 + int(min(math.log(1 - rng.random()) / math.log1p(-max(self.hazard, 1e-18)), 1e15))


class BlockReversals(Reversals):
    """A block's length is drawn evenly from a range."""

    shortest: int = Field(40, ge=1, description="The fewest trials in a block")
    longest: int = Field(80, ge=1, description="The most trials in a block")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError("shortest is more than longest")
        return self

    def length(self, rng: Rng) -> int:
        return self.shortest + int(rng.random() * (self.longest - self.shortest + 1))
