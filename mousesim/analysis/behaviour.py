"""Choices and times against contrast, a row for each mouse and condition."""

import pandas as pd


def psychometric(trials: pd.DataFrame) -> pd.DataFrame:
    """The share of answered trials that went right, by block and signed contrast."""
    answered = trials[trials.choice != 0]
    keys = ["group", "mouse", "p_right", "contrast"]
    return (
        answered.assign(rightward=answered.choice == 1).groupby(keys).rightward.mean().reset_index()
    )


def by_contrast(trials: pd.DataFrame) -> pd.DataFrame:
    """Accuracy over all trials, and median response time, by unsigned contrast."""
    groups = trials.assign(contrast=trials.contrast.abs()).groupby(["group", "mouse", "contrast"])
    return groups.agg(accuracy=("correct", "mean"), time=("response_time", "median")).reset_index()
