"""Puts several fits' results on the very same trials, so that they can be compared."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mousesim.fitting.folder import Fit
from mousesim.fitting.held_out import PREDICTED, bits
from mousesim.support import files, layout

_KEYS = ["session", "trial"]


def _answered(fit: Fit, position: int) -> pd.DataFrame:
    """The predictions of one mouse's answered trials, indexed by session and trial."""
    table = files.read_parquet(fit.path / layout.PREDICTIONS / layout.file_name(position))
    return table[table.choice != 0].set_index(_KEYS)


def _rescored(row: dict, predictions: pd.DataFrame) -> dict:
    """A row of scores, for these fewer trials. Times are not stored by trial, so they drop out."""
    own = predictions[predictions.model == row["model"]]
    changes = {"held_out_bits": bits(own[PREDICTED], own.choice), "trials": len(own)}
    changes["error"] = row.get("error", 0.0) * np.sqrt(row["trials"] / len(own))
    return row | changes | {"time_bits": np.nan, "time_error": np.nan}


def shared_scores(fits: Sequence[Fit]) -> tuple[pd.DataFrame, list[str]]:
    """Each model's score in each mouse, on the trials that all the fits scored; and notes.

    A baseline's score is from the first fit that has it.
    """
    rows, kept, most = [], 0, 0
    for position, results in enumerate(zip(*(fit.results for fit in fits), strict=True)):
        scored = [(fit, own) for fit, own in zip(fits, results, strict=True) if own.get("scores")]
        tables = [_answered(fit, position) for fit, _ in scored]
        trials = [table.index.unique() for table in tables]
        if not trials:
            continue
        shared = trials[0]
        for others in trials[1:]:
            shared = shared.intersection(others)
        kept, most = kept + len(shared), most + max(map(len, trials))
        for (_, result), table in zip(scored, tables, strict=True) if len(shared) else ():
            for row in result["scores"]:
                if row["trials"] != len(shared):
                    row = _rescored(row, table[table.index.isin(shared)])
                rows.append({"mouse": result["mouse"], **row})
    columns = pd.concat([fit.scores for fit in fits]).columns
    scores = pd.DataFrame(rows, columns=columns).drop_duplicates(["mouse", "model"])
    note = (
        f"The fits scored different trials, so they are compared on the {kept:,} that all of them "
        f"scored, of {most:,}."
    )
    return scores.reset_index(drop=True), [note] if kept < most else []


def shared_likelihoods(fits: Sequence[Fit]) -> pd.DataFrame:
    """The exact fits' likelihoods, for the mice in which all of them are of the same trials."""
    table = pd.concat([fit.likelihoods for fit in fits], ignore_index=True)
    return table[table.groupby("mouse").trials.transform("nunique") == 1]
