import math

from pydantic import Field

from mousesim import MarkovAttention, State


class TiringAttention(MarkovAttention):
    """Work and water wear attention down over a session, and a night restores it.

    A trial starts engaged with probability start_engaged × exp(-work / stamina - rewards / thirst).
    """

    stamina: float = Field(600.0, gt=0, description="Engaged time that divides it by e (s)")
    thirst: float = Field(1500.0, gt=0, description="Rewards that divide it by e")

    work: float = State(0.0, "Time spent engaged in this session (s)")
    rewards: int = State(0, "Rewards in this session")

    def start_session(self, rng):
        self.work, self.rewards = 0.0, 0

    def start_trial(self, rng):
        super().start_trial(rng)
        if rng.random() >= math.exp(-self.work / self.stamina - self.rewards / self.thirst):
            self.engaged = False

    def step(self, rng):
        engaged = super().step(rng)
        self.work += self.tick if engaged else 0.0
        return engaged

    def end_trial(self, outcome, rng):
        self.rewards += 1 if outcome.rewarded else 0
