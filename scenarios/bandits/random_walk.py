"""A bandit's schedule without blocks."""

from pydantic import Field

from mousesim import BlockSchedule, State


class RandomWalk(BlockSchedule):
    """Each port's chance starts anywhere, takes a normal step a trial, and stops at 0 and 1."""

    calls = "offer(p_left, p_right, rng)"

    step: float = Field(0.15, ge=0, description="SD of a step")

    left: float = State(0.5, "The left port's chance on the coming trial")
    right: float = State(0.5, "The right port's chance on the coming trial")

    def start_session(self, rng):
        super().start_session(rng)
        self.left, self.right = rng.random(), rng.random()

    def next_trial(self, task, rng):
        super().next_trial(task, rng)
        task.offer(self.left, self.right, rng)
        self.left = min(max(self.left + self.step * rng.standard_normal(), 0.0), 1.0)
        self.right = min(max(self.right + self.step * rng.standard_normal(), 0.0), 1.0)
