import pytest

from mousesim.pages import panels


@pytest.fixture(autouse=True)
def _one_pseudo_session(monkeypatch):
    monkeypatch.setattr("mousesim.paradigms.wheel.measures._PSEUDO_SESSIONS", 1)


@pytest.fixture
def figures(monkeypatch):
    """Those of the reports, by name. None is rendered."""
    drawn = {}
    monkeypatch.setattr(panels, "save_figure", lambda f, _, name: drawn.update({name: f}) or b"")
    return drawn
