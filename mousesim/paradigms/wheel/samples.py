"""What a run of the wheel task records for its report, and reading it."""

from __future__ import annotations

from typing import Any

import numpy as np

from mousesim.runs.samples import PREDICTION_ERROR
from mousesim.support.layout import SAMPLE
from mousesim.support.lazy import pd

WHEEL, NETWORK, ERRORS = (SAMPLE + name for name in ("wheel", "network", "errors"))
WHEEL_VARIABLES = ["plant.position", "plant.bound", "plant.non_decision_time", "task.tick"]
_NETWORK_VARIABLES = ["policy.resting", "policy.weights", "policy.n_actions"]
_MAX_WEIGHTS = 2000


def _last(mouse: Any, sessions: int, trials: int) -> dict[str, Any]:
    """The first trials of the last sessions of the last phase."""
    return {
        "phases": [mouse.plan[-1].phase],
        "sessions": {"first": max(1, len(mouse.plan) + 1 - sessions)},
        "trials": {"last": trials},
    }


def errors(mouse: Any) -> dict[str, Any]:
    return {"variables": [PREDICTION_ERROR], "every": "tick", **_last(mouse, 4, 2000)}


def wheel(mouse: Any) -> dict[str, Any]:
    return {"variables": WHEEL_VARIABLES, "every": "tick", **_last(mouse, 1, 500)}


def network(mouse: Any) -> dict[str, Any] | None:
    """With the numbers in which plastic parts keep what they have learned."""
    if np.size(getattr(mouse.policy, "weights", ())) > _MAX_WEIGHTS:
        return None
    learned = [
        f"{owner}.{name}"
        for owner, part in mouse.parts().items()
        if getattr(part, "plastic", False)
        for name, field in part.declared("state").items()
        if field.annotation is float
    ]
    return {"variables": _NETWORK_VARIABLES + learned, **_last(mouse, 2, 1000)}


def learned_weights(recording: pd.DataFrame) -> np.ndarray:
    """Trials × weights, from a network's recording, with the state of its plastic parts.

    A `push` is added to the last action's bias and taken from the first's, where it acts. Any other
    number is one more weight, scaled to the weights' size so that it leaves added noise as it was.
    """
    weights = np.stack(recording["policy.weights"]).astype(float)
    size, more = np.sqrt(np.mean(weights**2)), []
    for name in (name for name in recording if "." in name and name not in _NETWORK_VARIABLES):
        values = np.nan_to_num(recording[name].to_numpy(float), posinf=0, neginf=0)
        if name.endswith(".push"):
            weights[:, -1] += values
            weights[:, -recording["policy.n_actions"].iloc[0]] -= values
        elif values.any():
            more.append(values * size / np.sqrt(np.mean(values**2)))
    return np.column_stack([weights, *more])


def wheel_traces(recording: pd.DataFrame) -> pd.DataFrame:
    """A wheel recording as `time` (s from the stimulus) and `position` (±1 at the bounds)."""
    if "time" not in recording:
        recording = recording.assign(
            time=recording["plant.non_decision_time"] + recording.tick * recording["task.tick"],
            position=recording["plant.position"] / recording["plant.bound"],
        )
    return recording[["group", "mouse", "session", "trial", "time", "position"]]
