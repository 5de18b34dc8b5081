import importlib.util

import pytest
from helpers import ROOT, small, write

import mousesim as ms
from mousesim.components.base import is_built_in
from mousesim.scenario.model import BASES
from mousesim.scenario.plugins import catalogue, usable

BUILT_IN = {name: cls for name, cls in catalogue([]).items() if is_built_in(cls)}


def learner(name):
    groups = ms.load_scenario("learning-rules").resolved()["cohort"]
    return {"extends": "learning-rules", "cohort": [g for g in groups if g["name"] == name]}


# Other tests run these compiled, so only the slow tests compile them again here.
COMPILED_ELSEWHERE = ["QNetwork", "DQN", "DrowsyAttention", "FastSlowReinforce", "LapsingSensor"]
COMPILED_ELSEWHERE += ["FixedBlocks", "NoLearning", "AlwaysEngaged", "Wander"]
COMPILED_ELSEWHERE += ["Habit", "Rut", "Patience", "IBLTraining"]

IBL = ms.load_scenario("ibl", ["novice.trials=10", "satiety.fill=5", "anticipation.chance=0.5"])

# The scenarios for classes that do not fit in the default mouse.
HOMES = {
    name: scenario
    for names, scenario in [
        ("PlaceSensor PlaceBelief Joystick JoystickTask NoBlocks ActorCritic", "joystick"),
        ("SerialCompound Still PavlovianTask TDLambda DeepPolicy", "dopamine"),
        ("QTable QLearning WheelBelief", learner("Q-learning")),
        ("QNetwork DQN", learner("DQN")),
        ("BanditTask ExactSensor NoBelief TwoPorts RandomReversals BlockReversals", "bandit"),
        ("DeltaRule RecentTrials WinStayLoseShift Hattori2019 Bari2019", "bandit"),
        ("RecursiveLogistic IdealObserver", "bandit"),
        ("ChoiceTrace RewardTrace WarmUp LostThread", "forager"),
        ("DriftingBias DriftingGain DriftingStickiness", "forager"),
        ("DetectingSensor GuessHabit Novice Saturation Bias Gain Vigilance Satiety", IBL),
        ("WanderingBias WanderingGain WanderingHabit", IBL),
        ("TurningWheel Pace Frustration Anticipation", IBL),
        ("Habit Rut Patience", ROOT / "tests/ibl-0.2.0.yaml"),
    ]
    for name in names.split()
}


@pytest.mark.parametrize(
    ("name", "thorough"),
    [(name, False) for base in BASES.values() for name in usable(BUILT_IN, base)]
    + [pytest.param(name, True, marks=pytest.mark.slow) for name in COMPILED_ELSEWHERE],
)
def test_every_built_in_component_keeps_the_contract(name, thorough):
    component = BUILT_IN[name]
    if component is ms.ExplicitBlocks:
        component = component(blocks=[{"trials": 7, "p_right": 0.9}, {"trials": 3, "p_right": 0}])
    elif component is ms.Replay:
        rows = [
            f"{t},{s},0.8,0.25,{35 if t % 3 else -35},1,{int(t % 3 > 0)},0.5"
            for s in (1, 2)
            for t in range(1, 25)
        ]
        header = "trial_num,session_num,stim_probability_left,contrast,position,response_choice,trial_correct,reaction_time"
        component = component(file=write("mouse.csv", "\n".join([header, *rows])))
    elif component is ms.TorchPolicy and not importlib.util.find_spec("torch"):
        pytest.skip("torch is not installed")
    home = HOMES.get(name, small())
    compiles = thorough or name not in ("TorchPolicy", *COMPILED_ELSEWHERE)
    ms.check_component(component, home, compiles=compiles, trials=20)


def test_the_contract_catches_state_outside_the_component():
    calls = []

    class Forgetful(ms.GaussianSensor):
        def sense(self, stimulus, rng):
            calls.append(1)
            return 5.0 if len(calls) % 97 < 40 else -5.0

    with pytest.raises(AssertionError, match="Forgetful: one seed gave two results"):
        ms.check_component(Forgetful, small(), compiles=False, trials=30)


def test_the_contract_catches_state_that_is_not_saved():
    class Unsaved(ms.Wheel):
        trials: int = ms.Scratch(0)

        def start_trial(self, rng):
            self.trials += 1
            self.position = 2.0 if self.trials > 10 else 0.0

    with pytest.raises(AssertionError, match="saved and loaded"):
        ms.check_component(Unsaved, small(), compiles=False, trials=30)
