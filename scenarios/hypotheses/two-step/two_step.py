"""The rats' two-step task of Miller et al. (2017, Nature Neuroscience 20:1269)."""

import numpy as np
import pandas as pd
from pydantic import Field

from mousesim import BanditTask, Link, Need, RandomReversals, State, Task, TwoPorts

KINDS = {  # of the last trial: whether it was common, and whether it was rewarded
    "stay_common_rewarded": (True, True),
    "stay_rare_rewarded": (False, True),
    "stay_common_unrewarded": (True, False),
    "stay_rare_unrewarded": (False, False),
}
INDICES = {  # the signs with which the regression's weights of those four are summed
    "planning_index": (1, -1, -1, 1),
    "model_free_index": (1, 1, -1, -1),
}
LAGS = 5
MIN_REGRESSED = 100


def free_choices(trials, counted):
    """Which trials count as choices. The others, forced ones included, serve as history."""
    forced = np.asarray(trials.get("forced", False)) == 1
    return counted & ~forced & (np.asarray(trials["choice"]) != 0)


def kinds(trials):
    """For each of the four kinds, which trials reached a second port and were of it."""
    second, common, won = (np.asarray(trials[name]) for name in ("second", "common", "rewarded"))
    return [(second != 0) & (common == kind[0]) & (won == kind[1]) for kind in KINDS.values()]


def stays(trials, counted):
    """The share of choices that repeat the last, after each kind of trial."""
    session, trial, choice = (np.asarray(trials[name]) for name in ("session", "trial", "choice"))
    follows = (np.diff(session) == 0) & (np.diff(trial) == 1) & free_choices(trials, counted)[1:]
    stayed, found = choice[1:] == choice[:-1], {}
    for name, of_kind in zip(KINDS, kinds(trials), strict=True):
        after = follows & of_kind[:-1]
        found[name] = stayed[after].mean() if after.any() else np.nan
    return found


def indices(trials, counted):
    """Miller's, from a logistic regression of the choice on the last five completed trials.

    Each lag has a weight for each kind of trial. Unlike his, the lags stop at a session's start,
    and the weights have a normal prior of SD 10, which keeps those of a short life finite.
    """
    from sklearn.linear_model import LogisticRegression  # it is slow to import

    completed = np.asarray(trials["second"]) != 0
    session, choice = (np.asarray(trials[name])[completed] for name in ("session", "choice"))
    regressed = free_choices(trials, counted)[completed]
    if regressed.sum() < MIN_REGRESSED or len(set(choice[regressed])) < 2:
        return dict.fromkeys(INDICES, np.nan)
    sides = pd.DataFrame(np.transpose(kinds(trials))[completed] * choice[:, None]).groupby(session)
    inputs = np.hstack([sides.shift(lag, fill_value=0) for lag in range(1, LAGS + 1)])
    regression = LogisticRegression(C=10**2, solver="newton-cholesky", tol=1e-8)
    weights = regression.fit(inputs[regressed], choice[regressed]).coef_.reshape(LAGS, len(KINDS))
    return {name: weights.sum(axis=0) @ signs for name, signs in INDICES.items()}


def statistics(trials, counted):
    won = np.asarray(trials["rewarded"])[free_choices(trials, counted)]
    rewarded = won.mean() if len(won) else np.nan
    return stays(trials, counted) | indices(trials, counted) | {"rewarded": rewarded}


class TwoStepTask(Task):
    """A choice leads to one of two second ports, usually by the common transition.

    The second ports pay as a bandit's do. The animal is told the one that it `reached`.
    """

    columns = (
        *("choice", "rewarded", "p_reward_left", "p_reward_right"),
        *("second", "common", "crossing", "ignoring"),
    )
    roles = BanditTask.roles
    default_mouse = BanditTask.default_mouse
    default_blocks = RandomReversals
    sample_recordings = BanditTask.sample_recordings

    tick: float = Field(1.0, gt=0, description="Length of a trial (s)")
    p_common: float = Field(0.8, ge=0.5, le=1, description="Chance of the common transition")
    crossed: bool = Field(False, description="Whether that leads to the other side")

    choice: int = State(0, "-1 left, +1 right, 0 none")
    rewarded: bool = State(False, "Whether the second port paid")
    p_reward_left: float = State(0.5, "The left second port's chance of reward")
    p_reward_right: float = State(0.5, "The right second port's chance of reward")
    second: int = State(0, "The second port reached: -1 left, +1 right, 0 none")
    common: bool = State(False, "Whether it was by the common transition")
    crossing: bool = State(False, "`crossed`; in a replay, whether the real animal's was")
    ignoring: bool = State(False, "In a replay, whether the real animal made no choice")

    plant: TwoPorts = Link()

    def offer(self, p_left, p_right, rng):
        self.p_reward_left, self.p_reward_right = p_left, p_right
        self.crossing, self.ignoring = self.crossed, False

    def max_ticks(self):
        return 1

    def stimulus(self):
        return 0.0

    def step(self, rng):
        self.choice = 0 if self.ignoring else self.plant.port
        self.common = rng.random() < self.p_common and self.choice != 0
        self.second = self.choice if self.common != self.crossing else -self.choice
        chance = self.p_reward_right if self.second == 1 else self.p_reward_left
        self.rewarded = rng.random() < chance and self.choice != 0
        self.done = True
        return 1.0 if self.rewarded else 0.0

    def impose(self, values):
        self.choice, self.rewarded = int(values[0]), values[1] != 0
        self.second, self.common = int(values[4]), values[5] != 0
        self.done = True
        return 1.0 if self.rewarded else 0.0

    def conclude(self, outcome):
        outcome.choice, outcome.rewarded, outcome.reached = self.choice, self.rewarded, self.second
        super().conclude(outcome)

    # Real trials.

    @classmethod
    def needs(cls):
        shared = {name: need for name, need in BanditTask.needs().items() if name in cls.roles}
        return shared | {"second": Need("side", True, "ports"), "common": Need("flag")}

    @classmethod
    def check_trials(cls, trials):
        super().check_trials(trials)
        answered, reached = trials["choice"] != 0, trials["second"] != 0
        trials.require("second", answered | ~reached, "was reached without a choice")
        trials.require("common", ~np.isnan(trials["common"]) | ~reached, "is missing")
        trials.expect(answered | ~trials["rewarded"], "a trial without a choice was rewarded")
        trials.note("trials have a choice but reach no second port", answered & ~reached)
        trials["common"] = reached & (trials["common"] == 1)
        trials["rewarded"] = answered & trials["rewarded"]
        crossing = reached & ((trials["second"] == trials["choice"]) != trials["common"])
        usually = trials.in_session(crossing) > trials.in_session(reached) / 2
        trials["crossing"], trials["ignoring"] = np.where(reached, crossing, usually), ~answered
        trials.note("trials have a common transition that crosses sides", trials["crossing"])

    @classmethod
    def replayed_columns(cls):
        return ["p_reward_left", "p_reward_right", "crossing", "ignoring"]

    def replay_trial(self, conditions):
        self.p_reward_left, self.p_reward_right = conditions[0], conditions[1]
        self.crossing, self.ignoring = conditions[2] != 0, conditions[3] != 0
        super().replay_trial(conditions)

    # Reports. The bandit's pages draw the measures and curves of any task that has its columns.

    @classmethod
    def measure_mouse(cls, trials, context):
        return statistics(context, context.index.isin(trials.index))

    @classmethod
    def measure_curves(cls, trials, context):
        found = stays(context, context.index.isin(trials.index))
        labels = [name.removeprefix("stay_").replace("_", ", ") for name in found]
        curve = pd.Series([*found.values()], pd.Index(labels, name="The last trial"))
        return {"Stays with its choice (share)": curve.dropna()}

    @classmethod
    def describe_measure(cls, name):
        if name in KINDS:
            label = f"Stays after {name.removeprefix('stay_').replace('_', ', ')} (%)"
            return {"label": label, "scale": 100, "digits": 1, "limits": (0, 1)}
        labels = {"planning_index": "Planning index", "model_free_index": "Model-free index"}
        return {"label": labels[name]} if name in labels else BanditTask.describe_measure(name)

    @classmethod
    def main_measures(cls, mice):
        names = super().main_measures(mice)
        return [name for name in dict.fromkeys([*KINDS, *INDICES, *names]) if name in names]

    @classmethod
    def build_report(cls, report):
        BanditTask.build_report(report)

    # Fits.

    @classmethod
    def fit_baselines(cls, trials):
        return {}

    @classmethod
    def fit_summary(cls, trials):
        return statistics(trials, trials["counted"])

    @classmethod
    def build_fit_report(cls, report):
        BanditTask.build_fit_report(report)
