import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from mousesim.stats.selection import select_models
from mousesim.support.errors import InputError


def certain(*counts, gap=1e5):
    """So many mice for each model, beyond doubt."""
    return pd.DataFrame(np.repeat(np.eye(len(counts)), counts, axis=0) * gap - 3e7)


@pytest.mark.parametrize("gap", [50, 1e5, 1e300])
def test_mice_whose_models_are_certain_give_the_closed_form(gap):
    found = select_models(certain(9, 3, gap=gap))
    same = 1 / (1 + special.beta(10, 4) * 2**12)
    ahead = stats.beta(10, 4).sf(0.5)
    assert list(found.frequency) == pytest.approx([10 / 14, 4 / 14])
    assert list(found.same) == pytest.approx([same, same])
    assert found.exceedance[0] == pytest.approx(ahead, abs=2e-4)
    assert found.protected_exceedance[0] == pytest.approx(ahead * (1 - same) + same / 2, abs=2e-4)


def test_exceedance_agrees_with_draws_from_the_dirichlet():
    draws = np.random.default_rng(0).dirichlet([7, 5, 1, 4], 200_000)
    shares = np.bincount(draws.argmax(axis=1)) / len(draws)
    assert list(select_models(certain(6, 4, 0, 3)).exceedance) == pytest.approx(shares, abs=0.004)


def test_doubtful_mice_agree_with_the_posterior_on_a_grid():
    gaps, grid = np.random.default_rng(1).normal(3, 5, 30), np.linspace(0, 1, 2001)[:, None]
    posterior = (grid * np.exp(gaps) + 1 - grid).prod(axis=1)
    found = select_models(pd.DataFrame({"a": gaps, "b": 0.0}))
    assert found.frequency[0] == pytest.approx(np.average(grid[:, 0], weights=posterior), abs=0.01)
    odds = posterior.mean() / posterior[1000]
    assert special.logit(found.same[0]) == pytest.approx(-np.log(odds), abs=0.3)


def test_one_outlier_does_not_decide():
    found = select_models(pd.DataFrame({"a": [8.0] * 11 + [-1e6], "b": 0.0}))
    assert list(found.model) == ["a", "b"] and found.protected_exceedance[0] > 0.95


def test_it_finds_nothing_when_the_models_are_equally_common():
    rng = np.random.default_rng(0)
    found = [select_models(pd.DataFrame(rng.normal(0, 20, (12, 3)))) for _ in range(60)]
    assert np.mean([table.protected_exceedance.max() > 0.9 for table in found]) <= 0.05
    assert np.median([table.same[0] for table in found]) > 0.5
    tied = select_models(pd.DataFrame(np.zeros((10, 4))))
    assert list(tied.protected_exceedance) == pytest.approx([0.25] * 4)


def test_one_mouse_one_model_and_impossible_choices():
    assert list(select_models(certain(1, 0)).protected_exceedance) == pytest.approx(
        [0.625, 0.375], abs=1e-3
    )
    assert list(select_models(certain(5)).iloc[0, 1:4]) == [1, 1, 1]
    assert select_models(pd.DataFrame([[0, -np.inf]] * 3)).frequency[0] == pytest.approx(0.8)
    for bad in [[0, np.nan]], [[-np.inf, -np.inf]], []:
        with pytest.raises(InputError, match="each mouse's log evidence"):
            select_models(pd.DataFrame(bad))
