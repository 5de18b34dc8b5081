"""What is recorded for the report, of a few mice in each group."""

from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError

from mousesim.runs.tasks import ask
from mousesim.scenario import Recording
from mousesim.simulation import assembly
from mousesim.simulation.lone import LoneMouse
from mousesim.support.errors import InputError
from mousesim.support.layout import SAMPLE

PREDICTION_ERROR = "learning_rule.prediction_error"


def sample_names(tasks: Iterable[Any]) -> list[str]:
    return list(dict.fromkeys(SAMPLE + name for task in tasks for name in task.sample_recordings))


def sample_recordings(mouse: LoneMouse) -> dict[str, Recording]:
    """Those that the mouse's task asks for and its components allow."""
    if mouse.number > mouse.spec.sample:
        return {}
    known, found = set(assembly.variables(mouse.parts())), {}
    for name, entry in mouse.task.sample_recordings.items():
        if (entry := ask(entry, mouse) if callable(entry) else entry) is None:
            continue
        try:
            recording = Recording.model_validate(entry)
        except ValidationError as error:
            problem = "; ".join(f"{e['msg']} {list(e['loc'])}" for e in error.errors())
            task = type(mouse.task).__name__
            raise InputError(f"{task}.sample_recordings: {name}: {problem}") from None
        if known >= set(recording.variables):
            found[SAMPLE + name] = recording
    return found
