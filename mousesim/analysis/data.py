"""Lets an analysis of the wheel take its trials from any data that can be imported."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import pandas as pd

from mousesim.importing.folder import as_table
from mousesim.paradigms.wheel.task import WheelTask

Analysis = TypeVar("Analysis", bound=Callable[..., Any])


def _is_standard(table: Any) -> bool:
    """Whether it is a run's trials, or some of their rows and columns."""
    if not isinstance(table, pd.DataFrame) or not {"group", "mouse"} <= set(table):
        return False
    if "choice" in table and table.choice.dtype.kind not in "iuf":
        return False
    keys = {"session", "trial", "p_right"} <= set(table)
    return keys or not {"contrast", "contrastLeft", "gabor_stimulus_contrast"} & set(table)


def taking_data(analysis: Analysis) -> Analysis:
    """Its `trials` may then be a run, a path, or a table as a lab or ONE has it."""
    signature = inspect.signature(analysis)

    @functools.wraps(analysis)
    def wrapped(*arguments: Any, **keywords: Any) -> Any:
        bound = signature.bind(*arguments, **keywords)
        if not _is_standard(trials := bound.arguments["trials"]):
            bound.arguments["trials"] = as_table(trials, WheelTask)
        return analysis(*bound.args, **bound.kwargs)

    return cast(Analysis, wrapped)
