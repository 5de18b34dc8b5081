"""Schedules of the probability that the stimulus is on the right."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from mousesim.components.base import Declared, Rng, State
from mousesim.components.schedule import BlockSchedule


class _Drawing(BlockSchedule):
    calls: ClassVar[str] = "draw(p_right, rng)"


class Unbiased(_Drawing):
    """Left and right are equally likely on every trial."""

    def next_trial(self, task: Any, rng: Rng) -> None:
        task.draw(0.5, rng)
        super().next_trial(task, rng)


class AlternatingBlocks(_Drawing):
    """After an unbiased opening, blocks favour each side in turn, from a random first side."""

    probability: float = Field(0.8, ge=0.5, le=1, description="Probability of the favoured side")
    unbiased_trials: int = Field(0, ge=0, description="Trials at 50/50 that open each session")

    favoured: int = State(0, "The favoured side: -1 left, +1 right, 0 neither")
    remaining: int = State(0, "Trials left in this block")

    @abstractmethod
    def block_length(self, rng: Rng) -> int:
        """The number of trials in a new block."""

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.favoured = 0
        self.remaining = self.unbiased_trials

    def next_trial(self, task: Any, rng: Rng) -> None:
        if self.remaining <= 0:
            if self.favoured == 0:
                self.favoured = 1 if rng.random() < 0.5 else -1
            else:
                self.favoured = -self.favoured
            self.remaining = self.block_length(rng)
        self.remaining -= 1
        p_right = 0.5 + self.favoured * (self.probability - 0.5)
        task.draw(math.floor(p_right * 1e12 + 0.5) / 1e12, rng)  # 0.2, not 0.19999999999999996
        super().next_trial(task, rng)


class FixedBlocks(AlternatingBlocks):
    """Blocks of one length, as in the paper."""

    length: int = Field(50, ge=1, description="Trials in a block")

    def block_length(self, rng: Rng) -> int:
        return self.length


class IBLBlocks(AlternatingBlocks):
    """IBL's law: a length is exponential, limited to `shortest` to `longest`, and floored."""

    unbiased_trials: int = Field(90, ge=0, description="Trials at 50/50 that open each session")
    scale: float = Field(60.0, gt=0, description="Scale of the exponential (trials)")
    shortest: int = Field(20, ge=1, description="Lower limit (trials)")
    longest: int = Field(100, ge=1, description="Upper limit (trials)")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError(f"shortest ({self.shortest}) is above longest ({self.longest})")
        return self

    def block_length(self, rng: Rng) -> int:
        # Inverting the distribution gives the same law as the rig's redrawing, in one draw.
        inside = 1 - math.exp((self.shortest - self.longest) / self.scale)
        return self.shortest + int(-self.scale * math.log(1 - inside * rng.random()))


class Block(Declared):
    """One block of an explicit list."""

    trials: int = Field(ge=1, description="Trials in the block")
    p_right: float = Field(ge=0, le=1, description="Probability of a stimulus on the right")


class ExplicitBlocks(_Drawing):
    """The listed blocks, from the first in each session, repeated if the session is longer."""

    blocks: list[Block] = Field(min_length=1, description="Each block's trials and p_right")

    lengths: np.ndarray = State(description="Trials in each block")
    p_rights: np.ndarray = State(description="p_right in each block")
    current: int = State(0, "Position in the list")
    elapsed: int = State(0, "Trials so far in this block")

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        self.lengths = np.array([block.trials for block in self.blocks])
        self.p_rights = np.array([block.p_right for block in self.blocks])

    def session_lengths(self, sessions: int | None, trials: int | None) -> list[int]:
        return super().session_lengths(sessions, trials or sum(b.trials for b in self.blocks))

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.current = 0
        self.elapsed = 0

    def next_trial(self, task: Any, rng: Rng) -> None:
        if self.elapsed == self.lengths[self.current]:
            self.current = (self.current + 1) % len(self.lengths)
            self.elapsed = 0
        self.elapsed += 1
        task.draw(float(self.p_rights[self.current]), rng)
        super().next_trial(task, rng)
