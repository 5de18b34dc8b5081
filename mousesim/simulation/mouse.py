"""One mouse: its components, its task and its place in the protocol."""

import collections
import copy
import itertools
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import mesa
import numpy as np
import pandas as pd

from mousesim.components import SLOTS, Attention, Belief, LearningRule, Plant, Policy, Sensor
from mousesim.components.base import Component
from mousesim.components.faults import check_classes
from mousesim.components.task import BlockSchedule, Task
from mousesim.engine.driver import Engine, EngineName
from mousesim.engine.seeding import seeded
from mousesim.engine.streams import Streams, stream
from mousesim.scenario import DEFAULT, Scenario, Source, load_scenario
from mousesim.scenario.selection import Selection
from mousesim.simulation import assembly, batches, checkpoint
from mousesim.simulation.interventions import Experimenter, labels
from mousesim.simulation.log import TRIALS, Log, Rows, frame
from mousesim.simulation.start_from import ancestor
from mousesim.support.errors import InputError, suggest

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
        shared = getattr(model, "spec", None)  # a Cohort's scenario, and with it its engine
        in_cohort = isinstance(shared, Scenario)
        self.spec = load_scenario(
            scenario or (shared if isinstance(shared, Scenario) else DEFAULT), overrides
        )
        super().__init__(mesa.Model(rng=self.spec.seed) if model is None else model)
        chosen: Any = engine or (getattr(model, "engine", "auto") if in_cohort else "auto")
        self.engine = chosen if isinstance(chosen, Engine) else Engine(chosen)
        self.engines_used: set[str] = set()
        self.group = self.spec.cohort[0].name if group is None else group
        self.number = int(self.unique_id if number is None else number)
        self.name = assembly.mouse_name(self.group, self.number)
        self.log = Log()
        self.sessions_done = 0
        self.trials_done = 0  # in the session under way
        self.streams = Streams.create()
        self._assemble()

    def _assemble(self) -> None:
        group = self.spec.group(self.group)
        self.schedules: dict[str, BlockSchedule] = {}
        for keys, recipe in group.recipes():
            part: Any = assembly.draw(self.spec, group, self.number, keys, recipe)
            if keys[0] == "protocol":
                self.schedules[str(keys[1])] = part
            else:
                self.__dict__[str(keys[-1])] = part
        self._connect([*SLOTS, "task"])
        self.experimenter = Experimenter(
            self.spec, self.group, self.number, self.parts(), self._bear
        )
        if saved := ancestor(group, self.number):
            saved.pass_on(self.parts())
        self.plan: list[Planned] = []
        for phase in group.protocol:
            schedule = self.schedules[phase.name]
            try:
                assembly.link(schedule, {}, self.task.tick)
                self._set_up(schedule, "blocks", phase.name)
                with seeded([type(schedule)], self.spec.seed, self.group, self.number, phase.name):
                    lengths = schedule.session_lengths(phase.sessions, phase.trials)
            except ValueError as error:
                problem = ("protocol", phase.name, "blocks"), str(error)
                raise assembly.group_error(self.spec, group, [problem]) from None
            self.plan += [Planned(phase.name, i + 1, int(n)) for i, n in enumerate(lengths)]
        self.recordings = {
            name: recording
            for name, recording in self.spec.record.items()
            if recording.covers(self.group, self.number)
        }
        for name, recording in self.recordings.items():
            known = assembly.variables(self.parts())
            for variable in (v for v in recording.variables if v not in known):
                message = f"group {self.group!r} has no {variable!r}; {suggest(variable, known)}"
                raise self.spec.error([(("record", name, "variables"), message)])

    def _set_up(self, part: Component, *place: str) -> None:
        path: tuple[str | int, ...] = self.spec.seed, self.group, self.number, "setup", *place
        with seeded([type(part)], *path):
            assembly.call(part.setup, stream(*path))

    def _bear(self, slot: str, stand_in: Component) -> None:
        """Set up a stand-in for one component, as that one was set up."""
        tick = stand_in.tick if slot == "task" else self.task.tick
        assembly.link(stand_in, {name: self.__dict__[name] for name in SLOTS}, tick)
        if isinstance(stand_in, Policy):
            stand_in.n_inputs, stand_in.n_actions = self.policy.n_inputs, self.policy.n_actions
        self._set_up(stand_in, slot)

    def _connect(self, new: list[str]) -> None:
        """Link all the components, and set up the `new` ones."""
        parts = self.parts()
        check_classes(frozenset(map(type, (*parts.values(), *self.schedules.values()))))
        for part in parts.values():
            assembly.link(part, {slot: parts[slot] for slot in SLOTS}, self.task.tick)
        for slot, part in parts.items():
            if slot == "policy":
                sizes = len(assembly.call(self.belief.inputs, True)), self.plant.n_actions
                if slot not in new and sizes != (self.policy.n_inputs, self.policy.n_actions):
                    raise InputError("the policy was built for other numbers of inputs or actions")
                self.policy.n_inputs, self.policy.n_actions = sizes
            if slot in new:
                self._set_up(part, slot)
        assembly.max_ticks(self.task)

    def __setattr__(self, name: str, value: Any) -> None:
        """Assigning to a slot fits a new component with the parameters of the one given."""
        if name not in SLOTS and name != "task":
            return super().__setattr__(name, value)
        if not isinstance(value, SLOTS.get(name, Task)):
            raise InputError(f"Mouse.{name} must be a {SLOTS.get(name, Task).__name__}")
        with seeded([type(value)], self.spec.seed, self.group, self.number, "make", name):
            new = type(value)(**copy.deepcopy(value.parameters()))
        old, self.__dict__[name] = self.__dict__[name], new
        try:
            self._connect([name, "learning_rule"] if name == "policy" else [name])
        except InputError:
            self.__dict__[name] = old
            self._connect([])
            raise

    def parts(self) -> dict[str, Component]:
        """The component in each slot, and the task."""
        return {slot: self.__dict__[slot] for slot in (*SLOTS, "task")}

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
        return frame([self.log], name if name in self.recordings else self.spec.recording(name))

    @property
    def accuracy(self) -> float:
        """The share of correct trials in the latest session; NaN before the first."""
        rows = [r.columns for r in self.log.rows[TRIALS] if "correct" in r.columns]
        if not rows:
            return float("nan")
        last = rows[-1]["session"][-1]
        latest = itertools.takewhile(lambda c: c["session"][-1] == last, reversed(rows))
        return float(np.concatenate([c["correct"][c["session"] == last] for c in latest]).mean())

    def run_trial(self) -> dict[str, Any]:
        """Run the next trial, and return its row of the trials table."""
        self.run_trials(1)
        *labels, columns = self.log.rows[TRIALS][-1]
        row = dict(zip(Rows._fields, labels, strict=False))
        return row | {name: values[-1].item() for name, values in columns.items()}

    def run_trials(self, count: int) -> None:
        """Run `count` trials, going on into later sessions if need be."""
        while count > 0:
            if self.finished:
                raise InputError(f"{self.name} has finished its protocol, {count} trial(s) short")
            count -= self._advance(count)

    def step(self) -> None:
        """Run a session, or the rest of one. Does nothing once the protocol is over."""
        if not self.finished:
            self.run_trials(self.plan[self.sessions_done].trials - self.trials_done)

    def run(self, progress: Callable[[float], None] | None = None) -> "Mouse":
        """Run the rest of the protocol. `progress` hears now and then what share is done."""
        while not self.finished:
            self._advance(_TRIALS_PER_CALL)
            if progress and not self.finished:
                part = self.trials_done / self.plan[self.sessions_done].trials
                progress((self.sessions_done + part) / len(self.plan))
        return self

    def compile(self) -> None:
        """Compile now, where otherwise each phase compiles as it begins."""
        first = np.ones(1, int)
        for phase in self.schedules:
            active = self.experimenter.schedule(phase, first, first, 0)
            self.engine.prepare(self._batch(phase, first, first, 0, active)[0])

    _batch = batches.build

    def meets(self, selection: Selection) -> bool:
        """Whether a recording or intervention selects any of this mouse's trials."""
        return selection.covers(self.group, self.number) and any(
            selection.selects(planned.phase, number, np.arange(planned.trials) + 1).any()
            for number, planned in enumerate(self.plan, 1)
        )

    def _advance(self, count: int) -> int:
        """Run up to `count` trials of the phase under way, and return how many it was."""
        phase, number, _ = self.plan[self.sessions_done]
        sessions, trials = batches.coming(self, min(count, _TRIALS_PER_CALL))
        earlier, experimenter = self.sessions_done + 1 - number, self.experimenter
        active = experimenter.schedule(phase, sessions, trials, earlier)
        count = experimenter.run_length(active, len(trials))
        active = {name: on[:count] for name, on in active.items()}
        self.streams.aim(self.spec.seed, self.group, self.number, phase)
        with experimenter.acting(active, self.parts()):
            batch, names = self._batch(phase, sessions[:count], trials[:count], earlier, active)
            try:
                self.engines_used.add(self.engine.run(batch, self.name))
            finally:
                tables = dict(zip(names, batch.rig.recorder.drain(), strict=True))
                done = self._keep(phase, tables, active)
        return done

    def _keep(self, phase: str, tables: dict[str, dict[str, np.ndarray]], active: Any) -> int:
        """Log the finished trials, move on past them, and return their number."""
        if done := len(tables[TRIALS]["trial"]):
            session, trial = (int(tables[TRIALS][name][-1]) for name in ("session", "trial"))
            ended = trial == self.plan[session - 1].trials
            self.sessions_done, self.trials_done = (session, 0) if ended else (session - 1, trial)
        if self.spec.interventions:
            tables[TRIALS]["intervention"] = labels(active, done)
        for name, columns in tables.items():
            if len(columns["trial"]):
                self.log.add(name, Rows(self.name, self.group, phase, columns))
        return done

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the mouse, as it is now, to a file that holds no code and no pickle."""
        checkpoint.capture(self).write(Path(path), overwrite)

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
