"""What sets up the trials of a phase."""

import functools
from abc import abstractmethod
from inspect import signature
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mousesim.components.base import Component, Rng
from mousesim.components.task import Task


class Script(NamedTuple):
    """What a real animal's trials settle beyond their conditions, with a row for each trial."""

    forced: np.ndarray  # whether only one option was open
    choices: np.ndarray  # the real ones, which a forced trial repeats
    amounts: np.ndarray  # trials × (left, none, right) × (failure, success); NaN for the task's own

    @classmethod
    def blank(cls, trials: int) -> "Script":
        """Every choice is free, and the task sets every reward."""
        return cls(np.zeros(trials, bool), np.zeros(trials, np.int64), np.zeros((0, 3, 2)))


class BlockSchedule(Component):
    """Sets up each trial of one phase. The mouse has no access to it."""

    calls: ClassVar[str] = ""
    """The task's method that it needs, if any, as in "present(odour, rng)"."""

    @classmethod
    @functools.lru_cache(maxsize=256)
    def suits(cls, task: type[Task]) -> bool:
        """Whether the task has that method."""
        name, _, arguments = cls.calls.partition("(")
        try:
            return not name or bool(signature(getattr(task, name)).bind(0, *arguments.split(",")))
        except (AttributeError, TypeError):
            return False

    @abstractmethod
    def next_trial(self, task: Any, rng: Rng) -> None:
        """Put the next trial's conditions into the task."""
        return

    def session_lengths(self, sessions: int | None, trials: int | None) -> list[int]:
        """The number of trials in each session, given what the phase asks for."""
        if trials is None:
            raise ValueError("say how many trials a session has, such as 'trials: 750'")
        return [trials] * (sessions or 1)

    def _script(self, sessions: np.ndarray, trials: np.ndarray) -> Script:
        """That of these trials. The sessions are counted from the start of the phase."""
        return Script.blank(len(trials))

    def _has_forced_trials(self) -> bool:
        return False


class NoBlocks(BlockSchedule):
    """Leaves each trial to the task."""

    def next_trial(self, task: Any, rng: Rng) -> None:
        task.draw_conditions(rng)
        super().next_trial(task, rng)
