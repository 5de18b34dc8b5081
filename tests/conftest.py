import os
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """One fresh cache of compiled code, shared by all the processes of this test run."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ.setdefault("MOUSESIM_CACHE", str(shared / "cache"))


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("MOUSESIM_TEST_DATA"):
        pytest.skip("MOUSESIM_TEST_DATA does not name a folder of real data")
    return Path(os.environ["MOUSESIM_TEST_DATA"])
