import numpy as np
import pytest
from scipy import linalg

import mousesim as ms
from mousesim import analysis
from mousesim.paradigms.joystick import spatial
from mousesim.studies import silencing

MOMENTS = 3000


def session(rng):
    """A subject that heads roughly for the centre, and is better off near it."""
    position = rng.uniform(-1, 1, (MOMENTS, 2))
    heading = np.arctan2(-position[:, 1], -position[:, 0]) + rng.normal(0, 0.5, MOMENTS)
    heading = np.round(heading / (np.pi / 4)) * np.pi / 4
    steps = rng.poisson(2 * np.abs(position).max(axis=1))
    movement = 0.3 * np.column_stack([np.cos(heading), np.sin(heading)])
    return position, movement, analysis.discounted_success(steps, True), heading


def smooth_maps(position, length, count, rng):
    waves = np.cos(
        position @ rng.normal(0, 1 / length, (2, 1500)) + rng.uniform(0, 2 * np.pi, 1500)
    )
    return waves @ rng.normal(0, 0.036, (1500, count))


def test_planted_units_are_found_among_smooth_ones():
    rng = np.random.default_rng(1)
    position, movement, value, heading = session(rng)
    preferred = np.arange(8) * np.pi / 4
    planted = np.column_stack([np.exp(2 * np.cos(heading[:, None] - preferred)), value, -value])
    activity = np.hstack([planted / planted.std(axis=0), smooth_maps(position, 0.5, 89, rng)])
    activity = np.column_stack(
        [activity + rng.normal(0, 0.5, activity.shape), np.full(MOMENTS, 0.1)]
    )
    units = analysis.classify_units(activity, position, movement, value)
    assert units.policy[:8].all() and list(units.direction[:8]) == list(np.degrees(preferred))
    assert units.value[8:10].all() and units.value_r[8] > 0.8 and units.value_r[9] < -0.8
    assert units.policy[8:].sum() + units.value[10:].sum() <= 2
    in_cm = analysis.classify_units(activity, 20 * position + 20, movement, arena=(0, 40, 0, 40))
    assert list(in_cm.policy) == list(units.policy) and "value" not in in_cm


def test_smooth_maps_that_carry_no_code_pass_no_more_often_than_stated():
    rates, discoveries = [], []
    for seed, length in enumerate([0.15, 0.3, 0.6, 1.2, 3]):
        rng = np.random.default_rng(seed)
        position, movement, value, _ = session(rng)
        activity = smooth_maps(position, length, 400, rng)
        activity += rng.normal(size=activity.shape) * rng.choice([0, 0.3, 2], 400)
        units = analysis.classify_units(activity, position, movement, value)
        rates.append((units[["value_p", "policy_p"]] < 0.05).mean())
        discoveries += [units.value.any(), units.policy.any()]
    assert np.mean(rates, axis=0).max() < 0.06 and np.max(rates) < 0.09
    assert sum(discoveries) <= 2  # of ten; at a rate of 5%, three would come once in a hundred


def test_the_shuffle_test_is_fair_to_white_noise_and_passes_smooth_maps():
    rng = np.random.default_rng(2)
    position, movement, value, _ = session(rng)
    activity = np.column_stack([value, np.ones(MOMENTS), smooth_maps(position, 0.6, 200, rng)])
    units = analysis.classify_units(activity, position, movement, value)
    assert list(units.shuffle_p[:2]) == [1 / 1001, 1]
    assert units.shuffle[2:].mean() > 0.5 and units.value[2:].mean() < 0.02
    white = rng.normal(size=(2001, 300))
    p = spatial._shuffle_test(white[1:], white[0], linalg.null_space(np.ones((1, 300))))
    assert 0.035 < np.mean(p < 0.05) < 0.065


def test_one_map_among_many_can_pass_the_shuffle_tests_correction():
    white = np.random.default_rng(3).normal(size=(501, 60))
    white[1] = white[0]
    p = spatial._shuffle_test(white[1:], white[0], linalg.null_space(np.ones((1, 60))))
    assert p[0] < 0.05 / 500 < p[1:].min()


def test_maps_put_x_across_and_y_up_and_leave_unvisited_bins_empty():
    position = np.array([[0.9, -0.9], [0.8, -0.8], [-1, 1]])
    assert np.array_equal(
        analysis.spatial_maps([1, 3, 5], position, 2, 0)[0],
        [[np.nan, 2], [5, np.nan]],
        equal_nan=True,
    )


def test_bad_arrays_are_named():
    position, movement, value, _ = session(np.random.default_rng(0))
    for arguments, message in [
        ((value[1:], position, movement), "activity has 2,999 rows"),
        ((value * np.nan, position, movement), "activity holds NaN"),
        ((value, 9 * position, movement), "pass arena="),
        ((value, position / 9, movement), "covers 16 bins"),
        ((value, position, value), "movement must be numbers, moments × 2"),
    ]:
        with pytest.raises(ms.InputError, match=message):
            analysis.classify_units(*arguments)


def test_controls_are_as_many_other_active_units_of_each_layer():
    members, active = np.isin(range(12), [0, 1, 6, 7, 8, 9]), np.arange(12) != 2
    layers = np.arange(12) // 6
    own, *controls = silencing.matched_sets(members, active, layers, 1, np.random.default_rng(0))
    assert members[own].all() and list(layers[own]) == [0, 0, 1, 1]
    for control in controls:
        assert (active & ~members)[control].all() and list(layers[control]) == [0, 0, 1, 1]
