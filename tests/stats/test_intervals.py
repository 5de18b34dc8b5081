import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from mousesim import analysis

GROUPS = 4000
# Each measure: a law of mice, its mean, and the measure's range.
LAWS = {
    "accuracy_1": (scipy.stats.beta(48.5, 1.5), 0, 1),
    "no_choice": (scipy.stats.beta(2, 60), 0, 1),
    "shift": (scipy.stats.norm(0.3, 0.08), -1, 1),
    "time_0": (scipy.stats.lognorm(0.3, scale=0.4), 0, np.inf),
    "trials_to_learn": (scipy.stats.lognorm(0.5, loc=20, scale=1000), 20, np.inf),
}


def means(name, values, **options):
    """`values` has a row for each group."""
    groups = np.repeat(range(len(values)), np.shape(values)[1])
    table = pd.DataFrame({"group": groups, name: np.ravel(values)})
    return analysis.across_mice(table, name, **options)


@pytest.mark.parametrize(("name", "mice"), list(itertools.product(LAWS, [2, 3, 10])))
def test_intervals_keep_to_the_possible_and_hold_the_truth(name, mice):
    law, least, most = LAWS[name]
    found = means(name, law.rvs((GROUPS, mice), random_state=np.random.default_rng(mice)))
    assert ((least < found.low) & (found.high < most)).all()
    assert 0.915 < ((found.low < law.mean()) & (law.mean() < found.high)).mean() < 0.97


def test_an_interval_is_wilsons_where_mice_are_coins_and_students_far_from_a_limit():
    coins = means("correct", [[1] * 1950 + [0] * 50]).iloc[0]
    wilson = scipy.stats.binomtest(1950, 2000).proportion_ci(method="wilson")
    assert (coins.low, coins.high) == pytest.approx(wilson, abs=1e-5)
    values = np.random.default_rng(0).normal(0.3, 0.07, 40)
    shift = means("shift", [values]).iloc[0]
    student = scipy.stats.ttest_1samp(values, 0).confidence_interval()
    assert (shift.low, shift.high) == pytest.approx(student, abs=5e-4)


def test_limits_come_from_a_long_tables_names_or_the_caller_and_yield_to_other_units():
    long = pd.DataFrame(
        {"group": "g", "statistic": ["slow", "x"] * 2, "value": [0.01, 0.01, 0.2, 0.2]}
    )
    slow, other = analysis.across_mice(long, "value", ["statistic"]).low
    assert other < 0 < slow == means("x", [[0.01, 0.2]], limits=(0, 1)).low[0]
    assert means("accuracy", [[70, 90]]).high[0] == means("x", [[70, 90]]).high[0] > 100


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[1, 1, 1], [0, 0], [0.1 + 0.2, 0.3, 0.3]])
def test_mice_that_all_have_one_value_give_no_interval(values):
    found = means("accuracy", [values]).iloc[0]
    assert found.sd == 0 and np.isnan([found.low, found.high]).all()


def test_a_difference_of_shares_stays_within_one():
    high, low = (pd.Series(x, name="accuracy_1") for x in ([1] * 5 + [0.8], [0.0] * 6))
    assert analysis.compare(high, low).high == analysis.compare_paired(high, low).high == 1
