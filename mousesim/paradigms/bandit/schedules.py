"""How the two ports' chances of reward change."""

import math
from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from mousesim.components.base import Outcome, Rng, State
from mousesim.components.schedule import BlockSchedule

_Chances = Annotated[list[Annotated[float, Field(ge=0, le=1)]], AfterValidator(sorted)]
_MOST_LEADS = 4  # blocks in a row in which an uncoupled port may be at least as good as the other
_MOST_PERSEVERATION = 4  # choices of a port at the lowest chance, and the trials that they add


class Reversals(BlockSchedule):
    """Base of the bandit's schedules, which differ in how long a block lasts.

    Coupled ports change together: the better side swaps, and they get the lowest and the highest of
    `probabilities`, or the second lowest and the second highest, and so on. Equal chances never
    come twice in a row. Each session starts afresh.

    An uncoupled port has blocks of its own and moves to any other entry, by the rules of the Allen
    Institute's aind-behavior-gym. The two are never both at the lowest chance. One that has led for
    four blocks drops to it. Four choices of a port that is at it add four trials to both blocks.
    """

    calls: ClassVar[str] = "offer(p_left, p_right, rng)"

    probabilities: _Chances = Field([0.2, 0.8], min_length=2, description="The chances of reward")
    coupled: bool = Field(True, description="Whether the two ports change together")

    left: int = State(0, "The left port's place in `probabilities`")
    right: int = State(0, "The right port's place in `probabilities`")
    left_for: int = State(0, "Trials until the left port changes")
    right_for: int = State(0, "Trials until the right port changes, if it is uncoupled")
    better: int = State(1, "The better side of coupled ports")
    left_leads: int = State(0, "Blocks in a row in which the left port was at least as good")
    right_leads: int = State(0, "Blocks in a row in which the right port was at least as good")
    perseveration: int = State(0, "Choices at the lowest chance since a switch; left below 0")

    @abstractmethod
    def length(self, rng: Rng) -> int:
        """Draw the number of trials in a block."""

    def stagger(self) -> int:
        """The trials that are cut from a block to keep uncoupled ports out of step."""
        return 0

    def other(self, place: int, rng: Rng) -> int:
        """Any place in `probabilities` but this one."""
        count = len(self.probabilities)
        return (place + 1 + int(rng.random() * (count - 1))) % count

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.left = int(rng.random() * len(self.probabilities))
        self.right = int(rng.random() * len(self.probabilities))
        self.better = 1 if rng.random() < 0.5 else -1
        self.left_for = self.right_for = self.left_leads = self.right_leads = self.perseveration = 0
        if self.coupled:
            self.left = self.right + 1  # so that the first block may have equal chances
            return
        if self.left == self.right == 0 and self.better == 1:
            self.right = self.other(0, rng)
        elif self.left == self.right == 0:
            self.left = self.other(0, rng)
        self.left_for = self.length(rng) - self.stagger() * (self.left <= self.right)
        self.right_for = self.length(rng) - self.stagger() * (self.left > self.right)

    def change_both(self, rng: Rng) -> None:
        last = len(self.probabilities) - 1
        pairs = (last + 1) // 2 if self.left == self.right else last // 2 + 1
        low = int(rng.random() * pairs)
        if 2 * low != last:
            self.better = -self.better
        self.left = low if self.better == 1 else last - low
        self.right, self.left_for = last - self.left, self.length(rng)

    def change_one(self, side: int, rng: Rng) -> None:
        self.left_leads = self.left_leads + 1 if self.left >= self.right else 0
        self.right_leads = self.right_leads + 1 if self.right >= self.left else 0
        own, opposite = (self.right, self.left) if side == 1 else (self.left, self.right)
        place, trials = self.other(own, rng), self.length(rng)
        if (self.right_leads if side == 1 else self.left_leads) >= _MOST_LEADS:
            place = self.left_leads = self.right_leads = 0
        if place == opposite == 0:
            self.start_block(-side, self.other(0, rng), self.length(rng))
            trials -= self.stagger()
        self.start_block(side, place, trials)

    def start_block(self, side: int, place: int, trials: int) -> None:
        if side == 1:
            self.right, self.right_for = place, trials
        else:
            self.left, self.left_for = place, trials

    def next_trial(self, task: Any, rng: Rng) -> None:
        super().next_trial(task, rng)
        if self.coupled and self.left_for <= 0:
            self.change_both(rng)
        if not self.coupled and self.left_for <= 0:
            self.change_one(-1, rng)
        if not self.coupled and self.right_for <= 0:
            self.change_one(1, rng)
        if not self.coupled and abs(self.perseveration) >= _MOST_PERSEVERATION:
            self.left_for += _MOST_PERSEVERATION
            self.right_for += _MOST_PERSEVERATION
            self.perseveration = 0
        self.left_for -= 1
        self.right_for -= 1
        task.offer(self.probabilities[self.left], self.probabilities[self.right], rng)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        if outcome.choice * self.perseveration < 0:
            self.perseveration = 0
        if (self.right if outcome.choice == 1 else self.left) == 0:
            self.perseveration += outcome.choice


class RandomReversals(Reversals):
    """A block may end after any trial, with the same chance, as in Beron et al. (2022)."""

    hazard: float = Field(0.02, ge=0, le=1, description="Chance that a block ends after a trial")

    def length(self, rng: Rng) -> int:
        if self.hazard == 1:
            return 1
        return 1 + int(min(math.log(1 - rng.random()) / math.log1p(-max(self.hazard, 1e-18)), 1e15))


class BlockReversals(Reversals):
    """A block's length is drawn from a range: evenly, or as `shortest` plus an exponential."""

    shortest: int = Field(40, ge=1, description="The fewest trials in a block")
    longest: int = Field(80, ge=1, description="The most trials in a block")
    scale: float = Field(0.0, ge=0, description="The exponential's mean (trials); 0 draws evenly")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError("shortest is more than longest")
        return self

    def length(self, rng: Rng) -> int:
        if self.scale > 0:
            return int(min(self.shortest + rng.exponential(self.scale), self.longest))
        return self.shortest + int(rng.random() * (self.longest - self.shortest + 1))

    def stagger(self) -> int:
        return (self.shortest + self.longest) // 4  # half of a block
