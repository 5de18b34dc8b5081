"""Plants a truth, and counts how often the statistics outside fitting miss it.

A null effect should raise about 5% of alarms, and a 95% interval should hold the truth in 90 to 98%
of cases. Every expected value comes from the law that the data were drawn from.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, signal, stats
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score

import mousesim as ms
from mousesim import analysis
from mousesim.pages.sweeps import draw_sweep
from mousesim.paradigms.wheel.decoding import pseudo_session
from mousesim.stats import telling_apart


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def held(table, truth, low="low", high="high"):
    return ((table[low] < truth) & (truth < table[high])).mean()


# Groups of mice.


def compared(rng, first, second, sizes, count=600):
    draws = [law.rvs((count, size), rng) for law, size in zip([first, second], sizes, strict=True)]
    return pd.DataFrame(map(analysis.compare, *draws))


@pytest.mark.parametrize("difference", [0, 3])
@pytest.mark.parametrize(
    ("sizes", "sds"), [((16, 5), (1, 3)), ((16, 5), (2, 1)), ((4, 4), (1, 3)), ((30, 3), (1, 1))]
)
def test_two_groups_of_unequal_size_or_spread(rng, sizes, sds, difference):
    found = compared(rng, stats.norm(difference, sds[0]), stats.norm(0, sds[1]), sizes, 1000)
    assert 0.92 <= held(found, difference) <= 0.98
    effect = difference / np.sqrt(np.mean(np.square(sds)))
    assert held(found, effect, "g_low", "g_high") >= 0.91
    assert found.g.mean() == pytest.approx(effect, abs=0.06, rel=0.08)
    if not difference:
        assert 0.02 <= (found.p < 0.05).mean() <= 0.07


@pytest.mark.parametrize(
    ("law", "sizes"),
    [
        (stats.norm(), (30, 2)),
        (stats.lognorm(0.7), (30, 3)),
        (stats.lognorm(0.7), (16, 5)),
        (stats.beta(0.5, 50), (16, 5)),  # as shares of trials without a choice are
    ],
)
def test_a_few_mice_against_many_of_the_same_kind(rng, law, sizes):
    assert (compared(rng, law, law, sizes).p < 0.05).mean() <= 0.07


@pytest.mark.parametrize("difference", [0, 1])
@pytest.mark.parametrize("mice", [6, 15])
def test_paired_mice_that_differ_far_more_than_the_effect(rng, mice, difference):
    control = rng.lognormal(2, 1, (500, mice))
    treated = control + rng.normal(difference, 1, control.shape)
    found = pd.DataFrame(
        map(analysis.compare_paired, map(pd.Series, treated), map(pd.Series, control))
    )
    assert 0.92 <= held(found, difference) <= 0.98
    if not difference:
        assert 0.025 <= (found.p < 0.05).mean() <= 0.075


def test_a_reports_tables_of_groups_and_of_interventions(rng):
    """Each table has a false alarm anywhere in about 5% of reports."""
    groups = np.repeat(["many", "few"], [16, 5])
    mice = pd.DataFrame({"group": groups, "mouse": range(21)})
    table = pd.concat([mice.assign(intervention=name) for name in ("", "drug")], ignore_index=True)
    spread, alarms = np.where(table.group == "few", 3, 1)[:, None], []
    for _ in range(200):
        of_mice = np.tile(rng.normal(size=(21, 2)), (2, 1))
        table[["x", "y"]] = spread * (of_mice + rng.normal(size=(42, 2)))
        between = analysis.compare_groups(table, ["x", "y"], "many")
        within = analysis.compare_interventions(table, ["x", "y"])
        alarms.append([(tests.p_adjusted < 0.05).any() for tests in (between, within)])
    assert (np.mean(alarms, axis=0) >= 0.01).all() and (np.mean(alarms, axis=0) <= 0.08).all()


@pytest.mark.parametrize("mice", [3, 10])
def test_a_sweeps_intervals(rng, mice, tmp_path):
    truth = np.linspace(0.05, 0.95, 500)
    table = pd.DataFrame({"point": range(500), "x": truth, "group": "mice"}).loc[
        np.repeat(range(500), mice)
    ]
    table["rewarded"] = rng.beta(20 * table.x, 20 * (1 - table.x))
    draw_sweep(
        ms.BanditTask, table.reset_index(drop=True), ["x"], False, ["rewarded"], tmp_path, {}
    )
    drawn = pd.read_csv(tmp_path / "panels/rewarded-1.csv")
    assert drawn.low.min() >= 0 and drawn.high.max() <= 1
    assert 0.91 <= held(drawn, drawn.x) <= 0.98


@pytest.mark.parametrize("mice", [5, 20])
def test_the_interval_of_the_time_constant_after_a_switch(rng, mice):
    keys = pd.MultiIndex.from_product([range(150), range(mice), range(40)])
    curve = keys.to_frame(index=False, name=["group", "mouse", "lag"]).assign(trials=20)
    end, rise = (rng.normal(mean, 0.04, 150 * mice).repeat(40) for mean in (0.7, 0.4))
    followed = rng.binomial(20, end - rise * np.exp(-curve.lag / 6)) / 20
    assert 0.9 <= held(analysis.switch_tau(curve.assign(followed=followed)), 6) <= 0.98


# Signals in time.


def white(rng, *shape):
    return rng.normal(size=shape)


def slow(rng, *shape):
    return signal.lfilter([0.19**0.5], [1, -0.9], white(rng, *shape), axis=0)


def walking(rng, *shape):
    return 2 * white(rng, *shape).cumsum(axis=0) / np.sqrt(shape[0])


def drifting(rng, *shape):
    """A smooth drift under as much noise."""
    drift = ndimage.gaussian_filter1d(white(rng, *shape), 40, axis=0)
    return drift / drift.std(axis=0) + white(rng, *shape)


def trending(rng, *shape):
    return np.linspace(0, 3, shape[0])[:, None] * white(rng, shape[1]) + white(rng, *shape)


@pytest.mark.parametrize("planted", [1, 15])
@pytest.mark.parametrize("kind", [white, slow, walking])
def test_encoding_finds_a_few_units_among_a_thousand(rng, kind, planted):
    features, responses = kind(rng, 600, 3), white(rng, 600, 1000)
    drive = features @ white(rng, 3, planted)
    responses[:, :planted] = drive / drive.std(axis=0) + 0.1 * responses[:, :planted]  # r = 0.995
    found = analysis.encode(features, responses).significant
    assert found[:planted].all() and found[planted:].sum() <= 3


@pytest.mark.parametrize("runs", [1, 8])
@pytest.mark.parametrize(
    ("features", "responses"),
    [(white, white), (slow, slow), (walking, walking), (walking, drifting), (trending, trending)],
)
def test_encoding_finds_nothing_in_units_that_only_drift(rng, features, responses, runs):
    def recorded(kind, units):
        return np.concatenate([kind(rng, 800 // runs, units) for _ in range(runs)])

    labels = np.arange(800) * runs // 800
    fits = [
        analysis.encode(recorded(features, 3), recorded(responses, 150), labels) for _ in range(8)
    ]
    p = np.concatenate([fit.p for fit in fits])
    assert 0.03 <= (p <= 0.05).mean() <= 0.08 and (p <= 0.005).mean() <= 0.015
    assert sum(fit.significant.any() for fit in fits) <= 2


@pytest.mark.parametrize("kind", [slow, drifting])
def test_actions_are_not_decoded_from_layers_that_only_drift(rng, kind):
    p = []
    for _ in range(10):
        actions = np.sign(drifting(rng, 600) + white(rng, 600)) * (rng.random(600) < 0.8)
        layers = {name: kind(rng, 600, 3) for name in range(15)}
        p += list(analysis.decode_actions(layers, actions, permutations=199).p)
    assert 0.01 <= np.mean(np.array(p) <= 0.05) <= 0.09


def test_the_block_is_not_decoded_from_units_that_only_drift(rng):
    p = []
    for seed in range(150):
        blocks = pseudo_session(ms.IBLBlocks(), 500, rng)
        p.append(
            analysis.decode_block(drifting(rng, 500, 4), blocks, pseudo_sessions=19, seed=seed).p[0]
        )
    assert 0.01 <= np.mean(np.array(p) <= 0.05) <= 0.09


# The classifier.


def sessions(rng, sizes, gap):
    """Five for each mouse, which are alike. The sides differ by `gap` in three features of eight."""
    keys = [(side, mouse) for side, size in enumerate(sizes) for mouse in range(size)]
    index = pd.MultiIndex.from_tuples(keys, names=["side", "mouse"]).repeat(5)
    values = white(rng, len(keys), 8).repeat(5, axis=0) + white(rng, len(index), 8)
    values[:, :3] += gap * index.get_level_values("side").to_numpy()[:, None]
    return pd.DataFrame(values, index)


@pytest.mark.slow
@pytest.mark.parametrize(("sizes", "gap"), [((6, 6), 0), ((24, 8), 0), ((12, 12), 1.5)])
def test_the_classifiers_interval_holds_its_score_on_new_mice(rng, sizes, gap, monkeypatch):
    monkeypatch.setattr(telling_apart, "_TREES", 8)

    def on_new_mice():
        taught, new = (
            sessions(rng, [size * 5 // 6 for size in sizes], gap),
            sessions(rng, [99] * 2, gap),
        )
        trees = ExtraTreesClassifier(8, min_samples_leaf=2, random_state=0)
        trees.fit(taught, taught.index.get_level_values("side"))
        return roc_auc_score(new.index.get_level_values("side"), trees.predict_proba(new)[:, 1])

    truth = np.mean([on_new_mice() for _ in range(50)]) if gap else 0.5
    scores = [telling_apart._auc(sessions(rng, sizes, gap)) for _ in range(200)]
    assert 0.9 <= held(pd.DataFrame(scores, columns=["auc", "low", "high"]), truth) <= 0.985
