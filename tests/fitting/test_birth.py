"""Models that work out a value, or draw one, ahead of their trials."""

import collections
import functools
import math

import numpy as np
import planted
import pytest
from pydantic import Field
from scipy import signal, special

import mousesim as ms

QUICK = {"baselines": False, "overwrite": True}
TAU = {"value": 3, "free": [0.3, 20]}


class Evidence(ms.SoftmaxPolicy):
    tau: float = Field(3.0, gt=0)
    evidence: float = ms.State(0.0)

    def forward(self, inputs, rng):
        self.logits[0], self.logits[1] = 0.0, 1.5 * self.evidence

    def end_trial(self, outcome, rng):
        self.evidence = self.kept() * self.evidence + outcome.choice * (outcome.reward - 0.5)


class Fading(Evidence):
    def kept(self):
        return math.exp(-1 / self.tau)


class Stored(Evidence):
    share: float = ms.State(0.0)

    def kept(self):
        return self.share


class InSetup(Stored):
    def setup(self, rng):
        super().setup(rng)
        self.share = math.exp(-1 / self.tau)


class InSession(Stored):
    def start_session(self, rng):
        self.share = math.exp(-1 / self.tau)


class InTrial(InSetup):
    def start_trial(self, rng):
        self.share = math.exp(-1 / self.tau)


class Cached(Fading):
    @functools.cached_property
    def share(self):
        return math.exp(-1 / self.tau)

    def kept(self):
        return self.share


class Window(Fading):
    """The sum of the last `tau` trials."""

    def setup(self, rng):
        super().setup(rng)
        self._recent = collections.deque(maxlen=round(self.tau))

    def end_trial(self, outcome, rng):
        self._recent.append(outcome.choice * (outcome.reward - 0.5))
        self.evidence = sum(self._recent)


class Rounded(Fading):
    whole: int = ms.State(0)

    def setup(self, rng):
        super().setup(rng)
        self.whole = round(self.tau)

    def kept(self):
        return 1 - 1 / (self.whole + 1)


def scenario(policy, tau=TAU, sessions=8, trials=400, **more):
    protocol = [{"name": "test", "sessions": sessions, "trials": trials}]
    mouse = {"policy": {"type": policy, "tau": tau, **more.pop("policy_values", {})}}
    return {"extends": "bandit", "protocol": protocol, "mouse": mouse, **more}


def treated(selection, policy=Fading):
    """A mouse whose tau is 1, and 8 under a drug."""
    drug = {"drug": {**selection, "set": {"policy.tau": 8}}}
    return ms.run(scenario(policy, 1, interventions=drug), "data", mice=1, overwrite=True)


BY_DAY, BY_TRIAL = {"sessions": [2, 4, 6, 8]}, {"fraction": 0.5}


@pytest.mark.parametrize(("policy", "selection"), [(InSession, BY_DAY), (InTrial, BY_TRIAL)])
def test_a_value_that_is_worked_out_in_time_follows_its_parameter(policy, selection):
    expected = treated(selection).trials
    data = treated(selection, InSession if selection is BY_DAY else Fading)
    assert data.trials.equals(expected)
    found = ms.fit(scenario(policy), data, "fit", by="intervention", **QUICK).parameters
    found = found.set_index("level")
    assert found.low["none"] < 1 < found.high["none"] < found.low["drug"] < 8 < found.high["drug"]


@pytest.mark.parametrize(
    ("policy", "selection", "where"),
    [
        (InSetup, BY_DAY, "only once, at birth"),
        (Cached, BY_DAY, "only once, at birth"),
        (InSession, BY_TRIAL, "in start_session"),
    ],
)
def test_one_that_is_worked_out_too_early_is_refused(policy, selection, where):
    data = treated(selection)
    with pytest.raises(ms.InputError, match=f"policy.share is worked .*tau {where}.*start_trial"):
        ms.fit(scenario(policy), data, "fit", by="intervention")
    with pytest.raises(ms.InputError, match=r"policy\.tau .*(at birth|start_trial)"):
        treated(selection, policy)


def test_so_it_is_under_drift():
    data = treated(BY_DAY).trials.drop(columns="intervention")
    with pytest.raises(ms.InputError, match="would not follow that parameter as it drifts"):
        ms.fit(scenario(InSetup, TAU | {"drift": 0.3}), data, "fit")
    fit = ms.fit(scenario(InSession, TAU | {"drift": 0.5}), data, "fit", **QUICK)
    taus = fit.parameters.value.to_numpy()
    assert taus[::2].max() < 2 and taus[1::2].min() > 4
    twin = ms.Mouse(scenario="fit/fitted.yaml")
    twin.run_trials(401)
    assert twin.policy.share == pytest.approx(math.exp(-1 / taus[1]))


@pytest.mark.parametrize("policy", [InSetup, Cached, Rounded, Window])
def test_a_parameter_that_acts_through_birth_is_estimated(policy):
    data = ms.run(scenario(policy, 6, sessions=4), "data", mice=1, seed=2)
    row = ms.fit(scenario(policy), data, "fit", effort=0.3, **QUICK).parameters.iloc[0]
    assert 3.5 < row.low < 6 < row.high < 11 and not row.no_effect


class Noisy(Fading):
    sd: float = Field(2.0, ge=0)
    offset: float = ms.State(0.0)

    def forward(self, inputs, rng):
        super().forward(inputs, rng)
        self.logits[1] += self.offset


class Seldom(Noisy):
    def start_session(self, rng):
        self.offset = self.sd * rng.normal() if rng.random() < 0.05 else 0.0


class SeldomGlobal(Noisy):
    def start_session(self, rng):
        self.offset = self.sd if np.random.random() < 0.05 else 0.0


class SeldomBorn(Noisy):
    def setup(self, rng):
        super().setup(rng)
        self.offset = self.sd if rng.random() < 0.05 else 0.0


class Ahead(Noisy):
    draws: np.ndarray = ms.State()
    count: int = ms.State(0)

    def setup(self, rng):
        super().setup(rng)
        self.draws = rng.normal(size=2000)

    def start_trial(self, rng):
        self.offset = self.sd * self.draws[self.count % 2000]
        self.count += 1


class Harmless(Noisy):
    signal: float = ms.State(0.0)

    def start_trial(self, rng):
        self.signal = rng.normal()


@pytest.mark.parametrize("policy", [Seldom, SeldomGlobal, SeldomBorn, Ahead, Harmless])
def test_any_draw_that_can_reach_a_choice_makes_a_model_noisy(policy, monkeypatch):
    def stop(*_):
        raise ms.InputError("it is to be simulated")

    monkeypatch.setattr("mousesim.fitting.fits._learner", stop)
    data = ms.run(scenario(Fading, 3, sessions=2, trials=150), "data", mice=1)
    if policy is Harmless:
        assert ms.fit(scenario(policy), data, "fit", **QUICK).settings["not_exact"] is None
    else:
        with pytest.raises(ms.InputError, match="simulated"):
            ms.fit(scenario(policy), data, "fit")


@pytest.mark.slow
def test_noise_that_is_drawn_ahead_comes_back():
    data = ms.run(scenario(Ahead, 3, sessions=4, trials=500), "data", mice=2, seed=3)
    free = {"sd": {"value": 1, "free": [0, 5]}}
    fit = ms.fit(scenario(Ahead, 3, policy_values=free), data, "fit", effort=0.5, **QUICK)
    found = fit.parameters
    assert found.low.between(1, 2).all() and found.high.between(2, 3.2).all()
    assert fit.checks.sound.all()
    nodes, weights = np.polynomial.hermite_e.hermegauss(31)
    for mouse, own in data.trials.groupby("mouse"):
        pushes = (own.choice * (own.reward - 0.5)).to_numpy()
        evidence = signal.lfilter([0, 1], [1, -math.exp(-1 / 3)], pushes)
        chances = special.expit(1.5 * evidence[:, None] + 2 * nodes) @ weights / weights.sum()
        even = (own.session % 2 == 0).to_numpy()
        row = fit.scores[fit.scores.mouse == mouse].iloc[-1]
        truth = planted.bits(chances[even], own.choice[even])
        assert abs(row.held_out_bits - truth) < 3 * row.error < 0.03


class Keeps(Noisy):
    def setup(self, rng):
        super().setup(rng)
        self._own = {"generator": np.random.default_rng(rng.integers(100))}

    def start_trial(self, rng):
        self.offset = self.sd * self._own["generator"].normal()


class Seeds(Noisy):
    count: int = ms.State(0)

    def start_trial(self, rng):
        self.count += 1
        self.offset = self.sd * np.random.default_rng(self.count).normal()


@pytest.mark.parametrize("policy", [Keeps, Seeds])
def test_noise_from_a_components_own_generator_is_refused(policy):
    data = ms.run(scenario(Fading, 3, sessions=2, trials=150), "data", mice=1)
    with pytest.raises(ms.InputError, match=r"generator.*Draw from the hook's `rng`"):
        ms.fit(scenario(policy), data, "fit")
