"""What is read for every task: forced trials, amounts of reward, lasers and replayed columns."""

import pandas as pd
import pytest
from helpers import write
from real_trials import ALF, imported, made_up, save_alf, saved

import mousesim as ms


def bandit(text, **mapping):
    return imported(write("m.csv", text), task="bandit", mapping=mapping)


@pytest.mark.parametrize(
    ("name", "cells", "mapping"),
    [
        ("forced", ["1", "0", ""], {}),
        ("Forced Choice", ["True", "False", "False"], {}),
        ("isForced", ["yes", "no", "no"], {}),
        ("free_choice", ["0", "1", "1"], {}),
        ("Type", "FCC", {"columns": {"forced": "Type"}, "values": {"forced": {"F": 1, "C": 0}}}),
    ],
)
def test_forced_trials(name, cells, mapping):
    rows = "".join(f"L,1,{cell}\n" for cell in cells)
    trials = bandit(f"choice,rewarded,{name}\n{rows}", **mapping)
    assert trials.forced.dtype == bool and trials.forced.tolist() == [True, False, False]
    assert "1 trials are forced" in ms.Run("out").summary


def test_forced_trials_of_the_wheel_in_a_published_format_and_in_some_files_only():
    save_alf("lab/a", forced=[0, 1, 0, 0])
    saved(made_up(2), "lab/b.csv")
    trials = imported("lab")
    assert trials.forced.dtype == bool and trials.forced.tolist() == [0, 1, 0, 0, 0, 0]
    assert "forced" not in imported(ALF)


def test_the_side_that_was_forced_is_not_taken_for_a_flag():
    text = "choice,rewarded,forced\nL,1,-1\nR,0,1\nR,0,0\n"
    with pytest.raises(ms.InputError, match="line 2: forced '-1' is neither true nor false"):
        bandit(text)
    assert bandit(text, values={"forced": {-1: 1}}).forced.tolist() == [True, True, False]


@pytest.mark.parametrize("name", ["reward", "Rewarded"])
@pytest.mark.parametrize("amounts", [[25, -25, 25], [2.5, 0, 0], [0, -3, 0.2]])
def test_amounts_are_kept_and_those_above_0_are_rewards(name, amounts):
    trials = imported(pd.DataFrame({"choice": [1, -1, 1], name: amounts}), task="bandit")
    assert trials.reward.dtype == float and trials.reward.tolist() == amounts
    assert trials.rewarded.tolist() == [amount > 0 for amount in amounts]
    pd.testing.assert_frame_equal(imported(trials, task="bandit")[trials.columns], trials)


def test_a_column_of_0_and_1_is_the_outcome_and_no_amount():
    trials = bandit("choice,reward\nL,1\nR,0\nmiss,\n")
    assert trials.rewarded.tolist() == [True, False, False] and trials.reward.isna().all()
    with pytest.raises(ms.InputError, match="line 3: reward '' is missing, though a choice"):
        bandit("choice,reward\nL,1\nR,\n")
    assert bandit("choice,rewarded\nL,1\nR,-1\n").reward.isna().all()
    assert bandit("choice,reward\nL,1\nR,-1\n").reward.tolist() == [1, -1]


@pytest.mark.parametrize("codes", ["1 2 2", "0 1 2", "2 3 3"])
def test_codes_for_outcomes_are_not_taken_for_amounts(codes):
    text = "choice,rewarded\n" + "".join(f"L,{code}\n" for code in codes.split())
    with pytest.raises(ms.InputError, match="is neither true nor false"):
        bandit(text)
    for columns in ({"reward": "rewarded"}, {"reward": "rewarded", "rewarded": "rewarded"}):
        assert bandit(text, columns=columns).reward.tolist() == [*map(int, codes.split())]


def test_an_outcome_with_a_column_of_its_own_is_believed():
    trials = bandit("choice,rewarded,reward\nL,1,3\nR,0,\nR,0,-1\nL,1,0\n")
    assert trials.rewarded.tolist() == [1, 0, 0, 1] and trials.reward.tolist() == [3, 0, -1, 0]
    with pytest.raises(ms.InputError, match="line 3: reward '' is missing on a rewarded trial"):
        bandit("choice,rewarded,reward\nL,1,3\nR,1,\n")
    with pytest.raises(ms.InputError, match="line 3: reward '3 ul' is not a number"):
        bandit("choice,rewarded,reward\nL,1,3\nR,1,3 ul\n")


def test_the_size_on_offer_is_not_what_the_animal_got():
    trials = bandit("choice,rewarded,reward\nL,1,3\nR,0,3\n")
    assert trials.reward.isna().all() and trials["lab.reward"].tolist() == [3, 3]
    with pytest.raises(ms.InputError, match=r"(?s)has no column rewarded.*rewarded: outcome"):
        bandit("choice,outcome,reward\nL,1,3\nR,0,3\n")
    varying = "choice,rewarded,reward\nL,1,8\nR,0,2\n"
    with pytest.raises(ms.InputError, match="line 3: reward '2' is above 0 where rewarded is"):
        bandit(varying)
    assert bandit(varying, columns={"reward": "reward"}).reward.tolist() == [8, 2]
    assert bandit(varying, columns={"reward": None}).reward.isna().all()
    worded = bandit("choice,rewarded,reward\nL,1,milk\nR,0,water\n")
    assert worded["lab.reward"].tolist() == ["milk", "water"]


def test_amounts_tell_the_wheel_what_was_correct():
    table = made_up()
    trials = imported(table.drop(columns="correct").assign(Reward=1.5 * table.correct))
    assert list(trials.correct) == list(table.correct) == list(trials.reward / 1.5)


def test_a_laser_is_an_intervention():
    alf = save_alf("m", laserStimulation=[0, 1, 0, 0])
    assert imported(alf).intervention.tolist() == ["", "laserStimulation", "", ""]
    assert "intervention" not in imported(alf, mapping={"columns": {"intervention": None}})
    table = made_up(2, Opto=["off", "on"], drug=[1, 1], laser_power=[0, 1])
    labels = imported(table, mapping={"conditions": {"drug": [0, 1]}}).intervention
    assert labels.tolist() == ["", "Opto"]
    assert imported(made_up(2, laser=1)).intervention.tolist() == ["laser", "laser"]
    assert "intervention" not in imported(made_up(2, laser=0))
    powers = bandit("choice,rewarded,laser\nL,1,0\nchoice,rewarded,laser\nR,0,5\n")
    assert powers.intervention.tolist() == ["", "laser=5"]


class Sized(ms.BanditTask):
    size: float = ms.State(1.0)

    @classmethod
    def replayed_columns(cls):
        return [*super().replayed_columns(), "size"]


def test_a_replayed_name_that_is_no_column_is_imported_or_refused():
    table = pd.DataFrame({"choice": [1, -1], "rewarded": [1, 0], "Drop": [2.5, 4]})
    trials = imported(table, task=Sized, mapping={"columns": {"size": "Drop"}})
    assert trials["size"].tolist() == [2.5, 4]
    assert imported(table.rename(columns={"Drop": "Size"}), task=Sized)["size"].tolist() == [2.5, 4]
    for lacking in (table, table.assign(size=[1, None])):
        with pytest.raises(ms.InputError, match="trials with no size, which Sized replays"):
            imported(lacking, task=Sized)


def test_akams_mice(real_data):
    mapping = {"columns": {"rewarded": "outcome"}, "choices": {"left": "poke_4", "right": "poke_6"}}
    mapping["path"] = "{mouse}/{date}/trials.htsv"
    t = imported(real_data / "dopamine-akam", task="bandit", mapping=mapping)
    assert t.groupby("mouse").session.max().tolist() == [5] * 5
    counts = [len(t), (t.choice == 1).sum(), t.rewarded.sum(), t.forced.sum()]
    assert counts == [8725, 4131, 4638, 2182]
