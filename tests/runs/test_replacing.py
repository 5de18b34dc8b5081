"""A command replaces only what mousesim wrote, and only once its own result is whole."""

import contextlib
import itertools
import json
import os
import random
import re
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import KILLED, LEAKY, ROOT, cli, command, small, snapshot, write

import mousesim as ms
from mousesim.paradigms.wheel import exporting
from mousesim.report import write_report
from mousesim.runs import claims
from mousesim.support import files

MINE = [
    "notes.txt",
    "report/figure-1.png",
    "plugins/mine.py",
    "saved/0000009.npz",
    "trials/0000009.parquet",
    "trials/2024.parquet",
    "recordings/r/summary.parquet",
    "recordings/mine/0000000.parquet",
    "trials/.draft.partial",
]


def run(out="out", scenario=None, **options):
    return ms.run(scenario or small(3, sample=0), out, engine="python", **options)


def report(folder, **contents):
    with claims.report(Path(folder)):
        for name, content in contents.items():
            files.write(Path(folder, "report", name), content)


@pytest.fixture
def old():
    """Three mice, with a plugin, a recording, saved mice and a report."""
    write("leaky.py", LEAKY)
    record = {"r": {"variables": "belief.mean"}}
    scenario = small(3, plugins=["leaky.py"], record=record, save_mice=True, sample=0)
    made = run(scenario=write("old.yaml", json.dumps(scenario)), mice=3)
    report("out", page="old")
    return made


def link(name, target):
    """Make a link if that is allowed, as on Windows it seldom is."""
    with contextlib.suppress(OSError):
        Path(name).symlink_to(target)
    return Path(name).is_symlink()


def stop_after(count):
    def progress(done, total):
        if done >= count:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("moved", [False, True])
def test_overwriting_leaves_the_new_run_and_the_users_files_alone(old, moved):
    for name in MINE:
        write(f"out/{name}", "mine")
    run("out/variant")
    ms.Mouse().save("out/saved/best.npz")
    edited = ["plugins/leaky.py", "trials/0000002.parquet", "recordings/r/0000000.parquet"]
    for name in edited:
        Path("out", name).write_bytes(Path("out", name).read_bytes()[::-1])
        os.utime(f"out/{name}", (1, 1))
    kept = {
        name: content
        for name, content in snapshot("out").items()
        if name in MINE + edited or "variant" in name or "best" in name
    }
    if moved:  # a plain copy has other times
        os.rename("out", "original")
        shutil.copytree("original", "out", copy_function=shutil.copyfile)
    new, fresh = run(seed=2, overwrite=True), run("fresh", seed=2)
    assert snapshot("out") == snapshot("fresh") | kept
    assert new.trials.equals(fresh.trials) and len(new.files()) == 1 and new.recordings() == []
    assert files.fingerprint(new.path) == files.fingerprint(fresh.path)
    replay = [{"name": "test", "blocks": {"type": "Replay", "file": "out"}}]
    assert run("replay", small(protocol=replay)).trials.side.equals(new.trials.side)


@pytest.mark.parametrize(
    "name", ["scenario.yaml", "run.json", "mice.parquet", "trials/0000003.parquet"]
)
def test_a_users_file_where_the_result_must_go_is_refused_before_any_mouse(old, name):
    with open(f"out/{name}", "a") as file:
        file.write("\n")
    before = snapshot("out")
    with pytest.raises(ms.InputError, match=re.escape(str(Path(name)))):
        run(mice=4, overwrite=True, progress=pytest.fail)
    assert snapshot("out") == before
    os.rename(f"out/{name}", "out/kept")
    assert run(mice=4, overwrite=True).size == 4 and Path("out/kept").exists()


def test_a_file_put_in_the_way_during_the_run_costs_neither_it_nor_the_run(old):
    def meddle(done, total):
        write("out/trials/0000003.parquet", "mine")

    with pytest.raises(ms.InputError, match=r"0000003\.parquet"):
        run(mice=4, overwrite=True, progress=meddle)
    assert ms.Run("out").size == 3
    os.rename("out/trials/0000003.parquet", "kept")
    done = []
    assert run(mice=4, resume=True, progress=lambda n, _: done.append(n)).size == 4 == done[0]


def test_a_command_never_replaces_what_it_reads(old):
    before, replay = snapshot("out"), {"type": "Replay", "file": "out", "mouse": "mice-001"}
    for scenario in [
        "out/scenario.yaml",
        *(["alias"] if link("alias", "out") else []),
        write("child.yaml", "extends: out/scenario.yaml\nseed: 5"),
        small(3, plugins=["out/plugins/leaky.py"]),
        small(3, cohort=[{"name": "a", "start_from": "out/saved/0000001.npz"}]),
        small(protocol=[{"name": "test", "blocks": replay}]),
    ]:
        with pytest.raises(ms.InputError, match="would delete"):
            run(scenario=scenario, overwrite=True)
    with pytest.raises(ms.InputError, match="would delete"):
        ms.sweep("out", "out", grid={"sensor.noise": [1]}, engine="python", overwrite=True)
    with pytest.raises(ms.InputError, match="would delete"):
        ms.import_mice("out/trials/0000000.parquet", "out", overwrite=True)
    assert snapshot("out") == before


def test_a_users_own_inputs_may_lie_in_the_folder(old):
    inputs = [
        write("out/code/own.py", LEAKY),
        write("out/own.yaml", json.dumps(small(3, plugins=["code/own.py"]))),
        write("out/trials/lab.csv", "contrast,Turn\n1,1\n-1,-1\n"),
        write("out/mapping.yaml", "columns: {choice: Turn}"),
    ]
    texts = [path.read_text() for path in inputs]
    for seed in (1, 2):
        run(scenario=inputs[1], seed=seed, overwrite=True)
    assert len(ms.import_mice(inputs[2], "out", mapping=inputs[3], overwrite=True).trials) == 2
    assert [path.read_text() for path in inputs] == texts
    write("out/scenario.yaml", "compare: mine")
    assert ms.Run("out").written_scenario() == {}


def test_nothing_is_replaced_through_a_link(old):
    os.rename("out/saved", "elsewhere")
    if not link("out/saved", "../elsewhere"):
        pytest.skip("this account cannot make links")
    Path("alias").symlink_to("out")
    before = snapshot("elsewhere")
    with pytest.raises(ms.InputError, match=r"saved \(a link\)"):
        run(scenario="old.yaml", overwrite=True)
    assert run("alias", overwrite=True).size == ms.Run("out").size == 1
    assert Path("out/saved").is_symlink() and Path("alias").is_symlink()
    os.rename("out/scenario.yaml", "kept.yaml")
    Path("out/scenario.yaml").symlink_to("../kept.yaml")
    with pytest.raises(ms.InputError, match=r"scenario\.yaml \(a link\)"):
        run(overwrite=True)
    assert snapshot("elsewhere") == before


def test_a_ledger_cannot_name_a_file_outside_its_folder(old):
    entry = claims.ledger.entry(Path(), "old.yaml")
    names = "../old.yaml", str(Path("old.yaml").absolute())
    claims.ledger.append(Path("out/.mousesim/files.jsonl"), [entry._replace(name=n) for n in names])
    run(overwrite=True)
    assert Path("old.yaml").exists()


def test_an_interrupted_overwrite_leaves_the_old_run_and_can_be_resumed_or_redone(old):
    before, done = snapshot("out"), []
    for seed in (5, 2):
        with pytest.raises(KeyboardInterrupt):
            run(mice=4, seed=seed, overwrite=True, progress=stop_after(2))
        assert snapshot("out") == before
    with pytest.raises(ms.InputError, match="seed was 2 and is now 3"):
        run(mice=4, seed=3, resume=True)
    run(mice=4, seed=2, resume=True, progress=lambda n, _: done.append(n))
    assert done[0] == 2 and snapshot("out") == snapshot(run("fresh", mice=4, seed=2).path)
    assert not list(Path("out/.mousesim").rglob("*.parquet"))


def test_resume_keeps_the_users_edits_and_mends_a_damaged_mouse():
    whole = run("whole", mice=4).trials
    with pytest.raises(KeyboardInterrupt):
        run(mice=4, progress=stop_after(2))
    scenario = write("out/scenario.yaml", "# mine\n" + Path("out/scenario.yaml").read_text())
    os.truncate("out/trials/0000001.parquet", 100)
    shutil.copy("whole/trials/0000000.parquet", "out/trials/0000003.parquet")
    with pytest.raises(ms.InputError, match=r"0000003\.parquet"):
        run(mice=4, resume=True)
    os.remove("out/trials/0000003.parquet")
    assert run(mice=4, resume=True).trials.equals(whole) and "# mine" in scenario.read_text()


@contextlib.contextmanager
def before_each_step(action):
    """Call `action` before each change to a folder's entries."""
    busy = []

    def watched(function):
        def call(*arguments, **keywords):
            if not busy:
                busy.append(1)
                try:
                    action()
                finally:
                    busy.clear()
            return function(*arguments, **keywords)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "rename", "unlink", "rmdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        yield


def as_kills_leave_it(action, folder="out"):
    """Copies of the folder before each step of `action`."""
    copies = []

    def copy():
        if os.path.exists(folder):
            copies.append(shutil.copytree(folder, f"copy-{len(copies)}"))

    with before_each_step(copy):
        action()
    return copies


@pytest.mark.parametrize("mine", [[], MINE], ids=["alone", "among the user's files"])
def test_a_kill_at_any_step_of_an_overwrite_leaves_one_run_or_the_other(old, mine):
    for name in mine:
        write(f"out/{name}", "mine")
    before, found = snapshot("out"), []
    copies = as_kills_leave_it(lambda: run(mice=2, seed=2, overwrite=True))
    after = snapshot("out")
    for copy in copies:
        if "run.json" in (seen := snapshot(copy)):  # as a reader without mousesim finds it
            assert seen in (before, after)
        assert ms.Run(copy).complete
        found.append([before, after].index(snapshot(copy)))
        run(copy, mice=2, seed=2, overwrite=True)
        assert snapshot(copy) == after
    assert found == sorted(found) and min(found.count(0), found.count(1)) > 10


def test_an_error_at_any_step_of_an_overwrite_leaves_one_run_or_the_other(old):
    write("out/trials/notes.txt", "mine")
    before, found = snapshot("out"), set()
    after = snapshot(run("fresh", seed=2).path) | {"trials/notes.txt": b"mine"}
    for step in itertools.count():
        copy, steps = shutil.copytree("out", f"copy-{step}"), itertools.count()

        def fail(step=step, steps=steps):
            if next(steps) == step:
                raise OSError("the disk failed")

        with before_each_step(fail), contextlib.suppress(OSError, ms.MousesimError):
            run(copy, seed=2, overwrite=True)
        assert ms.Run(copy).complete
        found.add([before, after].index(snapshot(copy)))
        if next(steps) <= step:
            break
    assert found == {0, 1}


def test_a_kill_at_any_step_of_a_new_run_can_be_resumed():
    scenario = small(3, save_mice=True, sample=1)
    copies = as_kills_leave_it(lambda: run(scenario=scenario, mice=2))
    whole = snapshot("out")
    for copy in copies:
        run(copy, scenario, mice=2, resume=True)
        assert snapshot(copy).keys() == whole.keys()
        assert ms.Run(copy).trials.equals(ms.Run("out").trials)
        run(copy, overwrite=True)
        assert len(snapshot(copy)) == 4
    assert len(copies) > 20


def test_real_kills_leave_the_old_run_until_the_new_one_is_whole(old):
    before, rng = snapshot("out"), random.Random(0)
    scenario = write("new.yaml", json.dumps(small(5, sample=0)))
    options = "--out", "out", "--mice", 80, "--engine", "python"
    for flag, target in [("--overwrite", 5), ("--resume", 20)]:
        process = subprocess.Popen(command("run", scenario, *options, flag))
        drafts = Path("out/.mousesim/next/trials")
        while len(list(drafts.glob("0*"))) < target and process.poll() is None:
            time.sleep(0.001)
        time.sleep(rng.random() * 0.005)
        process.kill()
        assert process.wait() == KILLED and snapshot("out") == before and ms.Run("out").size == 3
    run(scenario=scenario, mice=80, resume=True)
    assert snapshot("out") == snapshot(run("fresh", scenario, mice=80).path)


def test_a_report_replaces_the_last_one_whole_and_nothing_else(old):
    write("out/report/mine.png", "mine")
    report("out", a="1", b="1")
    before = snapshot("out")
    assert sorted(os.listdir("out/report")) == ["a", "b", "mine.png"]
    with pytest.raises(ms.InputError, match=r"mine\.png"):
        report("out", a="2", **{"mine.png": "2"})
    with pytest.raises(TypeError):
        report("out", a="2", b=None)
    assert snapshot("out") == before
    copies, after = as_kills_leave_it(lambda: report("out", a="2", c="2")), snapshot("out")
    assert {[before, after].index(snapshot(ms.Run(copy).path)) for copy in copies} == {0, 1}
    write("out/report/c", "edited")
    run(overwrite=True)
    assert snapshot("out/report") == {"c": b"edited", "mine.png": b"mine"}


def test_the_report_command_keeps_a_figure_that_was_edited(capsys, undrawn):
    ms.run(
        "dopamine", "out", mice=2, engine="python", overrides=["protocol.*.trials=3", "sample=0"]
    )
    for _ in range(2):
        assert write_report("out").page == Path("out/report/report.html")
    write("out/report/learning.pdf", "edited")
    before = snapshot("out")
    status, _, error = cli(capsys, "report", "out")
    assert status == 2 and "learning.pdf" in error and snapshot("out") == before


def test_an_interrupted_export_holds_no_session_and_can_be_done_again(monkeypatch):
    run("run", small(3, sessions=2), mice=2)
    copies = as_kills_leave_it(lambda: ms.export_alf("run", "alf", wheel=False), "alf")
    whole = snapshot("alf")
    assert len(whole) == 4 and {len(snapshot(copy)) for copy in copies} == {0, 4}
    with pytest.raises(ms.InputError, match="no ALF trials"):
        ms.import_mice(copies[3], "imported")
    ms.export_alf("run", copies[3], wheel=False)
    assert snapshot(copies[3]) == whole
    real, calls = exporting._write_session, itertools.count()

    def interrupted(*arguments):
        assert not list(Path("stopped").rglob("Subjects"))
        stop_after(2)(next(calls), 4)
        real(*arguments)

    monkeypatch.setattr(exporting, "_write_session", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ms.export_alf("run", "stopped", wheel=False)
    assert not Path("stopped").exists()


def test_a_failed_import_leaves_the_earlier_one():
    good = write("a.csv", "contrast,choice\n1,1\n-1,1\n")
    before = snapshot(ms.import_mice(good, "out").path)
    with pytest.raises(ms.InputError):
        ms.import_mice([good, write("b.csv", "contrast,choice\n-1,up\n")], "out", overwrite=True)
    assert snapshot("out") == before


def test_a_sweep_replaces_a_larger_one_and_its_figures():
    def sweep(values, plot, **options):
        grid = {"sensor.noise": values}
        return ms.sweep(small(3), "out", grid=grid, statistics=[plot], engine="python", **options)

    sweep([0.1, 0.2, 0.3], "no_choice")
    write("out/summaries/0000007.parquet", "mine")
    before = snapshot("out")
    with pytest.raises(KeyboardInterrupt):
        sweep([1, 2], "mice", overwrite=True, summaries_only=True, progress=stop_after(1))
    assert snapshot("out") == before
    table = ms.sweep(
        small(3),
        "out",
        grid={"sensor.noise": [1, 2]},
        statistics=(),
        engine="python",
        summaries_only=True,
        resume=True,
    )
    assert table.equals(pd.read_parquet("out/sweep.parquet")) and len(table) == 2
    numbers = [f"summaries/000000{i}.parquet" for i in (0, 1, 7)]
    assert list(snapshot("out")) == ["run.json", "scenario.yaml", *numbers, "sweep.parquet"]


def test_a_saved_mouse_replaces_only_a_saved_mouse():
    np.savez("spikes.npz", mouse=np.arange(3))
    write("notes.txt", "mine")
    before, mouse = snapshot("."), ms.Mouse()
    for name in before:
        with pytest.raises(ms.InputError, match="did not write"):
            mouse.save(name, overwrite=True)
    assert snapshot(".") == before
    mouse.save("mouse.npz")
    ms.Mouse(number=2).save("mouse.npz", overwrite=True)
    assert ms.Mouse.load("mouse.npz").number == 2


@pytest.mark.slow
def test_a_study_is_replaced_whole_with_its_fits():
    kinds = ROOT / "tests/stored/format-2/kinds"
    for name in ("written", "run", "recovery"):
        shutil.copytree(kinds / name, name, copy_function=shutil.copyfile)
    write("recovery/models/1/notes.txt", "mine")
    before, arguments = snapshot("recovery"), (["written/streak.yaml"], "run", "recovery")
    with pytest.raises(KeyboardInterrupt):
        ms.rank(*arguments, effort=0.1, overwrite=True, progress=stop_after(1))
    assert snapshot("recovery") == before
    (fit,) = ms.rank(*arguments, effort=0.1, resume=True).fits
    assert fit.path == Path("recovery/models/streak")
    assert len(fit.predictions) == 3 * 120 * 5
    assert ms.validate(fit.path / "fitted.yaml").size > 0  # its path to the data holds
    with pytest.raises(ms.InputError, match="would delete"):
        ms.rank([fit.path], "run", "recovery", overwrite=True)
    report(fit.path, page="ours")
    run("recovery", overwrite=True)
    assert os.listdir("recovery/models/1") == ["notes.txt"] and len(snapshot("recovery")) == 5
