"""Stands in for a frozen learning rule, so that its prediction error goes on and nothing else."""

import collections
from typing import Any

import numpy as np

from mousesim.components.base import Declared, Outcome, Rng, is_built_in, private
from mousesim.components.learning import LearningRule
from mousesim.components.temporal_difference import ValueLearning
from mousesim.engine.snapshots import Snapshot

_RESTORABLE = (int, float, str, np.generic, np.ndarray, list, dict, set, collections.deque)


class FrozenRule(Declared):
    """For a rule that has no prediction error: it sees nothing."""

    def observe(self, action: int, reward: float, engaged: bool, last: bool, rng: Rng) -> None:
        """In place of the rule's `observe`, and on a trial's last tick of its `last_tick`."""

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        """In place of the rule's."""


class _Predicting(FrozenRule):
    """For a rule that can give δ without learning."""

    rule: ValueLearning

    def observe(self, action: int, reward: float, engaged: bool, last: bool, rng: Rng) -> None:
        self.rule.observe_frozen(action, reward, engaged, last)


class _Undoing(FrozenRule):
    """For a rule that finds δ as it learns: each hook runs, and all but δ is then put back."""

    rule: Any
    snapshot: Snapshot

    def undo(self) -> None:
        error = self.rule.prediction_error
        self.snapshot.restore(False)
        self.rule.prediction_error = error

    def observe(self, action: int, reward: float, engaged: bool, last: bool, rng: Rng) -> None:
        self.snapshot.save()
        self.rule.observe(action, reward, engaged, rng)
        self.undo()
        if last:
            self.snapshot.save()
            self.rule.last_tick(rng)
            self.undo()

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        self.snapshot.save()
        self.rule.end_trial(outcome, rng)
        self.undo()


def _can_be_put_back(rule: LearningRule) -> bool:
    """Not if it may learn in an object of another library, such as a torch network."""
    names = *rule.declared("state", "scratch"), *private(rule)
    values = (getattr(rule, name) for name in names)
    return all(value is None or isinstance(value, _RESTORABLE) for value in values)


def frozen_rule(rule: LearningRule) -> FrozenRule:
    """The stand-in that suits `rule`."""
    hooks = {"observe", "learn", "last_tick", "end_trial"}
    has_own = any(hooks & vars(cls).keys() for cls in type(rule).__mro__ if not is_built_in(cls))
    if has_own and "prediction_error" in rule.declared("state") and _can_be_put_back(rule):
        linked = [getattr(rule, name) for name in rule.declared("link")]
        return _Undoing(rule=rule, snapshot=Snapshot.of([rule, *linked]))
    return _Predicting(rule=rule) if isinstance(rule, ValueLearning) else FrozenRule()
