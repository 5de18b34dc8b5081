import numpy as np
import pytest
import scipy.special

from mousesim import numerics


def test_tanh_is_as_good_as_float32_allows():
    x = np.linspace(-12, 12, 4001).astype(np.float32)
    weights, result = np.concatenate([np.zeros_like(x), x]), np.empty_like(x)
    numerics.dense(weights, 0, np.ones(1), numerics.TANH, result)
    np.testing.assert_allclose(result, np.tanh(x.astype(float)), rtol=5e-7)


@pytest.mark.parametrize("size", [1, 3, 64])
def test_softmax_matches_scipy(size):
    logits, result = np.random.default_rng(0).normal(500, 4, size), np.empty(size)
    numerics.softmax(logits, result)
    np.testing.assert_allclose(result, scipy.special.softmax(logits), rtol=2e-8)


def test_sample_follows_the_cumulative_probabilities_and_refuses_nan():
    p = np.array([0.2, 0.0, 0.8])
    assert [numerics.sample(p, u) for u in (0.0, 0.19, 0.2, 0.9999999)] == [0, 0, 2, 2]
    with pytest.raises(ValueError, match="NaN"):
        numerics.sample(np.array([np.nan, 0.5]), 0.1)


def test_adam_leaves_no_denormals_when_the_gradient_vanishes():
    weights, mean, square = (np.ones(70, np.float32) for _ in range(3))
    square *= 1e-29
    for step in range(1, 20_000):
        numerics.adam_step(weights, np.zeros(70, np.float32), mean, square, step, 0.0)
    assert not mean.any() and not square.any()


def test_a_layer_cannot_read_past_the_weights():
    with pytest.raises(IndexError):
        numerics.dense(np.zeros(10, np.float32), 0, np.ones(3), 0, np.zeros(4, np.float32))
