import os

import numpy as np
import pandas as pd
import pytest
from helpers import cli, small

import mousesim as ms
from mousesim import analysis
from mousesim.engine.compiler import programs

BLOCKS = [{"name": "test", "sessions": 2, "trials": 200, "blocks": "IBLBlocks"}]


def test_each_point_is_the_run_that_set_would_give():
    scenario = small(protocol=BLOCKS, cohort=[{"name": "a", "size": 2}, {"name": "b"}])
    direct = ms.Cohort(scenario, **{"sensor.noise": 1.0, "plant.bound": 4}).run().trials
    before = dict(programs._programs)
    table = ms.sweep(
        scenario, "out", grid={"sensor.noise": [0.1, 1.0], "plant.bound": np.arange(2, 5)}
    )
    assert programs._programs == before
    assert table.equals(pd.read_parquet("out/sweep.parquet")) and len(table) == 18
    last, expected = (
        table[table.point == 5].reset_index(drop=True),
        analysis.summary(analysis.under_test(direct)),
    )
    assert (last["sensor.noise"][0], last["plant.bound"][0]) == (1, 4)
    pd.testing.assert_frame_equal(last[expected.columns], expected)
    trials = pd.read_parquet("out/trials")
    assert trials[trials.point == 5].drop(columns="point").reset_index(drop=True).equals(direct)
    assert len({tuple(own.contrast) for _, own in trials.groupby("point")}) == 1
    assert "shift.png" in os.listdir("out/report")
    with pytest.raises(ms.InputError, match="is a sweep"):
        ms.Run("out")


def test_a_sample_covers_its_ranges_evenly():
    ranges = {"learning_rule.learning_rate": (1e-4, 1e-2, "log"), "policy.units": (1, 4, "int")}
    table = ms.sweep(
        small(3), "out", ranges=ranges, points=36, summaries_only=True, statistics=["no_choice"]
    )
    counts = np.histogram(np.log10(table["learning_rule.learning_rate"]), 4, (-4, -2))[0]
    assert list(counts) == [9] * 4 and table["policy.units"].value_counts().between(7, 11).all()
    assert not os.path.exists("out/trials") and sorted(os.listdir("out/report")) == [
        "no_choice.pdf",
        "no_choice.png",
        "panels",
    ]


def test_the_command_resumes_and_refuses(capsys, undrawn):
    base = (
        "sweep",
        "paper",
        "--mice",
        1,
        "--set",
        "protocol.*.trials=5",
        "--engine",
        "python",
        "--out",
        "out",
    )
    grid = "--grid", "policy.activation=tanh,relu"
    assert cli(capsys, *base, *grid)[0] == 0
    whole = pd.read_parquet("out/sweep.parquet")
    os.remove("out/summaries/0000001.parquet")
    kept = os.stat("out/summaries/0000000.parquet").st_mtime_ns
    assert cli(capsys, *base, *grid, "--resume")[0] == 0
    assert pd.read_parquet("out/sweep.parquet").equals(whole)
    assert os.stat("out/summaries/0000000.parquet").st_mtime_ns == kept
    for arguments, message in [
        (("--grid", "policy.activation=relu,tanh", "--resume"), "was 'tanh' and is now 'relu'"),
        (("--grid", "sensor.noise=1,-1", "--overwrite"), "must be at least 0"),
        (("--range", "sensor.noise=0,1", "--overwrite"), "go together"),
        (("--range", "sensor.noise=0,1,log", "--points", 3, "--overwrite"), "a range is"),
    ]:
        status, _, error = cli(capsys, *base, *arguments)
        assert status == 2 and message in error
    assert pd.read_parquet("out/sweep.parquet").equals(whole)
