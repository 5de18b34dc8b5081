"""A scenario's group as a model with free parameters, which can stand in for a real mouse."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from mousesim.components.task import Task
from mousesim.components.wander import Wander
from mousesim.engine.driver import Engine
from mousesim.fitting.twins import replaying
from mousesim.fitting.variables import Variable
from mousesim.scenario import Group, Phase, Scenario
from mousesim.scenario.distributions import Distribution
from mousesim.scenario.document import Keys, leaves
from mousesim.scenario.free import Spread
from mousesim.scenario.selection import Span
from mousesim.simulation import checkpoint
from mousesim.simulation.lone import LoneMouse
from mousesim.stats import conditions
from mousesim.support.errors import InputError

Kind = TypeVar("Kind", bound=LoneMouse)
Values = Sequence[Any] | np.ndarray

MAX_FREE = 30
LAW = "size", "lifetime", "overnight"
"""The parameters of a `Wander` that say how its level drifts."""

_KEPT = 4  # trained mice


def _name(key: tuple[Keys, Keys]) -> str:
    return ".".join(map(str, key[0] + key[1]))


@dataclasses.dataclass
class Model:
    """A point is an array with a share from 0 to 1 for each free parameter; see `Bounds`."""

    spec: Scenario
    group: Group
    given: bool = False  # then it keeps the scenario's values, and none is free

    def __post_init__(self) -> None:
        self.task: type[Task] = self.group.task.cls  # type: ignore[assignment]
        if missing := [role for role in ("choice", "outcome") if not self.task.columns_with(role)]:
            raise InputError(
                f"a fit is for a task with two choices, and {self.task.__name__}.roles gives no "
                f"column the role {' or '.join(map(repr, missing))}"
            )
        phases = [phase.name for phase in self.group.protocol]
        self.phase = conditions.judged_phase(phases)
        *self.earlier, self.judged = self.group.protocol[: phases.index(self.phase) + 1]
        self.shared = bool(self.spec.fit.shared_training and self.earlier)
        self.through: list[int] = []  # the parameters that a twin is born and trained with
        self.drawn: list[Variable] = []  # what each twin draws for itself at birth
        self.past: dict[Variable, Any] = {}  # state that a twin takes on from earlier sessions
        self._trained: dict[tuple[float, ...], checkpoint.Saved | None] = {}
        self.decides = self.task.impose is not Task.impose
        self.overrules = self.task.overrule is not Task.overrule
        self.timed = bool(self.task.columns_with("time")) and not self.decides
        self.fineness = self.spec.fit.time_bins // 3
        marks = {
            (keys, at): mark
            for keys, recipe in self.group.recipes()
            if keys[0] != "protocol" or keys[1] in phases[: len(self.earlier)]
            for at, mark in recipe.marks.items()
        }
        self.retired = [_name(key) for key, mark in marks.items() if mark.retired is not None]
        self.free = {key: m.bounds for key, m in marks.items() if m.bounds and not self.given}
        self.names = [*map(_name, self.free)]
        self.variables = [(str(keys[-1]), *map(str, at)) for keys, at in self.free]
        parts = self.group.mouse.mechanisms.items()
        self.wandering: dict[str, Any] = {
            name: own.typical({}).make(lambda keys, law: None)
            for name, own in parts
            if issubclass(own.cls, Wander)
        }
        self.laws = np.array([v[0] in self.wandering and v[1] in LAW for v in self.variables], bool)
        self.drifts = np.array([marks[key].drift or 0.0 for key in self.free])
        self.whole = np.array([bounds.whole for bounds in self.free.values()], bool)
        self.drifting = bool(self.drifts.any())
        self.spread = Spread(list(self.free.values()))  # from shares to values
        if not (self.given or 1 <= len(self.free) <= MAX_FREE):
            raise InputError(
                f"{self.spec.name} has {len(self.free)} free parameters, and a fit takes 1 to "
                f"{MAX_FREE}. Mark one with, say, --set 'sensor.noise={{free: [0.1, 2]}}'"
            )

    @classmethod
    def of(cls, spec: Scenario, group: str | None = None, given: bool = False) -> "Model":
        if group is None and len(spec.cohort) > 1:
            names = ", ".join(group.name for group in spec.cohort)
            raise InputError(f"{spec.name} has several groups; fit one with --group ({names})")
        return cls(spec, spec.cohort[0] if group is None else spec.group(group), given)

    @property
    def name(self) -> str:
        return self.spec.name + (f"/{self.group.name}" if len(self.spec.cohort) > 1 else "")

    @property
    def trains_each(self) -> bool:
        """Whether each mouse's twins have an ancestor of their own."""
        return bool(self.through and self.earlier)

    def start(self) -> np.ndarray:
        """The point of the scenario's own values."""
        typical = {keys: dict(leaves(r.typical({}).values)) for keys, r in self.group.recipes()}
        values = [typical[keys].get(at) for keys, at in self.free]
        pairs = zip(self.free.values(), values, strict=True)
        return np.array([0.5 if value is None else b.share(value) for b, value in pairs])

    def values(self, point: Sequence[float] | np.ndarray) -> list[float]:
        return [b.value(share) for b, share in zip(self.free.values(), point, strict=True)]

    def rounded(self, values: Any) -> np.ndarray:
        """With whole numbers where they must be, along the last axis."""
        return np.where(self.whole, np.round(values), values)

    def snapped(self, shares: np.ndarray) -> np.ndarray:
        """The shares of those rounded values, along the last axis."""
        found, values = shares.copy(), self.rounded(self.spread(shares))
        for j, bounds in enumerate(self.free.values()):
            if self.whole[j]:
                found[..., j] = np.vectorize(bounds.share)(values[..., j])
        return found

    def at_birth(self, values: Any) -> list[float]:
        """These values for the parameters that act through training; for the rest, the start."""
        own = self.values(self.start())
        return [
            x if values is None or j not in self.through else values[j] for j, x in enumerate(own)
        ]

    def fixed(self, name: str, values: Values, last: Phase | None) -> Group:
        """The group with these values: in the phase `last`, or else in its earlier phases.

        A parameter whose value is NaN has its starting value, and a tuple has one for each session.
        """
        chosen: dict[Any, Any] = {}
        for (key, bounds), value in zip(self.free.items(), values, strict=False):
            if value != value:
                value = self.values(self.start())[len(chosen)]
            kind = round if bounds.whole else float
            chosen[key] = tuple(map(kind, value)) if isinstance(value, tuple) else kind(value)
        recipes = {
            keys: recipe.typical({at: value for (own, at), value in chosen.items() if own == keys})
            for keys, recipe in self.group.recipes()
        }
        group = self.group.with_recipes(recipes)
        changes = {"protocol": [last], "start_from": None} if last else {}
        earlier = group.protocol[: len(self.earlier)]
        return group.model_copy(update={"name": name, "protocol": earlier} | changes)

    def drawn_from(self, laws: Sequence[Distribution]) -> Group:
        """The group, with each free parameter drawn from one of these."""
        recipes = dict(self.group.recipes())
        for (keys, at), law in zip(self.free, laws, strict=True):
            recipes[keys] = recipes[keys].with_value(at, law)
        return self.group.with_recipes(recipes)

    def at_values(self, values: Values, name: str = "twin", **length: int) -> Group:
        """The group with these values, in the judged phase as the scenario has it."""
        blocks = self.judged.blocks.typical({})
        return self.fixed(name, values, self.judged.model_copy(update={"blocks": blocks} | length))

    def settled(self, spec: Scenario) -> Scenario:
        """With the seed that is part of the model, which `--seed` leaves as it is."""
        return spec.model_copy(update={"seed": self.spec.fit.seed})

    def scenario(self, groups: list[Group]) -> Scenario:
        """The scenario with these groups, all under the interventions of the model's group."""
        phases = {phase.name for phase in groups[0].protocol}
        plans = {}
        for name, plan in self.spec.interventions.items():
            kept = plan.phases and [phase for phase in plan.phases if phase in phases]
            if (plan.groups is None or self.group.name in plan.groups) and kept != []:
                plans[name] = plan.model_copy(update={"groups": None, "phases": kept})
        changes = {"cohort": groups, "interventions": plans, "record": {}, "compare": {}}
        return self.spec.model_copy(update=changes)

    def of_twins(self, name: str, values: Values, trials: pd.DataFrame) -> Scenario:
        """The scenario of twins, at these values, of the mouse with this name and these trials."""
        return self.scenario([self.fixed(name, values, replaying(self.phase, trials))])

    def born(
        self, cls: type[Kind], spec: Scenario, engine: Engine, number: int = 1, values: Any = None
    ) -> Kind:
        """A mouse of one of its scenarios, which starts from the ancestor, if there is one."""
        mouse = cls(spec, number=number, engine=engine)
        if saved := self.ancestor(engine, values):
            saved.pass_on(mouse.parts())
        for variable, value in self.past.items():
            setattr(*mouse.locate(variable), copy.deepcopy(value))
        return mouse

    def after(self, changes: dict[Variable, Any]) -> "Model":
        """The same model, whose twins begin with these further changes to their state."""
        later = copy.copy(self)
        later.past = self.past | {k: x for k, x in changes.items() if k not in self.variables}
        return later

    def check(self) -> None:
        """Refuse what a twin would silently go without."""
        for name, plan in self.scenario([self.group]).interventions.items():
            if plan.sessions != Span() or plan.mice != Span():
                problem = "a fit cannot follow a choice of sessions or mice; choose by phase"
                raise self.spec.error([(("interventions", name), problem)])

    def ancestor(self, engine: Engine, values: Any = None) -> checkpoint.Saved | None:
        """The trained mouse that twins with these values start from, if there is one."""
        if not self.earlier:
            return checkpoint.starting_mouse(self.group, 1)
        key = tuple(self.at_birth(values))
        if (found := self._trained.get(key)) is None:
            group, times = self.fixed("trained", key, None), self.spec.fit.shared_training or 1
            longer = [
                p.model_copy(update={"sessions": (p.sessions or 1) * times}) if p.trials else p
                for p in group.protocol
            ]
            spec = self.settled(self.scenario([group.model_copy(update={"protocol": longer})]))
            found = LoneMouse(spec, engine=engine).run().captured()
            self._trained = dict([*self._trained.items(), (key, found)][-_KEPT:])
        return found
