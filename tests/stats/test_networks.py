import tracemalloc

import numpy as np
import pandas as pd
import pytest
from helpers import small
from scipy import io, signal, stats

import mousesim as ms
from mousesim import analysis
from mousesim.stats import arrays, encoding

torch = pytest.importorskip("torch")
nn = torch.nn


def slow(rng, *shape, keep=0.9):
    """Autocorrelated noise of unit variance."""
    return signal.lfilter([(1 - keep**2) ** 0.5], [1, -keep], rng.normal(size=shape), axis=0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_encoding_finds_the_layer_and_the_lag_that_drive_each_response(rng):
    layers = {"a": slow(rng, 5000, 5, keep=0.5), "b": slow(rng, 5000, 5, keep=0.5)}
    y = slow(rng, 5000, 4, keep=0.5)
    y[:, 0] += layers["a"][:, 0]
    y[8:, 1] += layers["b"][:-8, 1]
    y[:, 3] = 0.1
    found = analysis.encode(layers, y, lags=[0, 8])
    assert found.r[:2].to_list() == pytest.approx([0.707] * 2, abs=0.05)
    assert list(found.significant) == [True, True, False, False] and np.isnan(found.r[3])
    assert found.share_a[0] > 0.65 and found.share_b[1] > 0.65
    assert np.allclose((found.share_a + found.share_b)[:3], found.r[:3])
    assert analysis.encode(layers, y).r[1] < 0.1


@pytest.mark.parametrize(("features", "runs"), [(1, None), (20, None), (3, np.arange(2000) // 500)])
def test_encoding_finds_nothing_in_autocorrelated_noise(rng, features, runs):
    fits = [
        analysis.encode(slow(rng, 2000, features), slow(rng, 2000, 250), runs) for _ in range(4)
    ]
    assert np.mean([fit.p <= 0.05 for fit in fits]) < 0.07
    assert sum(fit.significant.any() for fit in fits) <= 1


@pytest.mark.parametrize("moments", [1200, 3360])
def test_encoding_finds_the_events_in_a_smooth_bold_series(real_data, moments):
    series = pd.read_csv(real_data / "bold-series/event_related_fmri.csv")[:moments]
    events = analysis.motor_regressors(series.events)[:, 1:]
    assert analysis.encode(events, series.bold, interval=2).p[0] < 0.002


def test_ridge_is_himalayas(rng):
    ridge = pytest.importorskip("himalaya.ridge")
    x = rng.normal(size=(200, 30))
    y = x @ rng.normal(size=(30, 40)) * np.logspace(-2, 1, 40) + rng.normal(size=(200, 40))
    folds = arrays.splits(np.zeros(200, int), 5)
    theirs = ridge.RidgeCV(encoding.PENALTIES, cv=folds).fit(x, y)
    assert len(set(theirs.best_alphas_)) > 3
    assert np.allclose(encoding.ridge(x, y, folds), theirs.coef_, atol=1e-6)


def test_folds_keep_their_distance_and_components_ignore_the_test_rows(rng):
    for train, test in arrays.splits(np.zeros(500, int), 20):
        assert np.abs(train[:, None] - test).min() == 21 and np.ptp(test) == len(test) - 1
    assert all(a.max() < b.min() for a, b in arrays.splits(np.arange(600) // 100, 0, forward=True))
    values, train = rng.normal(size=(100, 30)), np.arange(60)
    before = arrays.reduced(values, train, 5)
    values[60:] *= 9
    assert np.allclose(before[:60], arrays.reduced(values, train, 5)[:60], atol=1e-4)


def test_responses_and_lags_stay_within_their_run():
    pulse, runs = np.eye(80)[:, [0, 39]], np.arange(80) // 40
    response = analysis.haemodynamic(pulse, 1, runs)
    assert response[:, 0].argmax() == 5 and response[15, 0] < 0 and not response[40:].any()
    assert list(analysis.delayed(pulse, [1, -1], runs).sum(axis=0)) == [1, 0, 0, 1]


def test_actions_are_decoded_from_the_layer_that_holds_them_and_not_from_noise(rng):
    drive = slow(rng, 1500, keep=0.8)
    actions = np.sign(drive) * (rng.random(1500) < 0.7)
    layers = {
        "code": np.outer(drive, rng.normal(size=60)) + slow(rng, 1500, 60),
        "dead": np.ones(1500),
    }
    layers |= {i: slow(rng, 1500, 4) for i in range(40)}
    found = analysis.decode_actions(layers, actions, components=10, permutations=200)
    assert (
        found.accuracy[0] > 0.9
        and found.p[0] < 0.01
        and (found.accuracy[1], found.p[1]) == (0.5, 1)
    )
    assert abs(found.accuracy[2:].mean() - 0.5) < 0.02 and (found.p[2:] <= 0.05).sum() <= 5


def test_rsa_finds_a_shared_geometry_and_nothing_between_two_slow_signals(rng):
    patterns = rng.normal(size=(30, 40))
    a, b = analysis.rdm(patterns), analysis.rdm(patterns + rng.normal(size=(30, 40)))
    upper = np.triu_indices(30, 1)
    assert analysis.compare_rdms(a, b) == pytest.approx(stats.spearmanr(a[upper], b[upper])[0])
    assert analysis.rdm_test(a, b, gap=0) < 0.002 and analysis.rdm_test(a, b, gap=2) < 0.05
    pairs = [[analysis.rdm(slow(rng, 100, 8, keep=0.8)) for _ in "ab"] for _ in range(200)]
    assert np.mean([analysis.rdm_test(*pair, gap=20) <= 0.05 for pair in pairs]) < 0.085
    assert (
        np.mean([analysis.rdm_test(*pair, gap=0, permutations=50) <= 0.05 for pair in pairs[:20]])
        > 0.5
    )


def test_rsa_on_92_images_gives_the_known_values_and_rsatoolboxs(real_data):
    toolbox = pytest.importorskip("rsatoolbox")
    folder = real_data / "rsa-92-images"
    brains = [
        r.RDM for r in io.loadmat(folder / "92_brainRDMs.mat", simplify_cells=True)["RDMs"].flat
    ]
    models = io.loadmat(folder / "92_modelRDMs.mat", simplify_cells=True)["Models"]
    human, models = np.mean(brains, axis=0), {m["name"]: m["RDM"] for m in models}
    for name, known in {
        "animacy": 0.5882,
        "monkeyIT": 0.4389,
        "HMAX": 0.2217,
        "V1": 0.0393,
    }.items():
        pair = [toolbox.rdm.RDMs(m[None]) for m in (human, models[name])]
        assert analysis.compare_rdms(human, models[name]) == pytest.approx(known, abs=6e-5)
        for ours, theirs in [("spearman", "spearman"), ("pearson", "corr")]:
            expected = toolbox.rdm.compare(*pair, theirs).item()
            assert analysis.compare_rdms(human, models[name], ours) == pytest.approx(expected)
    expected = toolbox.inference.boot_noise_ceiling(toolbox.rdm.RDMs(np.array(brains)), "spearman")
    assert analysis.noise_ceiling(brains) == pytest.approx(expected, abs=1e-5)


def test_filters_are_matched_to_their_regions_and_their_nuisance(rng):
    maps, weather = slow(rng, 1500, 104, 2, keep=0.8), slow(rng, 1500, keep=0.97)
    maps[:, 0] += 2 * weather[:, None]
    maps[:, 3] = 0
    y = maps[:, [0, 0, 1], 0] + slow(rng, 1500, 3)
    found = analysis.filter_predictivity(maps[:, :4], y, ["V1", "V1", "PPC"])
    assert (
        found.idxmax().to_dict() == {"V1": 0, "PPC": 1}
        and found.loc[2:].abs().max(axis=None) < 0.15
    )
    scores = analysis.nuisance_invariance(
        maps, np.where(weather > 0, "sun", "fog"), permutations=200
    )
    assert scores.invariance[0] < -0.4 and scores.p[0] < 0.02 and np.isnan(scores.invariance[3])
    assert abs(scores.invariance[4:].mean()) < 0.003 and (scores.p[4:] <= 0.05).mean() < 0.11


def test_activations_are_the_networks_own_whatever_the_batch(rng):
    relu = nn.ReLU(inplace=True)
    network = nn.Sequential(
        nn.Linear(3, 5), relu, nn.Dropout(), nn.Linear(5, 4), relu, nn.Linear(4, 2)
    )
    x = rng.normal(size=(10, 3))
    found = analysis.layer_activations(network, x, batch=3)
    assert list(found) == ["1", "1#2", "output"] and network.training
    assert analysis.layer_activations(network, x, ["0"])["0"].min() < 0
    assert np.allclose(found["output"], network.eval()(torch.tensor(x).float()).detach(), atol=1e-6)
    assert not np.allclose(
        analysis.layer_activations(analysis.untrained(network), x)["1"], found["1"]
    )


def test_a_saved_mouses_activations_are_those_that_it_had():
    record = {"all": {"variables": ["policy.hidden", "belief.mean", "belief.variance", "engaged"]}}
    mouse = ms.Mouse(scenario=small(5, record=record), learning_rule="NoLearning", engine="python")
    mouse.run().save("mouse.npz")
    seen = mouse.recording("all")
    inputs = seen[["belief.mean", "belief.variance", "engaged"]].to_numpy(float)
    found = analysis.layer_activations("mouse.npz", inputs)
    assert np.allclose(found["1"], np.stack(seen["policy.hidden"]), atol=1e-6)


def test_wide_layers_keep_their_distances_in_little_memory(rng):
    frames = np.broadcast_to(rng.normal(size=(1, 20_000)), (2000, 20_000))
    tracemalloc.start()
    found = analysis.pixel_features(frames, most=500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.shape == (2000, 500) and peak < 4 * frames.size / 2
    assert np.linalg.norm(found[0]) == pytest.approx(np.linalg.norm(frames[0]), rel=0.1)


def test_a_filters_picture_is_its_best_stimulus_and_its_kernel(rng):
    network, frames = (
        nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU()),
        rng.normal(0, 0.1, (300, 1, 8, 8)),
    )
    kernel = network[0].weight[1, 0].detach().numpy()
    frames[270, 0, 2:5, 4:7] = 20 * kernel
    best, gradients = analysis.filter_pictures(network, frames, "1", 1)
    assert np.array_equal(best[0], frames[270]) and np.allclose(gradients[0, 0, 2:5, 4:7], kernel)


def test_bad_arrays_are_named(rng):
    x, square = rng.normal(size=(300, 3)), analysis.rdm(rng.normal(size=(5, 5)))
    for call, message in [
        (lambda: analysis.encode({"conv": x[1:]}, x), "conv has 299 rows"),
        (lambda: analysis.encode(x, x * np.nan), "responses holds NaN"),
        (lambda: analysis.encode(x, x, np.arange(300) % 2), "must be together"),
        (lambda: analysis.encode(x[:40], x[:40]), "too few moments"),
        (lambda: analysis.decode_actions(x, np.arange(300) % 2), "both -1"),
        (lambda: analysis.compare_rdms(square, square[1:, 1:]), "of one size"),
        (lambda: analysis.compare_rdms(square, np.triu(square)), "not symmetric"),
        (lambda: analysis.compare_rdms(square, np.ones((5, 5))), "same value"),
        (lambda: analysis.rdm(np.ones((4, 4))), "try 'euclidean'"),
        (lambda: analysis.layer_activations(nn.Linear(2, 2), x), r"shape \(3,\)"),
        (lambda: analysis.layer_activations(nn.Linear(3, 2), x, ["outptu"]), "did you mean"),
    ]:
        with pytest.raises(ms.InputError, match=message):
            call()
