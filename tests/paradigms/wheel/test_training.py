import numpy as np
import pandas as pd
import pytest

import mousesim as ms
from mousesim import analysis
from mousesim.paradigms.wheel import training


def days(thresholds, trials=500, lapse=0.03, contrasts=(0, 0.0625, 0.125, 0.25, 1)):
    rng, count = np.random.default_rng(0), trials * len(thresholds)
    side = rng.choice([-1, 1], count)
    contrast = side * rng.choice(contrasts, count)
    right = analysis.erf_curve(contrast, 0, np.repeat(thresholds, trials), lapse, lapse)
    choice = np.where(rng.random(count) < right, 1, -1)
    session, trial = np.divmod(np.arange(count), trials)
    columns = {"side": side, "contrast": contrast, "choice": choice, "correct": choice == side}
    table = pd.DataFrame({"session": 2 * session + 1, "trial": trial + 1, **columns})
    return analysis.training_days(table.assign(group="g", mouse="m", phase="t", p_right=0.5))


def test_a_mouse_is_trained_on_the_third_good_day_and_stays_so():
    found = days([9, 9, 0.1, 0.1, 0.1, 9])
    assert found.trained.to_list() == [False] * 4 + [True] * 2 and (found.trials == 500).all()
    assert found.easy_accuracy.to_list() == pytest.approx(
        [0.55] * 2 + [0.97] * 3 + [0.55], abs=0.12
    )


@pytest.mark.parametrize(
    "fault",
    [
        {"thresholds": [0.3] * 4},
        {"trials": 200},
        {"lapse": 0.25},
        {"contrasts": (0.0625, 0.125, 0.25, 1)},
    ],
)
def test_each_part_of_the_criterion_counts(fault):
    assert not days(**{"thresholds": [0.1] * 4} | fault).trained.any()


def test_sessions_grow_as_real_ones_do_unless_they_are_short():
    lengths = ms.IBLTraining(first_session=310).session_lengths(21, 700)
    assert lengths[::5] == pytest.approx([310, 550, 660, 650, 720], rel=0.05)
    assert ms.IBLTraining(first_session=310).session_lengths(2, 600) == [600, 600]
    assert ms.IBLTraining().session_lengths(2, 700) == [700, 700]


def test_the_bundled_days_are_those_of_the_real_mice(real_data):
    real = training.across_days(pd.read_csv(real_data / "ibl-learning/daily.csv"))
    pd.testing.assert_frame_equal(training.ibl_days(), real[: training.DAYS], atol=0.001)
