"""`validate` finds what would stop any mouse from starting."""

import pytest
from helpers import small

import mousesim as ms
from mousesim.runs import checking


class Picky(ms.KalmanBelief):
    level: float = 0.0
    refused: tuple[float, float] = (2, 2)

    def reserve(self, ticks):
        if self.refused[0] <= self.level <= self.refused[1]:
            raise ValueError("not this level")


def second(size, **more):
    """A scenario whose first group has no fault."""
    own = {key: more.pop(key) for key in ("mouse", "task", "start_from") if key in more}
    return small(3, 3, cohort=[{"name": "a"}, {"name": "b", "size": size, **own}], **more)


def picky(low, high):
    return {"belief": {"type": Picky, "level": {"uniform": [0, 1]}, "refused": [low, high]}}


def setting(path, value, **when):
    return {"groups": "b", "set": {path: value}, **when}


LATE = {"plant": {"non_decision_time": {"uniform": [0, 1.1]}}}
FAULTS = {
    "a middling draw": (second(40, mouse=picky(0.4, 0.6)), "not this level"),
    "an extreme draw among many": (second(2000, mouse=picky(0.998, 1)), "not this level"),
    "two draws together": (
        second(2000, mouse=LATE, task={"timeout": {"uniform": [1, 2]}}),
        "timeout must be",
    ),
    "a unit that a few mice lack": (
        second(
            500,
            mouse={"policy": {"units": {"choice": [8] * 50 + [2]}}},
            interventions={"i": {"silence": [5], "mice": {"first": 100}}},
        ),
        "the units are 0 to 1",
    ),
    "two interventions that meet late": (
        second(
            9,
            interventions={
                "i": setting("task.timeout", 1, mice=[2, 7], sessions=[1, 3]),
                "j": setting("plant.non_decision_time", 2, mice=[3, 7], sessions=[2, 3], trials=2),
            },
        ),
        "timeout must be",
    ),
    "a recording's variable": (
        second(3, record={"r": {"variables": "belief.man", "groups": "b", "mice": 3}}),
        "group 'b' has no",
    ),
    "a recording's selection": (
        second(
            3,
            record={"r": {"variables": "belief.mean", "groups": "b", "trials": {"step": 10**30}}},
        ),
        "record.r",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_validate_refuses_what_run_would(name):
    scenario, message = FAULTS[name]
    with pytest.raises(ms.InputError, match=message):
        ms.validate(scenario)
    with pytest.raises(ms.InputError, match=message):
        ms.run(scenario, "out", engine="python", progress=pytest.fail)


def test_interventions_that_never_meet_pass():
    plans = {
        "i": setting("task.timeout", 1, trials=1),
        "j": setting("plant.non_decision_time", 2, trials=2),
    }
    assert ms.run(second(2, interventions=plans), "out", engine="python").complete


def test_a_damaged_saved_mouse_is_found_whichever_it_is():
    ms.run(small(2, save_mice=True), "first", mice=4, engine="python")
    with open("first/saved/0000002.npz", "r+b") as file:
        file.truncate(50)
    with pytest.raises(ms.InputError, match=r"0000002\.npz"):
        ms.validate(second(4, start_from="first"))


def test_few_of_many_mice_are_assembled(monkeypatch):
    made = []
    monkeypatch.setattr(checking, "_rehearse", lambda mouse, _: made.append(mouse.name) or set())
    ms.validate("paper", {"cohort.*.size": 10_000})
    assert len(made) == 1
    ms.validate("ibl", {"cohort.*.size": 1000})
    assert 2 < len(made) < 50
