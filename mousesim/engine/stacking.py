"""Calls one hook of each mechanism in turn. Compiled, a stack leaves only the hooks' own code."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mousesim.components.base import Declared, Outcome, Rng
from mousesim.components.mechanism import Mechanism
from mousesim.engine.streams import Streams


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


class Stacked(Stack):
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
            made = Stacked(mechanism=mechanism, rng=streams.named[name], later=made)
    return made
