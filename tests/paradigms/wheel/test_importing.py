import datetime
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cli, small, write
from real_trials import ALF, EXPECTED, LAB, MAPPING, NAN, assert_expected, imported, save_alf

import mousesim as ms
from mousesim import analysis
from mousesim.paradigms.wheel import exporting


@pytest.mark.parametrize(
    ("path", "counts"),
    [
        ("ibl-mice", (692_731, 337_109, 2_329, 555_629)),
        ("alf/fixture-mouse", (7_844, 3_936, 19, 6_098)),
        ("alf/training-a", (881, 495, 0, 622)),
        ("alf/training-b", (617, 420, 0, 380)),
        ("alf/one-session.csv", (500, 242, 0, 415)),
        ("spikes-NYU-11", (425, 232, 2, 366)),
    ],
)
def test_real_data_match_their_known_counts(real_data, ibl_mice, path, counts):
    t = ibl_mice.trials if path == "ibl-mice" else imported(real_data / path)
    assert (len(t), (t.choice == 1).sum(), (t.choice == 0).sum(), t.correct.sum()) == counts
    assert set(t.side) == {-1, 1} and set(t.p_right) <= {0.2, 0.5, 0.8}
    if path == "alf/fixture-mouse":
        assert t.groupby("session").phase.first().to_list() == ["training"] * 5 + ["test"] * 6


def test_a_one_cache_with_arrays_tables_and_revisions():
    save_alf("one/lab/Subjects/KS1/2020-01-10/001/alf", choice=[0, 0, 0, 0])
    Path("one/lab/Subjects/KS1/2020-01-10/001/alf/#2021-01-01#").mkdir()
    np.save(
        "one/lab/Subjects/KS1/2020-01-10/001/alf/#2021-01-01#/_ibl_trials.choice.npy", ALF["choice"]
    )
    write("one/lab/Subjects/KS1/2020-01-09/2/alf/notes.csv", "not,trials")
    pd.DataFrame(ALF)[:2].to_parquet("one/lab/Subjects/KS1/2020-01-09/2/alf/_ibl_trials.table.pqt")
    save_alf("one/lab/Subjects/KS2/2020-01-01/001/alf/task_00")
    trials = imported("one")
    assert trials.groupby(["mouse", "session"]).size().to_dict() == {
        ("KS1", 1): 2,
        ("KS1", 2): 4,
        ("KS2", 1): 4,
    }
    assert_expected(trials.query("mouse == 'KS1' and session == 2"))
    assert trials.reward.isna().all() and trials.n_ticks.isna().all()


def test_training_probabilities_are_kept_but_are_no_blocks():
    trials = imported(save_alf("m", probabilityLeft=[0.5, 0.7, 0.1 + 0.2, 0.8]))
    assert set(trials.p_right) == {0.5} and set(trials.phase) == {"training"}
    assert trials.logged_p_right.to_list() == [0.5, 0.3, 0.7, 0.2]


def test_reversed_choices_are_put_right_and_noted():
    assert_expected(imported(save_alf("m", choice=[-1, 1, 1, 0])))
    assert "reversed" in ms.Run("out").info["notes"]["m"][0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"choice": [1, 1, -1, 0]}, "the reward does not follow"),
        ({"choice": [1, -1, 7, 0]}, "trial 3: choice '7' is not listed"),
        ({"choice": [1, -1]}, "differ in length"),
        ({"contrastLeft": [100, NAN, 0, NAN]}, "is not from 0 to 1"),
        ({"choice": np.array([{}] * 4, object)}, "cannot be read"),
    ],
)
def test_bad_alf_is_refused_and_nothing_is_written(changes, message):
    with pytest.raises(ms.InputError, match=re.escape(message)):
        imported(save_alf("m", **changes))
    assert not Path("out").exists()


@pytest.mark.parametrize("words", [("counter_clockwise", "clockwise"), ("left", "right"), None])
def test_nwb_under_new_and_old_names(words):
    pynwb = pytest.importorskip("pynwb")
    if words:
        table = {
            "gabor_stimulus_contrast": [100.0, 25.0, 0.0, 0.0],
            "gabor_stimulus_side": ["left", "right", "left", "right"],
            "mouse_wheel_choice": [
                {-1: words[0], 1: words[1], 0: "none"}[c] for c in ALF["choice"]
            ],
            "is_mouse_rewarded": [True, True, False, False],
            "probability_left": ALF["probabilityLeft"],
            "gabor_stimulus_onset_time": ALF["stimOn_times"],
            "choice_registration_time": ALF["response_times"],
        }
    else:
        old = "contrast_left contrast_right choice feedback_type probability_left stim_on_time response_time"
        table = dict(zip(old.split(), ALF.values(), strict=True))
    for day in (2, 1):
        start = datetime.datetime(2020, 1, day, tzinfo=datetime.UTC)
        file = pynwb.NWBFile(
            "a session", str(day), start, subject=pynwb.file.Subject(subject_id="KS9")
        )
        for name in table:
            file.add_trial_column(name, name)
        for i in range(4 // day):
            file.add_trial(
                start_time=float(i), stop_time=i + 1.0, **{k: v[i] for k, v in table.items()}
            )
        with pynwb.NWBHDF5IO(f"{3 - day}.nwb", "w") as writer:
            writer.write(file)
    trials = imported(["1.nwb", "2.nwb"])
    assert set(trials.mouse) == {"KS9"} and len(trials) == 6
    assert_expected(trials[trials.session == 1])


@pytest.mark.parametrize(
    "text",
    [
        LAB,
        "\ufeffWeek 3;\r\n\r\n"
        + LAB.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
        + ";;;;;;;\r\n",
        LAB.replace("Animal,Date", '" ANIMAL ",date')
        .replace(",R,", ", r ,")
        .replace(",25,", ",25%,"),
        LAB.replace("2024-03-13", "45364")
        .replace("2024-03-02", "45353")
        .replace("1234.5", '"1,234.5"')
        .replace(",,0,,", ",,,,"),
        LAB.replace("2024-03-13", "13/03/2024").replace("2024-03-02", "02/03/2024"),
        LAB.replace("2024-03-13", "13 Mar 2024")
        .replace("2024-03-02", "2 Mar 2024")
        .replace(",1,", ",TRUE,"),
    ],
)
def test_a_labs_own_table_however_it_was_saved(text):
    trials = imported(write("lab.csv", text), mapping=MAPPING)
    assert trials.session.to_list() == [1, 2, 2, 2, 2] and trials.response_time[0] == 1.2345
    assert_expected(trials[1:])


@pytest.mark.parametrize(
    ("text", "changes", "message"),
    [
        (LAB, {"choices": {"left": "cw", "right": "ccw"}}, "left and right are reversed"),
        (LAB, {"contrast_unit": "fraction"}, "contrast_unit: percent"),
        (LAB, {"colums": {}}, "did you mean 'columns'"),
        (LAB.replace("ccw", "up"), {}, "line 2: Resp 'up' is not listed"),
        (LAB.replace("250,", "250,x,"), {}, "line 3: 9 cells"),
        (LAB.replace(",1234.5,", ',"1,234",'), {}, "could be thousands or a decimal"),
        (
            LAB.replace("2024-03-13", "01/04/2024", 2)
            .replace("2024-03-13", "03/01/2024")
            .replace("2024-03-02", "02/03/2024"),
            {},
            "day or month first",
        ),
        (LAB.partition("\n")[0], {}, "no trials"),
    ],
)
def test_an_ambiguous_table_is_refused(text, changes, message):
    with pytest.raises(ms.InputError, match=re.escape(message)):
        imported(write("lab.csv", text), mapping=MAPPING | changes)


def test_zero_is_not_guessed_to_mean_no_choice():
    with pytest.raises(ms.InputError, match="could mean left or no choice"):
        imported(write("lab.csv", "contrast,choice\n-1,0\n1,1\n"))


def turned_to(threshold, folder, settings=None, place="raw_behavior_data"):
    """The imported position at each choice, in a session whose wheel turned `threshold` mm."""
    onsets, choices = 2.0 * np.arange(24), np.tile([1, -1], 12)
    sides = {"contrastLeft": np.where(choices == 1, 1, NAN)}
    sides["contrastRight"] = np.where(choices == 1, NAN, 1)
    times = {"stimOn_times": onsets, "response_times": onsets + 1}
    others = {"choice": choices, "feedbackType": np.ones(24), "probabilityLeft": np.full(24, 0.5)}
    save_alf(f"m/2024-03-13/001/{folder}", **sides, **times, **others)
    positions = np.column_stack([np.zeros(24), -choices * threshold / 31]).ravel()
    np.save(f"m/2024-03-13/001/{folder}/_ibl_wheel.timestamps.npy", np.arange(48.0))
    np.save(f"m/2024-03-13/001/{folder}/_ibl_wheel.position.npy", positions)
    if settings:
        write(f"m/2024-03-13/001/{place}/_iblrig_taskSettings.raw.json", settings)
    run = ms.import_mice("m", "out")
    return run.info["skipped"] or run.recording("sample.wheel").query("time == 1").position.abs()


@pytest.mark.parametrize(
    ("threshold", "folder", "settings", "place", "position"),
    [
        (4.375, "alf", '{"STIM_GAIN": 8.0}', "raw_behavior_data", 1),
        (4.375, "alf", '{"STIM_GAIN": 4.0}', "raw_task_data_00", 0.5),
        (
            10,
            "alf/task_01",
            '{"STIM_GAIN": -2.5, "STIM_POSITIONS": [-50, 50]}',
            "raw_task_data_01",
            0.5,
        ),
        (4.375 * 1.03, "alf", None, "", 1.03),
        (8.75, "alf", None, "", 1),
    ],
)
def test_the_wheels_threshold_is_the_sessions_own(threshold, folder, settings, place, position):
    np.testing.assert_allclose(turned_to(threshold, folder, settings, place), [position] * 24)


@pytest.mark.parametrize("settings", ["{", "[]", "{}", '{"STIM_GAIN": 0}', '{"STIM_GAIN": NaN}'])
def test_a_wheel_is_not_read_by_damaged_settings(settings):
    (reason,) = turned_to(8.75, "alf", settings)
    assert "taskSettings" in reason or "STIM_GAIN" in reason
    assert len(ms.Run("out").trials) == 24


class AlwaysRight(ms.Policy):
    def act(self, inputs, rng):
        return 2


def test_an_always_right_mouse_is_still_so_after_export_and_import():
    ms.run(
        small(),
        "run",
        overrides={"policy": AlwaysRight, "learning_rule": "NoLearning"},
        engine="python",
    )
    (folder,) = ms.export_alf("run", "alf", wheel=False)
    assert set(pd.read_parquet(folder / "_ibl_trials.table.pqt").choice) == {-1}
    assert set(imported("alf").choice) == {1}


def test_one_reads_an_export_and_import_brings_it_back(capsys, monkeypatch):
    monkeypatch.setattr(exporting, "_READ", 70)
    monkeypatch.setattr(exporting, "_SIMULATED", 100)
    protocol = [{"name": "test", "sessions": 2, "trials": 150, "blocks": "IBLBlocks"}]
    groups = [{"name": "../x"}, {"name": "__/x"}]
    run = ms.run(
        small(protocol=protocol, cohort=groups), "run", overrides={"plant.non_decision_time": 0.1}
    )
    assert cli(capsys, "export", "run", "--out", "alf")[0] == 0
    assert cli(capsys, "export", "run", "--out", "alf")[0] == 2
    assert (
        "2 mice in back: 4 sessions, 600 trials" in cli(capsys, "import", "alf", "--out", "back")[1]
    )
    back, columns = ms.Run("back"), ["session", "trial", *EXPECTED]
    pd.testing.assert_frame_equal(back.trials[columns], run.trials[columns])
    moves = [
        analysis.movements(
            analysis.wheel_traces(r.recording("sample.wheel").query("session == 2")), r.trials
        )
        for r in (run, back)
    ]
    pd.testing.assert_frame_equal(moves[0].iloc[:, 2:], moves[1].iloc[:, 2:])
    for changed in (run.trials[:150], run.trials[:299], run.trials[:300].assign(n_ticks=1)):
        changed.to_parquet(run.files()[0])
        with pytest.raises(ms.InputError, match="no longer gives the same trials"):
            ms.export_alf("run", "other")
    alf = pytest.importorskip("one.alf.io")
    folder = sorted(Path("alf").rglob("alf"))[0]
    trials, wheel = (alf.load_object(folder, name, namespace="ibl") for name in ("trials", "wheel"))
    assert trials.check_dimensions == 0 and trials.intervals.shape == (150, 2)
    assert (np.diff(wheel.timestamps) > 0).all()
    np.testing.assert_array_equal(trials.rewardVolume > 0, trials.feedbackType == 1)
    answered = trials.choice != 0
    assert (trials.stimOn_times < trials.firstMovement_times)[answered].all()
    assert (trials.firstMovement_times <= trials.response_times + 1e-9)[answered].all()
    turned = np.diff(
        np.interp([trials.stimOn_times, trials.response_times], wheel.timestamps, wheel.position),
        axis=0,
    )[0]
    np.testing.assert_allclose(turned, -trials.choice * 8.75 / 31, atol=1e-6)
    assert len(list(alf.iter_sessions("alf"))) == 4
