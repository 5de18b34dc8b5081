"""A scenario's group as a model with free parameters, which can stand in for a real mouse."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from mousesim.components.task import Task
from mousesim.engine.driver import Engine
from mousesim.engine.streams import stream
from mousesim.fitting.twins import Twin, replaying
from mousesim.scenario import Group, Phase, Scenario
from mousesim.scenario.document import leaves
from mousesim.scenario.selection import Span
from mousesim.simulation import assembly, checkpoint
from mousesim.simulation.interventions import same_state
from mousesim.simulation.mouse import Mouse
from mousesim.stats import conditions
from mousesim.support.errors import InputError

Kind = TypeVar("Kind", bound=Mouse)
Values = Sequence[float]

MAX_FREE = 30
_PROBES = 200  # trials, to see what a schedule changes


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
        self.trained: checkpoint.Saved | None = None
        self.free = {
            (keys, at): mark.bounds
            for keys, recipe in self.group.recipes()
            if keys[0] != "protocol" or keys[1] in phases[: 0 if self.shared else len(self.earlier)]
            for at, mark in recipe.marks.items()
            if mark.bounds and not self.given
        }
        self.names = [".".join(map(str, keys + at)) for keys, at in self.free]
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

    def start(self) -> np.ndarray:
        """The point of the scenario's own values."""
        typical = {keys: dict(leaves(r.as_twin({}).values)) for keys, r in self.group.recipes()}
        values = [typical[keys].get(at) for keys, at in self.free]
        pairs = zip(self.free.values(), values, strict=True)
        return np.array([0.5 if value is None else b.share(value) for b, value in pairs])

    def values(self, point: Sequence[float] | np.ndarray) -> list[float]:
        return [b.value(share) for b, share in zip(self.free.values(), point, strict=True)]

    def fixed(self, name: str, values: Values, last: Phase | None) -> Group:
        """The group with these values, with the phase `last` in place of the judged one.

        A parameter whose value is NaN has its starting value.
        """
        chosen = dict(zip(self.free, values, strict=False))
        if np.isnan(values).any():
            starts = dict(zip(self.free, self.values(self.start()), strict=True))
            chosen = {key: starts[key] if np.isnan(x) else x for key, x in chosen.items()}
        recipes = {
            keys: recipe.as_twin({at: value for (own, at), value in chosen.items() if own == keys})
            for keys, recipe in self.group.recipes()
        }
        group = self.group.with_recipes(recipes)
        earlier = group.protocol[: 0 if self.shared and last else len(self.earlier)]
        changes = {"protocol": [*earlier, last], "start_from": None} if last else {}
        return group.model_copy(update={"name": name, "protocol": earlier} | changes)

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

    def of_twins(self, name: str, point: np.ndarray, trials: pd.DataFrame) -> Scenario:
        """The scenario of twins, at this point, of the mouse with this name and these trials."""
        return self.scenario([self.fixed(name, self.values(point), replaying(self.phase, trials))])

    def born(self, cls: type[Kind], spec: Scenario, engine: Engine, number: int = 1) -> Kind:
        """A mouse of one of its scenarios, which starts from the ancestor, if there is one."""
        mouse = cls(None, spec, number=number, engine=engine)
        if saved := self.ancestor(engine):
            saved.pass_on(mouse.parts())
        return mouse

    def unshared(self) -> "Model":
        """The same model, with twins that each go through their own training."""
        own = copy.copy(self)
        own.shared, own.trained = False, None
        own.group = self.group.model_copy(update={"start_from": None})
        return own

    def _unreplayed(self) -> list[str]:
        """The task's variables that the judged phase's schedule changes, and a replay would not."""
        mouse = Mouse(None, self.scenario([self.group]))
        task, schedule, rng = mouse.task, mouse.schedules[self.phase], stream(0, "probe")
        others = [name for name in task.declared("state") if name not in task.replayed_columns()]
        assembly.call(schedule.reserve, 1)
        assembly.call(schedule.start_session, rng)
        seen: set[tuple[str, str]] = set()
        for _ in range(min(_PROBES, *(session.trials for session in mouse.plan))):
            seen |= {(name, repr(getattr(task, name))) for name in others}
            assembly.call(schedule.next_trial, task, rng)
        return [name for name in others if sum(own == name for own, _ in seen) > 1]

    def check(self, trials: pd.DataFrame) -> None:
        """Refuse what a twin would silently go without."""
        for name, plan in self.scenario([self.group]).interventions.items():
            if plan.sessions != Span() or plan.mice != Span():
                problem = "a fit cannot follow a choice of sessions or mice; choose by phase"
                raise self.spec.error([(("interventions", name), problem)])
        if self.task.replay_trial is Task.replay_trial and (lost := self._unreplayed()):
            raise InputError(
                f"{self.task.__name__}.{lost[0]} is set before each trial, so a replay needs it. "
                "Make it a column with the role 'condition', or set it in replay_trial"
            )
        if not (self.shared or self.group.start_from):
            return

        def parts(point: np.ndarray) -> list[Any]:
            return list(Twin(None, self.of_twins("twin", point, trials)).parts().values())

        start = self.start()
        for i, name in enumerate(self.names):
            moved = np.where(np.arange(len(start)) == i, (start + 0.5) % 1, start)
            if not all(map(same_state, parts(start), parts(moved))):
                raise InputError(
                    f"{name} shapes the mouse at birth, so twins cannot start from one trained "
                    "mouse; use --set fit.shared_training=null, and no start_from"
                )

    def ancestor(self, engine: Engine) -> checkpoint.Saved | None:
        """The trained mouse that all twins start from, if there is one."""
        if self.trained is None and not self.shared:
            self.trained = checkpoint.starting_mouse(self.group, 1)
        elif self.trained is None:
            group, times = self.fixed("trained", [], None), self.spec.fit.shared_training or 1
            longer = [
                p.model_copy(update={"sessions": p.sessions and p.sessions * times})
                for p in group.protocol
            ]
            spec = self.scenario([group.model_copy(update={"protocol": longer})])
            self.trained = Mouse(None, spec, engine=engine).run().captured()
        return self.trained
