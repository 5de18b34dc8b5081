"""Levels that wander, against the exact filter on a grid."""

import numpy as np
import pytest
from helpers import write
from scipy import special, stats

import mousesim as ms
from mousesim.fitting.held_out import bits

PLUGIN = """
from mousesim import SoftmaxPolicy, Wander

class Leaning(SoftmaxPolicy):
    lean: float = 0.0

    def forward(self, inputs, rng):
        self.logits[0], self.logits[1], self.logits[2] = 0.0, -30.0, self.lean

class Whim(Wander):
    def on_logits(self, logits, rng):
        logits[-1] += self.level
"""
SCENARIO = """
plugins: [whim.py]
protocol: [{name: test, sessions: 8, trials: 500}]
mouse:
  attention: AlwaysEngaged
  learning_rule: NoLearning
  plant: {bound: 1}
  policy: {type: Leaning, lean: {value: 0.6, free: [-1.5, 1.5]}}
  mechanisms: {whim: {type: Whim, lifetime: 100, size: {value: 1, free: [0.3, 3]}}}
record: {truth: {variables: [whim.level]}}
"""


def on_a_grid(trials):
    """Before each trial: the level's mean and SD, and the chance of going right."""
    grid = np.linspace(-5, 5, 301)
    moves = stats.norm.pdf(grid, 0.99 * grid[:, None], np.sqrt(1 - 0.99**2))
    right, found = special.expit(0.6 + grid), []
    for trial, choice in zip(trials.trial, trials.choice, strict=True):
        belief = stats.norm.pdf(grid) if trial == 1 else belief @ moves  # noqa: F821
        belief /= belief.sum()
        found.append(
            (belief @ grid, np.sqrt(belief @ grid**2 - (belief @ grid) ** 2), belief @ right)
        )
        belief *= right if choice == 1 else 1 - right
    return np.transpose(found)


def test_a_level_is_tracked_as_well_as_it_can_be_and_from_the_past_alone():
    write("whim.py", PLUGIN)
    real = ms.run(write("s.yaml", SCENARIO), "data", seed=2)
    trials, truth = real.trials, real.recording("truth")["whim.level"]
    mean, spread, right = on_a_grid(trials)
    fit = ms.fit("s.yaml", real, "fit", effort=0.3, baselines=False)
    found, held = fit.parameters.set_index("parameter"), trials.session % 2 == 0
    lean, size = found.loc["mouse.policy.lean"], found.loc["mouse.mechanisms.whim.size"]
    assert lean.value == pytest.approx(0.6 + truth.mean(), abs=0.15)
    assert lean.low < 0.6 < lean.high and lean.high - lean.low > 0.4
    assert size.low < 1 < size.high < 1.8
    assert np.corrcoef(fit.latents["whim.level"], mean)[0, 1] > 0.98
    assert fit.latents["whim.level.sd"].mean() == pytest.approx(spread.mean(), rel=0.2)
    own = fit.scores.set_index("model").held_out_bits["s"]
    assert own == pytest.approx(bits(right[held], trials.choice[held]), abs=0.008)

    changed = trials.copy()
    changed.loc[3700, ["choice", "correct"]] = -trials.choice[3700], not trials.correct[3700]
    other = ms.fit("s.yaml", changed, "other", effort=0.3, baselines=False)
    one, other = (f.predictions.query("model == 's'").p_right.to_numpy() for f in (fit, other))
    assert np.flatnonzero(one != other)[0] == 1701
