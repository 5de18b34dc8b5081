"""What each released format wrote must open whole, for good. Never regenerate these folders."""

import numpy as np
import pytest
from helpers import ROOT

import mousesim as ms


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
