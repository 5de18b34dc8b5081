import re

import numpy as np
import pandas as pd
import pytest

import mousesim as ms
from mousesim.report import write_report
from mousesim.stats.telling_apart import sessions_of, tell_apart


@pytest.fixture(autouse=True)
def _few_trees(monkeypatch):
    monkeypatch.setattr("mousesim.stats.telling_apart._TREES", 20)


def mouse(seed, trials=200, slower=0.0, timed=True):
    """Each has a pace and a lean of its own, which would give it away if it were not held out."""
    rng, count = np.random.default_rng(seed), 5 * trials
    side = rng.choice([-1, 1], count)
    choice = np.where(side + rng.normal(rng.normal(0, 0.4), 1, count) > 0, 1, -1)
    time = np.exp(rng.normal(rng.normal(-1, 0.3), 0.3, count) + slower * (choice != side))
    session, trial = np.divmod(np.arange(count), trials)
    columns = {"contrast": side * 0.25, "choice": choice, "correct": choice == side}
    columns |= {"response_time": time if timed else np.nan, "p_right": 0.5, "side": side}
    return pd.DataFrame(
        {"mouse": f"m{seed}", "session": session + 1, "trial": trial + 1, **columns}
    )


def side(first, count=16, **more):
    return [sessions_of(mouse(first + i, **more), ms.WheelTask.roles) for i in range(count)]


def test_like_mice_are_not_told_apart_by_who_they_are_or_how_long_they_work():
    found = tell_apart(side(0), side(100, trials=500))
    assert (
        found.trials == 200 and (found.scores.auc < 0.65).all() and (found.scores.low < 0.5).all()
    )


def test_a_planted_difference_is_found_and_named_and_only_in_the_times():
    found = tell_apart(side(0), side(100, slower=0.3))
    assert found.scores.auc["choices"] < 0.65 and found.scores.auc["choices and times"] > 0.95
    assert found.scores.low["choices and times"] > 0.85
    assert found.gaps.index[0].startswith("Failures slower") and found.gaps.iloc[0] > 0.9


def test_missing_times_give_nothing_away_and_few_mice_get_no_verdict():
    assert list(tell_apart(side(0), side(100, timed=False)).scores.index) == ["choices"]
    assert tell_apart(side(0), side(100, 5)) is None is tell_apart(side(0), side(100, trials=99))


def test_the_report_says_so(undrawn):
    one, other = (pd.concat(mouse(at + i, slower=at) for i in range(6)) for at in (0, 50))
    ms.import_mice(other.assign(response_time=other.response_time.clip(0, 9)), "real")
    written = write_report(one, "real", out="run")
    assert "AUC from choices and times" in written.summary
    assert re.search(r"0\.\d\d \[0\.\d\d, 0\.\d\d\] +1\.00  ", written.summary)
    assert "What gives them away" in written.page.read_text("utf-8")
