"""Follows one simulated mouse through a session, and through a trial tick by tick."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mousesim.engine.driver import Engine
from mousesim.engine.stacking import Stack
from mousesim.explorer.work import Ticket
from mousesim.pages.display import Display, display_of
from mousesim.scenario import Recording, Scenario
from mousesim.simulation import assembly
from mousesim.simulation.log import Log
from mousesim.simulation.lone import LoneMouse

PROBABILITIES = "policy.probabilities"
MAX_TRIALS = 2000  # of a session


class _Ear(Stack):
    """Hears what the task shows and what reaches the belief, which no recording has."""

    inner: Stack
    heard: Any

    def on_stimulus(self, stimulus: Any) -> Any:
        self.heard.append(np.array(stimulus))
        return self.inner.on_stimulus(stimulus)

    def on_evidence(self, evidence: Any) -> Any:
        self.heard.append(np.array(evidence := self.inner.on_evidence(evidence)))
        return evidence


class _Watched(LoneMouse):
    heard: dict[str, list[Any]] | None = None

    def batch(self, *arguments: Any) -> Any:
        batch, tables = super().batch(*arguments)
        for name, heard in (self.heard or {}).items():
            inner = getattr(batch.rig, f"on_{name}")
            setattr(batch.rig, f"on_{name}", _Ear(inner=inner, heard=heard))
        return batch, tables

    @property
    def place(self) -> int:
        return sum(planned.trials for planned in self.plan[: self.sessions_done]) + self.trials_done

    def skip(self, place: int, ticket: Ticket) -> None:
        while self.place < place:
            ticket.check()
            self._advance(place - self.place)
        self.log = Log()

    def numbers(self) -> list[str]:
        """Its own state variables that are single numbers."""
        known = set(assembly.variables(self.parts()))
        return [
            f"{slot}.{name}"
            for slot, part in self.parts().items()
            for name in part.declared("state")
            if slot != "task"
            and f"{slot}.{name}" in known
            and isinstance(getattr(part, name), float)
        ]


@dataclass
class Session:
    """`trials` has the task's columns, and each state variable as its trial ended.

    Its column `lean` has the chance of the last action against the first, on a trial's first tick.

    `variables` are those that vary. The first, which is the mouse's prior if it has one, is the one
    that follows the blocks most closely.
    """

    mouse: str
    number: int
    count: int
    trials: pd.DataFrame
    variables: list[str]
    lean: str
    display: Display


@dataclass
class Trial:
    """`ticks` has a column for each variable; `row` is of the trials table."""

    row: dict[str, Any]
    ticks: pd.DataFrame
    tick: float
    plant: Any
    display: Display


class Watcher:
    """The trials are those that `run` gives this mouse."""

    def __init__(self, spec: Scenario, group: str, number: int) -> None:
        self.who = spec.model_copy(update={"record": {}}), group, number
        self._mouse: _Watched | None = None
        task: Any = spec.group(group).task.cls
        self.display = display_of(task, [])

    def _at(self, ticket: Ticket, session: int | None, trial: int) -> _Watched:
        """The mouse just before that trial, by default of its last session."""
        mouse, self._mouse = self._mouse or _Watched(*self.who), None
        earlier = mouse.plan[: min(session or len(mouse.plan), len(mouse.plan)) - 1]
        place = sum(planned.trials for planned in earlier) + trial - 1
        mouse = mouse if mouse.place <= place else _Watched(*self.who)
        mouse.skip(place, ticket)
        return mouse

    def session(self, ticket: Ticket, number: int | None) -> Session:
        mouse = self._at(ticket, number, 1)
        number, names = mouse.sessions_done + 1, mouse.numbers()
        chooses = bool(mouse.task.columns_with("choice"))
        chances = chooses and PROBABILITIES in assembly.variables(mouse.parts())
        mouse.recordings = {"ends": Recording(variables=[*names, "reward"])}
        if chances:
            mouse.recordings["ticks"] = Recording(variables=[PROBABILITIES], every="tick")
        end = mouse.place + min(mouse.plan[number - 1].trials, MAX_TRIALS)
        while mouse.place < end:
            ticket.check()
            mouse._advance(end - mouse.place)
        trials = mouse.trials.join(mouse.recording("ends")[names])
        first, *_, last = self.display.action_looks(max(mouse.plant.n_actions, 2))
        lean = f"{last.label} against {first.label.lower()}, on a trial's first tick"
        if chances:
            parts = (rows.columns for rows in mouse.log.rows["ticks"])
            p = np.concatenate([own[PROBABILITIES][own["tick"] == 1] for own in parts])
            trials[lean] = p[:, -1] / (p[:, 0] + p[:, -1]).clip(1e-300)
        varying = [name for name in [lean, *names] if name in trials and trials[name].nunique() > 1]
        if (odds := self.display.blocks(trials)) is not None and odds.nunique() > 1 and varying:
            finite = trials[varying].replace([np.inf, -np.inf], np.nan)
            with np.errstate(all="ignore"):
                varying = list(finite.corrwith(odds).fillna(0).sort_values(ascending=False).index)
        return Session(mouse.name, number, len(mouse.plan), trials, varying, lean, self.display)

    def trial(self, ticket: Ticket, session: int, number: int) -> Trial:
        """It runs in Python, which gives what compiled code does."""
        mouse = self._at(ticket, session, number)
        more = [name for name in assembly.variables(mouse.parts()) if name == PROBABILITIES]
        variables = ["engaged", "action", "reward", *mouse.numbers(), *more]
        mouse.recordings = {"ticks": Recording(variables=variables, every="tick")}
        heard: dict[str, list[Any]] = {"stimulus": [], "evidence": []}
        usual, mouse.engine, mouse.heard = mouse.engine, Engine("python"), heard
        row, ticks = mouse.run_trial(), mouse.recording("ticks")
        for name, values in heard.items():
            if all(value.dtype.kind in "biuf" and value.size == values[0].size for value in values):
                ticks[name] = [value.astype(float).ravel() for value in values]
        mouse.engine, mouse.heard, mouse.recordings, self._mouse = usual, None, {}, mouse
        return Trial(row, ticks, mouse.task.tick, mouse.plant, self.display)
