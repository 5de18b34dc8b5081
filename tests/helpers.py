import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pandas as pd

from mousesim.runs import provenance

ROOT = Path(__file__).parent.parent
KILLED = 1 if sys.platform == "win32" else -9  # the exit status after `Popen.kill`

LEAKY = """
from pydantic import Field
from mousesim import KalmanBelief

class LeakyBelief(KalmanBelief):
    leak: float = Field(0.02, ge=0, le=1)

    def update(self, evidence, engaged, rng):
        self.mean *= 1 - self.leak
        super().update(evidence, engaged, rng)
"""


def small(trials=30, sessions=1, **more):
    """A one-phase scenario of default components, with short trials."""
    return {
        "protocol": [{"name": "test", "sessions": sessions, "trials": trials}],
        "mouse": {"plant": {"bound": 3}},
        **more,
    }


def drawn_parameters(scenario):
    return pd.DataFrame(provenance.drawn_parameters(scenario))


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def pin_former_ibl(folder="."):
    """Makes `ibl` mean 0.2.0's scenario in a folder, as a file hides a bundled name."""
    shutil.copyfile(ROOT / "tests/ibl-0.2.0.yaml", Path(folder, "ibl"))


def command(*arguments):
    return [sys.executable, "-m", "mousesim", *map(str, arguments)]


def in_new_process(*arguments):
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=300)


def cli(capsys, *arguments):
    """The command's exit status, output and error output, from this process."""
    import logging

    from mousesim.cli import main

    before, sys.argv = sys.argv, ["mousesim", *map(str, arguments)]
    try:
        main()
    except SystemExit as stop:
        return stop.code, *capsys.readouterr()
    finally:
        sys.argv = before
        logging.getLogger("mousesim").handlers.clear()


def snapshot(folder):
    """The bytes of each file in a folder, but for mousesim's bookkeeping."""
    found = (p.relative_to(folder) for p in sorted(Path(folder).rglob("*")) if p.is_file())
    return {
        name.as_posix(): Path(folder, name).read_bytes()
        for name in found
        if not {".mousesim", ".lock"} & set(name.parts)
    }
