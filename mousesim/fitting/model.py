"""A scenario's group as a model with free parameters, which can stand in for a real mouse."""

import copy
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mousesim.components import SLOTS
from mousesim.engine.driver import Engine
from mousesim.paradigms.wheel.replay import Replay
from mousesim.paradigms.wheel.task import WheelTask
from mousesim.scenario import Group, Scenario
from mousesim.scenario.model import Phase
from mousesim.scenario.recipe import Recipe, leaves
from mousesim.scenario.selection import Span
from mousesim.simulation import checkpoint, log
from mousesim.simulation.interventions import same_state
from mousesim.simulation.mouse import Mouse
from mousesim.stats import conditions
from mousesim.support.errors import InputError

MAX_FREE = 30


class _Given(Replay):
    """Replays a table that is at hand."""

    given: Any

    def table(self) -> pd.DataFrame:
        return self.given()


class TooSlow(Exception):
    """A simulation passed its limit of ticks."""


@dataclasses.dataclass
class Model:
    """A point is an array with a share from 0 to 1 for each free parameter; see `Bounds`."""

    spec: Scenario
    group: Group

    def __post_init__(self) -> None:
        if not issubclass(self.group.task.cls, WheelTask):
            raise InputError(f"fitting is for the wheel task, not {self.group.task.cls.__name__}")
        phases = [phase.name for phase in self.group.protocol]
        self.phase = conditions.judged_phase(phases)
        self.earlier = self.group.protocol[: phases.index(self.phase)]
        self.shared = bool(self.spec.fit.shared_training and self.earlier)
        self.trained: checkpoint.Saved | None = None
        self.free = {
            (keys, at): mark.bounds
            for keys, recipe in self.group.recipes()
            if keys[0] != "protocol" or keys[1] in phases[: 0 if self.shared else len(self.earlier)]
            for at, mark in recipe.marks.items()
            if mark.bounds
        }
        self.names = [".".join(map(str, keys + at)) for keys, at in self.free]
        if not 1 <= len(self.free) <= MAX_FREE:
            raise InputError(
                f"{self.spec.name} has {len(self.free)} free parameters, and a fit takes 1 to "
                f"{MAX_FREE}. Mark one with, say, --set 'sensor.noise={{free: [0.1, 2]}}'"
            )

    @classmethod
    def of(cls, spec: Scenario, group: str | None = None) -> "Model":
        if group is None and len(spec.cohort) > 1:
            names = ", ".join(group.name for group in spec.cohort)
            raise InputError(f"{spec.name} has several groups; fit one with --group ({names})")
        return cls(spec, spec.cohort[0] if group is None else spec.group(group))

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

    def twin(self, name: str, values: Sequence[float], last: Phase | None) -> Group:
        """The group with these values, with the phase `last` in place of the judged one.

        A parameter whose value is NaN has its starting value.
        """
        chosen = dict(zip(self.free, values, strict=False))
        if np.isnan(values).any():
            starts = dict(zip(self.free, self.values(self.start()), strict=True))
            chosen = {key: starts[key] if np.isnan(x) else x for key, x in chosen.items()}
        fixed = {
            keys: recipe.as_twin({at: value for (own, at), value in chosen.items() if own == keys})
            for keys, recipe in self.group.recipes()
        }
        protocol = [
            p.model_copy(update={"blocks": fixed["protocol", p.name, "blocks"]})
            for p in self.earlier
            if not (self.shared and last)
        ]
        protocol += [last] if last else []
        parts = self.group.mouse.model_copy(update={slot: fixed["mouse", slot] for slot in SLOTS})
        changes: dict[str, Any] = {
            "name": name,
            "mouse": parts,
            "task": fixed["task",],
            "protocol": protocol,
        }
        return self.group.model_copy(update=changes | ({"start_from": None} if last else {}))

    def with_twins(self, twins: list[Group]) -> Scenario:
        """The scenario with these groups, all under the interventions of the model's group."""
        phases = {phase.name for phase in twins[0].protocol}
        plans = {
            name: plan.model_copy(
                update={
                    "groups": None,
                    "phases": plan.phases and [*filter(phases.__contains__, plan.phases)],
                }
            )
            for name, plan in self.spec.interventions.items()
            if (plan.groups is None or self.group.name in plan.groups)
            and (plan.phases is None or phases & set(plan.phases))
        }
        changes = {"cohort": twins, "interventions": plans, "record": {}, "compare": {}}
        return self.spec.model_copy(update=changes)

    def newborn(
        self,
        name: str,
        values: Sequence[float],
        last: Phase,
        engine: Engine,
        number: int = 1,
        cls: type[Mouse] = Mouse,
    ) -> Any:
        return self.born(self.with_twins([self.twin(name, values, last)]), engine, number, cls)

    def born(self, spec: Scenario, engine: Engine, number: int, cls: type[Mouse] = Mouse) -> Any:
        """A mouse of a scenario from `with_twins`, which starts from the ancestor, if any."""
        mouse = cls(None, spec, number=number, engine=engine)
        if saved := self.ancestor(engine):
            saved.pass_on(mouse.parts())
        return mouse

    def follow(self, twin: Any, trials: pd.DataFrame) -> Any:
        """Make the scenario's interventions act on the trials that bear their names here."""
        masks, usual = conditions.masks(trials), twin.experimenter.schedule
        acting = {name for name, plan in twin.experimenter.plans.items() if plan.fraction}
        named = acting & set().union(*map(conditions.names, masks))
        marks = {
            name: np.any([rows for x, rows in masks.items() if name in conditions.names(x)], axis=0)
            for name in named
        }
        starts = np.cumsum([0, *(p.trials * (p.phase == self.phase) for p in twin.plan)])

        def schedule(phase: str, sessions: Any, numbers: Any, earlier: int) -> dict[str, Any]:
            active = usual(phase, sessions, numbers, earlier)
            for name in marks if phase == self.phase else ():
                active[name] = marks[name][starts[sessions - 1] + numbers - 1]
            return dict(active)

        if marks:
            twin.experimenter.schedule = schedule
        return twin

    def unshared(self) -> "Model":
        """The same model, with twins that each go through their own training."""
        own = copy.copy(self)
        own.shared, own.trained = False, None
        own.group = self.group.model_copy(update={"start_from": None})
        return own

    def replaying(self, stimuli: pd.DataFrame) -> Phase:
        replay = Recipe(_Given, {"file": Path(), "given": lambda: stimuli}, {})
        return Phase.model_construct(name=self.phase, blocks=replay)

    def check(self, stimuli: pd.DataFrame) -> None:
        """Refuse what a twin would silently go without."""
        for name, plan in self.with_twins([self.group]).interventions.items():
            if plan.sessions != Span() or plan.mice != Span():
                problem = "a fit cannot follow a choice of sessions or mice; choose by phase"
                raise self.spec.error([(("interventions", name), problem)])
        if not (self.shared or self.group.start_from):
            return

        def parts(point: np.ndarray) -> list[Any]:
            twin = self.twin("twin", self.values(point), self.replaying(stimuli))
            return list(Mouse(None, self.with_twins([twin])).parts().values())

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
            group, times = self.twin("trained", [], None), self.spec.fit.shared_training or 1
            longer = [
                p.model_copy(update={"sessions": p.sessions and p.sessions * times})
                for p in group.protocol
            ]
            spec = self.with_twins([group.model_copy(update={"protocol": longer})])
            self.trained = Mouse(None, spec, engine=engine).run().captured()
        return self.trained

    def simulate(self, mouse: Mouse, most_ticks: float = np.inf) -> tuple[dict[str, Any], int]:
        """The columns of its replayed phase, and the ticks of its whole life."""

        def ticks() -> int:
            return int(sum(rows.columns["n_ticks"].sum() for rows in mouse.log.rows[log.TRIALS]))

        def watch(share: float) -> None:
            if ticks() > most_ticks:
                raise TooSlow

        try:
            mouse.run(watch)
            watch(1)
        finally:
            mouse.remove()
        parts = [rows.columns for rows in mouse.log.rows[log.TRIALS] if rows.phase == self.phase]
        return {k: np.concatenate([part[k] for part in parts]) for k in parts[0]}, ticks()
