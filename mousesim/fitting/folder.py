"""Reads the folder that a fit wrote."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from mousesim.runs.folder import Run
from mousesim.support import files, layout
from mousesim.support.errors import InputError
from mousesim.support.notebooks import Result

_FORMAT_1_CURVES = ["block", "contrast"]


def is_fit(path: Path) -> bool:
    return files.has_record(path) and files.read_record(path).get("kind") == "fit"


def _summary(path: Path, wanted: Callable[[str], bool]) -> dict[str, Any]:
    with pq.ParquetFile(path) as file:
        return dict(file.read([*filter(wanted, file.schema_arrow.names)]).to_pylist()[0])


class Fit(Result):
    """A fit's results. Opening them runs no code."""

    _plots = "mousesim.report.notebook_fits:FitPlots"

    def __init__(self, path: str | Path, partial: bool = False) -> None:
        self.path, self.run = Path(path), Run(path, partial=True)
        if not is_fit(self.path):
            raise InputError(f"{path} is not a fit")
        self.settings: dict[str, Any] = self.run.info["fit"]
        self.model: str = self.settings["model"]
        found = files.numbered(self.path / layout.SUMMARIES, self.settings["mice"])
        if not (partial or (self.run.info["complete"] and len(found) == self.settings["mice"])):
            raise InputError(f"{path} is unfinished. Run the same command with --resume")
        self._files = found
        self.results = [_summary(file, lambda name: name != "profiles") for file in found]
        self.fitted = [result for result in self.results if "parameters" in result]

    def _table(self, key: str, columns: list[str]) -> pd.DataFrame:
        rows = [{"mouse": r["mouse"], **row} for r in self.results for row in r.get(key, ())]
        return pd.DataFrame(rows, columns=["mouse", *columns])

    def _by_trial(self, holder: str, why_not: str) -> pd.DataFrame:
        if not files.numbered(self.path / holder, self.settings["mice"]):
            raise InputError(f"{self.path} has no {holder}, {why_not}")
        return files.read_parquet(self.path / holder)

    @property
    def scores(self) -> pd.DataFrame:
        """Bits a trial above a coin, for the model and each baseline; and the model's for times."""
        rows = [row for result in self.results for row in result.get("scores", ())]
        more = ["error"] * any("error" in row for row in rows)
        more += ["time_bits", "time_error"] * any(pd.notna(row.get("time_bits")) for row in rows)
        more += ["sound"] * any("sound" in row for row in rows)
        return self._table("scores", ["model", "held_out_bits", "trials", *more])

    @property
    def checks(self) -> pd.DataFrame:
        """How the stand-in agreed with the filter, and which trials told less. Empty if exact."""
        columns = ["sound", "refined", "choice_gap", "time_gap", "untimed", "unexplained"]
        return self._table("check", columns)

    @property
    def likelihoods(self) -> pd.DataFrame:
        """Of all each mouse's answered trials, with AIC and BIC. Empty unless it is exact."""
        table = self._table("likelihood", ["log_likelihood", "parameters", "trials", "aic", "bic"])
        table.insert(1, "model", self.model)
        return table

    @property
    def groups(self) -> pd.DataFrame:
        """A hierarchical fit's typical values in each group, with tests against the first."""
        if not self.settings.get("hierarchical"):
            raise InputError(f"{self.path} is not a hierarchical fit")
        return pd.read_csv(self.path / layout.GROUPS, converters={"group": files.as_written})

    @property
    def latents(self) -> pd.DataFrame:
        """Each state on each real trial, given the mouse's earlier ones."""
        return self._by_trial(layout.LATENTS, "since an earlier release wrote it")

    @property
    def profiles(self) -> pd.DataFrame:
        """The task's `measure_curves` in each mouse, and their means in its twins."""
        columns = ["x_label", "y_label", "x", "real", "twin"]
        mice = (_summary(file, ["mouse", "profiles"].__contains__) for file in self._files)
        tables = [
            pd.DataFrame(m.get("profiles"), columns=columns).assign(mouse=m["mouse"]) for m in mice
        ]
        return pd.concat([own for own in tables if len(own)] or tables, ignore_index=True)[
            ["mouse", *columns]
        ]

    @property
    def examples(self) -> pd.DataFrame:
        """A session of each of the first mice, with the model's `p_right`."""
        return pd.DataFrame(
            {"mouse": r["mouse"], **row} for r in self.results for row in r.get("example", ())
        )

    @property
    def parameters(self) -> pd.DataFrame:
        """Each value with its 95% interval and flags; or, in `no_effect`, why there is none."""
        flags = ["at_bound", "unconstrained", "no_effect"]
        level = ["level"] * bool(self.settings.get("by"))
        table = self._table("parameters", [*level, "parameter", "value", "low", "high", *flags])
        return table.assign(no_effect=[x if isinstance(x, str) else "" for x in table.no_effect])

    @property
    def twins(self) -> pd.DataFrame:
        """Each statistic of each mouse, and its mean in that mouse's twins."""
        return self._table("statistics", ["statistic", "real", "twin"])

    @property
    def curves(self) -> pd.DataFrame:
        """The same for the share of rightward choices, at each place on the task's curves."""
        table = self._table("curves", ["statistic", "real", "twin"])
        keys = [tuple(map(float, key.split())) for key in table.pop("statistic")]
        return table.join(pd.DataFrame(keys, columns=self.run.info.get("curves", _FORMAT_1_CURVES)))

    @property
    def predictions(self) -> pd.DataFrame:
        """Each model's `p_right` on each held-out trial."""
        return self._by_trial(layout.PREDICTIONS, "as no session was held out")

    @property
    def notes(self) -> list[str]:
        return [f"{result['mouse']}: {note}" for result in self.results for note in result["notes"]]

    def __repr__(self) -> str:
        return f"<Fit {self.path}: {self.model}, {len(self.fitted)} of {len(self.results)} mice>"


def notes_of(fits: Sequence[Fit]) -> list[str]:
    """Each note once, after the names of its models unless it holds for them all."""
    models = defaultdict(list)
    for fit in fits:
        for note in fit.notes:
            models[note].append(fit.model)
    return [
        note if len(own) == len(fits) else f"{', '.join(own)}: {note}"
        for note, own in models.items()
    ]
