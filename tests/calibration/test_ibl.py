"""The bundled `ibl`, with all its mechanisms, is fitted and recovered."""

import numpy as np
import pytest

import mousesim as ms

pytestmark = pytest.mark.slow


def test_ibl_fits_a_real_mouse_about_as_well_as_the_baselines(real_data):
    fit = ms.fit("ibl", real_data / "ibl-mice/KS004.csv", "fit", sessions=6, effort=0.3)
    scores = fit.scores.set_index("model").held_out_bits
    assert scores["ibl"] > scores["action-kernel"] and scores["ibl"] > scores["psytrack"] - 0.02
    assert fit.checks.sound.all() and fit.parameters.value.notna().all()


def test_ibls_parameters_come_back():
    found = ms.recover(["ibl"], "recovery", mice=6, trials=4500, effort=0.3)
    table = found.correlations()
    assert len(table) == 17 and np.median(table.r) > 0.8
    assert 0.85 <= table.covered.mean() <= 0.99
