import numpy as np
import pandas as pd
import pytest
import scipy.stats
from helpers import small, write

import mousesim as ms


def under(blocks, **phase):
    scenario = small(protocol=[{"name": "test", "blocks": blocks, **phase}])
    return ms.Mouse(None, scenario).run().trials


def test_ibl_blocks_follow_the_rigs_law():
    trials = under("IBLBlocks", sessions=40, trials=3000)
    assert (trials.p_right.eq(0.5) == (trials.trial <= 90)).all()
    assert set(trials.p_right) == {0.2, 0.5, 0.8}
    assert set(trials.query("trial == 91").p_right) == {0.2, 0.8}
    blocks = trials.groupby((trials.p_right.diff() != 0).cumsum()).trial.agg(["first", "size"])
    lengths = blocks.query("90 < first < 2900")["size"]
    redrawn = np.random.default_rng(0).exponential(60, 200_000)
    redrawn = np.floor(redrawn[(redrawn >= 20) & (redrawn <= 100)])
    assert (lengths.min(), lengths.max()) == (20, 99)
    assert scipy.stats.ks_2samp(lengths, redrawn).pvalue > 0.01
    zero = trials.query("contrast == 0")
    assert len(zero) / len(trials) == pytest.approx(0.2, abs=0.01)
    for p_right, sides in zero.groupby("p_right").side:
        assert (sides == 1).mean() == pytest.approx(p_right, abs=0.04)
    assert not np.signbit(zero.contrast).any()


def test_fixed_blocks_alternate():
    p = under({"type": "FixedBlocks", "length": 5}, trials=20).p_right.to_numpy().reshape(4, 5)
    assert (p == p[:, :1]).all()
    assert list(p[:, 0]) in ([0.2, 0.8] * 2, [0.8, 0.2] * 2)


def test_an_explicit_list_repeats_and_sets_the_default_length():
    blocks = {
        "type": "ExplicitBlocks",
        "blocks": [{"trials": 2, "p_right": 1}, {"trials": 1, "p_right": 0}],
    }
    assert list(under(blocks, trials=5, sessions=2).side) == [1, 1, -1, 1, 1] * 2
    assert len(under(blocks)) == 3


def test_rewards_and_times_add_up():
    task = {
        "timeout": 0.4,
        "rewards": {"correct": 7, "wrong": -3, "timeout": -20, "per_tick": -0.1},
    }
    trials = ms.Mouse(None, small(300, task=task), **{"plant.non_decision_time": 0.25}).run().trials
    assert set(trials.choice) == {-1, 0, 1}
    assert (trials.correct == (trials.choice == trials.side)).all()
    outcome = np.select([trials.choice == 0, trials.correct], [-20, 7], -3)
    np.testing.assert_allclose(trials.reward, outcome - 0.1 * trials.n_ticks)
    np.testing.assert_allclose(trials.response_time, 0.25 + 0.01 * trials.n_ticks)
    assert set(trials.query("choice == 0").n_ticks) == {15}


def test_the_wheel_moves_only_while_engaged():
    record = {"w": {"every": "tick", "variables": ["plant.position", "action", "engaged"]}}
    ticks = (
        ms.Mouse(None, small(200, record=record), **{"attention.engaged_time": 0.05})
        .run()
        .recording("w")
    )
    moved = ((ticks.action - 1) * ticks.engaged).groupby(ticks.trial).cumsum()
    assert (moved == ticks["plant.position"]).all() and not ticks.engaged.all()


CSV = """\
trial_num,session_num,stim_probability_left,contrast,position,response_choice,trial_correct,reaction_time
1,3,0.5,0.0625,-35.0,-1,1.0,0.7
2,3,0.8,0.0,35.0,1,1.0,0.3
4,3,0.2,0.0,-0.0,0,0.0,
1,7,0.8,1.0,35.0,-1,0.0,0.2
"""


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace(",", ";").replace(".", ","),
        "Mouse 12\n\n" + CSV.upper().replace(",", "\t") + "\t\t\n\n",
    ],
)
def test_replay_shows_a_files_own_stimuli(text):
    trials = under({"type": "Replay", "file": write("m.csv", text)})
    assert trials[["session", "p_right", "side", "contrast"]].to_numpy().tolist() == [
        [1, 0.5, -1, -0.0625],
        [1, 0.2, 1, 0],
        [1, 0.8, 1, 0],
        [2, 0.2, 1, 1],
    ]


@pytest.mark.parametrize(
    ("text", "phase", "message"),
    [
        (CSV.replace("0.0625", "six"), {}, "line 2: contrast 'six' is not a number"),
        (CSV.replace("position", "where"), {}, "has no column position"),
        (CSV, {"sessions": 3}, "has 2 sessions, not 3"),
    ],
)
def test_replay_names_what_is_wrong(text, phase, message):
    with pytest.raises(ms.InputError, match=message):
        under({"type": "Replay", "file": write("m.csv", text)}, **phase)


def test_replay_of_a_real_mouse(real_data):
    file = real_data / "ibl-mice" / "KS014.csv"
    real, trials = pd.read_csv(file), under({"type": "Replay", "file": file})
    np.testing.assert_array_equal(trials.contrast, real.contrast * np.sign(real.position))
    np.testing.assert_allclose(trials.p_right, 1 - real.stim_probability_left)
    assert trials.session.nunique() == real.session_num.nunique()


def test_replay_picks_a_mouse_from_an_imported_folder():
    write("lab/a.csv", CSV)
    write("lab/7.csv", CSV.replace("0.0625", "0.5"))
    ms.import_mice("lab", "real")
    assert under({"type": "Replay", "file": "real", "mouse": 7}).contrast[0] == -0.5
    with pytest.raises(ms.InputError, match="holds 2 mice"):
        under({"type": "Replay", "file": "real"})
