"""Chooses an engine for some trials, and says who is at fault when a trial fails."""

import collections
import logging
import traceback
from typing import Any, get_args

import numpy as np

from mousesim.components.faults import describe_exception
from mousesim.components.mechanism import Mechanism
from mousesim.engine.compiled import Linked, Stopped, run_compiled
from mousesim.engine.loop import Batch
from mousesim.engine.seeding import seeded_trials
from mousesim.engine.stacking import BadValue
from mousesim.support.errors import CompileError, InputError, SimulationError
from mousesim.support.options import EngineName

_TICKS_PER_CALL = 1_000_000  # compiled code cannot be interrupted, so it returns this often
_STREAK, _SOON = 8, 200  # so many stops, each within so many trials, and a hook is left to Python
logger = logging.getLogger("mousesim")


class Engine:
    """Runs trials compiled or in Python. It announces once whatever falls back to Python."""

    def __init__(self, name: EngineName = "auto") -> None:
        if name not in get_args(EngineName):
            raise InputError(f"the engine is auto, compiled or python, not {name!r}")
        self.name = name
        self.fallbacks: list[str] = []
        self.demoted: dict[str, str] = {}  # the hooks that hand back too many trials, and why
        self._advised: set[str] = set()
        self._streak = collections.Counter[str]()

    def fall_back(self, error: CompileError) -> None:
        if self.name == "compiled":
            raise error
        self._announce(str(error), "Running in Python, which is far slower")

    def allow(self, reason: str) -> None:
        """A hook is to run in Python."""
        if self.name == "compiled":
            raise CompileError(reason)
        self._announce(reason, "That hook alone runs in Python")

    def advise(self, hint: str) -> None:
        if hint not in self._advised:
            self._advised.add(hint)
            logger.info("%s.", hint)

    def _count(self, stop: Stopped) -> None:
        """A trial that is run again costs as much as some thousand calls of a hook in Python."""
        if stop.hook and self.name == "auto":
            soon = stop.reached["row"] < _SOON
            self._streak[stop.hook] = 1 + self._streak[stop.hook] * soon
            if self._streak[stop.hook] > _STREAK:
                self.demoted[stop.hook] = f"{stop}, on many trials"

    def _announce(self, reason: str, remedy: str) -> None:
        if reason not in self.fallbacks:
            self.fallbacks.append(reason)
            logger.warning("%s. %s.", reason.rstrip("."), remedy)

    def prepare(self, batch: Batch) -> None:
        """Compile now what `run` will need."""
        try:
            if self.name != "python":
                Linked(batch, self)
        except CompileError as error:
            self.fall_back(error)

    def run(self, batch: Batch, mouse: str) -> str:
        """Call `batch.run`, and return which engine did. `mouse` is its name."""
        budget, handed_back = _TICKS_PER_CALL // 100, None
        try:
            if self.name != "python":
                return "mixed" if self._run_until_stopped(batch).notices else "compiled"
        except CompileError as error:
            self.fall_back(error)
        except Stopped as stop:
            budget, handed_back = 1, str(stop)
        try:
            batch.tick_budget = budget
            with seeded_trials(batch):
                batch.run()
        except Exception as error:
            if not batch.rig.trial:
                raise
            where = f"mouse {mouse}, session {batch.rig.session}, trial {batch.rig.trial}"
            raise SimulationError(f"{where}: {_explain(error, batch)}") from error
        if handed_back is not None:
            self._announce(handed_back, "Such trials run in Python, which is far slower")
        return "python"

    def _run_until_stopped(self, batch: Batch) -> Linked:
        """Run compiled, up to any trial that needs Python. Raises `Stopped` if it is the first."""
        batch.tick_budget = _TICKS_PER_CALL
        try:
            return run_compiled(batch, self, batch.rig.streams)
        except Stopped as stop:
            self._count(stop)
            if not stop.reached["row"]:
                raise
            batch.trials = batch.trials[: stop.reached["row"]]
            return run_compiled(batch, self, batch.rig.streams)


def _explain(error: Exception, batch: Batch) -> str:
    rig = batch.rig
    spoilt = [
        f"{type(part).__name__}.{name}"
        for part in (*rig.parts.values(), batch.blocks.in_force())
        for name in part.declared("state")
        if _has_nan(getattr(part, name)) and not _has_nan(type(part).model_fields[name].default)
    ]
    note = f" (NaN is in {', '.join(spoilt)})" if spoilt else ""
    if isinstance(error, BadValue):
        slot, complaint = error.args
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        owner = f"{type(getattr(frame.f_locals['self'], slot)).__name__}." if slot else ""
        return owner + complaint + note
    if isinstance(error, ValueError) and spoilt:
        note += f"; the learning rule is {type(rig.learning_rule).__name__}"
        acting = [
            k for k, p in rig.parts.items() if isinstance(p, Mechanism) and p.has("on_logits")
        ]
        note += f", and the logits pass through {', '.join(acting)}" * bool(acting)
    return describe_exception(error) + note


def _has_nan(value: Any) -> bool:
    floating = isinstance(value, float | np.ndarray) and np.asarray(value).dtype.kind == "f"
    return floating and bool(np.isnan(value).any())
