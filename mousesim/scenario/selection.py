"""The parts of a scenario that pick out mice and trials: recordings and interventions."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from mousesim.components.base import Declared

Count = Annotated[int, Field(ge=1)]
Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class Section(Declared):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _leave_out_empty(cls, values: Any) -> Any:
        """An empty key is an empty text, list or table. A number left empty is a mistake."""
        if not isinstance(values, dict):
            return values
        blank = {
            name
            for name, field in cls.model_fields.items()
            if isinstance(field.default, str | list | dict | Section)
        }
        return {key: v for key, v in values.items() if v is not None or key not in blank}


class Span(Section):
    """Numbers counted from 1: those in `only`, or every `step`-th from `first` to `last`."""

    first: Count = 1
    last: Count | None = None
    step: Count = 1
    only: list[Count] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: Any) -> Any:
        if isinstance(value, int | list):
            return {"only": value if isinstance(value, list) else [value]}
        return value

    def holds(self, numbers: Any) -> Any:
        """Whether it includes each of `numbers`."""
        inside = (numbers >= self.first) & ((numbers - self.first) % self.step == 0)
        inside &= numbers <= (self.last or np.inf)
        return inside if self.only is None else inside & np.isin(numbers, self.only)


class Selection(Section):
    groups: Names | None = Field(None, description="Group names; all by default")
    mice: Span = Field(Span(), description="Numbers within each group")
    phases: Names | None = Field(None, description="Phase names; all by default")
    sessions: Span = Field(Span(), description="As in the trials table")
    trials: Span = Field(Span(), description="Within each session")

    def covers(self, group: str, number: int) -> bool:
        return (self.groups is None or group in self.groups) and bool(self.mice.holds(number))

    def selects(self, phase: str, sessions: Any, trials: np.ndarray) -> np.ndarray:
        """Which of these trials, of one phase, are selected."""
        in_phase = self.phases is None or phase in self.phases
        return self.sessions.holds(sessions) & self.trials.holds(trials) & in_phase


class Recording(Selection):
    """Variables to record, and when."""

    variables: Names = Field(min_length=1, description="Such as belief.mean")
    every: Literal["trial", "tick"] = Field("trial", description="Read at the end of each")


Units = list[Annotated[int, Field(ge=0)]] | Literal["all"]


class Noise(Section):
    """Gaussian noise on hidden units, drawn afresh on each tick."""

    sd: float = Field(ge=0)
    units: Units = Field("all", description="Positions in policy.hidden, from 0")


class Intervention(Selection):
    """What the experimenter does to the mouse, and when."""

    fraction: float = Field(1.0, ge=0, le=1, description="Probability on each selected trial")
    set: dict[str, Any] = Field({}, description="Parameters, as slot.name, and their values")
    silence: Units = Field([], description="Hidden units to hold at zero, from 0")
    noise: Noise | None = None
    freeze: bool = Field(False, description="Whether learning stops")
    reset: Names = Field([], description="Slots, or slot.state, to put back as they were at birth")
    disengage: bool | Annotated[float, Field(ge=0)] = Field(
        False, description="Seconds from the start of the trial, or true for all of it"
    )

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not self.model_fields_set - {"fraction", *Selection.model_fields}:
            raise ValueError("needs one of set, silence, noise, freeze, reset and disengage")
        return self
