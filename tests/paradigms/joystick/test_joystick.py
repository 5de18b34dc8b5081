from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import LEAKY, cli, write

import mousesim as ms
from mousesim.report import write_report
from mousesim.studies import silencing

SMALL = {"policy.units": 64, "policy.layers": 2, "learning_rule.learning_rate": 0.001}


def moved(start, action):
    task = ms.JoystickTask()
    task.plant = plant = ms.Joystick()
    plant.x, plant.y = start
    plant.move(action, True, None)
    return plant.x, plant.y, task.touches_zone()


@pytest.mark.parametrize(
    ("start", "action", "expected"),
    [
        ((-0.9, 0.9), 0, (-0.9 + 1.2 * 0.3 * 0.6, 0.9, False)),
        ((0.5, 0.5), 15, (0.5 + 0.24 / 2**0.5, 0.5 + 0.24 / 2**0.5, False)),
        ((0.9, 0.9), 23, (0.9, 1, False)),
        ((0.42, -0.42), 31, (0.42 - 1.2 / 2**0.5, 1.2 / 2**0.5 - 0.42, True)),  # right across it
        ((0.9, 0), 31, (0.9 - 1.2 / 2**0.5, 1.2 / 2**0.5, False)),  # past its corner
        ((0.9, 0.1), 39, (0.18, 0.1, True)),
        ((0.9, 0.1), 32, (0.684, 0.1, False)),
    ],
)
def test_movements_and_the_zone(start, action, expected):
    assert moved(start, action) == pytest.approx(expected)


def test_motor_noise_grows_with_the_movement():
    plant, rng = ms.Joystick(reach=0.1, noise=0.5), np.random.default_rng(0)
    for action, length in [(0, 0.018), (7, 0.06)]:
        ends = []
        for _ in range(2000):
            plant.x = plant.y = 0.0
            plant.move(action, True, rng)
            ends.append((plant.x / length, plant.y / length))
        assert np.mean(ends, axis=0) == pytest.approx([1, 0], abs=0.04)
        assert np.std(ends, axis=0) == pytest.approx([0.5, 0.5], abs=0.03)


@pytest.mark.panels
def test_mice_learn_and_the_report_tests_them(capsys):
    run = ms.run("joystick", "run", overrides=SMALL, mice=2, engine="compiled")
    trials = run.trials
    steps = trials.groupby("phase").n_ticks.mean()
    assert 10 < steps.naive < 14 and steps.test < 3
    assert trials[["start_x", "start_y"]].abs().max(axis=1).min() > 0.4
    status, summary, _ = cli(capsys, "report", "run")
    assert status == 0 and "Silencing policy units" in summary
    assert len(pd.read_parquet("run/report/units.parquet")) == 2 * 2 * 128
    assert {"arena-1", "tuning-1", "units", "silencing"} <= {
        p.stem for p in Path("run/report").glob("*.png")
    }
    conditions = {"none": [], "top": list(range(64, 128))}
    after = (
        silencing.silence(Path("run/saved/0000000.npz"), conditions).groupby("phase").n_ticks.mean()
    )
    assert after.none < 3 and after.top > 8


def test_reporting_runs_no_plugin_unless_asked(undrawn):
    write("loud.py", LEAKY + "\nopen('ran', 'w').close()")
    short = {"plugins": ["loud.py"], "protocol.*.trials": 100}
    ms.run("joystick", "run", overrides=SMALL | short, mice=1)
    Path("ran").unlink()
    assert "--run-plugins" in write_report("run").page.read_text() and not Path("ran").exists()
    assert "Silencing policy" in write_report("run", run_plugins=True).summary


def test_a_sweep_summarises_any_task(undrawn):
    changes = SMALL | {"protocol.*.trials": 1, "protocol.test.trials": 200}
    table = ms.sweep("joystick", "out", grid={"task.zone": [0.2, 0.8]}, overrides=changes, mice=1)
    assert table.n_ticks[0] > 2 * table.n_ticks[1] and np.all(table.success == table.reward)
