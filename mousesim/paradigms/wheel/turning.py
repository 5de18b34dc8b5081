"""A wheel that moves in smooth turns, and the mechanisms that act on them."""

import math
from typing import ClassVar

from pydantic import Field

from mousesim.components.base import Link, Outcome, Rng, Scratch, State
from mousesim.components.mechanism import Mechanism
from mousesim.components.wander import Wander
from mousesim.paradigms.wheel.parts import Wheel


class TurningWheel(Wheel):
    """Actions add up unseen, and the wheel is still until they set off a turn.

    The steps of `Wheel` go into `plan`, which starts within half a step of 0. When |plan| reaches
    `bound`, a turn to that side begins and the plan returns to 0. A turn runs to its end, engaged
    or not, on the path of least jerk (Flash and Hogan 1985). If it falls short of a choice, the
    plan sets off another, which may go the other way.
    """

    turn_time: float = Field(0.2, gt=0, description="Median duration of a whole turn (s)")
    reach: float = Field(1.6, gt=0, description="Median length of a whole turn (bounds)")
    spread: float = Field(0.25, ge=0, description="SD of the log of each")

    plan: float = State(0.0, "The actions so far that no turn has carried out (steps)")
    length: float = State(0.0, "Of the turn under way, rightward (steps); 0 if there is none")
    duration: float = State(0.0, "Of the latest turn (s)")
    elapsed: float = State(0.0, "Time since it began (s)")
    origin: float = Scratch(0.0)
    needed: float = Scratch(0.0, "The plan that sets off a turn; a mechanism may change it")
    slowness: float = Scratch(1.0, "A mechanism's factor on this trial's durations")

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.plan, self.length = rng.random() - 0.5, 0.0
        self.needed, self.slowness = self.bound, 1.0

    def begin_turn(self, rng: Rng) -> None:
        reach = self.reach * math.exp(self.spread * rng.standard_normal())
        self.length = math.copysign(reach * self.bound, self.plan)
        self.duration = self.turn_time * math.exp(self.spread * rng.standard_normal())
        self.duration *= self.slowness
        self.origin, self.elapsed, self.plan = self.position, 0.0, 0.0

    def move(self, action: int, engaged: bool, rng: Rng) -> None:
        before = self.position
        super().move(action, engaged, rng)
        self.plan, self.position = self.plan + (self.position - before), before
        if engaged and self.length == 0 and abs(self.plan) >= self.needed:
            self.begin_turn(rng)
        if self.length != 0:
            self.elapsed += self.tick
            u = min(self.elapsed / self.duration, 1.0)
            self.position = self.origin + self.length * u * u * u * (10 + u * (6 * u - 15))
            self.length = 0.0 if u == 1 else self.length


class Pace(Wander):
    """Haste comes and goes: turns take exp(level) times as long, and set off later or sooner.

    The plan that sets one off is exp(`caution` × level) times as large.
    """

    caution: float = Field(1.0, description="How far a slower mouse also decides more carefully")

    plant: TurningWheel = Link()

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.plant.slowness *= math.exp(self.level)
        self.plant.needed *= math.exp(self.caution * self.level)


class Frustration(Mechanism):
    """A mouse that went unrewarded is hastier on the next trial (Amsel and Roussel 1952)."""

    haste: float = Field(1.1, gt=0, description="Divides the plan that sets off a turn")

    frustrated: bool = State(False, "Whether the session's last trial went unrewarded")

    plant: TurningWheel = Link()

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.frustrated = False

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.plant.needed /= self.haste if self.frustrated else 1.0

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.frustrated = not outcome.rewarded


class Anticipation(Mechanism):
    """Some turns begin before the stimulus could be seen (Hernández-Navarro et al. 2021).

    They go to the side of the fading mean m of earlier choices, on a share `chance` × |m| of
    trials. Such a turn has a head start, so it takes a uniformly random share of the usual time.
    """

    plastic: ClassVar[bool] = True

    chance: float = Field(0.05, ge=0, le=1, description="Of such a turn, after a run to one side")
    lifetime: float = Field(4.0, ge=1, description="Time constant of m (trials)")

    lean: float = State(0.0, "m, from -1 (left) to +1 (right)")

    plant: TurningWheel = Link()

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        if rng.random() < self.chance * abs(self.lean):
            self.plant.plan = math.copysign(self.plant.needed + 1, self.lean)
            self.plant.slowness *= 1 - rng.random()

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.lean += (outcome.choice - self.lean) / self.lifetime
