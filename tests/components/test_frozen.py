import numpy as np
import pytest
from helpers import small

import mousesim as ms

ERROR = "learning_rule.prediction_error"


class Pessimist(ms.ValueLearning):
    """Has a δ and values of its own, which the base class knows nothing of."""

    policy: ms.QTable = ms.Link()
    average: float = ms.State(0.0)

    def learn(self, future, last, rng):
        error = 2 * (self.reward - self.average)
        self.average += self.learning_rate * error
        self.policy.table[self.policy.cell(self.before), self.action] += self.learning_rate * error
        return error


class WithBaseline(ms.Reinforce):
    baseline: float = ms.State(0.0)
    prediction_error: float = ms.State(0.0)

    def end_trial(self, outcome, rng):
        super().end_trial(outcome, rng)
        self.prediction_error = outcome.reward - self.baseline
        self.baseline += self.learning_rate * self.prediction_error


@pytest.mark.parametrize(
    ("rule", "engine"),
    [
        *((rule, "python") for rule in ("TDLambda", "ActorCritic", "QLearning", "DQN")),
        (Pessimist, "python"),
        (Pessimist, "compiled"),
        (WithBaseline, "python"),
    ],
)
def test_a_frozen_rule_has_the_errors_of_one_whose_rate_is_zero(rule, engine):
    def run(engine, **plan):
        record = {"r": {"variables": [ERROR], "every": "tick", "trials": {"first": 7}}}
        scenario = small(12, record=record, interventions={"x": {"trials": {"first": 7}, **plan}})
        mouse = ms.Mouse(None, scenario, learning_rule=rule, engine=engine)
        mouse.run_trials(6)
        return mouse, {
            k: np.copy(getattr(mouse.learning_rule, k))
            for k in mouse.learning_rule.declared("state")
        }

    frozen, before = run(engine, freeze=True)
    still, _ = run("python", set={"learning_rule.learning_rate": 0})
    assert frozen.run().trials.equals(still.run().trials)
    ours, theirs = (mouse.recording("r") for mouse in (frozen, still))
    later = ours.tick > 1  # the first is set against a running mean, which is frozen too
    assert ours[ERROR][later].to_numpy() == pytest.approx(theirs[ERROR][later].to_numpy())
    assert ours[ERROR][later].abs().max() > 1
    for name in before.keys() - {"prediction_error"}:
        np.testing.assert_array_equal(getattr(frozen.learning_rule, name), before[name])
