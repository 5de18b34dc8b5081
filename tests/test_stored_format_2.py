"""What 0.3.0 wrote, from the files in `written`, must open whole. No trial is a real mouse's."""

import shutil

import pandas as pd
import pytest
from helpers import ROOT, small, snapshot

import mousesim as ms
from mousesim.report.fits import report_fit


@pytest.fixture(autouse=True)
def kinds():
    stored = ROOT / "tests/stored/format-2/kinds"
    shutil.copytree(stored, ".", dirs_exist_ok=True, copy_function=shutil.copyfile)


def test_a_scenario_and_a_saved_mouse_give_the_stored_trials(monkeypatch):
    stored, again = ms.Run("run"), ms.run("written/streak.yaml", "again", engine="python")
    pd.testing.assert_frame_equal(again.trials, stored.trials)
    pd.testing.assert_frame_equal(again.mice, stored.mice)
    monkeypatch.syspath_prepend("written")
    mouse = ms.Mouse.load("mouse.npz", engine="python")
    assert list(mouse.streak.recent) == list(stored.trials.choice[47:50])
    assert list(mouse.run().trials.choice) == list(stored.trials.choice[50:240])


def test_an_import_opens_and_its_mapping_gives_it_again():
    stored = ms.Run("imported")
    again = ms.import_mice("written/made-up.csv", task="bandit", mapping="written/mapping.yaml")
    pd.testing.assert_frame_equal(again.trials[stored.trials.columns], stored.trials)
    assert list(stored.sessions.mouse) == ["m1", "m1", "m2"]


def test_fits_open_whole(undrawn):
    fits = {"hierarchical": 720, "by-session": 720, "ranking/models/1": 720, "filtered": 440}
    for folder, trials in (fits | {"recovery/models/1": 1200}).items():
        fit = ms.Fit(folder)
        assert len(fit.latents) == trials and fit.parameters.value.notna().all()
    assert len(ms.Fit("filtered").checks) == 1 and report_fit(ms.Fit("filtered")).page.exists()
    for scenario in ("hierarchical/population", "filtered/fitted", "sweep/scenario"):
        assert ms.validate(f"{scenario}.yaml").cohort
    ranked = ms.rank(["ranking/models/1", "ranking/models/2"], "run", "again", baselines=False)
    stored = pd.read_csv("ranking/ranking.csv")
    assert list(ranked.table.model) == list(stored.model)


@pytest.mark.parametrize("kind", ["run", "imported", "sweep", "filtered", "ranking", "recovery"])
def test_the_list_of_a_folders_files_is_understood(kind):
    ms.run(small(3, sample=0), kind, overwrite=True, engine="python")
    new = ["mice.parquet", "run.json", "scenario.yaml", "trials/0000000.parquet"]
    assert sorted(snapshot(kind)) == new
