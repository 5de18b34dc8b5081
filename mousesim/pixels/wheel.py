"""The wheel task as a small picture."""

from typing import Any

import numpy as np

from mousesim.environments import TaskEnv, gymnasium

SIZE = 44
BACKGROUNDS = (0.3, 0.42, 0.58, 0.7)
_OFFSET, _NOISE, _SPELL = 12, 0.025, 12
_SCENARIO = {
    "task": {"timeout": 0.12, "rewards": {"correct": 1, "wrong": -1, "timeout": -1}},
    "protocol": [{"name": "test", "trials": 100_000}],
    "mouse": {"attention": "AlwaysEngaged", "plant": {"bound": 3}, "sensor": {"noise": 0.15}},
}


class PixelWheel(TaskEnv):
    """A grating, which the wheel moves, on a background that changes about every twelve trials.

    With `swapped` it is another game on the same pictures: a light background means right, and
    the grating's side means nothing.
    """

    def __init__(self, swapped: bool = False) -> None:
        super().__init__(_SCENARIO)
        self.swapped, self.background, self.side, self.phase = swapped, 0, 1, 0.0
        self.observation_space = gymnasium.spaces.Box(0, 255, (1, SIZE, SIZE), np.uint8)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, Any]:
        super().reset(seed=seed)
        rng, self.side = self.np_random, self.task.side
        if self.swapped:
            self.background = int(rng.integers(2)) + 2 * (self.side > 0)
            self.side = rng.choice([-1, 1])
        elif seed is not None or rng.random() * _SPELL < 1:
            self.background = int(rng.integers(len(BACKGROUNDS)))
        self.phase = rng.uniform(0, 2 * np.pi)
        return self._observe(), {}

    @property
    def task(self) -> Any:
        return self.mouse.task

    @property
    def place(self) -> float:
        """The grating's distance to the right of the centre, in pixels."""
        return float(_OFFSET * (self.side - self.task.plant.position / self.task.plant.bound))

    def _observe(self) -> np.ndarray:
        y, x = np.mgrid[:SIZE, :SIZE] - (SIZE - 1) / 2
        x = x - self.place
        grating = np.exp(-(x**2 + y**2) / 50) * np.sin(x + self.phase) * abs(self.task.contrast)
        light = BACKGROUNDS[self.background] + 0.05 * np.sin(y * (self.background + 1) / 6)
        picture = light + 0.3 * grating + self.np_random.normal(0, _NOISE, x.shape)
        return np.asarray(255 * picture.clip(0, 1), np.uint8)[None]


gymnasium.register("mousesim/PixelWheel-v0", f"{__name__}:PixelWheel")
