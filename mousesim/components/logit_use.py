"""Reads what a mechanism's `on_logits` does with its logits."""

import dis
import functools
import inspect
import types
from collections.abc import Iterator
from typing import Any

from mousesim.components import inspection

_MAX_DEPTH = 3  # of helpers that call helpers


def _start(step: dis.Instruction) -> Any:
    return step.positions and (step.positions.lineno, step.positions.col_offset)


def _encloses(outer: dis.Instruction, inner: dis.Instruction) -> bool:
    """Whether its source holds the other's, and more."""
    if not (outer.positions and inner.positions) or None in (*outer.positions, *inner.positions):
        return False
    ends = [(s.positions.end_lineno, s.positions.end_col_offset) for s in (outer, inner)]  # type: ignore[union-attr]
    return (
        _start(outer) <= _start(inner) and ends[0] >= ends[1] and outer.positions != inner.positions
    )


def _variables(step: dis.Instruction) -> tuple[str, ...]:
    """The locals that it reads or writes. From Python 3.13 there may be two."""
    if step.opcode not in (*dis.haslocal, *dis.hasfree):
        return ()
    return step.argval if isinstance(step.argval, tuple) else (step.argval,)


class _Hook:
    """An `on_logits`, or a helper that has the logits at this `place` among its arguments."""

    def __init__(self, function: types.FunctionType, place: int = 1) -> None:
        code = function.__code__
        self.function, self.steps = function, inspection.instructions(code)
        self.name = code.co_varnames[place] if code.co_argcount > place else ""
        self.lines_of_super = {_start(s)[0] for s in self.steps if s.argval == "on_logits"}

    def augmented(self, *signs: str) -> set[Any]:
        """Where each statement such as `logits[0] += x` starts."""
        operations = (step for step in self.steps if step.opname == "BINARY_OP")
        return {_start(s) for s in operations if s.argrepr in signs and _start(s)[1] is not None}

    def helper(self, before: dis.Instruction, step: dis.Instruction) -> Any:
        """The plain function that gets the logits, just as they are, as its first argument."""
        around = [other for other in self.steps if _encloses(other, step)]
        call = next((one for one in around if not any(_encloses(one, o) for o in around)), step)
        is_call = (
            call.opname == "CALL"
            and before.opname == "LOAD_GLOBAL"
            and _start(call) == _start(before)
        )
        found = self.function.__globals__.get(before.argval) if is_call else None
        return found if inspect.isfunction(found) else None

    def only(self, signs: tuple[str, ...], depth: int = 0) -> bool:
        allowed = self.augmented(*signs)
        for before, step, after in zip(self.steps, self.steps[1:], self.steps[2:], strict=False):
            if self.name not in (variables := _variables(step)):
                continue
            changes = self.name not in variables[1:] and _start(step) in allowed
            counts = before.argval == "len" or after.argval in ("size", "shape")
            passes_on = before.argval == "on_logits"
            if not changes and depth < _MAX_DEPTH and (helper := self.helper(before, step)):
                passes_on = _Hook(helper, 0).only(signs, depth + 1)
            if not (changes or ((counts or passes_on) and self.name not in variables[1:])):
                return False
        return bool(self.name)

    def lost_change(self) -> int | None:
        in_place = self.augmented("+=", "-=", "*=", "/=", "**=", "//=", "%=", "@=")
        for before, step in zip(self.steps, self.steps[1:], strict=False):
            stores = step.opname.startswith("STORE") and _variables(step)[:1] == (self.name,)
            if stores and in_place.isdisjoint([_start(step)]) and _start(step)[1] is not None:
                return int(_start(step)[0])
            made = before.opname.startswith(("BINARY", "UNARY", "CALL", "BUILD", "LOAD_FAST"))
            own = self.name in _variables(before)[-1:] or _start(before)[0] in self.lines_of_super
            if step.opname == "RETURN_VALUE" and made and not own:
                return int(_start(before)[0])
        return None


def _hooks(cls: type) -> Iterator[_Hook]:
    found = (inspection.methods(base).get("on_logits") for base in cls.__mro__)
    return (_Hook(function) for function in found if function)


@functools.lru_cache(maxsize=256)
def only(cls: type, *signs: str) -> bool:
    """Whether it is sure to use them only left of these signs, such as "+=", and to count them."""
    read = {name for f in inspection.functions(cls) for name in inspection.names(f)}
    through_link = "policy" in read and read & {"logits", "action_values", "now"}
    return not through_link and all(hook.only(signs) for hook in _hooks(cls))


def lost_changes(cls: type) -> Iterator[tuple[types.FunctionType, int]]:
    """The lines that return or name new logits, which the policy would never see."""
    return ((hook.function, line) for hook in _hooks(cls) if (line := hook.lost_change()))
