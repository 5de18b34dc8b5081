"""One mouse: its components, its task and its place in the protocol."""

import collections
import copy
import itertools
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import mesa
import numpy as np
import pandas as pd

from mousesim import assembly, checkpoint
from mousesim.components import SLOTS, Attention, Belief, LearningRule, Plant, Policy, Sensor
from mousesim.components.base import Component, Outcome
from mousesim.engine.driver import Engine, EngineName
from mousesim.engine.loop import Rig, Session
from mousesim.engine.recorder import Probe, Recorder
from mousesim.engine.streams import Streams, stream
from mousesim.engine.transfer import Taps
from mousesim.errors import InputError, suggest
from mousesim.log import TRIALS, Log, Rows, frame
from mousesim.scenario import DEFAULT, Source, load_scenario
from mousesim.tasks.base import BlockSchedule, Task

_TRIALS_PER_CALL = 20_000


class Planned(NamedTuple):
    """A session of the protocol: its phase, its number in that phase, and its length."""

    phase: str
    number: int
    trials: int


class _Counters(weakref.WeakKeyDictionary[Any, Iterator[int]]):
    """Stands in for the table by which Mesa 3.3 keeps every model alive for good."""

    def __getitem__(self, model: Any) -> Iterator[int]:
        return self.setdefault(model, itertools.count(1))


if isinstance(getattr(mesa.Agent, "_ids", None), collections.defaultdict):
    mesa.Agent._ids = _Counters(mesa.Agent._ids)


class Mouse(mesa.Agent):
    """A mouse, which works through its scenario's protocol a trial or a session at a time.

    Keywords override the scenario, as in `Mouse(belief=LeakyBelief(leak=0.1), seed=3)`.
    The same scenario, seed, group and `number` always give the same mouse.
    """

    sensor: Sensor
    attention: Attention
    plant: Plant
    belief: Belief
    policy: Policy
    learning_rule: LearningRule
    task: Task

    def __init__(
        self,
        model: mesa.Model | None = None,
        scenario: Source | None = None,
        *,
        group: str | None = None,
        number: int | None = None,
        engine: EngineName | Engine | None = None,
        **overrides: Any,
    ) -> None:
        if model is not None and not isinstance(model, mesa.Model):
            raise InputError("Mouse's first argument is a Mesa model; use Mouse(scenario=...)")
        self.spec = load_scenario(scenario or getattr(model, "spec", DEFAULT), overrides)
        super().__init__(mesa.Model(rng=self.spec.seed) if model is None else model)
        engine = engine or getattr(model, "engine", "auto")
        self.engine = engine if isinstance(engine, Engine) else Engine(engine)
        self.engines_used: set[str] = set()
        self.group = self.spec.cohort[0].name if group is None else group
        self.number = int(self.unique_id if number is None else number)
        self.name = assembly.mouse_name(self.group, self.number)
        self.log = Log()
        self.sessions_done = 0
        self.trials_done = 0  # in the session under way
        self._streams = Streams.create()
        self._assemble()

    def _assemble(self) -> None:
        group = self.spec.group(self.group)
        self.schedules: dict[str, BlockSchedule] = {}
        for keys, recipe in group.recipes():
            part: Any = assembly.draw(self.spec, group, self.number, keys, recipe)
            if keys[0] == "protocol":
                self.schedules[str(keys[1])] = part
            else:
                vars(self)[str(keys[-1])] = part
        self._connect([*SLOTS, "task"])
        self.plan: list[Planned] = []
        for phase in group.protocol:
            schedule = self.schedules[phase.name]
            try:
                assembly.link(schedule, {}, self.task.tick)
                assembly.call(schedule.setup, self._stream("blocks", phase.name))
                lengths = schedule.session_lengths(phase.sessions, phase.trials)
            except ValueError as error:
                problem = ("protocol", phase.name, "blocks"), str(error)
                raise assembly.group_error(self.spec, group, [problem]) from None
            self.plan += [Planned(phase.name, i + 1, int(n)) for i, n in enumerate(lengths)]
        self._recordings = {
            name: recording
            for name, recording in self.spec.record.items()
            if recording.covers(self.group, self.number)
        }
        for name, recording in self._recordings.items():
            known = assembly.variables(self.parts())
            for variable in (v for v in recording.variables if v not in known):
                message = f"group {self.group!r} has no {variable!r}; {suggest(variable, known)}"
                raise self.spec.error([(("record", name, "variables"), message)])

    def _stream(self, *path: str) -> np.random.Generator:
        return stream(self.spec.seed, self.group, self.number, "setup", *path)

    def _connect(self, new: list[str]) -> None:
        """Link all the components, and set up the `new` ones."""
        parts = self.parts()
        for part in parts.values():
            assembly.link(part, {slot: parts[slot] for slot in SLOTS}, self.task.tick)
        for slot, part in parts.items():
            if slot == "policy":
                sizes = len(assembly.call(self.belief.inputs, True)), self.plant.n_actions
                if slot not in new and sizes != (self.policy.n_inputs, self.policy.n_actions):
                    raise InputError("the policy was built for other numbers of inputs or actions")
                self.policy.n_inputs, self.policy.n_actions = sizes
            if slot in new:
                assembly.call(part.setup, self._stream(slot))
        assembly.max_ticks(self.task)

    def __setattr__(self, name: str, value: Any) -> None:
        """Assigning to a slot fits a new component with the parameters of the one given."""
        if name not in SLOTS and name != "task":
            return super().__setattr__(name, value)
        if not isinstance(value, SLOTS.get(name, Task)):
            raise InputError(f"Mouse.{name} must be a {SLOTS.get(name, Task).__name__}")
        old, vars(self)[name] = vars(self)[name], type(value)(**copy.deepcopy(value.parameters()))
        try:
            self._connect([name, "learning_rule"] if name == "policy" else [name])
        except InputError:
            vars(self)[name] = old
            self._connect([])
            raise

    def parts(self) -> dict[str, Component]:
        """The component in each slot, and the task."""
        return {slot: vars(self)[slot] for slot in (*SLOTS, "task")}

    @property
    def finished(self) -> bool:
        """Whether the protocol is over."""
        return self.sessions_done == len(self.plan)

    @property
    def trials(self) -> pd.DataFrame:
        """The trials so far, with the columns of a run folder's table."""
        return frame([self.log], TRIALS)

    def recording(self, name: str) -> pd.DataFrame:
        """The rows so far of one of the scenario's recordings."""
        return frame([self.log], self.spec.recording(name))

    @property
    def accuracy(self) -> float:
        """The share of correct trials in the latest session; NaN before the first."""
        rows = self.log.rows[TRIALS]
        latest = itertools.takewhile(lambda r: r.session == rows[-1].session, reversed(rows))
        correct = [r.columns["correct"] for r in latest if "correct" in r.columns]
        return float(np.concatenate(correct).mean()) if correct else float("nan")

    def run_trial(self) -> dict[str, Any]:
        """Run the next trial, and return its row of the trials table."""
        self.run_trials(1)
        *labels, columns = self.log.rows[TRIALS][-1]
        row = dict(zip(Rows._fields, labels, strict=False))
        return row | {name: values[-1].tolist() for name, values in columns.items()}

    def run_trials(self, count: int) -> None:
        """Run `count` trials, going on into later sessions if need be."""
        while count > 0:
            if self.finished:
                raise InputError(f"{self.name} has finished its protocol, {count} trial(s) short")
            left = self.plan[self.sessions_done].trials - self.trials_done
            count -= self._advance(min(count, left, _TRIALS_PER_CALL))

    def step(self) -> None:
        """Run a session, or the rest of one. Does nothing once the protocol is over."""
        if not self.finished:
            self.run_trials(self.plan[self.sessions_done].trials - self.trials_done)

    def run(self) -> "Mouse":
        """Run the rest of the protocol."""
        while not self.finished:
            self.step()
        return self

    def compile(self) -> None:
        """Compile now, where otherwise each phase compiles as it begins."""
        for phase in self.schedules:
            self.engine.prepare(self._session(phase, 1)[0])

    def planned_recordings(self) -> set[str]:
        """The recordings that will get rows from this mouse."""
        return {
            name
            for name, recording in self._recordings.items()
            for number, planned in enumerate(self.plan, 1)
            if recording.covers_session(planned.phase, number)
            and recording.trials.holds(np.arange(min(planned.trials, _TRIALS_PER_CALL)) + 1).any()
        }

    def _session(self, phase: str, count: int) -> tuple[Session, list[str]]:
        """What the engine needs for `count` more trials, and the tables that it will fill."""
        parts, schedule, outcome = self.parts(), self.schedules[phase], Outcome()
        max_ticks = assembly.max_ticks(self.task)
        for part in (*parts.values(), schedule):
            part.tick = self.task.tick
            assembly.call(part.reserve, max_ticks)
        watched = Taps(assembly.watched(parts.values()))
        rig = Rig(
            **parts,  # type: ignore[arg-type]
            outcome=outcome,
            streams=self._streams,
            inputs=np.zeros(self.policy.n_inputs),
            max_ticks=max_ticks,
            watched=watched,
            watched_values=np.zeros(len(watched)),
            trial=self.trials_done,
        )
        numbers = np.arange(count) + self.trials_done + 1
        columns: dict[str, Any] = {"trial": (rig, "trial")}
        columns |= {name: (self.task, name) for name in self.task.columns}
        columns |= {name: (outcome, name) for name in ("reward", "n_ticks")}
        probes = {TRIALS: Probe(columns, False, np.ones(count, bool))}
        for name, recording in self._recordings.items():
            if recording.covers_session(phase, self.sessions_done + 1):
                per_tick = recording.every == "tick"
                columns = {"trial": (rig, "trial")} | (
                    {"tick": (outcome, "n_ticks")} if per_tick else {}
                )
                for variable in recording.variables:
                    slot, _, attribute = variable.rpartition(".")
                    columns[variable] = parts.get(slot, rig), attribute
                probes[name] = Probe(columns, per_tick, recording.trials.holds(numbers))
        rig.recorder = Recorder.create(list(probes.values()), self.trials_done + 1, max_ticks)
        return Session(rig=rig, blocks=schedule, last=self.trials_done + count), list(probes)

    def _advance(self, count: int) -> int:
        """Run up to `count` trials of the session under way, and return how many it was."""
        planned, number, before = (
            self.plan[self.sessions_done],
            self.sessions_done + 1,
            self.trials_done,
        )
        session, tables = self._session(planned.phase, count)
        self._streams.aim(self.spec.seed, self.group, self.number, planned.phase, planned.number)
        try:
            self.engines_used.add(self.engine.run(session, f"mouse {self.name}, session {number}"))
        finally:
            for table, columns in zip(tables, session.rig.recorder.drain(), strict=True):
                rows = Rows(self.name, self.group, planned.phase, number, columns)
                if table == TRIALS:
                    self.trials_done += rows.count()
                if rows.count():
                    self.log.add(table, rows)
            done = self.trials_done - before
            if self.trials_done == planned.trials:
                self.sessions_done, self.trials_done = number, 0
        return done

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the mouse, as it is now, to a file that holds no code and no pickle."""
        checkpoint.save(self, Path(path), overwrite)

    def restore(self, path: str | Path) -> None:
        """Take on the state and the place in the protocol of a mouse that was saved."""
        checkpoint.read(Path(path)).restore(self)

    @classmethod
    def load(cls, path: str | Path, model: mesa.Model | None = None, **overrides: Any) -> "Mouse":
        """The mouse that was saved, ready for its next trial. Its scenario's plugins run."""
        saved = checkpoint.read(Path(path))
        scenario = saved.scenario | (
            {"plugins": overrides.pop("plugins")} if "plugins" in overrides else {}
        )
        mouse = cls(model, scenario, group=saved.group, number=saved.number, **overrides)
        saved.restore(mouse)
        return mouse

    def __repr__(self) -> str:
        return f"<Mouse {self.name}: {self.sessions_done} of {len(self.plan)} sessions>"
