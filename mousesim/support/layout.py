"""The names inside a run folder, for all that writes or reads one."""

import re
from typing import Any

FORMAT = 2

RECORD = "run.json"
SCENARIO = "scenario.yaml"
MICE = "mice.parquet"
SESSIONS = "sessions.parquet"
SUMMARY = "summary.txt"
DATA = "data"  # a fit's copy of trials that were in no run folder
TRIALS = "trials"
RECORDINGS = "recordings"
PLUGINS = "plugins"
REPORT = "report"
PANELS = "panels"  # beside figures: each of their panels, and its table
SAVED = "saved"
SUMMARIES = "summaries"
SWEEP = "sweep.parquet"
SAMPLE = "sample."  # begins the names of the recordings that a task asks for; no scenario's can
PAGE = "report.html"

LOCK = ".lock"
OWN = ".mousesim"  # the ledger, and results that are not yet whole
LEDGER = f"{OWN}/files.jsonl"

PREDICTIONS, LATENTS, MODELS, SYNTHETIC = "predictions", "latents", "models", "synthetic"
SCORES, PARAMETERS, TWINS = "scores.csv", "parameters.csv", "twins.csv"
LIKELIHOODS, GROUPS, SELECTION = "likelihoods.csv", "groups.csv", "selection.csv"
CHECKS, CORRELATIONS, POPULATION = "checks.csv", "correlations.csv", "population.yaml"
RANKING, RECOVERY, CONFUSION = "ranking.csv", "recovery.csv", "confusion.csv"
FITTED, TRAINED, STATE = "fitted.yaml", "trained.npz", "state.pt"
PAPER, GAMES = ("paper", "ibl"), ("wheel", "background")
OTHER_KINDS = "sweep", "fit", "network", "pixel study", "ranking", "recovery", "paper"
"""The folders that hold no run of mice."""

_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]")
_NUMBERED = re.compile(r"(?:.*/)?([0-9]{7})\.(?:parquet|npz)")


def file_name(position: int, suffix: str = ".parquet") -> str:
    """The file of the mouse in this row of `mice.parquet`. Users' names never become paths."""
    return f"{position:07d}{suffix}"


def position(name: str) -> int | None:
    """The number in a name that `file_name` gave."""
    found = _NUMBERED.fullmatch(name)
    return int(found[1]) if found else None


def count(record: dict[str, Any]) -> int:
    """How many numbered files of each sort the result with this `run.json` has when whole."""
    if record.get("kind") == "sweep":
        return int(record.get("points", 10**7))  # 0.2.0 did not record it
    return int(record.get("fit", record)["mice"])


def model_folders(names: list[str]) -> list[str]:
    """Where a ranking or a recovery keeps these models' fits. Each is a safe name on any system."""
    found: list[str] = []
    for number, name in enumerate(names, 1):
        folder = re.sub(r"[^a-z0-9_-]", "_", str(name).lower())[:60]
        while folder in found or _WINDOWS_DEVICE.fullmatch(folder):
            folder += f"-{number}"
        found.append(folder)
    return [f"{MODELS}/{folder}" for folder in found]


def figure_name(statistic: str) -> str:
    """That of a sweep's figure, without its suffix."""
    return re.sub(r"[^\w.-]", "_", statistic)
