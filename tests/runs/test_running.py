import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from helpers import LEAKY, cli, command, small, write

import mousesim as ms

COLUMNS = "mouse group phase session trial p_right side contrast choice correct response_time reward n_ticks"


def with_plugin(**more):
    write("leaky.py", LEAKY)
    scenario = small(plugins=["leaky.py"], **more)
    scenario["mouse"]["belief"] = {"type": "LeakyBelief", "leak": {"uniform": [0.01, 0.1]}}
    return write("s.yaml", json.dumps(scenario))


def test_the_folder_holds_everything_needed_to_repeat_the_run():
    names = ["<b>x</b>", "../x", "$5_a$", "=1+1"]
    scenario = with_plugin(
        cohort=[{"name": name, "size": 2} for name in names],
        record={"r": {"variables": ["policy.hidden"]}},
    )
    cohort = ms.Cohort(scenario).run()
    run = ms.run(scenario, "runs/first")
    trials = pd.read_parquet("runs/first/trials")
    assert list(trials) == COLUMNS.split() and list(trials.group.unique()) == names
    pd.testing.assert_frame_equal(trials, cohort.trials)
    pd.testing.assert_frame_equal(run.recording("r"), cohort.recording("r"))
    assert run.mice["mouse.belief.leak"].to_list() == [mouse.belief.leak for mouse in cohort.mice]
    assert (run.info["format_version"], run.info["engine"], run.info["complete"]) == (
        2,
        "compiled",
        True,
    )
    assert list(run.info["plugins"]) == ["leaky.py"] and os.listdir("runs") == ["first"]
    os.remove("leaky.py")
    os.rename("runs/first", "moved")
    assert ms.run("moved/scenario.yaml", "second", workers=2).trials.equals(trials)


def test_long_recordings_are_streamed_whole():
    record = {"w": {"every": "tick", "variables": ["policy.weights"]}}
    run = ms.run(small(400, record=record), "out")
    assert run.recording("w").groupby("trial").size().to_list() == run.trials.n_ticks.to_list()


def test_nothing_is_overwritten_unless_asked():
    first = ms.run(small(), "out").trials
    notes = write("out/notes.txt", "mine")
    with pytest.raises(ms.InputError, match="already holds a run"):
        ms.run(small(), "out", seed=2)
    with pytest.raises(ms.InputError, match="noise"):
        ms.run(small(), "out", overrides=["sensor.noise=-1"], overwrite=True)
    assert ms.Run("out").trials.equals(first)
    assert not ms.run(small(), "out", seed=2, overwrite=True).trials.equals(first)
    assert notes.read_text() == "mine"
    write("other/trials/data.txt", "mine")
    write("foreign/run.json", "{}")
    for name in ("other", "foreign", "out/notes.txt"):
        with pytest.raises(ms.InputError):
            ms.run(small(), name, overwrite=True)
    assert os.listdir("other") == ["trials"] and os.listdir("foreign") == ["run.json"]


def test_resume_refuses_a_change_and_says_which():
    scenario = with_plugin()
    ms.run(scenario, "out")
    with pytest.raises(ms.InputError, match=r"mouse.sensor.noise was 0.5 and is now 0.2"):
        ms.run(scenario, "out", overrides=["sensor.noise=0.2"], resume=True)
    write("leaky.py", LEAKY + "# edited")
    with pytest.raises(ms.InputError, match=r"the plugin leaky\.py has changed"):
        ms.run(scenario, "out", resume=True)


def test_a_newer_format_and_a_missing_mouse_are_refused():
    run = ms.run(small(), "out", mice=2)
    run.files()[0].unlink()
    with pytest.raises(ms.InputError, match="1 of 2"):
        ms.Run("out")
    write("out/run.json", json.dumps(run.info | {"format_version": 3}))
    with pytest.raises(ms.InputError, match="newer"):
        ms.Run("out")


WITH_CTRL_C = """
import os, signal, threading, time
from mousesim.cli import as_process

def watch():
    while not os.path.exists("pressed"):
        time.sleep(0.05)
    signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=watch, daemon=True).start()
as_process()
"""


def interruptible(*arguments):
    """A command's process, and a function that gives it Ctrl-C."""
    options = {"stderr": subprocess.PIPE, "text": True}
    if sys.platform == "win32":  # the signal comes in another thread there, and needs a console
        started = [sys.executable, "-c", WITH_CTRL_C, *map(str, arguments)]
        return subprocess.Popen(started, **options), Path("pressed").touch
    process = subprocess.Popen(
        command(*arguments),
        start_new_session=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job ignores it
        **options,
    )
    return process, lambda: os.killpg(process.pid, signal.SIGINT)


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_keeps_finished_mice_and_ends_the_workers(workers):
    endless = {
        "name": "slow",
        "size": 3,
        "protocol": [{"name": "test", "trials": 1_000_000, "sessions": 10_000}],
    }
    write("s.yaml", json.dumps(small(cohort=[{"name": "quick", "size": 2}, endless])))
    process, press_ctrl_c = interruptible("run", "s.yaml", "--out", "out", "--workers", workers)
    try:
        while len(list(Path("out/trials").glob("[0-9]*"))) < 2 and process.poll() is None:
            time.sleep(0.05)
        children = psutil.Process(process.pid).children(recursive=True)
        with pytest.raises(ms.InputError, match="another process"):
            ms.run(small(), "out", overwrite=True)
        press_ctrl_c()
        _, errors = process.communicate(timeout=60)
    finally:
        process.kill()
    assert process.returncode == 130 and "Traceback" not in errors
    _, alive = psutil.wait_procs(children, timeout=2)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    assert len(os.listdir("out/trials")) == 2
    assert set(ms.Run("out", partial=True).trials.group) == {"quick"}


def test_the_commands(capsys):
    scenario = with_plugin()
    assert cli(capsys, "validate", scenario)[:2] == (0, "s.yaml is valid. Groups: mice (1)\n")
    assert (
        "| `leak` | 0.02 | from 0 to 1 |"
        in cli(capsys, "components", "LeakyBelief", "--plugin", "leaky.py")[1]
    )
    assert "`KalmanBelief`" in cli(capsys, "components")[1]
    assert "mouse" in json.loads(cli(capsys, "schema")[1])["properties"]
    status, _, progress = cli(
        capsys,
        "run",
        scenario,
        "--out",
        "o",
        "--mice",
        2,
        "--seed",
        5,
        "--set",
        "protocol.test.trials=4",
    )
    assert status == 0 and "2/2" in progress and len(ms.Run("o").trials) == 8
    for arguments in [
        ("run", scenario, "--out", "o"),
        ("run", "papre", "--out", "p"),
        ("run", scenario, "--out", "p", "--mice", 0),
        ("run", scenario, "--out", "p", "--workers", 0),
        ("run", scenario, "--out", "p", "--engine", "gpu"),
        ("run", scenario, "--out", "s.yaml/p"),
        ("components", "Kalman"),
        ("report", "."),
    ]:
        status, _, message = cli(capsys, *arguments)
        assert status == 2 and "rror" in message
    assert not Path("p").exists()


def test_a_recording_that_fails_only_in_a_later_group_is_found_before_the_run():
    groups = [
        {"name": "a", "size": 3},
        {"name": "b", "size": 3, "mouse": {"attention": "AlwaysEngaged"}},
    ]
    record = {"third": {"variables": ["attention.engaged"], "mice": [3]}}
    with pytest.raises(ms.InputError, match="group 'b' has no"):
        ms.validate(small(cohort=groups, record=record))
