import numpy as np
from scipy import optimize

from mousesim.stats.bounded import minimise
from mousesim.stats.discriminant import discriminate


def test_bounded_minima_are_scipys():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(30, 6, 4)), rng.normal(size=(30, 6))

    def cost(values, own):
        misses = (a[own] @ values[:, :, None])[:, :, 0] - b[own]
        return (misses**2).sum(1) / 2, (misses[:, :, None] * a[own]).sum(1), a[own].mT @ a[own]

    found, _ = minimise(cost, np.zeros((30, 4)), np.full(4, -0.2), np.full(4, 0.5))
    theirs = [optimize.lsq_linear(*own, (-0.2, 0.5), "bvls").x for own in zip(a, b, strict=True)]
    np.testing.assert_allclose(found, theirs, atol=1e-6)


def test_discriminants_guess_as_the_exact_solution_does():
    rng = np.random.default_rng(0)
    x = 100 + rng.normal(size=(200, 3)) @ rng.normal(size=(3, 150)) + rng.normal(size=(200, 150))
    x *= np.geomspace(1e-6, 1e6, 150)
    sides, tested = rng.integers(-1, 2, (20, 200)), rng.random((20, 200)) < 0.3
    found = discriminate(np.column_stack([x, np.full(200, 0.1)]), sides, tested, 1.0)
    for guesses, own, test in zip(found, sides, tested, strict=True):
        covariance = np.cov(x[(own != 0) & ~test].T, bias=True)
        left, right = (x[(own == side) & ~test].mean(0) for side in (-1, 1))
        direction = np.linalg.solve(covariance + np.diag(np.diag(covariance)), right - left)
        np.testing.assert_array_equal(guesses, np.sign((x - (left + right) / 2) @ direction) * test)
