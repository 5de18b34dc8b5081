"""Whose trials they are, and in what order."""

import re
import uuid

import numpy as np
import pandas as pd
import pytest
from real_trials import ALF, NAN, assert_expected, imported, in_sessions, made_up, places, saved

import mousesim as ms
from mousesim import analysis
from mousesim.numerics.history import trace


def notes():
    return "\n".join(note for own in ms.Run("out").info["notes"].values() for note in own)


@pytest.mark.parametrize(
    "labels",
    [
        ["231229", "240105", "240131", "240201"],
        ["20231229", "20240105", "20240131", "20240201"],
        ["29122023", "05012024", "31012024", "01022024"],
        ["day1", "Day 2", "day10", "day11"],
        ["w1d2", "w1d10", "w2d1", "w10d1"],
        ["2023-12-29", "05/01/2024", "31/01/2024", "1 Feb 2024"],
        ["12/29/23", "1/5/24", "1/31/24", "2/1/24"],
        ["29-Dec-23", "05-Jan-24", "January 31, 2024", "2024_Feb_01_0930"],
        ["2024-01-05 9:30 AM", "2024-01-05 11:00 AM", "2024-01-05 1:00 PM", "2024-01-06"],
        ["KS4_2024-01-05_1", "KS4_2024-01-05_2", "KS4_2024-01-05_10", "KS4_2024-01-06_1"],
        ["45289", "45296", "45322", "45323"],
        ["-2", "-1", "1", "2"],
        ["2", "2.5", "10", "100000"],
    ],
)
def test_sessions_come_in_their_true_order(labels):
    listed = [2, 0, 3, 1]
    trials = imported(saved(in_sessions([labels[i] for i in listed])))
    assert [listed[place] for place in places(trials)] == [0, 1, 2, 3]
    assert list(trials.session.unique()) == [1, 2, 3, 4]


def test_sessions_keep_their_numbers_unless_the_dates_disagree():
    table = in_sessions([7, 3])
    assert list(imported(table).session.unique()) == [3, 7]
    trials = imported(table.assign(Date=np.where(table.session == 7, "2024-01-01", "2024-02-01")))
    assert places(trials) == [0, 1] and list(ms.Run("out").sessions.label) == [
        "2024-01-01 / 7",
        "2024-02-01 / 3",
    ]


def test_one_date_in_two_spellings_is_one_session():
    assert imported(in_sessions(["2024-03-13", "13/03/2024"])).session.nunique() == 1


@pytest.mark.parametrize(
    ("labels", "message", "settled", "expected"),
    [
        (["13-Mar", "28-Feb"], "sessions: [", {"sessions": ["28-Feb", "13-Mar"]}, [1, 0]),
        (["01/02/2024", "02/01/2024"], "date_order", {"date_order": "dmy"}, [1, 0]),
        (
            ["day10", "day2", "probe"],
            "sessions: [",
            {"sessions": ["day2", "probe", "day10"]},
            [1, 2, 0],
        ),
        (
            ["2024-03-13", "later"],
            "which is no date",
            {"sessions": ["later", "2024-03-13"]},
            [1, 0],
        ),
    ],
)
def test_an_ambiguous_order_is_settled_in_the_mapping(labels, message, settled, expected):
    with pytest.raises(ms.InputError, match=re.escape(message)):
        imported(in_sessions(labels))
    assert places(imported(in_sessions(labels), mapping=settled)) == expected


def test_one_mouses_dates_settle_anothers():
    mice = [
        in_sessions(["01/02/2024", "02/01/2024"], mouse="a"),
        in_sessions(["13/02/2024"], mouse="b"),
    ]
    assert places(imported(pd.concat(mice)).query("mouse == 'a'")) == [1, 0]


def test_names_with_no_order_stay_as_listed_with_a_note():
    assert places(imported(in_sessions(["pre", "post"]))) == [0, 1] and "table's order" in notes()


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p"]
)
def test_a_time_on_every_trial(spelling):
    starts = pd.to_datetime(["2024-03-14 23:55", "2024-03-13 10:00", "2024-03-13 15:00"])
    clocks = [pd.date_range(start, periods=100 + i, freq="7s") for i, start in enumerate(starts)]
    table = pd.concat(made_up(len(own), When=own.strftime(spelling)) for own in clocks)
    trials = imported(saved(table), mapping={"columns": {"session": "When"}})
    assert trials.groupby("session").size().to_list() == [101, 102, 100]


def test_a_column_that_changes_on_every_trial_is_no_session():
    with pytest.raises(ms.InputError, match="would have 40 sessions in 40 trials"):
        imported(made_up(session=np.arange(40) * 3.7))


def subject_table():
    """As `load_aggregate` gives it."""
    days = {"2020-02-01 09:00": 4, "2020-01-05 10:30": 3, "2020-01-05 09:00": 2}
    tables = [
        pd.DataFrame(ALF)[:size].assign(
            session=str(uuid.UUID(int=day)), session_start_time=pd.Timestamp(start)
        )
        for day, (start, size) in enumerate(days.items())
    ]
    habituation = tables[0].assign(
        choice=NAN, session="h", session_start_time=pd.Timestamp("2020-01-01")
    )
    return pd.concat([*tables, habituation], ignore_index=True)


def test_ibls_table_of_all_a_subjects_trials(tmp_path):
    table, folder = subject_table(), tmp_path / "Subjects/lab/KS1"
    (folder / "#2024-01-01#").mkdir(parents=True)
    table[:2].to_parquet(folder / "_ibl_subjectTrials.table.pqt")
    table.to_parquet(
        file := folder / f"#2024-01-01#/_ibl_subjectTrials.table.{uuid.UUID(int=9)}.pqt"
    )
    for data in ("Subjects", file, {"KS1": table}, {"KS1": table.set_index("session")}):
        trials = imported(data)
        assert trials.groupby(["mouse", "session"]).size().to_dict() == {
            ("KS1", 1): 2,
            ("KS1", 2): 3,
            ("KS1", 3): 4,
        }
        assert_expected(trials[5:])
        assert "no choices" in ms.Run("out").info["skipped"][0]


EXPORT = pd.DataFrame(
    {
        "session_num": 1,
        "trial_num": [1, 2, 5, 6],
        "stim_probability_left": 0.5,
        "contrast": 1.0,
        "position": [-35, 35, 35, -35],
        "response_choice": [-1, 1, 1, 1],
        "trial_correct": [1, 1, 1, 0],
        "reaction_time": 0.4,
    }
)


@pytest.mark.parametrize("table", [EXPORT, pd.DataFrame(ALF).assign(trial_num=[1, 2, 5, 6])])
def test_ibls_columns_with_a_subject_and_a_session(table):
    whole = pd.concat(table.assign(subject=mouse, session=day) for mouse in "ab" for day in (4, 2))
    trials = imported(saved(whole))
    assert trials[["mouse", "session", "trial"]].to_numpy().tolist() == [
        [mouse, day, trial] for mouse in "ab" for day in (2, 4) for trial in (1, 2, 5, 6)
    ]


def test_a_column_of_animals_is_never_one_mouse():
    table = made_up(30, Animal=np.repeat(["a", "b", "c"], 10)).rename(columns={"choice": "Resp"})
    mapping = {"columns": {"choice": "Resp"}}
    assert list(imported(table, mapping=mapping).mouse.unique()) == ["a", "b", "c"]
    assert "mouse from Animal" in ms.Run("out").summary
    with pytest.raises(ms.InputError, match="ID may name several mice"):
        imported(table.rename(columns={"Animal": "ID"}), mapping=mapping)
    with pytest.raises(
        ms.InputError, match="has trial 1 twice: the table, row 1 and the table, row 11"
    ):
        imported(
            table.rename(columns={"Animal": "Who"}).assign(trial=[*range(1, 11)] * 3),
            mapping=mapping,
        )


def test_letter_case_makes_no_second_mouse():
    table = pd.concat([made_up(mouse="KS004", session=1), made_up(mouse="ks004 ", session=2)])
    assert set(imported(table).mouse) == {"KS004"} and "KS004 and ks004" in notes()


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("{mouse}/2024-03-{day:02}.csv", "{mouse}/{date}.csv"),
        ("{mouse}_2024-03-{day:02}_10h30.15.123.csv", "{mouse}_{date}.csv"),
        ("{mouse}/day{day}.csv", "{mouse}/{session}.csv"),
        ("{mouse}_202403{day:02}_101500.csv", "{mouse}_{date}.csv"),
    ],
)
@pytest.mark.parametrize("columns", [False, True])
def test_a_file_for_each_day(name, pattern, columns):
    for mouse in ("ZM_1", "ZM_2"):
        for day in (10, 2):
            table = made_up(day, **({"participant": mouse, "session": "001"} if columns else {}))
            saved(table, "lab/" + name.format(mouse=mouse, day=day))
    if not columns:
        with pytest.raises(ms.InputError, match=re.escape(f'path: "{pattern}"')):
            imported("lab")
    trials = imported("lab", mapping=None if columns else {"path": pattern})
    assert trials.groupby(["mouse", "session"]).size().to_dict() == {
        ("ZM_1", 1): 2, ("ZM_1", 2): 10, ("ZM_2", 1): 2, ("ZM_2", 2): 10,
    }  # fmt: skip


def test_a_path_gives_any_column_and_is_never_guessed():
    saved(made_up(), "lab/KO/ZM_1_b_day2.csv")
    with pytest.raises(ms.InputError, match="in two ways"):
        imported("lab", mapping={"path": "{mouse}_{session}"})
    mapping = {"path": "{line}/{mouse}_day{session}", "columns": {"group": "line"}}
    assert imported("lab", mapping=mapping).loc[0, ["mouse", "group", "session"]].to_list() == [
        "ZM_1_b",
        "KO",
        2,
    ]


def test_a_session_in_two_files_counts_once_and_one_in_two_parts_is_joined():
    table = made_up(mouse="a", session=1, trial=range(40))
    saved(table, "copies/a.csv")
    table.to_excel("copies/backup.xlsx")
    saved(table[:25], "parts/0.csv"), saved(table[25:], "parts/1.csv")
    pd.testing.assert_frame_equal(imported("parts"), imported("copies"))
    assert "backup.xlsx" in ms.Run("out").info["skipped"][0]
    saved(made_up(seed=1, mouse="a", session=1), "copies/other.csv")
    with pytest.raises(ms.InputError, match="cannot be put in order"):
        imported("copies")


def test_lags_go_by_trial_number():
    table = pd.DataFrame(
        {"contrast": 0, "side": [1, 1, 1, 1, -1, -1], "choice": [1, 1, 1, 1, -1, -1]}
    )
    filtered = table.drop([2, 3])
    for data in (filtered.assign(trial=[1, 2, 5, 6]), filtered, saved(filtered, index=True)):
        trials = imported(data)
        assert list(trials.trial) == [1, 2, 5, 6] and "2 trials are missing" in notes()
        assert analysis.summary(trials).repeat_after_reward[0] == 1
    columns = {name: own.to_numpy() for name, own in trials.items()}
    np.testing.assert_array_equal(trace(columns["choice"], columns, 0), [0, 1, 0, -1])
    whole = trace(np.array([1, 1, 0, 0, -1, -1]), {"session": np.ones(6), "trial": np.arange(6)}, 3)
    np.testing.assert_allclose(trace(columns["choice"], columns, 3), whole[[0, 1, 4, 5]])
