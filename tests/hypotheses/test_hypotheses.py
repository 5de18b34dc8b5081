import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.integrate
import scipy.signal
import scipy.stats
from helpers import ROOT, small

import mousesim as ms
from mousesim import analysis
from mousesim.scenario.plugins import classes_with

FOLDER = ROOT / "scenarios" / "hypotheses"
CLASSES = classes_with(sorted(FOLDER.glob("*.py")))
H = SimpleNamespace(**CLASSES)
WORKED = [name for name, cls in CLASSES.items() if cls.__module__.startswith("plugin_")]
QUICK = "ThresholdPolicy", "FeedbackBelief"  # the next test compiles the others, all together
IN_PYTHON = "RecurrentPolicy"


@pytest.mark.parametrize(
    ("name", "compiles"),
    [(name, name in QUICK) for name in WORKED]
    + [
        pytest.param(name, True, marks=pytest.mark.slow)
        for name in WORKED
        if name not in (*QUICK, IN_PYTHON)
    ],
)
def test_each_keeps_the_contract(name, compiles):
    component = CLASSES[name]
    scenario = small()
    if name == "RecurrentPolicy":
        pytest.importorskip("torch")
    if name == "ThresholdPolicy":
        scenario["mouse"] |= {"belief": H.Accumulator, "learning_rule": "NoLearning"}
    if name == "BayesianBelief":
        component = component(unbiased_trials=3)
    ms.check_component(component, scenario, compiles=compiles, trials=10)


def test_they_compile_all_in_one_mouse():
    class Everything(H.BayesianBelief, H.StimulusKernelBelief, H.PrintedGainBelief, H.LeakyBelief):
        pass

    scenario = small()
    scenario["mouse"] |= {"plant": {"type": H.InertialWheel, "bound": 3}}
    scenario["mouse"]["mechanisms"] = {
        n.lower(): CLASSES[n] for n in ("Ceiling", "Lesion", "Fatigue")
    }
    ms.check_component(Everything(unbiased_trials=3), scenario, trials=10)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.yaml")), ids=lambda path: path.stem)
def test_each_scenario_is_valid(path):
    if path.stem == "recurrent":
        pytest.importorskip("torch")
    assert ms.validate(path.stem).name == path.stem


def experience(belief, sides, choices):
    belief.setup(None)
    belief.start_session(None)
    for side, choice in zip(sides, choices, strict=True):
        belief.end_trial(ms.Outcome(choice=choice, rewarded=choice == side), None)
        yield belief.expectation


def test_kernels_are_exponential_filters():
    sides, choices = np.random.default_rng(0).choice([-1, 1], (2, 50)).tolist()
    for cls, source in [(H.ActionKernelBelief, choices), (H.StimulusKernelBelief, sides)]:
        expected = scipy.signal.lfilter([1 / 4], [1, -3 / 4], source)
        np.testing.assert_allclose(list(experience(cls(memory=4), sides, choices)), expected)


def test_the_bayesian_observer_matches_exact_enumeration():
    sides, choices = [1, -1, 1, 1, -1, 1, -1, -1, -1, 1, 1], [1, 1, -1, 1, 0, 1, 1, -1, 1, 1, -1]
    belief = H.BayesianBelief(unbiased_trials=2, scale=3, shortest=2, longest=5)
    law = {n: np.exp(-n / 3) - np.exp(-(n + 1) / 3) for n in (2, 3, 4)}  # floored, within 2 to 5
    found = list(experience(belief, sides, choices))
    for seen in range(3, len(sides) + 1):
        total = expected = 0
        for first, lengths in itertools.product([-1, 1], itertools.product(law, repeat=5)):
            blocks = np.repeat(first * (-1) ** np.arange(5), lengths)
            weight = np.prod([law[n] for n in lengths])
            for t in range(2, seen):
                weight *= 0.5 + 0.3 * blocks[t - 2] * sides[t] * (choices[t] != 0)
            total, expected = total + weight, expected + weight * 0.6 * blocks[seen - 2]
        assert found[seen - 1] == pytest.approx(expected / total)
    assert found[:2] == [0, 0]


def test_leaky_and_printed_beliefs_follow_their_closed_forms():
    evidence, n = np.random.default_rng(0).normal(size=30), np.arange(1, 31)
    leaky, printed = H.LeakyBelief(leak=0.1), H.PrintedGainBelief()
    for belief in (leaky, printed):
        belief.sensor = ms.GaussianSensor(noise=0.5)
        for sample in evidence:
            belief.update(sample, True, None)
        assert belief.variance == pytest.approx(1 / (1 + 30 / 0.25))
    assert leaky.mean == pytest.approx(evidence @ 0.9 ** (30 - n) / 30.25)
    gains = 0.25 / (0.25 + 1 / (1 + (n - 1) / 0.25))
    assert printed.mean == pytest.approx(
        sum(
            g * x * np.prod(1 - gains[i + 1 :])
            for i, (g, x) in enumerate(zip(gains, evidence, strict=True))
        )
    )


def test_sensors_transform_the_contrast():
    rng, saturating = np.random.default_rng(0), H.Ceiling(ceiling=0.2)
    assert [saturating.on_stimulus(c, rng) for c in (-1, 0.001)] == pytest.approx(
        [-0.2, 0.001], rel=1e-3
    )
    assert [H.Lesion(left_gain=0.5).on_stimulus(c, rng) for c in (-1, 1)] == [-0.5, 1]


def test_fatigue_starts_trials_at_the_stated_rate():
    fatigue, rng = H.Fatigue(stamina=2, thirst=100), np.random.default_rng(0)
    fatigue.attention = attention = ms.MarkovAttention()
    for engaged in [True, False] * 100:
        assert fatigue.on_attention(engaged, rng) == engaged
    for rewarded in [True, False] * 30:
        fatigue.end_trial(ms.Outcome(rewarded=rewarded), rng)

    def starts_engaged():
        attention.start_trial(rng)
        fatigue.start_trial(rng)
        return attention.engaged

    assert np.mean([starts_engaged() for _ in range(5000)]) == pytest.approx(np.exp(-0.8), abs=0.02)
    fatigue.start_session(rng)
    assert all(starts_engaged() for _ in range(50))


def test_fatigue_leaves_drowsiness_in_place():
    mouse = ms.Mouse(scenario="fatigue")
    assert mouse.attention.parameters().keys() == ms.Mouse().attention.parameters().keys()
    assert [*mouse.mechanisms] == [*ms.Mouse().mechanisms, "fatigue"]


def test_drift_diffusion_has_the_known_accuracy_and_mean_time():
    parts = {
        "belief": H.Accumulator,
        "policy": H.ThresholdPolicy(threshold=3),
        "learning_rule": "NoLearning",
    }
    scenario = small(40_000, task={"contrasts": [0, 0.02, 0.06], "timeout": 60})
    scenario["mouse"] |= parts
    trials = (
        ms.Mouse(None, scenario, **{"attention.engaged_time": 1e12, "plant.bound": 1}).run().trials
    )
    bound, variance = 3 + 0.5826 * 0.5, 0.25  # with Siegmund's correction for discrete steps
    for drift, own in trials.groupby(trials.contrast.abs()):
        ticks = bound / drift * np.tanh(bound * drift / variance) if drift else bound**2 / variance
        assert own.correct.mean() == pytest.approx(
            1 / (1 + np.exp(-2 * bound * drift / variance)), abs=0.012
        )
        assert own.n_ticks.mean() == pytest.approx(ticks, rel=0.025)


def test_the_inertial_wheel_solves_its_equation():
    wheel, state = H.InertialWheel(mass=0.08, friction=1.5), [0, 0]
    wheel.tick = 0.01
    for action, engaged in [(2, True)] * 9 + [(0, False)] * 4 + [(0, True)] * 6:
        wheel.move(action, engaged, None)
        push = (action - 1) * engaged
        solved = scipy.integrate.solve_ivp(
            lambda t, y, f=push: [y[1] / 0.01, (f - 1.5 * y[1]) / 0.08],
            (0, 0.01),
            state,
            rtol=1e-9,
            atol=1e-12,
        )
        state = solved.y[:, -1]
        assert [wheel.position, wheel.velocity] == pytest.approx(state)


def test_the_recurrent_policy_remembers_across_trials_unless_wiped():
    pytest.importorskip("torch")

    def first_logits(**more):
        record = {"r": {"every": "tick", "variables": ["policy.logits"]}}
        scenario = small(3, record=record, task={"contrasts": [0]}, **more)
        changes = {"policy": H.RecurrentPolicy, "learning_rule": "NoLearning", "sensor.noise": 0}
        ticks = ms.Mouse(None, scenario, engine="python", **changes).run().recording("r")
        return len(np.unique(np.stack(ticks.query("tick == 1")["policy.logits"]), axis=0))

    assert first_logits() == 3
    assert first_logits(interventions={"wipe": {"reset": "policy.memory"}}) == 1


class Scripted(ms.Policy):
    right_only: bool = False

    def act(self, inputs, rng):
        return 2 if self.right_only or inputs[0] > 0 else 0


def test_the_curriculum_advances_a_good_mouse_and_fights_a_biased_one():
    def trained(right_only):
        scenario = small(
            protocol=[{"name": "training", "sessions": 6, "trials": 400, "blocks": "IBLTraining"}]
        )
        changes = {
            "policy": Scripted(right_only=right_only),
            "learning_rule": "NoLearning",
            "sensor.noise": 0,
        }
        return (
            ms.Mouse(None, scenario, attention="AlwaysEngaged", engine="python", **changes)
            .run()
            .trials
        )

    good = trained(False)
    strength = good.contrast.abs()
    first = {level: strength.eq(level).idxmax() for level in (0.25, 0.125, 0.0625, 0)}
    for level, before in [(0.25, 4), (0.125, 6)]:
        counts = good.contrast[: first[level]].value_counts()
        assert len(counts) == before and 50 <= counts.min() <= 55
    assert first[0.0625] - first[0.125] == pytest.approx(200, abs=20)
    assert first[0] - first[0.0625] == pytest.approx(200, abs=20)
    assert set(strength[first[0] + 200 :]) == {0, 0.0625, 0.125, 0.25, 1}
    assert analysis.trials_to_criterion(good).trials_to_criterion[0] == max(
        1200, (first[0] // 400 + 1) * 400
    )
    biased = trained(True)[10:]
    after_error = biased[~biased.correct.shift(fill_value=True) & (biased.trial > 1)]
    assert set(biased.contrast.abs()) == {0.5, 1}
    assert (after_error.side == -1).mean() == pytest.approx(scipy.stats.norm.cdf(1), abs=0.03)
    assert analysis.trials_to_criterion(biased).trials_to_criterion.isna().all()


@pytest.mark.slow
def test_where_is_the_prior():
    changes = {"novice.trials": 1, "protocol.training.sessions": 14, "protocol.*.trials": 600}
    mice = ms.Cohort("where-is-the-prior", mice=6, seed=101, engine="compiled", **changes)
    trials = mice.run().trials
    test, wiped = (
        analysis.block_shift(trials[trials.phase == p]).groupby("group")["shift"].mean()
        for p in ("test", "wiped")
    )
    assert (test[["weights", "activity", "activity-frozen"]] > 0.2).all() and wiped["weights"] > 0.2
    assert abs(test["weights-frozen"]) < 0.04 and abs(wiped["activity"]) < 0.04
