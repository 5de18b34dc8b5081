"""A draft mapping says what the table tells, and leaves the rest to the user."""

import numpy as np
import pytest
import scipy.io
from helpers import write
from real_trials import imported

import mousesim as ms


def draft(path):
    with pytest.raises(ms.InputError, match="draft mapping") as error:
        imported(path, task="bandit")
    return str(error.value).partition("with that mapping:")[2]


def as_drafted(path):
    return imported(path, task="bandit", mapping=write("mapping.yaml", draft(path)))


@pytest.mark.parametrize(("high", "low"), [(25, -25), (2.5, 0)])
def test_outcomes_above_0_are_rewards(high, low):
    trials = as_drafted(write("m.csv", f"Resp,Outcome\nL,{high}\nR,{low}\nR,{high}\n"))
    assert trials.rewarded.tolist() == [1, 0, 1] and trials.reward.tolist() == [high, low, high]


@pytest.mark.parametrize(
    "rows",
    [
        "Resp,Outcome\nL,water\nR,puff",
        "Resp,Outcome\nL,1\nR,2",
        "Resp,Outcome\n1,1\n2,0",
        "Resp,Outcome\n0,1\n1,0",
        "Resp,Outcome\nleft,1\nright,0\ncentre,0",
        "ChoiceLeft,ChoiceRight,Outcome\n1,0,1\n0,0,0\n0,1,0",
    ],
)
def test_what_a_draft_cannot_know_stays_open(rows):
    with pytest.raises(ms.InputError, match=r"(?m)^# (choices|values): "):
        as_drafted(write("m.csv", rows))


@pytest.mark.parametrize(
    ("name", "cells", "sides"),
    [
        ("ChoiceLeft", "1 0 NaN", [-1, 1, 0]),
        ("ChoiceLeft", "1 1", [-1, -1]),
        ("choice_right", "True False", [1, -1]),
    ],
)
def test_a_side_in_a_columns_name_is_the_side_of_1(name, cells, sides):
    file = write("m.csv", f"{name},rewarded\n" + "".join(f"{c},0\n" for c in cells.split()))
    assert as_drafted(file).choice.tolist() == sides
    with pytest.raises(ms.InputError, match="under choices in the mapping"):
        imported(file, task="bandit", mapping={"columns": {"choice": name}})


def test_a_bpod_file_is_read_and_not_listed_as_skipped():
    custom = {"ChoiceLeft": [1, 0, 0], "Rewarded": [1, 0, 1], "LeftA": [1, 1, 1]}
    settings = {"LeftA": 1, "Weights": np.arange(5)}
    scipy.io.savemat("m.mat", {"SessionData": {"Custom": custom, "Settings": settings}})
    assert "session:" not in draft("m.mat")
    assert as_drafted("m.mat").choice.tolist() == [-1, 1, 1]
    assert not ms.Run("out").info["skipped"] and "no columns: Weights" in ms.Run("out").summary


def test_the_real_bpod_file(real_data):
    trials = as_drafted(real_data / "bpod")
    assert [len(trials), (trials.choice == 1).sum(), trials.rewarded.sum()] == [57, 55, 29]
    assert not ms.Run("out").info["skipped"]


@pytest.mark.parametrize("count", ["Motor_Turns", "Response_Count", "PortEntries"])
def test_a_count_in_an_event_log_is_no_choice(count):
    log = f"Event,{count},Reward_Time\nLeft,1,0\nPellet,2,2.5\nRight,1,0\n"
    text = draft(write("m.csv", log))
    assert "# choice: which column?" in text and "# rewarded: which column?" in text


def test_sessions_in_folders_where_correct_is_not_the_reward():
    for day, side in [("2023-11-14-095006", "R"), ("2023-11-13-114533", "L")]:
        rows = f"forced_choice\tchoice\tcorrect\toutcome\nTrue\t{side}\tTrue\tFalse\n"
        write(f"lab/m1/{day}/trials.htsv", rows)
    trials = as_drafted("lab")[["mouse", "session", "choice", "rewarded", "forced"]]
    assert trials.to_numpy().tolist() == [["m1", 1, -1, False, True], ["m1", 2, 1, False, True]]
