"""The one interface between a task and all the general code."""

from abc import abstractmethod
from collections.abc import Mapping
from inspect import signature
from typing import Any, ClassVar

from pydantic import Field

from mousesim.components.base import Component, Outcome, Rng, State
from mousesim.components.replayed import Replayed
from mousesim.components.reported import Reported

ROLES = "condition", "choice", "outcome", "time"


class Task(Reported, Replayed, Component):
    """Presents stimuli, watches the plant and gives rewards."""

    columns: ClassVar[tuple[str, ...]] = ()
    """The state variables that become columns of the trials table."""

    roles: ClassVar[Mapping[str, str]] = {}
    """What some of them mean, by column.

    Any number are a "condition", which the experimenter sets. One each may be the "choice", the
    "outcome" (true for a success) and the "time" that the choice took (s).
    """

    default_mouse: ClassVar[Mapping[str, Any]] = {}
    """The class, or its name, that a slot gets when a scenario turns to this task."""

    default_blocks: ClassVar[Any] = None
    """The class, or its name, that sets up the trials of a phase that names none."""

    tick: float = Field(0.01, gt=0, description="Length of a tick (s)")

    done: bool = State(False, "Whether the trial has ended")

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        super().__pydantic_init_subclass__(**keywords)
        for name in {"columns", "roles"} & cls.model_fields.keys():  # given a type without ClassVar
            setattr(cls, name, cls.model_fields[name].default)

    @abstractmethod
    def max_ticks(self) -> int:
        """The most ticks that a trial can take."""

    @abstractmethod
    def stimulus(self) -> Any:
        """What the sensor receives on this tick."""

    @abstractmethod
    def step(self, rng: Rng) -> float:
        """After the plant has moved: this tick's reward. Sets `done` on the last tick."""

    @abstractmethod
    def conclude(self, outcome: Outcome) -> None:
        """Tell the mouse how the trial ended, in `outcome.choice` and `outcome.rewarded`."""
        return


class BlockSchedule(Component):
    """Sets up each trial of one phase. The mouse has no access to it."""

    calls: ClassVar[str] = ""
    """The task's method that it needs, if any, as in "present(odour, rng)"."""

    @classmethod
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


class NoBlocks(BlockSchedule):
    """Leaves each trial to the task."""

    def next_trial(self, task: Any, rng: Rng) -> None:
        super().next_trial(task, rng)
