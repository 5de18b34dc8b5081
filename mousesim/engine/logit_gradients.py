"""Lets mechanisms change a policy's logits, and finds the slopes that a gradient passes through."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mousesim.components import inspection
from mousesim.components.base import Declared, Outcome, Scratch
from mousesim.components.learning import NoLearning
from mousesim.components.logit_use import only
from mousesim.components.mechanism import Mechanism
from mousesim.components.policy import LogitMechanisms, LogitPolicy, NetworkPolicy, carry_back
from mousesim.engine.memory import LinksBack
from mousesim.engine.ownership import kept_names
from mousesim.engine.snapshots import Snapshot
from mousesim.engine.stacking import BadValue, Stack, Stacked, stack
from mousesim.engine.streams import Streams

_NEARLY_ZERO = 1e-100  # has the softmax of zero, and shows a factor
_STEP = 2.0**-26  # by which a logit is moved to find a slope
_GRID = 2.0**20  # slopes are rounded, so that one of 1 is exactly 1
_JUMP = 1e5  # a steeper slope is a step in the hook, or comes from an infinite logit


class _Adding(LogitMechanisms, LinksBack):
    """For mechanisms that only add to the logits, so that every slope is 1."""

    stack: Stack

    def apply(self, logits: np.ndarray) -> None:
        self.stack.on_logits(logits)


class _Factor(Stacked):
    """A mechanism that only multiplies logits, by factors that show in its result."""

    before: np.ndarray = Scratch(fixed=True)
    factors: np.ndarray = Scratch(fixed=True)  # of the whole stack

    def on_logits(self, logits: np.ndarray) -> None:
        for k in range(len(self.before)):
            self.before[k] = logits[k] = logits[k] if logits[k] != 0 else _NEARLY_ZERO
        self.mechanism.on_logits(logits, self.rng)
        for k in range(len(self.before)):
            self.factors[k] *= logits[k] / self.before[k] if abs(self.before[k]) < np.inf else 0.0
        self.later.on_logits(logits)


class _Scaling(_Adding):
    """For mechanisms of which each only adds or only multiplies."""

    outcome: Outcome
    factors: np.ndarray = Scratch(fixed=True)

    def apply(self, logits: np.ndarray) -> None:
        for k in range(len(self.factors)):
            self.factors[k] = 1.0
        self.stack.on_logits(logits)
        for k in range(len(self.factors)):
            self.slopes[self.outcome.n_ticks, k, k] = self.factors[k]

    def carry_back(self, errors: np.ndarray) -> None:
        for t in range(len(errors)):
            for k in range(len(self.factors)):
                errors[t, k] *= self.slopes[t, k, k]


class _Probing(_Adding):
    """For any others: tries the hooks with each logit moved a little, and undoes each try."""

    snapshot: Snapshot
    streams: Streams
    outcome: Outcome
    own: np.ndarray = Scratch(fixed=True)
    tried: np.ndarray = Scratch(fixed=True)  # a row for each logit that is moved, and one for none

    def attempt(self, logits: np.ndarray, moved: int) -> None:
        for k in range(len(self.own)):
            logits[k] = self.own[k] + (_STEP if k == moved else 0.0)
        self.stack.on_logits(logits)

    def apply(self, logits: np.ndarray) -> None:
        count, tick = len(self.own), self.outcome.n_ticks
        tries = count if tick else count + 1  # a trial's first tick checks that undoing works
        for k in range(count):
            self.own[k] = logits[k]
        self.snapshot.save()
        self.streams.mark()
        for j in range(tries):
            self.attempt(logits, j)
            for k in range(count):
                self.tried[j, k] = logits[k]
            self.snapshot.restore(j + 1 < tries)
            self.streams.rewind()
        self.attempt(logits, count)
        for k in range(count):
            if not tick and logits[k] != self.tried[count, k] and logits[k] == logits[k]:
                raise BadValue("", "on_logits must draw only from rng, and remember only in State")
            for j in range(count):
                slope = (float(self.tried[j, k]) - float(logits[k])) / _STEP
                rounded = math.floor(slope * _GRID + 0.5) / _GRID if abs(slope) < _JUMP else 0.0
                self.slopes[tick, j, k] = rounded

    def carry_back(self, errors: np.ndarray) -> None:
        for t in range(len(errors)):
            carry_back(errors[t], self.slopes[t])


class _Undone(LogitMechanisms, LinksBack):
    """For a `forward` that may leave some logits as they were, where changes would pile up."""

    inner: LogitMechanisms
    own: np.ndarray = Scratch(fixed=True)
    applied: bool = Scratch(False)

    def apply(self, logits: np.ndarray) -> None:
        for k in range(len(self.own)):
            self.own[k] = logits[k]
        self.applied = True
        self.inner.apply(logits)

    def undo(self, logits: np.ndarray) -> None:
        for k in range(len(self.own) if self.applied else 0):
            logits[k] = self.own[k]
        self.applied = False

    def carry_back(self, errors: np.ndarray) -> None:
        self.inner.carry_back(errors)


def _unused(part: Declared, acting: Iterable[Mechanism]) -> set[str]:
    """The containers and the like that no `on_logits` mentions. They are slow to put back."""
    if not (kept := set(kept_names(part))):
        return kept
    used = inspection.mentioned([type(part), *map(type, acting)], ["on_logits"])
    return set() if used & inspection.REFLECTION else kept - used


def connect(parts: Mapping[str, Any], streams: Streams, outcome: Outcome, max_ticks: int) -> None:
    """Give the policy among these parts its way to their mechanisms, if it has logits."""
    policy, count = parts["policy"], parts["policy"].n_actions
    if not isinstance(policy, LogitPolicy):
        return
    acting = {k: m for k, m in parts.items() if isinstance(m, Mechanism) and m.has("on_logits")}
    learns = isinstance(policy, NetworkPolicy) and type(parts["learning_rule"]) is not NoLearning
    hooks = _hooks(acting, streams, outcome, (max_ticks, count) if learns else None)
    if acting and any("forward" in vars(base) for base in inspection.own_bases(type(policy))):
        hooks = _Undone(inner=hooks, own=np.zeros(count), slopes=hooks.slopes)
    policy.mechanisms = hooks


def _hooks(
    acting: Mapping[str, Mechanism], streams: Streams, outcome: Outcome, shape: Any
) -> LogitMechanisms:
    """`shape` is (ticks, actions), or None if nothing learns by a gradient."""
    others = {name for name, part in acting.items() if not only(type(part), "+=", "-=")}
    hooks = stack(acting, streams)
    if shape is None or not others:
        return _Adding(stack=hooks) if acting else LogitMechanisms()
    ticks, count = shape
    shared: dict[str, Any] = {"outcome": outcome, "slopes": np.tile(np.eye(count), (ticks, 1, 1))}
    if all(only(type(acting[name]), "*=", "/=") for name in others):
        hooks, factors = Stack(), np.ones(count)
        for name, part in [*acting.items()][::-1]:
            more = {"before": np.zeros(count), "factors": factors} if name in others else {}
            layer = _Factor if more else Stacked
            hooks = layer(mechanism=part, rng=streams.named[name], later=hooks, **more)
        return _Scaling(stack=hooks, factors=factors, **shared)
    linked = {
        slot: getattr(part, slot)
        for part in acting.values()
        for function in inspection.functions(type(part))
        for slot in inspection.names(function) & part.declared("link").keys()
    }
    snapshot = Snapshot.of(
        linked.values(), acting.values(), lambda part: _unused(part, acting.values())
    )
    spare = {"own": np.zeros(count), "tried": np.zeros((count + 1, count))}
    return _Probing(stack=hooks, snapshot=snapshot, streams=streams, **spare, **shared)
