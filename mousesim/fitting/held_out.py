"""One mouse's results, and scoring its predictions beside the baselines'."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from mousesim.fitting.baselines import predict_baselines
from mousesim.fitting.subjects import Subject
from mousesim.simulation.checkpoint import Saved
from mousesim.stats import conditions
from mousesim.support.files import read_parquet

PREDICTED = "p_right"  # the column of predictions, whatever the task


def bits(rightward: Any, choices: Any) -> float:
    """How much better than a coin these chances predicted the choices, in bits a trial."""
    return float(1 + np.log2(np.where(choices == 1, rightward, 1 - rightward)).mean())


class Forecast(NamedTuple):
    """By trial, with NaN where there is none: the chance of going right, and the time's bits.

    `variances` are those that simulation gives to the sums of the choices' and the times' bits.
    """

    rightward: np.ndarray
    time_bits: np.ndarray | None = None
    variances: np.ndarray = np.zeros(2)

    @classmethod
    def joined(cls, parts: Sequence["Forecast"]) -> "Forecast":
        """Of several sets of trials."""
        rightward, times, variances = zip(*parts, strict=True)
        joined = None if times[0] is None else np.fmax.reduce(times)
        return cls(np.fmax.reduce(rightward), joined, np.sum(variances, 0))


def _rows(subject: Subject, predicted: pd.DataFrame) -> pd.DataFrame:
    """From a column a model, to a row for each model and trial that counts and is predicted."""
    keys = subject.trials[["session", "trial"]].assign(choice=subject.choices)
    table = predicted.melt(var_name="model", value_name=PREDICTED, ignore_index=False).dropna()
    table = table.join(keys[subject.columns["counted"]], how="inner").assign(mouse=subject.name)
    return table[["mouse", "model", *keys, PREDICTED]]


def baseline_rows(
    subject: Subject, strong: Sequence[str], gru: Sequence[np.ndarray], known: Path | None
) -> pd.DataFrame:
    """The baselines' predictions. Those in the file `known`, of another model's fit, will do."""
    if known and known.exists():
        table = read_parquet(known)
        return table[table.model != table.model.iloc[-1]]
    parts = [
        predict_baselines(split, strong).assign(**({"gru": gru[i]} if gru else {}))[split.held_out]
        for i, split in enumerate(subject.splits)
    ]
    return _rows(subject, pd.concat(parts).sort_index())


@dataclass
class Results:
    """`summary` is plain data."""

    summary: dict[str, Any]
    predictions: pd.DataFrame | None = None
    latents: pd.DataFrame | None = None
    trained: Saved | None = None  # its own, if a parameter is fitted through training

    @classmethod
    def begun(cls, subject: Subject) -> Self:
        summary: dict[str, Any] = {"mouse": subject.name, "phase": subject.phase, "notes": []}
        summary["sessions"] = subject.trials.session.nunique()
        results = cls(summary)
        if conditions.COLUMN in subject.trials:
            labels = subject.trials[conditions.COLUMN]
            controls = conditions.in_order(labels[subject.columns["counted"]])
            others = [label for label in conditions.in_order(labels) if label not in controls]
            if controls and others:
                results.note(
                    f"fitted and scored on its trials with {controls[0] or 'no intervention'}; "
                    f"those with {', '.join(others)} count only as history"
                )
        return results

    def note(self, text: str) -> None:
        self.summary["notes"] += [text] * (text not in self.summary["notes"])

    def refused(self, reason: str, verb: str = "fitted") -> Self:
        self.summary["notes"] = [f"not {verb}: {reason}"]
        return self

    def score(
        self, subject: Subject, model: str, forecast: Forecast, baselines: pd.DataFrame | None
    ) -> None:
        """The model's rows go last."""
        own = _rows(subject, pd.DataFrame({model: forecast.rightward}))
        self.predictions = pd.concat([baselines, own])
        self.summary["stretches"] = bool(subject.splits) and subject.has_one_session
        answered = self.predictions[self.predictions.choice != 0].groupby("model", sort=False)
        self.summary["scores"] = scores = [
            {"model": name, "held_out_bits": bits(own[PREDICTED], own.choice), "trials": len(own)}
            | {"error": 0.0, "time_bits": np.nan, "time_error": np.nan}
            for name, own in answered
        ]
        errors = np.sqrt(forecast.variances)
        for row in scores[-1:]:
            row["error"] = errors[0] / row["trials"]
            if forecast.time_bits is not None and (count := np.isfinite(forecast.time_bits).sum()):
                row |= {
                    "time_bits": np.nanmean(forecast.time_bits),
                    "time_error": errors[1] / count,
                }
