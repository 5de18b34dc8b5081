"""What the cells mean: codes, units, times and the lab's other columns."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from helpers import cli, write
from real_trials import ALF, LAB, NAN, assert_expected, imported, made_up, save_alf, saved

import mousesim as ms
from mousesim import analysis
from mousesim.report import write_report


def two_mice(**scales):
    tables = [made_up(mouse=name) for name in scales]
    return pd.concat(
        t.assign(response_time=t.response_time * s)
        for t, s in zip(tables, scales.values(), strict=True)
    )


@pytest.mark.parametrize("unit", [{}, {"time_unit": "s"}, {"time_unit": "ms"}])
def test_one_mouse_in_another_unit(unit):
    table = two_mice(a=1, b=1000)
    for data in (table, [saved(own, f"{name}.csv") for name, own in table.groupby("mouse")]):
        with pytest.raises(ms.InputError, match=r"looks like (ms|s)") as error:
            imported(data, mapping=unit)
        advice = re.search(r"alone, '(.*)'\. If", str(error.value))[1]
        trials = imported(data, mapping=write("mapping.yaml", advice))
        np.testing.assert_allclose(trials.response_time, two_mice(a=1, b=1).response_time)


def test_ibls_export_in_ms():
    header = "trial_num,session_num,stim_probability_left,contrast,position,response_choice,trial_correct,reaction_time"
    file = write("m.csv", f"{header}\n1,1,0.5,1,35,1,1,450\n2,1,0.5,1,-35,-1,1,300\n")
    with pytest.raises(ms.InputError, match="time_unit: ms"):
        imported(file)
    assert list(imported(file, mapping={"time_unit": "ms"}).response_time) == [0.45, 0.3]


@pytest.mark.parametrize(("unit", "marks"), [("s", 1), ("s", 30), ("ms", 8)])
def test_999_for_no_time(unit, marks):
    table = two_mice(a=1000 if unit == "ms" else 1)
    table.loc[: marks - 1, "response_time"] = 999
    with pytest.raises(ms.InputError, match=re.escape("no_time: [999]")):
        imported(table, mapping={"time_unit": unit})
    trials = imported(table, mapping={"time_unit": unit, "no_time": 999})
    assert trials.response_time.isna().sum() == marks and trials.response_time.max() < 5


def test_a_real_time_of_999_ms_is_kept():
    table = made_up(20_000).assign(response_time=lambda t: (1000 * t.response_time).round())
    assert (imported(table, mapping={"time_unit": "ms"}).response_time == 0.999).sum() >= 3


@pytest.mark.parametrize("choices", [{}, {"right": 1}, {"left": "L", "right": 1}])
def test_0_and_1_are_never_half_no_choice(choices):
    table = made_up().drop(columns="correct")
    coded = table.assign(choice=(table.choice == 1).astype(int))
    with pytest.raises(ms.InputError, match="could mean left or no choice"):
        imported(coded, mapping={"choices": choices})
    assert list(imported(coded, mapping={"choices": {"left": 0}}).choice) == list(table.choice)


def test_one_mouse_coded_otherwise_is_found_among_many():
    mice = [made_up(100, i, mouse=f"m{i}") for i in range(60)]
    with pytest.raises(ms.InputError, match="100 of 100 trials of m7"):
        imported(
            pd.concat(
                own.assign(choice=own.choice * (-1 if i == 7 else 1)) for i, own in enumerate(mice)
            )
        )


def test_a_missing_probability_leaves_the_blocks():
    left = np.repeat([0.5, 0.8, 0.2], 20)
    session = {name: np.tile(values, 15) for name, values in ALF.items()}
    trials = imported(
        save_alf("m", **session | {"probabilityLeft": np.where(np.arange(60) == 30, NAN, left)})
    )
    np.testing.assert_allclose(trials.p_right, 1 - left)
    assert set(trials.phase) == {"test"} and np.isnan(trials.logged_p_right[30])


def test_probability_left_in_a_table_of_ones_own():
    assert set(imported(made_up(probabilityLeft=0.7)).p_right) == {0.3}


def test_the_go_cue_stands_in_for_the_stimulus():
    trials = imported(save_alf("m", stimOn_times=[NAN, 5, 9, NAN], goCue_times=[1, 0, 0, NAN]))
    assert_expected(trials)
    assert (
        "1 trials have no stimOn_times, so goCue_times stands in"
        in ms.Run("out").info["notes"]["m"]
    )


def test_a_nan_choice_is_no_choice():
    changed = ALF | {"choice": [1, -1, -1, NAN]}
    for data in (save_alf("m", **changed), changed, saved(pd.DataFrame(changed))):
        assert_expected(imported(data))


def test_words_for_outcomes():
    table = made_up()
    coded = table.assign(correct=np.where(table.correct, "water", "noise"))
    with pytest.raises(ms.InputError, match=re.escape("values: {correct")):
        imported(coded)
    trials = imported(coded, mapping={"values": {"correct": {"Water": 1, "noise": 0}}})
    assert list(trials.correct) == list(table.correct)


def test_the_draft_mapping_works_as_printed(capsys):
    status, _, message = cli(capsys, "import", write("lab.csv", "Week 3\n" + LAB), "--out", "out")
    assert status == 2 and "it has no column choice" in message
    trials = imported(
        "lab.csv", mapping=write("mapping.yaml", message[message.index("columns:") :])
    )
    assert_expected(trials[1:].assign(p_right=trials.Prior[1:]))
    assert set(trials.mouse) == {"m1"}


def test_a_draft_keeps_names_as_text_and_what_the_mapping_said():
    table = pd.read_csv(io.StringIO(LAB)).rename(columns={"Resp": "Resp: {a} #1"})
    with pytest.raises(ms.InputError) as error:
        imported(table, mapping={"columns": {"p_right": "Prior"}, "no_time": [0]})
    text = str(error.value)
    assert "no_time: [0]" in text
    assert_expected(
        imported(table, mapping=write("mapping.yaml", text[text.index("columns:") :]))[1:]
    )


def test_roitmans_monkey(real_data):
    mapping = {
        "columns": {"contrast": "coh", "choice": "trgchoice", "response_time": "rt"},
        "choices": {"left": 2, "right": 1},
    }
    trials, raw = (
        imported(real_data / "dots-roitman", mapping=mapping),
        pd.read_csv(real_data / "dots-roitman/monkey1.csv"),
    )
    assert list(trials.trial) == list(range(1, 2616)) and list(trials.correct) == list(raw.correct)
    np.testing.assert_array_equal(
        trials.contrast, raw.coh * (3 - 2 * raw.trgchoice) * (2 * raw.correct - 1)
    )


def test_other_columns_are_kept_with_one_type():
    saved(made_up(4, sex="F", cage="007", dose=1, reward=2.5, laser=True), "lab/a.csv")
    saved(made_up(4, Sex="M", dose="0,5", weight=21), "lab/b.csv", sep=";")
    trials = imported("lab").groupby("mouse").first()
    assert trials.sex.to_list() == ["F", "M"] and trials.dose.to_list() == [1, 0.5]
    assert trials.loc["a", ["cage", "lab.reward", "laser"]].to_list() == ["007", 2.5, True]
    assert trials.weight.isna().to_list() == [True, False] and trials.reward.isna().all()


def experiment():
    mice = [
        made_up(400, i, mouse=f"m{i}", genotype=["WT", "KO"][i % 2], laser=np.arange(400) % 2)
        for i in range(8)
    ]
    table = pd.concat(mice, ignore_index=True).drop(columns="correct")
    return table.assign(choice=np.where(table.laser, 1, table.choice))


def test_groups_and_conditions_are_compared_as_simulated_ones_are(undrawn):
    mapping = {"columns": {"group": "genotype"}, "conditions": ["laser"]}
    written = write_report(experiment(), out="out", mapping=mapping)
    assert all(title in written.summary for title in ("WT, no intervention", "KO, laser"))
    trials = ms.Run("out").trials
    assert list(trials.group.unique()) == ["WT", "KO"] and (trials.genotype == trials.group).all()
    accuracy = analysis.summary(trials).groupby("intervention").accuracy_1.mean()
    assert accuracy[""] > 0.99 and 0.4 < accuracy["laser"] < 0.6
    with pytest.raises(ms.InputError, match="its report goes inside it"):
        write_report("out", out="other")


def test_a_condition_needs_its_control_and_a_group_is_constant():
    table = experiment().assign(drug=lambda t: np.where(t.laser, "CNO+", "Saline"))
    with pytest.raises(ms.InputError, match="which is the control"):
        imported(table, mapping={"conditions": "drug"})
    labels = imported(table, mapping={"conditions": {"drug": "saline", "laser": 0}}).intervention
    assert set(labels) == {"", "drug=cno＋+laser"}
    with pytest.raises(ms.InputError, match=re.escape("'conditions: [drug]'")):
        imported(table, mapping={"columns": {"group": "drug"}})


def test_the_summary(capsys):
    days = [
        made_up(10, mouse="m1", date=day).assign(response_time=0.25)
        for day in ("2024-03-13", "2024-03-02")
    ]
    saved(table := pd.concat(days), "lab/a.csv")
    write("lab/notes.doc", "")
    status, text, _ = cli(capsys, "import", "lab", "--out", "out")
    lines, easy = [line.split() for line in text.splitlines()], table[table.contrast == 1]
    assert status == 0 and text.startswith("1 mouse in out: 2 sessions, 20 trials")
    assert ["m1", "real", "2", "2024-03-02", "2024-03-13", "20", f"{table.correct.mean():.1%}"] in [
        line[:7] for line in lines
    ]
    assert ["1", str(len(easy)), f"{easy.correct.mean():.1%}"] in [line[:3] for line in lines]
    assert "0.25 s" in text and "notes.doc" in text.partition("Skipped:")[2]
