import numpy as np
import pandas as pd

from mousesim import WheelTask
from mousesim.fitting.moments import Moments
from mousesim.fitting.subjects import Subject


def test_a_mouse_that_is_stuck_on_the_other_side_is_far_away():
    """Both ignore the stimulus and keep to a side for 500 trials, so only the shares differ."""
    rng, count = np.random.default_rng(0), 4000
    sides = rng.choice([-1, 1], count)
    choices = np.repeat([1, 1, -1, 1, 1, 1, -1, 1], 500) * rng.choice([1, -1], count, p=[0.9, 0.1])
    columns = {
        "session": 1,
        "trial": range(count),
        "side": sides,
        "contrast": 0.25 * sides,
        "p_right": 0.5,
    }
    real = pd.DataFrame(columns | {"choice": choices, "response_time": np.nan, "counted": True})
    statistics = Moments(Subject("m", "test", WheelTask, real), rng)
    assert not statistics.residuals({"choice": choices}).any()
    assert np.linalg.norm(statistics.residuals({"choice": -choices})) > 20
