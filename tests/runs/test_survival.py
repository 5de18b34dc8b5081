"""Real kills, a real full disk and a real cluster."""

import contextlib
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from helpers import KILLED, LEAKY, cli, command, small, write

import mousesim as ms


def finished(folder):
    return len(list(Path(folder).glob("[0-9]*")))


def wait_for(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.002)


EVERY_KILL = [("parent", 1), ("worker", 2), ("parent", 2)]  # the victim, and the workers


@pytest.mark.parametrize(
    ("kind", "kills"),
    [("run", [("worker", 2), ("parent", 1)]), ("sweep", [("parent", 2)])]
    + [pytest.param(kind, EVERY_KILL, marks=pytest.mark.slow) for kind in ("run", "sweep")],
)
def test_resume_after_kills_at_random_moments(kind, kills, capsys, undrawn):
    scenario = write("s.yaml", json.dumps(small(8000, record={"r": {"variables": "belief.mean"}})))
    size = 70 if kills is EVERY_KILL else 50
    if kind == "run":
        options, marks = ["--mice", size], "out/trials"
        ms.run(scenario, "whole", mice=size)
    else:
        options, marks = ["--range", "sensor.noise=0,1", "--points", size], "out/summaries"
        ms.sweep(scenario, "whole", ranges={"sensor.noise": [0, 1]}, points=size, statistics=())
    rng = random.Random(kind)
    for victim, workers in kills:
        target = finished(marks) + rng.randint(2, 8)
        process = subprocess.Popen(
            command(kind, scenario, "--out", "out", "--resume", "--workers", workers, *options),
            stderr=subprocess.PIPE,
            text=True,
        )
        wait_for(lambda target=target: finished(marks) >= target, process)
        time.sleep(rng.random() * 0.02)
        children = [
            c
            for c in psutil.Process(process.pid).children()
            if "resource_tracker" not in " ".join(c.cmdline())
        ]
        (rng.choice(children) if victim == "worker" else process).kill()
        _, errors = process.communicate(timeout=60)  # ends only when the workers have gone too
        assert "Traceback" not in errors and (victim == "parent" or "worker process died" in errors)
        assert not json.loads(Path("out/run.json").read_text())["complete"]
        assert not Path("out/sweep.parquet").exists()
    assert cli(capsys, kind, scenario, "--out", "out", "--resume", *options)[0] == 0
    for table in ["trials", "recordings/r"] + ["sweep.parquet"] * (kind == "sweep"):
        assert pd.read_parquet(f"out/{table}").equals(pd.read_parquet(f"whole/{table}"))
    assert not list(Path("out").rglob("*.partial"))


def test_resume_after_the_disk_refuses_a_write():
    resource = pytest.importorskip("resource", reason="Windows cannot limit the size of files")
    long = {"name": "long", "protocol": [{"name": "test", "trials": 60_000}]}
    scenario = write(
        "s.yaml", json.dumps(small(sample=0, cohort=[{"name": "short", "size": 2}, long]))
    )
    whole = ms.run(scenario, "whole")
    stopped = subprocess.run(
        command("run", scenario, "--out", "out"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        capture_output=True,
        text=True,
    )
    assert (
        stopped.returncode == 2
        and "Traceback" not in stopped.stderr
        and "--resume" in stopped.stderr
    )
    with pytest.raises(ms.InputError, match="2 of 3"):
        ms.Run("out")
    assert ms.run(scenario, "out", resume=True).trials.equals(whole.trials)


def test_trained_mice_start_another_scenario_with_their_own_values():
    drawn = {"sensor.noise": {"uniform": [0.1, 1]}}
    first = ms.run(small(200, save_mice=True), "first", mice=2, overrides=drawn)
    second = small(seed=9, cohort=[{"name": "again", "size": 2, "start_from": "first"}])
    cohort = ms.Cohort(second, **drawn, **{"learning_rule.learning_rate": 0.5})
    for mouse, file, noise in zip(
        cohort.mice,
        sorted(Path("first/saved").iterdir()),
        first.mice["mouse.sensor.noise"],
        strict=True,
    ):
        np.testing.assert_array_equal(mouse.policy.weights, ms.Mouse.load(file).policy.weights)
        assert (
            mouse.sensor.noise,
            mouse.learning_rule.updates,
            mouse.learning_rule.learning_rate,
        ) == (noise, 200, 0.5)
    assert (
        ms.run(second, "second", overrides=drawn)
        .mice["mouse.sensor.noise"]
        .equals(first.mice["mouse.sensor.noise"])
    )
    with pytest.raises(ms.InputError, match="would delete"):
        ms.run(second, "first", overwrite=True)
    for changes, message in [
        ({"policy.units": 5}, "another size"),
        ({"cohort.again.size": 3}, "needs 3 saved mice"),
    ]:
        with pytest.raises(ms.InputError, match=message):
            ms.validate(second, changes)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback, in folders of their own."""
    pytest.importorskip("distributed")
    file, processes = tmp_path / "scheduler.json", []

    def start(module, *options):
        (home := tmp_path / f"node{len(processes)}").mkdir()
        arguments = [
            sys.executable,
            "-m",
            f"distributed.cli.{module}",
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            file,
            *options,
        ]
        processes.append(subprocess.Popen(arguments, cwd=home, stderr=subprocess.DEVNULL))

    try:
        start("dask_scheduler", "--port", "0")
        for _ in range(2):
            start("dask_worker", "--nthreads", "1", "--no-nanny")
        address = None
        while address is None and processes[0].poll() is None:
            with contextlib.suppress(OSError, ValueError):
                address = json.loads(file.read_text())["address"]
            time.sleep(0.1)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_local_trials_though_a_worker_dies_and_no_file_is_shared(cluster):
    address, workers = cluster
    rows = "".join(f"{c},{c}\n" for c in [1, -1, -1] * 3000)
    sources = [write("lab/leaky.py", LEAKY), write("lab/seen.csv", "contrast,choice\n" + rows)]
    scenario = small(
        plugins=["lab/leaky.py"],
        protocol=[{"name": "test", "blocks": {"type": "Replay", "file": "lab/seen.csv"}}],
    )
    scenario["mouse"]["belief"] = "LeakyBelief"
    local = ms.run(scenario, "local", mice=40)
    grid = {"belief.leak": [0, 0.5]}
    assert ms.sweep(scenario, "a", grid=grid, statistics=(), scheduler=address).equals(
        ms.sweep(scenario, "b", grid=grid, statistics=())
    )

    def meddle(done, total):
        if done == 1:
            for source in sources:
                os.remove(source)
        if done == 10:
            workers[0].kill()

    remote = ms.run(scenario, "remote", mice=40, scheduler=address, progress=meddle)
    assert workers[0].wait(5) == KILLED
    assert remote.trials.equals(local.trials) and remote.recordings() == local.recordings()


WITHOUT_GETPPID = """
import os, time
from mousesim.runs.workers import pool

me = os.getpid()
os.getppid = lambda: me  # as on Windows, where it never changes

def work(item):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)

with pool(2) as simulate:
    list(simulate(work, range(2)))
"""


def test_workers_leave_with_a_killed_parent_though_getppid_never_changes():
    process = subprocess.Popen([sys.executable, "-c", WITHOUT_GETPPID], stdout=subprocess.PIPE)
    workers = [psutil.Process(int(process.stdout.readline())) for _ in range(2)]
    try:
        process.kill()
        assert process.communicate(timeout=60)[0] == b""  # ends only when the workers have gone
    finally:
        for worker in workers:
            with contextlib.suppress(psutil.NoSuchProcess):
                worker.kill()
