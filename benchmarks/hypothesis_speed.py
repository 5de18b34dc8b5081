"""Times hypotheses that were written without regard to what compiles, and a hook in Python."""

import json
import logging
import os
import runpy
import time
from pathlib import Path

from measuring import judge, ratio
from scipy import stats

import mousesim
from mousesim.scenario.model import BASES

FILES = {"wheel.py": ("paper", 3000), "bandit.py": ("bandit", 5000)}


def a_tick(spec, trials):
    """The CPU seconds of making a mouse and running it, for each of its ticks."""
    start = time.process_time()
    (mouse := mousesim.Mouse(None, spec)).run_trials(trials)
    return (time.process_time() - start) / mouse.trials.n_ticks.sum()


def against_built_in(cls, scenario, trials):
    slot = next(slot for slot, base in BASES.items() if issubclass(cls, base))
    change = {"mouse.mechanisms.tried" if slot == "mechanism" else f"mouse.{slot}": cls()}
    pair = mousesim.load_scenario(scenario, change), mousesim.load_scenario(scenario)
    rounds = []
    while len(rounds) < 2 or (len(rounds) < 8 and rounds[-1][0] < 10 * rounds[-1][1]):
        rounds.append([a_tick(spec, trials) for spec in pair])
    return ratio(*zip(*rounds[1:], strict=True))


class Seldom(mousesim.Mechanism):
    level: float = mousesim.State(0.0)

    def end_trial(self, outcome, rng):
        self.level += 0.1 * (outcome.reward - self.level)


class Light(Seldom):
    def end_trial(self, outcome, rng):
        self.level += 0.1 * (len(json.dumps(outcome.reward)) - self.level)


class Heavy(Seldom):
    def end_trial(self, outcome, rng):
        self.level += 0.1 * (stats.t.cdf(outcome.reward, 3) - self.level)


def hooks_in_python():
    """What a hook adds to a bandit's compiled trial, against the time of calling it in Python."""
    for cls, trials in [(Light, 100_000), (Heavy, 5000)]:
        sizes = {"protocol.test.sessions": 1, "protocol.test.trials": trials}
        mixed, compiled = (
            mousesim.load_scenario("bandit", sizes | {"mouse.mechanisms.tried": own})
            for own in (cls, Seldom)
        )
        rounds, part, outcome = [], cls(), mousesim.Outcome(reward=1.0)
        for _ in range(6):
            added, start = a_tick(mixed, trials) - a_tick(compiled, trials), time.process_time()
            for _ in range(trials):
                part.end_trial(outcome, None)
            rounds.append((added, (time.process_time() - start) / trials))
        label = f"a hook of {1e6 * rounds[-1][1]:.0f} µs in a compiled trial / alone (time)"
        judge(label, ratio(*zip(*rounds[1:], strict=True)), high=2)


def measure(folder):
    """`HYPOTHESES` may name another folder with two such files."""
    source, found = Path(os.environ.get("HYPOTHESES", Path(__file__).with_name("hypotheses"))), {}
    logging.disable(logging.WARNING)
    for file, (scenario, trials) in FILES.items():
        for name, cls in runpy.run_path(str(source / file), run_name="tried").items():
            if (
                isinstance(cls, type)
                and issubclass(cls, mousesim.Component)
                and cls.__module__ == "tried"
            ):
                found[name] = against_built_in(cls, scenario, trials)
    print("  " + ", ".join(f"{name} {times:.1f}" for name, times in found.items()))
    quick = sum(times <= 3 for times in found.values())
    judge(f"of {len(found)} hypotheses, those within 3 times the built-in", quick, 27)
    hooks_in_python()
    logging.disable(logging.NOTSET)
