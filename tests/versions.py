"""Runs the tests on the lowest and on the highest versions that pyproject.toml allows.

Each set is installed in an environment of its own, under build/. Other arguments go to pytest.
"""

import argparse
import os
import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENDS = "lowest", "highest"
EXTRAS = "cluster", "explore", "gym", "pixels"


def lowest_versions():
    """Each library that a user installs, with its lower bound."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    requirements = project["dependencies"] + [line for name in EXTRAS for line in extras[name]]
    return dict(re.match(r"([\w.-]+)>=([\d.]+)", line).groups() for line in requirements)


def install(end, pins):
    """Make a fresh environment, and return its Python."""
    folder = ROOT / "build" / end
    venv.create(folder, clear=True, with_pip=True)
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    versions = (lowest_versions() if end == "lowest" else {}) | pins
    constraints = folder / "constraints.txt"
    constraints.write_text("".join(f"{name}=={version}\n" for name, version in versions.items()))
    options = ["--quiet", "--no-compile", "--constraint", constraints, "--editable", ".[dev]"]
    if subprocess.run([python, "-m", "pip", "install", *options], cwd=ROOT).returncode:
        sys.exit(f"The {end} versions cannot be installed")
    return python


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", choices=ENDS, help="test one of the two sets")
    parser.add_argument(
        "--pin", action="append", default=[], metavar="NAME==VERSION", help="use this in both sets"
    )
    options, for_pytest = parser.parse_known_args()
    pins = dict(pin.split("==") for pin in options.pin)
    failed = []
    for end in [options.only] if options.only else ENDS:
        print(f"Testing on the {end} versions", flush=True)
        command = [install(end, pins), "-m", "pytest", "--quiet", *for_pytest]
        if subprocess.run(command, cwd=ROOT).returncode:
            failed.append(end)
    if failed:
        sys.exit(f"Tests failed on the {' and the '.join(failed)} versions")


if __name__ == "__main__":
    main()
