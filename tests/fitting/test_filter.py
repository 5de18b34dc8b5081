"""The filter and the stand-in, against models whose likelihood is known."""

import numpy as np
import pandas as pd
import pytest
from helpers import small, write
from pydantic import Field

import mousesim as ms
from mousesim.engine.driver import Engine
from mousesim.fitting.held_out import bits
from mousesim.fitting.model import Model
from mousesim.fitting.simulator import Habits, Simulator

PLUGIN = """
import math
from pydantic import Field
from mousesim import Policy, State

class Moody(Policy):
    '''A hidden mood sets the side and the pace. With `echo`, it repeats its seventh last choice.'''

    turn: float = Field(0.05, ge=0, le=1)
    tire: float = 0.0
    echo: float = 0.0
    keen: bool = State(False)
    count: int = State(0)
    last: int = State(0)
    memory: int = State(0)
    ticks: int = State(0)

    def start_session(self, rng):
        self.keen, self.count = rng.random() < 0.5, 0

    def start_trial(self, rng):
        self.keen = self.keen != (rng.random() < self.turn)
        self.ticks = 0

    def act(self, inputs, rng):
        self.ticks += 1
        if self.ticks == 1:
            self.memory = (2 * self.memory + (1 if self.last > 0 else 0)) % 128
        if rng.random() > (0.9 if self.keen else 0.3):
            return 1
        odds = (1.5 if self.keen else -1.5) + self.tire * (self.count / 250 - 1)
        odds += self.echo * (1 if self.memory >= 64 else -1)
        return 2 if rng.random() < 1 / (1 + math.exp(-odds)) else 0

    def end_trial(self, outcome, rng):
        self.count, self.last = self.count + 1, outcome.choice
"""
MOODY = """
plugins: [moody.py]
task: {tick: 0.25, timeout: 30}
protocol: [{name: test, sessions: 4, trials: 500, blocks: IBLBlocks}]
mouse:
  attention: AlwaysEngaged
  learning_rule: NoLearning
  plant: {bound: 1}
  policy: {type: Moody, turn: {free: [0.01, 0.3]}}
"""
QUICK = {"effort": 0.3, "baselines": False}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moody")
    write(folder / "moody.py", PLUGIN)
    recorded = {"record.mood": {"every": "trial", "variables": ["policy.keen"]}}
    ms.run(write(folder / "moody.yaml", MOODY), folder / "data", overrides=recorded, seed=3)
    return folder


def forward(trials, turn=0.05):
    """The exact chance of being keen as each trial starts, that of going right, and the whole."""
    right, pace = 1 / (1 + np.exp([1.5, -1.5])), np.array([0.3, 0.9])
    moves, found, total = np.array([[1 - turn, turn], [turn, 1 - turn]]), [], 0.0
    for row in trials.itertuples():
        belief = np.full(2, 0.5) if row.trial == 1 else belief @ moves  # noqa: F821
        found.append((belief[1], belief @ right))
        belief = belief * (right if row.choice == 1 else 1 - right)
        if row.response_time > 0:
            belief = belief * pace * (1 - pace) ** round(row.response_time / 0.25 - 1)
        total += np.log(belief.sum())
        belief /= belief.sum()
    return *np.transpose(found), total


def scored(lab, trials, out, **more):
    return ms.score(lab / "moody.yaml", trials, out, effort=0.5, **more)


def test_the_filter_agrees_with_the_forward_algorithm_and_knows_its_error(lab):
    real = ms.Run(lab / "data")
    keen, right, _ = forward(real.trials)
    fits = [scored(lab, real, f"seed-{seed}", seed=seed) for seed in range(5)]
    scores = pd.concat(fit.scores for fit in fits)
    assert scores.held_out_bits.mean() == pytest.approx(bits(right, real.trials.choice), abs=0.008)
    assert 0.3 < scores.held_out_bits.std() / scores.error.mean() < 2.5 and scores.sound.all()
    assert (scores.time_bits > 0.03).all() and (scores.time_error > 0).all()
    assert np.abs(fits[0].predictions.p_right - right).mean() < 0.04
    latents = fits[0].latents
    assert np.corrcoef(latents["policy.keen"], keen)[0, 1] > 0.93
    assert np.allclose(
        latents["policy.keen.sd"] ** 2, latents["policy.keen"] * (1 - latents["policy.keen"])
    )
    assert latents["policy.count"].round().equals(real.trials.trial - 1.0)
    assert not latents["policy.count.sd"].any()


def test_a_choice_or_a_time_changes_nothing_up_to_its_own_trial(lab):
    trials = ms.Run(lab / "data").trials
    changed = trials.copy()
    changed.loc[700, ["choice", "correct", "response_time"]] = (
        -trials.choice[700],
        not trials.correct[700],
        9.0,
    )
    one, other = (scored(lab, own, name) for name, own in [("one", trials), ("other", changed)])
    for table in ("predictions", "latents"):
        own = [getattr(fit, table).drop(columns="choice", errors="ignore") for fit in (one, other)]
        pd.testing.assert_frame_equal(own[0][:701], own[1][:701])
        assert not own[0][701:].equals(own[1][701:])


def test_missing_times_and_impossible_trials_are_counted_and_stop_nothing(lab):
    trials = ms.Run(lab / "data").trials
    trials.loc[trials.trial % 10 == 0, "response_time"] = np.nan
    trials.loc[trials.trial % 40 == 1, ["choice", "correct", "response_time"]] = 0, False, 30.0
    fit = scored(lab, trials, "out")
    assert fit.checks[["untimed", "unexplained"]].iloc[0].to_list() == [200, 52]
    assert "200 trials have no response time" in fit.notes[0]
    assert "explain 52 trials (session 1, trial 1; session 1, trial 41" in fit.notes[1]
    assert fit.scores.held_out_bits[0] > 0.1 and np.isfinite(fit.scores.time_bits[0])
    assert fit.latents["policy.count"].round().equals(trials.trial - 1.0)


def test_the_estimate_is_that_of_the_exact_likelihood(lab):
    real, turns = ms.Run(lab / "data"), np.geomspace(0.02, 0.12, 15)
    best = turns[np.argmax([forward(real.trials, turn)[2] for turn in turns])]
    row = ms.fit(lab / "moody.yaml", real, "fit", **QUICK).parameters.iloc[0]
    assert row.value == pytest.approx(best, rel=0.25) and 0.02 < row.low < best < row.high < 0.11


def test_a_stand_in_that_is_blind_is_found_out_and_the_filter_sees_for_it(lab):
    echo = {"policy.echo": 3}
    real = ms.run(lab / "moody.yaml", "data", overrides=echo | {"protocol.test.sessions": 2})
    fit = ms.score(lab / "moody.yaml", real, "out", overrides=echo, effort=0.2)
    check = fit.checks.iloc[0]
    assert check.refined and not check.sound and check.choice_gap > 0.1
    assert "not sound" in fit.notes[0] and not fit.scores.sound[0]
    assert fit.scores.held_out_bits[0] > 0.5


def test_a_mechanism_of_time_in_the_session_is_found_only_where_it_is(lab):
    for planted in (1.0, 0.0):
        real = ms.run(lab / "moody.yaml", f"{planted}", overrides={"policy.tire": planted}, seed=4)
        free = {"policy.tire": {"free": [-2, 2]}, "policy.turn": 0.05}
        fit = ms.fit(lab / "moody.yaml", real, f"fit-{planted}", overrides=free, **QUICK)
        row = fit.parameters.iloc[0]
        assert row.low < planted < row.high < row.low + 0.8


def test_a_parameter_drifts_where_the_scenario_says_so(lab):
    walk, lengths = [-1.5, -1, -0.5, 0.5, 1, 1.5], {"protocol.test.sessions": 6}
    planted = lengths | {"policy.tire": {"value": 0, "by_session": walk}}
    real = ms.run(lab / "moody.yaml", "data", overrides=planted)
    free = {"policy.tire": {"free": [-2, 2], "drift": 0.2}, "policy.turn": 0.05}
    fit = ms.fit(lab / "moody.yaml", real, "fit", overrides=free, **QUICK)
    assert list(fit.parameters.level) == list("123456") and fit.scores.held_out_bits.notna().all()
    assert np.corrcoef(fit.parameters.value, walk)[0, 1] > 0.9
    assert pd.Series(walk).between(fit.parameters.low, fit.parameters.high).sum() >= 5
    twin = ms.Mouse(scenario="fit/fitted.yaml")
    assert np.allclose(twin.varying["policy", "tire"], fit.parameters.value)


class Repeater(ms.Policy):
    """Its choice has a known probability, and it changes every kind of state on each tick."""

    stay: float = Field(0.8, ge=0, le=1)

    last: int = ms.State(1)
    seen: np.ndarray = ms.State()
    grown: np.ndarray = ms.State()
    limit: float | None = ms.State(None)
    sizes: np.ndarray = ms.State()
    _ticks: int = 0

    def setup(self, rng):
        self.seen, self.grown, self.sizes = np.zeros(3, np.uint8), np.zeros(0), np.zeros(4)

    def act(self, inputs, rng):
        self._ticks += 1
        self.seen[1] += 1
        self.grown = np.ones(self.grown.size + 100)
        self.limit = 1.0 if self.limit is None else None
        self.sizes[0], self.sizes[1], self.sizes[2] = self._ticks, self.seen[1], self.grown.sum()
        self.sizes[3] = 0.0 if self.limit is None else 1.0
        return 1 + (self.last if rng.random() < self.stay else -self.last)

    def end_trial(self, outcome, rng):
        self.last = outcome.choice or self.last


def test_only_the_tries_that_are_kept_leave_a_trace_in_either_engine():
    mouse = {"policy": Repeater, "plant": {"bound": 1}}
    mouse |= {"learning_rule": "NoLearning", "attention": "AlwaysEngaged"}
    model = Model.of(ms.load_scenario(small(mouse=mouse)), given=True)
    choices = np.array([1, -1, -1, 1, 1, 1, -1])
    rows = {"session": 1, "p_right": 0.5, "side": 1, "contrast": 0.25, "choice": choices}
    trials = pd.DataFrame(rows).assign(correct=choices > 0, response_time=0.01)
    python, compiled = (
        Simulator(model, Habits(latents=["policy.sizes"]), trials, Engine(name), particles=100)
        .filter([], 0, predicting=True)
        for name in ("python", "compiled")
    )  # fmt: skip
    assert all(map(np.array_equal, python, compiled))
    assert np.allclose(compiled.moments[:, :4], [[n, n, 100 * n, n % 2] for n in range(7)])
    assert compiled.choices[1:, 2] == pytest.approx(np.where(choices[:-1] > 0, 80, 20), abs=13)
