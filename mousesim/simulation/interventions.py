"""Turns a scenario's interventions into changes to one mouse's variables, trial by trial."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from mousesim.components.base import Component, Declared, parameters_of, private
from mousesim.components.faults import hooks_of
from mousesim.components.inspection import cached_properties, mentioned
from mousesim.components.mechanism import Mechanism
from mousesim.engine.changes import Setting
from mousesim.engine.recorder import template
from mousesim.scenario import Scenario
from mousesim.scenario.document import leaves
from mousesim.scenario.fields import describe
from mousesim.scenario.selection import Intervention, Span
from mousesim.simulation import assembly
from mousesim.support.chance import stream
from mousesim.support.errors import suggest

Parts = Mapping[str, Component]
Birth = Callable[[str, Component], None]
"""Links and sets up a stand-in for the component in a slot."""


class Change(NamedTuple):
    """`path` starts at a slot, or at "rig". Some changes can be made only between calls."""

    intervention: str
    path: tuple[str, ...]
    value: Any
    lasting: bool = False
    in_loop: bool = True


def _owner(path: tuple[str, ...], roots: Mapping[str, Any]) -> Any:
    owner = roots[path[0]]
    for name in path[1:-1]:
        owner = getattr(owner, name)
    return owner


def _short(path: str) -> str:
    return path.removeprefix("mouse.").removeprefix("mechanisms.")


def _in_loop(owner: Declared, name: str) -> bool:
    """Whether the trial loop can change the variable."""
    return template(owner, name) is not None and not isinstance(getattr(owner, name), str)


def _state(part: Declared) -> dict[str, Any]:
    return {name: getattr(part, name) for name in part.declared("state")}


def _same(a: Any, b: Any) -> bool:
    return not isinstance(a, np.ndarray | float | int) or np.array_equal(a, b, equal_nan=True)


def _same_state(one: Declared, other: Declared) -> bool:
    """Whether two components of one class hold the same numbers, beside their parameters."""
    names = [*one.declared("state", "scratch"), *private(one), *cached_properties(one)]
    return all(_same(getattr(one, name), getattr(other, name, None)) for name in names)


def _acts_between_sessions(cls: type, name: str) -> bool:
    """Whether `start_session` reads a parameter, and no hook of a trial does."""
    others = hooks_of(cls).keys() - {"setup", "reserve", "start_session"}
    return name in mentioned([cls], ["start_session"]) - mentioned([cls], others)


def _setting(name: str, text: str, value: Any, parts: Parts, birth: Birth) -> Change:
    path = tuple(_short(text).split("."))
    known = [
        ".".join(map(str, k))
        for k, _ in leaves({s: parameters_of(p, True) for s, p in parts.items()})
    ]
    if ".".join(path) not in known:
        raise ValueError(f"there is no parameter {text!r}; {suggest(text, known)}")
    slot, values = path[0], parameters_of(parts[path[0]], True)
    holder = values
    for key in path[1:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    try:
        stand_in = type(parts[slot])(**values)
    except ValidationError as error:
        raise ValueError(f"{text} {describe(error, type(parts[slot]))[0][1]}") from None
    birth(slot, stand_in)
    if not _same_state(stand_in, parts[slot]):
        raise ValueError(
            f"{text} shapes the mouse at birth; give it to a group, or read it in start_trial"
        )
    owner = _owner(path, parts)
    change = Change(name, path, getattr(_owner(path, {slot: stand_in}), path[-1]))
    before = assembly.max_ticks(parts["task"])
    with _applied([change], parts):
        retimed = assembly.max_ticks(parts["task"]) != before or path[-1] == "tick"
    return change._replace(in_loop=_in_loop(owner, path[-1]) and not retimed)


def _resets(name: str, text: str, parts: Parts) -> Iterator[Change]:
    slots = {slot: _state(part) for slot, part in parts.items() if slot != "task"}
    known = [*slots, *(f"{slot}.{key}" for slot, state in slots.items() for key in state)]
    slot, _, only = _short(text).partition(".")
    if f"{slot}.{only}".rstrip(".") not in known:
        raise ValueError(f"there is no state {text!r}; {suggest(text, known)}")
    for key, value in slots[slot].items():
        if only in ("", key) and key not in ("n_inputs", "n_actions"):
            yield Change(name, (slot, key), copy.deepcopy(value), True, _in_loop(parts[slot], key))
    for key, part in parts.items() if not only else ():
        owner = part.part_of if isinstance(part, Mechanism) and key != slot else None
        if owner and Mechanism.belongs(owner, [type(parts[slot])]):
            yield from _resets(name, key, parts)


def _on_units(name: str, plan: Intervention, policy: Any) -> Iterator[Change]:
    if not plan.silence and not plan.noise:
        return
    if not len(getattr(policy, "unit_gain", ())):
        raise ValueError(f"{type(policy).__name__} has no hidden units that can be reached")

    count = len(policy.unit_gain)

    def chosen(units: Any) -> np.ndarray:
        if units != "all" and max(units, default=0) >= count:
            raise ValueError(f"the units are 0 to {count - 1}, not {max(units)}")
        return np.full(count, True) if units == "all" else np.isin(range(count), units)

    yield Change(name, ("policy", "perturbed"), True)
    if plan.silence:
        yield Change(name, ("policy", "unit_gain"), 1.0 - chosen(plan.silence))
    if plan.noise:
        yield Change(name, ("policy", "unit_noise"), plan.noise.sd * chosen(plan.noise.units))


def _changes(name: str, plan: Intervention, parts: Parts, birth: Birth) -> Iterator[Change]:
    for keys, value in leaves(plan.set):
        text = ".".join(map(str, keys))
        yield (change := _setting(name, text, value, parts, birth))
        within_sessions = plan.fraction < 1 or plan.trials != Span()
        owner = type(_owner(change.path, parts))
        if within_sessions and _acts_between_sessions(owner, change.path[-1]):
            raise ValueError(
                f"{text} is read only as a session starts, so it cannot change on some trials. "
                "Choose whole sessions, or move the line that reads it to start_trial"
            )
    for text in plan.reset:
        yield from _resets(name, text, parts)
    yield from _on_units(name, plan, parts["policy"])
    if plan.freeze:
        yield Change(name, ("rig", "frozen"), True)
    if plan.disengage:
        yield Change(
            name, ("rig", "distracted_time"), np.inf if plan.disengage is True else plan.disengage
        )


@contextlib.contextmanager
def _applied(changes: list[Change], parts: Parts) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for change in changes:
            owner, name = _owner(change.path, parts), change.path[-1]
            if not change.lasting:
                undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, copy.deepcopy(change.value))
        yield


class Experimenter:
    """One mouse's interventions. Make it when the mouse's components have just been set up."""

    def __init__(self, spec: Scenario, group: str, number: int, parts: Parts, birth: Birth) -> None:
        self.path = spec.seed, group, number, "intervention"
        self.plans = {
            k: plan for k, plan in spec.interventions.items() if plan.covers(group, number)
        }
        self.changes: list[Change] = []
        for name, plan in self.plans.items():
            try:
                self.changes += _changes(name, plan, parts, birth)
            except ValueError as error:
                problem = ("interventions", name), f"in group {group!r}, {error}"
                raise spec.error([problem]) from None

    def schedule(
        self, phase: str, sessions: np.ndarray, trials: np.ndarray, earlier: int
    ) -> dict[str, np.ndarray]:
        """On which of these trials each intervention acts. `earlier` sessions precede the phase."""
        active = {}
        for name, plan in self.plans.items():
            active[name] = plan.selects(phase, sessions, trials)
            for session in np.unique(sessions).tolist() if plan.fraction < 1 else ():
                rows, rng = sessions == session, stream(*self.path, name, phase, session - earlier)
                rng.bit_generator.advance(int(trials[rows][0]) - 1)  # type: ignore[attr-defined]
                active[name][rows] &= rng.random(rows.sum()) < plan.fraction
        return active

    def run_length(self, active: Mapping[str, np.ndarray], trials: int) -> int:
        """How many of the trials can go in one call: until a change that the loop cannot make."""
        for change in (change for change in self.changes if not change.in_loop):
            on = active[change.intervention]
            events = np.flatnonzero(on[1:] if change.lasting else on[1:] != on[0])
            trials = min([trials, *(events[:1] + 1)])
        return int(trials)

    @contextlib.contextmanager
    def acting(self, active: Mapping[str, np.ndarray], parts: Parts) -> Iterator[None]:
        """Make the changes that the loop cannot; undo all if it stops in mid-trial."""
        now = [c for c in self.changes if not c.in_loop and active[c.intervention][0]]
        guarded = [c for c in self.changes if c.in_loop and not c.lasting and c.path[0] != "rig"]
        before = [(_owner(c.path, parts), c.path[-1]) for c in guarded]
        values = [copy.deepcopy(getattr(*variable)) for variable in before]
        try:
            with _applied(now, parts):
                yield
        except BaseException:
            for (owner, name), value in zip(before, values, strict=True):
                setattr(owner, name, value)
            raise

    def settings(self, active: Mapping[str, np.ndarray], roots: Mapping[str, Any]) -> list[Setting]:
        """The changes that the loop makes. Where several act on the hidden units, all count."""
        settings: list[Setting] = []
        for change in (change for change in self.changes if change.in_loop):
            setting = Setting(
                _owner(change.path, roots),
                change.path[-1],
                change.value,
                change.lasting,
                active[change.intervention],
            )
            combine = {"unit_gain": np.minimum, "unit_noise": np.hypot}.get(setting.name)
            shared = [
                p
                for p in settings
                if combine and p.name == setting.name and (p.active & setting.active).any()
            ]
            settings += [setting] + [
                setting._replace(
                    value=combine(p.value, setting.value), active=p.active & setting.active
                )
                for p in shared
                if combine
            ]
        return settings


def labels(active: Mapping[str, np.ndarray], trials: int) -> np.ndarray:
    """For each trial, the names of the interventions that act on it, joined by "+"."""
    names = np.full(trials, "")
    for name, on in active.items():
        names = np.where(on[:trials], np.char.add(names, f"+{name}"), names)
    return np.char.lstrip(names, "+")
