import numpy as np
import pandas as pd
import pytest
import scipy.stats

from mousesim import analysis


def test_the_difference_is_welchs():
    rng = np.random.default_rng(0)
    a, b = rng.normal(1, 1, 9), rng.normal(0, 3, 14)
    found, welch = analysis.compare(a, b), scipy.stats.ttest_ind(a, b, equal_var=False)
    np.testing.assert_allclose(
        [found.low, found.high, found.p], [*welch.confidence_interval(), welch.pvalue]
    )
    assert analysis.compare([1], b).isna().all()


def test_the_effect_sizes_interval_covers_the_truth():
    rng = np.random.default_rng(0)
    found = pd.DataFrame(
        [analysis.compare(rng.normal(1.5, 1, 15), rng.normal(0, 1, 15)) for _ in range(600)]
    )
    assert ((found.g_low < 1.5) & (found.g_high > 1.5)).mean() == pytest.approx(0.95, abs=0.025)
    assert found.g.mean() == pytest.approx(1.5, abs=0.05)


def test_identical_groups_differ_no_more_often_than_stated():
    rng, alarms = np.random.default_rng(0), []
    mice = pd.DataFrame({"group": np.repeat(list("abc"), 10), "mouse": range(30)})
    for _ in range(300):
        table = mice.assign(x=rng.normal(size=30), y=rng.lognormal(size=30), z=rng.random(30))
        alarms.append(analysis.compare_groups(table, ["x", "y", "z"], "a").p_adjusted.min() < 0.05)
    assert np.mean(alarms) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 300)
    planted = analysis.compare_groups(
        table.assign(x=table.x + 3 * (table.group == "c")), ["x", "y"], "a"
    )
    assert planted.query("p_adjusted < 0.05")[["group", "statistic"]].to_numpy().tolist() == [
        ["c", "x"]
    ]
    with pytest.raises(ValueError, match="one row for each mouse"):
        analysis.compare_groups(pd.concat([table, table]), ["x"], "a")


def test_mice_needed_gives_eighty_percent_power():
    assert [analysis.mice_needed(g) for g in (0.5, -0.8, 20, 0)] == [
        64,
        26,
        4,
        np.inf,
    ]  # Cohen (1992)
    n, rng = int(analysis.mice_needed(1.5)), np.random.default_rng(0)
    p = scipy.stats.ttest_ind(rng.normal(1.5, 1, (n, 4000)), rng.normal(0, 1, (n, 4000))).pvalue
    assert 0.8 <= (p < 0.05).mean() < 0.87


def exact(values, kind):
    def statistic(*samples):
        return samples[0].mean() - (samples[1].mean() if samples[1:] else 0)

    return scipy.stats.permutation_test(values, statistic, permutation_type=kind).pvalue


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spread", [0, 0.01])
@pytest.mark.parametrize("mice", [2, 3, 4, 5, 6])
def test_the_clearest_result_is_no_surer_than_an_exact_test_makes_it(mice, spread):
    low = pd.Series(spread * np.arange(mice))
    high = 1 + 2 * low
    for found, p in [
        (analysis.compare_paired(high, low), exact([high - low], "samples")),
        (analysis.compare(high, low), exact([high, low], "independent")),
    ]:
        assert found.p == pytest.approx(p)
        assert found.low > 0 if p < 0.05 and spread else np.isnan(found.low)
    assert analysis.compare_paired(low, low).p == 1


def test_intervals_leave_out_zero_just_where_p_is_small():
    rng = np.random.default_rng(0)
    for mice in [2, 3, 4, 5, 6, 9] * 25:
        a, b = (pd.Series(rng.normal(mean, sd, mice)) for mean, sd in [(2, 2), (0, 1)])
        apart, paired = analysis.compare(a, b), analysis.compare_paired(a, b)
        assert (apart.p < 0.05) == (apart.low * apart.high > 0) == (apart.g_low * apart.g_high > 0)
        assert (paired.p < 0.05) == (paired.low * paired.high > 0)


def test_many_clear_results_in_six_mice_survive_the_adjustment():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(12, 20)) + np.repeat([0, 30], 6)[:, None])
    table = table.assign(group=np.repeat(["a", "b"], 6), mouse=range(12))
    found = analysis.compare_groups(table, list(range(20)), "a")
    assert list(found.p_adjusted) == pytest.approx([2 / 924] * 20)


def test_means_that_differ_only_by_rounding_do_not_differ():
    first, second = pd.Series([0.1 + 0.2] * 12), pd.Series([0.3] * 12)
    assert (first != second).all()
    for test in (analysis.compare_paired, analysis.compare):
        assert test(first, second)[["difference", "p"]].to_list() == [0, 1]
