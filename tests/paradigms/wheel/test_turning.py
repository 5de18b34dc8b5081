import numpy as np
import pytest
from helpers import small

import mousesim as ms


def path(wheel, actions, engaged=lambda tick: True):
    rng = np.random.default_rng(0)
    wheel.start_trial(rng)
    return np.array(
        [wheel.move(a, engaged(i), rng) or wheel.position for i, a in enumerate(actions)]
    )


def test_the_wheel_is_still_and_then_turns_on_the_path_of_least_jerk_engaged_or_not():
    wheel = ms.TurningWheel(bound=3.5, turn_time=0.2, reach=1.5, spread=0)
    found = path(wheel, [1] * 5 + [0] * 23, lambda tick: tick < 12)
    u = np.arange(1, 21) / 20
    assert not found[:8].any()
    assert found[8:] == pytest.approx(-1.5 * 3.5 * (10 * u**3 - 15 * u**4 + 6 * u**5))


def test_a_turn_that_falls_short_is_followed_by_one_that_may_go_back():
    wheel = ms.TurningWheel(bound=2.5, turn_time=0.1, reach=0.8, spread=0)
    found = path(wheel, [2] * 3 + [0] * 20)
    assert (
        found.argmax() == 11 and found.max() == pytest.approx(2) and found[-1] == pytest.approx(0)
    )


def test_a_bound_between_whole_steps_acts_in_between():
    def ticks(bound):
        wheel, rng, found = ms.TurningWheel(bound=bound), np.random.default_rng(0), 0
        for _ in range(500):
            wheel.start_trial(rng)
            while not wheel.length:
                found += 1
                wheel.move(2, True, rng)
        return found / 500

    assert [ticks(3), ticks(3.3)] == pytest.approx([3.5, 3.8], abs=0.06)


def test_pace_and_frustration_scale_the_turn_and_the_plan_that_it_takes():
    wheel, rng = ms.TurningWheel(bound=4), np.random.default_rng(0)
    pace, frustration = ms.Pace(caution=2), ms.Frustration(haste=1.25)
    pace.plant = frustration.plant = wheel
    pace.level = 0.3
    for won, divisor in [(False, 1.25), (True, 1)]:
        frustration.end_trial(ms.Outcome(rewarded=won), rng)
        for part in (wheel, pace, frustration):
            part.start_trial(rng)
        assert (wheel.slowness, wheel.needed) == pytest.approx(
            (np.exp(0.3), 4 * np.exp(0.6) / divisor)
        )


def test_an_anticipated_turn_begins_at_once_and_goes_the_way_of_earlier_choices():
    record = {"r": {"every": "tick", "variables": ["plant.position", "early.lean"]}}
    early = ms.Anticipation(chance=0.6, lifetime=2)
    changes = {"plant": ms.TurningWheel(bound=3), "mechanisms": {"early": early}}
    mouse = ms.Mouse(None, small(300, record=record), engine="python", **changes).run()
    first = mouse.recording("r").query("tick == 1")
    moved, lean = np.sign(first["plant.position"]), first["early.lean"]
    assert moved.abs().mean() == pytest.approx(0.6 * lean.abs().mean(), abs=0.07)
    assert (moved * lean).min() == 0
