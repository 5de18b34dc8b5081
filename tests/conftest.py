import functools
import gc
import os
from pathlib import Path

import filelock
import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests have a process for each core
gc.set_threshold(
    100_000
)  # compiling makes so many objects that collecting took a tenth of its time


def pytest_collection_finish():
    gc.freeze()  # the modules, which would be searched again and again


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One for all the processes of this test run."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session", autouse=True)
def _own_cache(shared_folder):
    """A fresh cache of compiled code."""
    os.environ.setdefault("MOUSESIM_CACHE", str(shared_folder / "cache"))


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@functools.cache
def _blank():
    from matplotlib.figure import Figure

    from mousesim.pages.saving import render

    return render(Figure(figsize=(0.1, 0.1)))


@pytest.fixture(autouse=True)
def _no_panels(request, monkeypatch):
    """Figures are not rendered again panel by panel, unless the test is marked `panels`."""
    if not request.node.get_closest_marker("panels"):
        monkeypatch.setattr("mousesim.pages.saving._alone", lambda figure, ax: "")


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are built, but their files are blank. For kinds that another test renders."""
    blank = _blank()
    monkeypatch.setattr("mousesim.pages.saving.render", lambda figure: blank)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("MOUSESIM_TEST_DATA"):
        pytest.skip("MOUSESIM_TEST_DATA does not name a folder of real data")
    return Path(os.environ["MOUSESIM_TEST_DATA"])


@pytest.fixture(scope="session")
def ibl_mice(real_data, shared_folder):
    """The 27 mice, imported once."""
    import mousesim as ms

    out = shared_folder / "ibl-mice"
    with filelock.FileLock(shared_folder / "ibl-mice.lock"):
        return ms.Run(out) if out.exists() else ms.import_mice(real_data / "ibl-mice", out)
