"""The standard models of choice that every fit is scored beside."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from mousesim.fitting.baselines.glm import Glm, predict_simple
from mousesim.fitting.baselines.gru import predict_gru
from mousesim.fitting.baselines.hmm import predict_hmm
from mousesim.fitting.baselines.psytrack import predict_psytrack
from mousesim.fitting.baselines.regressors import Design
from mousesim.fitting.subjects import Subject
from mousesim.numerics.history import trace
from mousesim.support.errors import InputError

__all__ = ["DEFAULT", "baseline_inputs", "predict_baselines", "predict_gru"]

_STRONG = {
    "history-glm": lambda design, glm: glm.predict(design.inputs),
    "glm-hmm": predict_hmm,
    "psytrack": predict_psytrack,
}
DEFAULT = tuple(_STRONG)
_KERNEL_TRIALS = 5


def baseline_inputs(subject: Subject) -> dict[str, list[np.ndarray]]:
    """The task's baselines, and the first of them with a fading mean of earlier choices."""
    found = subject.task.fit_baselines(subject.columns)
    kernel = trace(subject.choices, subject.columns, _KERNEL_TRIALS)
    return found | {"action-kernel": [*next(iter(found.values()), []), kernel]}


def predict_baselines(subject: Subject, strong: Collection[str] = DEFAULT) -> pd.DataFrame:
    """Each one's chance of a rightward choice on every trial, given the earlier trials.

    They are the task's own, then the `strong` ones. None is fitted to a trial that is held out.
    """
    if unknown := [name for name in strong if name not in _STRONG]:
        raise InputError(f"there is no baseline {unknown[0]!r}; choose from {', '.join(DEFAULT)}")
    fitted, found = subject.fitted, {}
    for name, own in baseline_inputs(subject).items():
        inputs = np.column_stack([np.ones(len(fitted)), *own])
        found[name] = predict_simple(inputs, subject.choices == 1, fitted)
    if strong:
        design = Design.of(subject)
        glm = Glm.fit(design.fitted)
        found |= {name: _STRONG[name](design, glm) for name in strong}
    return pd.DataFrame(found)
