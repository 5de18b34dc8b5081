"""Holds all a mouse's built-in schedules at once, so that its phases share a compiled program."""

from collections.abc import Iterable

from mousesim.components.base import Declared, Outcome, Rng, Scratch, is_built_in
from mousesim.components.schedule import BlockSchedule
from mousesim.components.task import Task


class Schedules(Declared):
    """None, which is how every chain of them ends."""

    def start_session(self, rng: Rng) -> None: ...

    def next_trial(self, task: Task, rng: Rng) -> None: ...

    def end_trial(self, outcome: Outcome, rng: Rng) -> None: ...

    def in_force(self) -> BlockSchedule:
        raise LookupError


class _Chained(Schedules):
    schedule: BlockSchedule
    chosen: bool = Scratch(False)
    later: Schedules

    def start_session(self, rng: Rng) -> None:
        if self.chosen:
            self.schedule.start_session(rng)
        self.later.start_session(rng)

    def next_trial(self, task: Task, rng: Rng) -> None:
        if self.chosen:
            self.schedule.start_trial(rng)
            self.schedule.next_trial(task, rng)
        self.later.next_trial(task, rng)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        if self.chosen:
            self.schedule.end_trial(outcome, rng)
        self.later.end_trial(outcome, rng)

    def in_force(self) -> BlockSchedule:
        return self.schedule if self.chosen else self.later.in_force()


def together(chosen: BlockSchedule, others: Iterable[BlockSchedule]) -> list[BlockSchedule]:
    """It, and one of each other class. A user's stands alone, since it may not compile."""
    shared = (own for own in others if is_built_in(type(own)) and is_built_in(type(chosen)))
    by_class = {type(own).__name__: own for own in (*shared, chosen)}
    return [by_class[name] for name in sorted(by_class)]


def chain(chosen: BlockSchedule, schedules: Iterable[BlockSchedule]) -> Schedules:
    made = Schedules()
    for own in schedules:
        made = _Chained(schedule=own, chosen=own is chosen, later=made)
    return made
