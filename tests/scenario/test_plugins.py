import shutil
import sys

import pytest
from helpers import small, write

import mousesim as ms

PRIORS = """
from mousesim import KalmanBelief

class PriorBelief(KalmanBelief):
    weight: float = 0.25
"""
MINE = """
from priors import PriorBelief

class Mine(PriorBelief):
    def start_trial(self, rng):
        super().start_trial(rng)
        self.mean = self.weight
"""


def scenario(*plugins):
    return small(3, plugins=list(plugins), mouse={"belief": "Mine", "plant": {"bound": 2}})


@pytest.mark.parametrize(
    ("written", "listed", "weight"),
    [
        ("lab/priors.py", ["lab/priors.py", "lab/mine.py"], 0.25),
        ("lab/priors.py", ["lab/mine.py", "lab/priors.py"], 0.25),
        ("common/priors.py", ["common/priors.py", "lab/mine.py"], 0.25),
        ("unused.py", ["priors.py", "lab/mine.py"], 0.15),  # the cookbook's
    ],
)
def test_a_plugin_imports_another_and_they_share_its_classes(written, listed, weight):
    write(written, PRIORS)
    write("lab/mine.py", MINE)
    first = ms.run(scenario(*listed), "first", engine="python")
    shutil.rmtree("lab")
    shutil.rmtree("common", ignore_errors=True)
    spec = ms.load_scenario("first/scenario.yaml")
    one, other = (plugin.classes["PriorBelief"] for plugin in spec.plugins)
    assert one is other and spec.mouse.belief.values["weight"] == weight
    assert ms.run(spec, "second", engine="python").trials.equals(first.trials)
    assert "priors" not in sys.modules


def test_such_plugins_reach_workers():
    write("mine.py", MINE)
    one, two = (
        ms.run(scenario("priors.py", "mine.py"), f"out{n}", mice=2, workers=n, engine="python")
        for n in (1, 2)
    )
    assert one.trials.equals(two.trials)


def test_a_listed_file_hides_neither_a_neighbour_nor_an_installed_module():
    write("common/priors.py", PRIORS)
    write("common/numpy.py", "")
    write("lab/priors.py", PRIORS.replace("0.25", "0.5"))
    write("lab/mine.py", "from numpy import zeros" + MINE)
    spec = ms.load_scenario(scenario("common/priors.py", "common/numpy.py", "lab/mine.py"))
    assert spec.mouse.belief.values["weight"] == 0.5
