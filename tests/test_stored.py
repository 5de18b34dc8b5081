"""What each released format wrote must open whole, for good. Never regenerate these folders."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, pin_former_ibl, small, snapshot, write

import mousesim as ms
from mousesim.fitting.folder import Fit
from mousesim.report import write_report
from mousesim.report.fits import report_fit

KINDS = ROOT / "tests/stored/format-1/kinds"
"""Written by 0.2.0, from the files in `written`. No trial in them is a real mouse's."""


@pytest.mark.parametrize("folder", sorted((ROOT / "tests/stored").iterdir()), ids=lambda p: p.name)
def test_a_stored_run_its_scenario_and_its_mouse_open(folder):
    run = ms.Run(folder)
    assert len(run.trials) == 12 and np.stack(run.recording("r")["policy.hidden"]).shape == (12, 4)
    again = ms.run(folder / "scenario.yaml", "again", engine="python")
    assert again.trials[["side", "contrast", "choice", "n_ticks", "intervention"]].equals(
        run.trials[["side", "contrast", "choice", "n_ticks", "intervention"]]
    )
    mouse = ms.Mouse.load(folder / "saved/0000000.npz")
    assert mouse.finished and mouse.sensor.noise == run.mice["mouse.sensor.noise"][0]
    np.testing.assert_array_equal(mouse.policy.hidden, run.recording("r")["policy.hidden"].iloc[-1])


@pytest.fixture
def kinds():
    shutil.copytree(KINDS, ".", dirs_exist_ok=True, copy_function=shutil.copyfile)


def test_stored_scenario_files_mean_what_they_meant(kinds):
    again = ms.run("written/child.yaml", "again", engine="python")
    pd.testing.assert_frame_equal(again.trials, ms.Run("run").trials)
    pd.testing.assert_frame_equal(again.mice, ms.Run("run").mice)
    assert again.recording("last").equals(ms.Run("run").recording("last"))
    mouse = ms.Mouse(scenario="written/bundled-child.yaml")
    assert (mouse.sensor.noise, mouse.habit.rate, mouse.learning_rule.fast_rate) == (0.3, 0, 0.003)
    pin_former_ibl("written")
    mouse = ms.Mouse(scenario="written/bundled-child.yaml")
    assert (mouse.sensor.noise, mouse.habit.rate, mouse.learning_rule.fast_rate) == (0.3, 0, 0.013)


def test_a_stored_import_opens_and_its_mapping_gives_it_again(kinds):
    stored = ms.Run("imported")
    assert len(stored.trials) == 40 and list(stored.mice.no_choice) == [2, 2]
    again = ms.import_mice("written/made-up.csv", "again", mapping="written/mapping.yaml")
    pd.testing.assert_frame_equal(again.trials[stored.trials.columns], stored.trials)


def test_stored_fits_open_whole(kinds):
    for folder, mice in [("fit", 2), ("ranking/models/1", 2), ("recovery/models/1", 3)]:
        fit = Fit(folder)
        assert len(fit.fitted) == len(fit.parameters) == fit.predictions.mouse.nunique() == mice
        pd.testing.assert_frame_equal(fit.scores, pd.read_csv(f"{folder}/scores.csv"))
        assert len(ms.validate(f"{folder}/fitted.yaml").cohort) == mice
    assert len(ms.Run("recovery/synthetic").trials) == 1500
    ranked = ms.rank(["fit"], "data", "again")
    assert list(ranked.table.model) == list(pd.read_csv("ranking/ranking.csv").model)


def test_stored_folders_take_a_report(kinds, undrawn):
    before = snapshot(".")
    for _ in range(2):
        assert report_fit(Fit("fit")).page.exists() and write_report("data").page.exists()
    assert before.items() <= snapshot(".").items()
    with pytest.raises(ms.InputError, match="without a list"):
        ms.run(small(3), "data", overwrite=True, engine="python")


def test_a_stored_run_and_a_stored_sweep_resume(kinds):
    trials, table = ms.Run("run").trials, pd.read_parquet("sweep/sweep.parquet")
    for folder, lost in [("run", "trials/0000002.parquet"), ("sweep", "summaries/0000001.parquet")]:
        record = json.loads(Path(folder, "run.json").read_text())
        record |= {"complete": False, "versions": ms.runs.writing.versions()}
        write(f"{folder}/run.json", json.dumps(record))
        os.rename(f"{folder}/{lost}", f"{folder}/trials/.{'0' * 32}.partial")
    assert ms.run("written/child.yaml", "run", engine="python", resume=True).trials.equals(trials)
    again = ms.sweep(
        "written/sticky.yaml",
        "sweep",
        grid={"policy.stick": [0, 0.2]},
        overrides={"protocol.test.trials": 10},
        statistics=(),
        engine="python",
        resume=True,
    )
    pd.testing.assert_frame_equal(again[table.columns], table)


@pytest.mark.parametrize("kind", ["run", "imported", "sweep", "fit", "ranking", "recovery"])
def test_a_stored_folder_without_a_list_of_its_files_is_never_written_over(kinds, kind):
    write(f"{kind}/report/mine.png", "mine")
    before = snapshot(kind)
    with pytest.raises(ms.InputError, match=r"without a list of the files.*Choose another folder"):
        ms.run("written/child.yaml", kind, engine="python", overwrite=True)
    assert snapshot(kind) == before and not Path(kind, ".mousesim").exists()
