"""A seeded slice of `calibrating.py`: fits against a planted truth, with their options crossed."""

import numpy as np
import pytest
from calibrating import designs, fitted, level_p_values, like_groups, scored, ways
from planted import Design

from mousesim.fitting.hierarchy import Population
from mousesim.fitting.maximising import Optimum


def cases(noisy):
    return [(design, options) for design in designs(noisy) for options in ways(design).values()]


def check(chosen, mice):
    held = []
    for seed, (design, options) in enumerate(chosen):
        found = fitted(design, options, mice, seed)
        # Fitting k values to n trials costs about 0.72 k / n bits: 0.007 for 6 values and 600 trials.
        assert -0.01 < found["shortfall"] < 0.025, (design, options)
        assert found["verdict"] != "worse", (design, options)
        held += found["held"]
    return np.mean(held)


def test_a_few_crossed_designs_give_the_truth():
    chosen = [
        (Design(overnight=True, drug="day", interrupted=True), {"by": "drug"}),
        (Design(overnight=True, interrupted=True, sessions="one"), {"hierarchical": True}),
        (Design(overnight=True, sessions="many", drifting=True), {"folds": 3}),
    ]
    assert 0.9 <= check(chosen, 6) <= 0.98


@pytest.mark.slow
def test_every_ninth_case_gives_the_truth():
    assert 0.9 <= check(cases(noisy=False)[::9], 6) <= 0.98


@pytest.mark.slow
def test_so_do_noisy_models():
    chosen = [
        (Design(overnight=True, drug="day", interrupted=True, noisy=True), {"by": "drug"}),
        (Design(overnight=True, interrupted=True, sessions="one", noisy=True), {}),
        (Design(overnight=True, sessions="many", noisy=True), {}),
    ]
    assert 0.9 <= check(chosen, 6) <= 0.99


@pytest.mark.parametrize("overnight", [False, True])
def test_a_score_at_the_true_values_is_the_truths(overnight):
    assert scored(Design(overnight, interrupted=True), 2, 0) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("sizes", "spreads"), [((16, 5), (1, 3)), ((16, 5), (3, 1)), ((6, 6), (1, 1)), ((8, 8), (0, 0))]
)
def test_like_groups_raise_one_alarm_in_twenty(sizes, spreads):
    """Twenty parameters at once, in mice of which some have far fewer trials than others."""
    rng, group = np.random.default_rng(0), np.repeat([0, 1], sizes)
    alarms, held = [], []
    for _ in range(40):
        errors = rng.choice([0.01, 0.03], (len(group), 20))
        seen = rng.normal(0.5, np.hypot(0.02 * np.take(spreads, group)[:, None], errors))
        optima = [
            Optimum(point, 0, np.zeros(20), np.diag(error**-2))
            for point, error in zip(seen, errors, strict=True)
        ]
        found = Population.of(optima, group)
        alarms += list(found.p_values(1, 0) < 0.05)
        held += list(np.abs(found.means[1] - 0.5) < found.half_widths(1))
    assert 0.025 < np.mean(alarms) < 0.075 and 0.9 < np.mean(held) < 0.98


@pytest.mark.slow
def test_null_effects_raise_few_alarms_in_whole_fits():
    """120 tests: at 5%, from 1 to 12 alarms have a chance of 99%."""
    p = []
    for seed in range(10):
        for drug in ("trial", "day"):
            p += level_p_values(Design(overnight=True, drug=drug, interrupted=True), 6, seed)
    for seed in range(20):
        p += like_groups(Design(interrupted=True), (10, 5), (1, 3), seed)[0]
    assert len(p) == 120 and 1 <= np.sum(np.array(p) < 0.05) <= 12
