"""What is recorded for the report, of a few mice in each group."""

import pandas as pd

from mousesim.paradigms.joystick.task import JoystickTask
from mousesim.paradigms.pavlovian.task import PavlovianTask
from mousesim.scenario import Recording
from mousesim.scenario.selection import Span
from mousesim.simulation import assembly
from mousesim.simulation.mouse import Mouse
from mousesim.support.layout import ERRORS, EXPERT, NAIVE, NETWORK, WHEEL

WHEEL_VARIABLES = ["plant.position", "plant.bound", "plant.non_decision_time", "task.tick"]
_WHEEL_TRIALS, _NETWORK_TRIALS, _MAX_WEIGHTS = 500, 1000, 2000
ERROR = "learning_rule.prediction_error"
_ARENA_VARIABLES = ["plant.from_x", "plant.from_y", "plant.x", "plant.y", "task.zone"]
_NAIVE_TRIALS, _EXPERT_TRIALS, _ERROR_TRIALS, _MAX_UNITS = 400, 3000, 2000, 4096


def _arena(mouse: Mouse, known: set[str]) -> dict[str, Recording]:
    """The first session and the last, with the hidden units."""
    variables = list(_ARENA_VARIABLES)
    if "policy.hidden" in known and vars(mouse.policy)["hidden"].size <= _MAX_UNITS:
        variables += [name for name in ("policy.hidden", "policy.units") if name in known]
    places = {EXPERT: (len(mouse.plan), _EXPERT_TRIALS)}
    if len(mouse.schedules) > 1:
        places[NAIVE] = 1, _NAIVE_TRIALS
    return {
        name: Recording(
            variables=variables, every="tick", sessions=Span(only=[session]), trials=Span(last=most)
        )
        for name, (session, most) in places.items()
    }


def sample_recordings(mouse: Mouse) -> dict[str, Recording]:
    """Those that the mouse's task and components allow."""
    if mouse.number > mouse.spec.sample:
        return {}
    known, last, found = set(assembly.variables(mouse.parts())), len(mouse.plan), {}
    if isinstance(mouse.task, JoystickTask):
        return _arena(mouse, known)
    if ERROR in known:
        whole = isinstance(mouse.task, PavlovianTask)
        found[ERRORS] = Recording(
            variables=[ERROR],
            every="tick",
            phases=None if whole else [mouse.plan[-1].phase],
            sessions=Span(first=1 if whole else max(1, last - 3)),
            trials=Span(last=_ERROR_TRIALS),
        )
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
