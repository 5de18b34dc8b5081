"""Plays the copies of a game, and remembers the latest moves."""

from typing import Any

import numpy as np

from mousesim.pixels import games
from mousesim.pixels.games import COPIES
from mousesim.pixels.sparse import Layout, Pass, tiled, untiled

_GLANCES = 31  # frames that are drawn to find the background


class Player:
    """A move's number counts through the copies, and then through time.

    The last `memory` moves are kept, in rings. Each frame is kept once, and a move has the places
    in `frames` of the stack that was seen before it. An episode's first frame fills its stack.
    """

    def __init__(self, game: str, rng: np.random.Generator, memory: int, training: bool) -> None:
        self.games, self.rng, self.memory = games.environments(game, training), rng, memory
        screens = self.games.reset(seed=int(rng.integers(2**30)))[0]
        first, choices = tiled(screens), int(self.games.single_action_space.n)
        self.layout = Layout(games.depth(game), screens.shape[-1], choices, np.median(first))
        self.eyes = Pass(self.layout, COPIES)
        self.frames = np.zeros((memory, *first.shape[1:]), np.uint8)
        self.stacks = np.zeros((memory, self.layout.depth), np.int64)
        self.actions, self.rewards = np.zeros(memory, np.int64), np.zeros(memory)
        self.ends = np.zeros(memory, bool)
        self.moves, self.frames[:COPIES] = 0, first
        self.stacks[:COPIES] = np.arange(COPIES)[:, None]

    def _next(self) -> np.ndarray:
        return (self.moves + np.arange(COPIES)) % self.memory

    def sight(self) -> np.ndarray:
        """What each copy shows now: copies × frames × height × width."""
        return untiled(self.frames[self.stacks[self._next()]])

    def background(self) -> np.ndarray:
        """Each pixel's usual brightness, tiled."""
        drawn = self.rng.integers(min(self.moves + COPIES, self.memory), size=_GLANCES)
        return np.asarray(np.median(self.frames[drawn], axis=0), np.uint8)

    def play(
        self, weights: np.ndarray | None, randomness: float
    ) -> tuple[np.ndarray, np.ndarray, Any]:
        """Make a move in each copy. Gives the rewards, which episodes ended, and their `info`."""
        now = self._next()
        actions = self.rng.integers(self.layout.actions, size=COPIES)
        if (greedy := self.rng.random(COPIES) >= randomness).any() and weights is not None:
            best = self.eyes.values(weights, self.frames, self.stacks[now]).argmax(axis=1)
            actions[greedy] = best[greedy]
        screens, rewards, finished, stopped, info = self.games.step(actions)
        ends = finished | stopped
        self.actions[now], self.rewards[now], self.ends[now] = actions, rewards, ends
        self.moves += COPIES
        new = self._next()[:, None]
        self.frames[new[:, 0]] = tiled(screens)
        self.stacks[new[:, 0]] = np.where(
            ends[:, None], new, np.hstack([self.stacks[now, 1:], new])
        )
        return rewards, ends, info

    def recall(
        self, count: int, ahead: int, discount: float, spare: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Random moves, of those that will outlast `spare` more: their stacks and actions, the
        discounted rewards of `ahead` steps, the stacks after those, and what these count for.
        """
        oldest = max(self.moves + spare + COPIES * self.layout.depth - self.memory, 0)
        drawn = self.rng.integers(oldest, self.moves - COPIES * (ahead - 1), count)
        rows = (drawn + COPIES * np.arange(ahead + 1)[:, None]) % self.memory
        returns, weight = np.zeros(count), np.ones(count)
        for row in rows[:-1]:
            returns += weight * self.rewards[row]
            weight *= discount * ~self.ends[row]
        return self.stacks[rows[0]], self.actions[rows[0]], returns, self.stacks[rows[-1]], weight
