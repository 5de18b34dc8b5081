"""What a user waits for, in CPU seconds of the whole command, against the released 0.2.0."""

import os
import shutil
import statistics
import time
import unittest.mock

from measuring import RELEASED, command, judge, ratio, source_of

PLUGIN = """
from mousesim import KalmanBelief

class LeakyBelief(KalmanBelief):
    def update(self, evidence, engaged, rng):
        self.mean *= {}
        super().update(evidence, engaged, rng)
"""


class Versions:
    """`ibl` is 0.2.0's, which has half the trials of today's. NAME in a path is the version's."""

    def __init__(self, folder):
        self.folder = folder
        source_of(RELEASED, folder / "released")
        self.ibl = folder / "released/scenarios/ibl.yaml"

    def seconds(self, name, *arguments):
        variables = {"MOUSESIM_CACHE": str(self.folder / f"{name}-cache"), "PYTHONSAFEPATH": "1"}
        variables["PYTHONDONTWRITEBYTECODE"] = ""  # as in an installed package
        variables |= {"PYTHONPATH": str(self.folder / name)} if name == "released" else {}
        with unittest.mock.patch.dict(os.environ, variables):
            own = (str(argument).replace("NAME", name) for argument in arguments)
            return command("-m", "mousesim", *own)[2]

    def compare(self, what, target, *arguments, rounds=5, before=None):
        """The first round, which fills the caches, does not count."""
        pairs = []
        for turn in range(rounds + 1):
            if before:
                before(turn)
            pairs.append([self.seconds(name, *arguments) for name in ("released", "ours")])
        theirs, ours = zip(*pairs[bool(rounds) :], strict=True)
        label = f"{what}: {min(theirs):.1f} s, now {min(ours):.1f} (rate)"
        judge(label, ratio(theirs, ours), target)


def starting(folder):
    both, one = Versions(folder), ("--mice", 1, "--out", folder / "one-NAME", "--overwrite")
    both.compare("--help", 5, "--help")
    for name, scenario in [("0.2.0's", both.ibl), ("each one's own", "ibl")]:
        many = "--set", "cohort.0.size=10000"
        both.compare(f"validating 10,000 mice of {name}", 5, "validate", scenario, *many, rounds=3)
        both.compare(f"a warm run of {name}", 2, "run", scenario, *one)
    (edited := folder / "edited.yaml").write_text(
        "extends: ibl\nplugins: [leaky.py]\nmouse: {belief: {type: LeakyBelief}}\n"
    )

    def edit(turn):
        (folder / "leaky.py").write_text(PLUGIN.format(0.99 - turn / 100))

    both.compare("a run after an edit", 3, "run", edited, *one, rounds=2, before=edit)


def reporting(folder):
    both = Versions(folder)
    (short := folder / "short.yaml").write_text(
        "extends: ibl\nprotocol: [{name: test, trials: 750, blocks: IBLBlocks}]\n"
    )
    for mice, scenario, rounds in [(1, "ibl", 3), (40, "ibl", 2), (10_000, short, 0)]:
        out = folder / f"{mice}-released"
        both.seconds("released", "run", scenario, "--mice", mice, "--out", out, "--workers", 2)
        shutil.copytree(out, folder / f"{mice}-ours")
        both.compare(f"a report of {mice:,}", 4, "report", folder / f"{mice}-NAME", rounds=rounds)


def exploring(folder):
    """From a change of a control to the first figure, which the page then fetches."""
    from mousesim.explorer.cohorts import Cohorts
    from mousesim.explorer.setting import Setting

    for name, keys in [("ibl", ("sensor", "noise")), ("q-learning", ("policy", "beta"))]:
        setting, cohorts, seconds = Setting(name), Cohorts(None), []
        for turn in range(8):
            start = time.perf_counter()
            setting.set(("mouse", *keys), 0.4 + turn / 50)
            cohorts.show(setting.spec, name)
            while not cohorts.drawn:
                assert not (error := cohorts.simulating.error + cohorts.drawing.error), error
                time.sleep(0.005)
            seconds.append(time.perf_counter() - start)
            time.sleep(1)  # so that each change has the last one's work to end
        cohorts.close()
        judge(f"the explorer's first figure of {name} (s)", statistics.median(seconds), high=1)


def exporting(folder):
    def export(mice, sessions):
        sizes = "--mice", mice, "--set", f"protocol.test.sessions={sessions}"
        out = folder / f"{mice}-{sessions}"
        command("-m", "mousesim", "run", "paper", *sizes, "--out", out)
        return command("-m", "mousesim", "export", out, "--out", out.with_suffix(".alf"))[1]

    export(1, 1)  # compiles
    base = export(2, 8)
    judge("exporting ten times the mice (peak memory)", export(20, 8) / base, high=1.2)
    judge("exporting ten times the sessions (peak memory)", export(2, 116) / base, high=1.2)
