"""Calls one hook of each mechanism in turn. Compiled, a stack leaves only the hooks' own code."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mousesim.components import inspection, logit_use
from mousesim.components.base import Declared, Outcome, Rng, Scratch
from mousesim.components.mechanism import Mechanism
from mousesim.components.policy import LogitMechanisms, carry_back
from mousesim.engine.memory import LinksBack
from mousesim.engine.rewinding import Snapshot
from mousesim.engine.streams import Streams

_STEP = 2.0**-20  # by which a logit is moved to find a slope
_GRID = 2.0**24  # slopes are rounded, so that one of 1 is exactly 1


class BadValue(Exception):
    """A component returned something unusable. The arguments are its slot and the complaint."""


class Stack(Declared):
    """No mechanisms, which is how every stack ends."""

    def start_session(self) -> None: ...

    def start_trial(self) -> None: ...

    def end_trial(self, outcome: Outcome, frozen: bool) -> None: ...

    def on_logits(self, logits: np.ndarray) -> None: ...

    def on_stimulus(self, stimulus: Any) -> Any:
        return stimulus

    def on_evidence(self, evidence: Any) -> Any:
        return evidence

    def on_attention(self, engaged: bool) -> bool:
        return engaged


class _Stacked(Stack):
    mechanism: Mechanism
    rng: Rng
    later: Stack

    def start_session(self) -> None:
        self.mechanism.start_session(self.rng)
        self.later.start_session()

    def start_trial(self) -> None:
        self.mechanism.start_trial(self.rng)
        self.later.start_trial()

    def end_trial(self, outcome: Outcome, frozen: bool) -> None:
        if not (frozen and self.mechanism.plastic):
            self.mechanism.end_trial(outcome, self.rng)
        self.later.end_trial(outcome, frozen)

    def on_logits(self, logits: np.ndarray) -> None:
        self.mechanism.on_logits(logits, self.rng)
        self.later.on_logits(logits)

    def on_stimulus(self, stimulus: Any) -> Any:
        changed = self.mechanism.on_stimulus(stimulus, self.rng)
        if changed is None:
            raise BadValue("mechanism", "on_stimulus must return the stimulus")
        return self.later.on_stimulus(changed)

    def on_evidence(self, evidence: Any) -> Any:
        changed = self.mechanism.on_evidence(evidence, self.rng)
        if changed is None or changed != changed:
            raise BadValue("mechanism", "on_evidence must return the evidence, and not NaN")
        return self.later.on_evidence(changed)

    def on_attention(self, engaged: bool) -> bool:
        changed = self.mechanism.on_attention(engaged, self.rng)
        if changed != 0 and changed != 1:
            raise BadValue("mechanism", "on_attention must return True or False")
        return self.later.on_attention(changed == 1)


def stack(mechanisms: Mapping[str, Mechanism], streams: Streams, hook: str = "") -> Stack:
    """Those that have this hook, or else all."""
    made = Stack()
    for name, mechanism in [*mechanisms.items()][::-1]:
        if not hook or mechanism.has(hook):
            made = _Stacked(mechanism=mechanism, rng=streams.named[name], later=made)
    return made


class _Pushing(LogitMechanisms, LinksBack):
    """For mechanisms that only add to the logits, and so leave their derivatives as they are."""

    stack: Stack

    def apply(self, logits: np.ndarray) -> None:
        self.stack.on_logits(logits)


class _Bending(_Pushing):
    """Finds the slopes by trying the hooks on nearby logits, and undoing each try."""

    snapshot: Snapshot
    streams: Streams
    outcome: Outcome
    tried: np.ndarray = Scratch()  # the network's logits, their results, and those of two tries

    def attempt(self, logits: np.ndarray, moved: int, step: float, row: int) -> None:
        for k in range(len(logits)):
            logits[k] = self.tried[0, k] + (step if k == moved else 0.0)
        self.stack.on_logits(logits)
        for k in range(len(logits)):
            self.tried[row, k] = logits[k]
        self.snapshot.restore(True)
        self.streams.rewind()

    def apply(self, logits: np.ndarray) -> None:
        tried, count = self.tried, len(logits)
        for k in range(count):
            tried[0, k] = logits[k]
        self.snapshot.save()
        self.streams.mark()
        self.attempt(logits, 0, 0.0, 1)
        for j in range(count):
            self.attempt(logits, j, _STEP, 2)
            self.attempt(logits, j, -_STEP, 3)
            for k in range(count):  # the lesser, in case the hook jumps on one side
                centre = float(tried[1, k])
                up, down = float(tried[2, k]) - centre, centre - float(tried[3, k])
                slope = (up if abs(up) < abs(down) else down) / _STEP
                slope = np.rint(slope * _GRID) / _GRID if slope - slope == 0 else 0.0
                self.slopes[self.outcome.n_ticks, j, k] = slope
        self.snapshot.restore(False)
        for k in range(count):
            logits[k] = tried[0, k]
        self.stack.on_logits(logits)
        for k in range(count):
            if logits[k] != tried[1, k] and logits[k] == logits[k]:
                raise BadValue("", "on_logits must draw only from rng, and remember only in State")

    def carry_back(self, errors: np.ndarray) -> None:
        for t in range(len(errors)):
            carry_back(errors[t], self.slopes[t])


def for_logits(
    mechanisms: Mapping[str, Mechanism], streams: Streams, outcome: Outcome, slopes: Any
) -> LogitMechanisms:
    """What a policy calls. `slopes` is their shape, or None if nothing learns by gradient."""
    acting = [mechanism for mechanism in mechanisms.values() if mechanism.has("on_logits")]
    if not acting:
        return LogitMechanisms()
    hooks = stack(mechanisms, streams, "on_logits")
    if slopes is None or all(logit_use.only_adds(type(mechanism)) for mechanism in acting):
        return _Pushing(stack=hooks)
    linked = {
        slot: getattr(mechanism, slot)
        for mechanism in acting
        for function in inspection.functions(type(mechanism))
        for slot in inspection.names(function) & mechanism.declared("link").keys()
    }
    return _Bending(
        stack=hooks,
        snapshot=Snapshot.of([*acting, *linked.values()]),
        streams=streams,
        outcome=outcome,
        tried=np.zeros((4, slopes[-1])),
        slopes=np.broadcast_to(np.eye(slopes[-1]), slopes).copy(),
    )
