"""One mouse's components, task and plan, made from its group's recipes and connected."""

import copy
import functools
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from mousesim.components import SLOTS, Attention, Belief, LearningRule, Plant, Policy, Sensor
from mousesim.components.base import Component, is_built_in
from mousesim.components.faults import check_classes
from mousesim.components.mechanism import Mechanism
from mousesim.components.schedule import BlockSchedule
from mousesim.components.task import Task
from mousesim.engine.seeding import seeded
from mousesim.engine.streams import Streams
from mousesim.scenario import Scenario
from mousesim.scenario.recipe import plain
from mousesim.simulation import assembly, drawing
from mousesim.simulation.checkpoint import Saved, starting_mouse
from mousesim.simulation.interventions import Experimenter
from mousesim.support.chance import stream
from mousesim.support.errors import InputError, suggest


class Planned(NamedTuple):
    """A session of the protocol: its phase, its number in that phase, and its length."""

    phase: str
    number: int
    trials: int


class _Unopened:
    """A stream that is made when it is first drawn from. Most built-in classes never draw."""

    def __init__(self, path: tuple[str | int, ...]) -> None:
        self.path = path

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        return stream(*self.path)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.rng, name)


class AssembledMouse:
    """All that a `Mouse` is, without the means to run it."""

    sensor: Sensor
    attention: Attention
    plant: Plant
    belief: Belief
    policy: Policy
    learning_rule: LearningRule
    task: Task

    def _assemble(self, spec: Scenario, group_name: str, number: int) -> None:
        self.spec, self.group, self.number = spec, group_name, number
        self.name = assembly.mouse_name(group_name, number)
        self.sessions_done = 0
        self.trials_done = 0  # in the session under way
        self._mechanisms: dict[str, Mechanism] = {}
        self.schedules: dict[str, BlockSchedule] = {}
        group = spec.group(group_name)
        part: Any
        for keys, part in drawing.make(spec, group, number, dict(group.recipes())):
            if keys[0] == "protocol":
                self.schedules[str(keys[1])] = part
            else:
                holder = self._mechanisms if isinstance(part, Mechanism) else self.__dict__
                holder[str(keys[-1])] = part
        self.varying: dict[tuple[str, ...], Sequence[float]] = {
            (str(keys[-1]), *map(str, at)): mark.by_session
            for keys, recipe in group.recipes()
            for at, mark in recipe.marks.items()
            if mark.by_session and keys[0] != "protocol"
        }
        self.fixed: set[tuple[str, ...]] = set()  # those of them that a fit sets by itself
        self.streams = Streams.create(self._mechanisms)
        self._connect([*self.parts()])
        self.experimenter = Experimenter(spec, group_name, number, self.parts(), self._bear)
        if saved := starting_mouse(group, number):
            saved.pass_on(self.parts())
        self.plan: list[Planned] = []
        for phase in group.protocol:
            schedule = self.schedules[phase.name]
            try:
                self._set_up(schedule, "blocks", phase.name)
                with seeded([type(schedule)], spec.seed, group_name, number, phase.name):
                    lengths = schedule.session_lengths(phase.sessions, phase.trials)
            except ValueError as error:
                problem = ("protocol", phase.name, "blocks"), str(error)
                raise assembly.group_error(spec, group, [problem]) from None
            self.plan += [Planned(phase.name, i + 1, int(n)) for i, n in enumerate(lengths)]
        self.recordings = {k: r for k, r in spec.record.items() if r.covers(group_name, number)}
        for name, recording in self.recordings.items():
            known = assembly.variables(self.parts())
            for variable in (v for v in recording.variables if v not in known):
                message = f"group {group_name!r} has no {variable!r}; {suggest(variable, known)}"
                raise spec.error([(("record", name, "variables"), message)])

    def _set_up(self, part: Component, *place: str) -> None:
        path: tuple[str | int, ...] = self.spec.seed, self.group, self.number, "setup", *place
        if type(part).setup is not Component.setup:
            rng: Any = _Unopened(path) if is_built_in(type(part)) else stream(*path)
            with seeded([type(part)], *path):
                assembly.call(part.setup, rng)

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
        for schedule in self.schedules.values():
            assembly.link(schedule, {"task": self.task}, self.task.tick)
        for slot, part in parts.items():
            if slot == "policy":
                if not hasattr(self.plant, "n_actions"):
                    plant = type(self.plant).__name__
                    raise InputError(f"{plant} must count its actions, as in `n_actions = 2`")
                sizes = len(assembly.call(self.belief.inputs, True)), self.plant.n_actions
                if slot not in new and sizes != (self.policy.n_inputs, self.policy.n_actions):
                    raise InputError("the policy was built for other numbers of inputs or actions")
                self.policy.n_inputs, self.policy.n_actions = sizes
            if slot in new:
                self._set_up(part, slot)
        assembly.max_ticks(self.task)
        assembly.check_fit(parts, self.schedules.values())

    def __getattr__(self, name: str) -> Any:
        if name not in (mechanisms := vars(self).get("_mechanisms", ())):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return mechanisms[name]

    def __setattr__(self, name: str, value: Any) -> None:
        """Assigning to a slot or mechanism fits a new one with the parameters of the one given.

        None removes a mechanism.
        """
        before = self.__dict__.get("_mechanisms", {})
        base = Task if name == "task" else SLOTS.get(name)
        if not base and name not in before:
            if isinstance(value, Mechanism):
                raise InputError(f"Mouse.{name}: add a mechanism with Mouse(mechanisms={{...}})")
            return super().__setattr__(name, value)
        if not isinstance(value, base or Mechanism | None):
            raise InputError(f"Mouse.{name} must be a {(base or Mechanism).__name__}")
        with seeded([type(value)], self.spec.seed, self.group, self.number, "make", name):
            new: Any = value and type(value)(**copy.deepcopy(value.parameters()))
        state = dict(vars(self))
        if base:
            self.__dict__[name] = new
            slots = [type(self.__dict__[slot]) for slot in SLOTS if slot != name]
            self._mechanisms = {k: m for k, m in before.items() if m.belongs(m.part_of, slots)}
        else:
            self._mechanisms = {k: m for k, m in (before | {name: new}).items() if m}
        used = {path.partition(".")[0] for r in self.recordings.values() for path in r.variables}
        used |= {change.path[0] for change in self.experimenter.changes}
        try:
            for gone in used & before.keys() - self._mechanisms.keys():
                raise InputError(f"a recording or intervention needs the mechanism {gone!r}")
            self._connect([name, "learning_rule"] if name == "policy" else [name])
        except InputError:
            vars(self).update(state)
            self._connect([])
            raise

    @property
    def mechanisms(self) -> Mapping[str, Mechanism]:
        """Each mechanism by its name, which is an attribute of the mouse too."""
        return MappingProxyType(self._mechanisms)

    def parts(self) -> dict[str, Component]:
        """The component in each slot, the task and the mechanisms."""
        return {slot: self.__dict__[slot] for slot in (*SLOTS, "task")} | self._mechanisms

    def locate(self, variable: Sequence[str]) -> tuple[Any, str]:
        """The owner and the name of what a part's name, and attributes after it, lead to."""
        part, *between, name = variable
        return functools.reduce(getattr, between, self.parts()[part]), name

    def levels(self, phase: str, sessions: np.ndarray, earlier: int) -> np.ndarray:
        """Which of its values each `varying` parameter has on the coming trials; -1 for its own."""
        return np.where(phase == self.plan[-1].phase, sessions - earlier - 1, -1)

    def _stateful(self) -> dict[str, Component]:
        return self.parts() | {f"blocks.{name}": part for name, part in self.schedules.items()}

    def captured(self) -> Saved:
        """The mouse as `save` would write it now. The result shares its arrays."""
        scenario, recipes = self.spec.resolved(), dict(self.spec.group(self.group).recipes())
        for entry in scenario["cohort"]:
            entry.pop("start_from", None)  # all that came from there is in this file
        group = next(entry for entry in scenario["cohort"] if entry["name"] == self.group)
        parts = self.parts()
        for keys in (keys for keys in recipes if keys[0] != "protocol"):
            part = parts.get(str(keys[-1]))
            if type(part) is not recipes[keys].cls:  # it was swapped for another, or it left
                holder = functools.reduce(lambda h, key: h.setdefault(key, {}), keys[:-1], group)
                holder[keys[-1]] = part and {"type": type(part).__name__, **plain(part)}
        position = [self.sessions_done, self.trials_done]
        return Saved.of(scenario, self.group, self.number, position, self._stateful())

    def _take_on(self, saved: Saved) -> None:
        saved.restore(self._stateful())
        self.sessions_done, self.trials_done = saved.position
