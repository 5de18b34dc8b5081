import numpy as np
import pytest

from mousesim.fitting.search import search

SLOPES = np.array([[40, 0, 0], [0, 15, 0], [10, 10, 0], [0, 0, 0], [5, -5, 0]])


def noisy(truth, data):
    """Its third parameter does nothing, and it fails in one corner."""

    def residuals(point, number):
        if point[0] < 0.1:
            return None
        return SLOPES @ (point - truth) - data + np.random.default_rng(number).standard_normal(5)

    return residuals


def test_intervals_hold_the_truth_and_an_idle_parameter_gets_a_wide_one():
    rng, truth, z = np.random.default_rng(0), np.array([0.7, 0.3, 0.5]), []
    for _ in range(30):
        found = search(noisy(truth, rng.standard_normal(5)), np.full(3, 0.4), 0.15, 200, rng)
        errors = np.sqrt(np.diag(found.covariance))
        z.append((found.point - truth)[:2] / errors[:2])
        assert errors[0] < 0.04 and errors[2] > 0.15
    assert np.sqrt(np.mean(np.square(z))) == pytest.approx(1, abs=0.3)


def test_an_idle_parameter_is_drawn_to_the_middle_of_its_bounds():
    rng, truth = np.random.default_rng(0), np.array([0.7, 0.3, 0.5])
    found = [
        search(noisy(truth, rng.standard_normal(5)), np.array([0.4, 0.4, 0.9]), 0.15, 200, rng)
        for _ in range(10)
    ]
    assert np.mean([abs(estimate.point[2] - 0.5) for estimate in found]) < 0.15  # it began 0.4 away


def test_one_parameter_ends_at_its_bound_if_the_best_lies_beyond():
    found = search(lambda p, n: 30 * (p - 1.3), np.array([0.5]), 0.15, 60, np.random.default_rng(0))
    assert found.point[0] == pytest.approx(1) and found.misfit == pytest.approx(81)


def test_nothing_is_found_where_every_simulation_fails():
    assert search(lambda p, n: None, np.full(2, 0.5), 0.15, 40, np.random.default_rng(0)) is None
