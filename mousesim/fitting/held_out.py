"""One mouse's results, and scoring its predictions beside the baselines'."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from mousesim.fitting import prediction
from mousesim.fitting.baselines import predict_baselines
from mousesim.fitting.subjects import Subject
from mousesim.stats import conditions
from mousesim.support.files import read_parquet

PREDICTED = "p_right"  # the column of predictions, whatever the task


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

    @classmethod
    def begun(cls, subject: Subject) -> Self:
        summary: dict[str, Any] = {"mouse": subject.name, "phase": subject.phase, "notes": []}
        summary["sessions"] = subject.trials.session.nunique()
        if not (counted := subject.columns["counted"]).all():
            labels = subject.trials[conditions.COLUMN]
            own, others = (conditions.in_order(labels[rows]) for rows in (counted, ~counted))
            summary["notes"].append(
                f"fitted and scored on its trials with {own[0] or 'no intervention'}; those with "
                f"{', '.join(others)} count only as history"
            )
        return cls(summary)

    def refused(self, reason: str, verb: str = "fitted") -> Self:
        self.summary["notes"] = [f"not {verb}: {reason}"]
        return self

    def score(
        self,
        subject: Subject,
        model: str,
        rightward: np.ndarray,
        baselines: pd.DataFrame | None,
        error: float,
    ) -> None:
        """`rightward` is NaN on the trials that are not predicted. The model's rows go last."""
        self.predictions = pd.concat([baselines, _rows(subject, pd.DataFrame({model: rightward}))])
        answered = self.predictions[self.predictions.choice != 0].groupby("model", sort=False)
        self.summary["scores"] = [
            {"model": name, "held_out_bits": prediction.bits(own[PREDICTED], own.choice)}
            | {"trials": len(own), "error": error if name == model else 0.0}
            for name, own in answered
        ]
