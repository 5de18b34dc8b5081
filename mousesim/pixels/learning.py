"""Double DQN with n-step returns. One thread plays and finds targets while another learns."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from mousesim.components.base import aligned_zeros
from mousesim.pixels.games import COPIES
from mousesim.pixels.playing import Player
from mousesim.pixels.sparse import Pass

BATCH = 32
_ROUND = 40  # steps between the threads' meetings, with an update for each `COPIES` of them
_FILTER_GAIN = 4

Batch = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Stacks, the actions that were taken on seeing them, and the targets for those actions' values."""


@dataclass(frozen=True)
class Settings:
    """Counts are of steps. A schedule has the steps at which it bends, and its values there."""

    rate: tuple[Sequence[int], Sequence[float]]
    randomness: tuple[Sequence[int], Sequence[float]]
    warm_up: int
    memory: int
    between_targets: int
    ahead: int
    discount: float


ATARI = Settings(([0], [2e-4]), ([0, 100_000], [1, 0.01]), 10_000, 100_000, 1000, 4, 0.99)
WHEEL = Settings(([2000, 3800], [5e-4, 5e-5]), ([0, 1400], [1, 0.3]), 500, 20_000, 100, 1, 0.8)
_SETTINGS = {"wheel": WHEEL, "background": replace(WHEEL, ahead=3)}


class Learner:
    """The threads share nothing that changes within a round, so a seed gives one network."""

    def __init__(self, game: str, rng: np.random.Generator) -> None:
        self.settings = _SETTINGS.get(game, ATARI)
        self.player = Player(game, rng, self.settings.memory, training=True)
        self.layout = layout = self.player.layout
        self.learning, self.judging = Pass(layout, BATCH), Pass(layout, BATCH)
        self.weights, self.recent, self.target = aligned_zeros((3, layout.size))
        self.moments = aligned_zeros((2, layout.size))
        self.steps = self.updates = 0
        first = [np.zeros(positions.shape) for positions in layout.positions]
        for matrix in first[::2]:
            matrix[:] = rng.uniform(-1, 1, matrix.shape) / np.sqrt(matrix[0].size)
        if game == "wheel":  # blind to brightness, which would drown the faint grating
            first[0] -= first[0].mean((2, 3), keepdims=True)
        first[0] *= _FILTER_GAIN
        self.weights[:] = self.target[:] = layout.pack(first)

    def _batch(self) -> Batch:
        player, settings = self.player, self.settings
        stacks, actions, returns, later, weight = player.recall(
            BATCH, settings.ahead, settings.discount, spare=2 * _ROUND
        )
        best = self.judging.values(self.recent, player.frames, later).argmax(axis=1)
        values = self.judging.values(self.target, player.frames, later)
        return stacks, actions, returns + weight * values[np.arange(BATCH), best]

    def _play(self, steps: int) -> list[Batch]:
        settings, batches = self.settings, []
        for _ in range(0, steps, COPIES):
            self.player.play(self.recent, float(np.interp(self.steps, *settings.randomness)))
            self.steps += COPIES
            if self.steps % settings.between_targets < COPIES:
                self.target[:] = self.recent
            if self.player.moves > settings.warm_up:
                batches.append(self._batch())
        return batches

    def _learn(self, batches: list[Batch], rate: float) -> None:
        """Each update lowers the Huber loss."""
        for stacks, actions, targets in batches:
            values = self.learning.values(self.weights, self.player.frames, stacks)
            slopes, taken = np.zeros_like(values), (np.arange(BATCH), actions)
            slopes[taken] = np.clip(targets - values[taken], -1, 1) / BATCH
            self.updates += 1
            self.learning.climb(self.weights, self.moments, slopes, self.updates, rate)

    def advance(self, steps: int) -> None:
        """Play so many more steps, or up to three beyond, and learn from them."""
        background, batches, end = self.player.background(), list[Batch](), self.steps + steps
        for own in (self.learning, self.judging, self.player.eyes):
            own.expect(background)
        with ThreadPoolExecutor(1) as beside:
            while batches or self.steps < end:
                self.recent[:] = self.weights
                rate = float(np.interp(self.steps, *self.settings.rate))
                learning = beside.submit(self._learn, batches, rate)
                batches = self._play(min(_ROUND, end - self.steps))
                learning.result()
