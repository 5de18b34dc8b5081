from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from helpers import small

import mousesim as ms
from mousesim.paradigms.wheel import samples


class Leaning(ms.NoLearning):
    plastic: ClassVar[bool] = True
    push: float = ms.State(0.0)
    tally: float = ms.State(0.0)
    count: int = ms.State(0)

    def end_trial(self, outcome, rng):
        self.push += 0.25
        self.tally += 1000


def test_what_plastic_parts_have_learned_counts_among_the_weights():
    run = ms.run(small(4), "out", overrides={"learning_rule": Leaning}, engine="python")
    recording = run.recording(samples.NETWORK)
    plain, found = np.stack(recording["policy.weights"]), samples.learned_weights(recording)
    pushes = np.zeros(plain.shape)
    pushes[:, [-3, -1]] = np.outer([0.25, 0.5, 0.75, 1], [-1, 1])
    np.testing.assert_allclose(found[:, :-1], plain + pushes, atol=1e-6)
    assert found[:, -1] / found[0, -1] == pytest.approx([1, 2, 3, 4])
    assert np.mean(found[:, -1] ** 2) == pytest.approx(np.mean(plain**2))
    old = pd.DataFrame(recording[["mouse", "trial", "policy.resting", "policy.weights"]])
    np.testing.assert_array_equal(samples.learned_weights(old), plain)
