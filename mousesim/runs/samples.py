"""The wheel and the network of a few mice in each group, recorded for the report."""

import pandas as pd

from mousesim import assembly
from mousesim.layout import NETWORK, WHEEL
from mousesim.mouse import Mouse
from mousesim.scenario import Recording
from mousesim.scenario.selection import Span

WHEEL_VARIABLES = ["plant.position", "plant.bound", "plant.non_decision_time", "task.tick"]
_WHEEL_TRIALS, _NETWORK_TRIALS, _MAX_WEIGHTS = 500, 1000, 2000


def sample_recordings(mouse: Mouse) -> dict[str, Recording]:
    """The last session's wheel, and the last two sessions' network, if the mouse has them."""
    if mouse.number > mouse.spec.sample:
        return {}
    known, last, found = set(assembly.variables(mouse.parts())), len(mouse.plan), {}
    if known >= set(WHEEL_VARIABLES):
        found[WHEEL] = Recording(
            variables=WHEEL_VARIABLES,
            every="tick",
            sessions=Span(first=last),
            trials=Span(last=_WHEEL_TRIALS),
        )
    network = ["policy.resting", "policy.weights"]
    if known >= set(network) and vars(mouse.policy)["weights"].size <= _MAX_WEIGHTS:
        found[NETWORK] = Recording(
            variables=network,
            phases=[mouse.plan[-1].phase],
            sessions=Span(first=max(1, last - 1)),
            trials=Span(last=_NETWORK_TRIALS),
        )
    return found


def wheel_traces(recording: pd.DataFrame) -> pd.DataFrame:
    """A wheel recording as `time` (s from the stimulus) and `position` (±1 at the bounds)."""
    if "time" not in recording:
        recording = recording.assign(
            time=recording["plant.non_decision_time"] + recording.tick * recording["task.tick"],
            position=recording["plant.position"] / recording["plant.bound"],
        )
    return recording[["group", "mouse", "session", "trial", "time", "position"]]
