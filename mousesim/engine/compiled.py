"""The compiled engine: runs an object's `run` as machine code.

It is the only way into `compiler`, which it loads when that is first needed. Whatever goes wrong in
loading or compiling becomes a `CompileError`, so that the trials can go on in Python.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from mousesim.components.base import Declared
from mousesim.engine.streams import Streams
from mousesim.engine.surprises import Surprise
from mousesim.support.errors import CompileError, compiler_failures

Result = TypeVar("Result")


class Judge(Protocol):
    """Decides what becomes of hooks that run in Python."""

    demoted: dict[str, str]

    def allow(self, reason: str) -> None: ...

    def advise(self, hint: str) -> None: ...


class Stopped(Exception):
    """Compiled code stopped in this `hook`, if any. `reached` holds the root's attributes then."""

    def __init__(self, cause: Exception, reached: dict[str, Any], hook: str | None) -> None:
        super().__init__(str(cause))
        self.reached, self.hook = reached, hook


@functools.cache
def _obstacle() -> str | None:
    """Why the compiler cannot be used with the installed libraries, if it cannot."""
    try:
        with compiler_failures():
            from mousesim.engine.compiler import self_check

            self_check.run_once()
    except CompileError as error:
        return str(error)
    return None


class Linked:
    """An object that is ready to run compiled. Raises `CompileError` if it cannot be.

    With `streams`, Python's global generators start afresh on each trial of theirs.
    """

    def __init__(self, root: Declared, judge: Judge | None, streams: Streams | None = None) -> None:
        if obstacle := _obstacle():
            raise CompileError(obstacle)
        from mousesim.engine.compiler.binding import Binding

        with compiler_failures():
            self.binding = Binding(root, judge.demoted if judge else {}, streams)
        self.image, self.notices = self.binding.image, self.binding.notices
        self.run = self.binding.run
        for reason in self.notices:
            if judge is None:
                raise CompileError(reason)
            judge.allow(reason)
        for hint in self.binding.program.hints:
            if judge:
                judge.advise(hint)


def until_settled(work: Callable[[], Result]) -> Result:
    """`work()`, begun again after each `Surprise`. Each teaches something, so they end."""
    while True:
        with contextlib.suppress(Surprise):
            return work()


def run_compiled(
    root: Declared, judge: Judge | None = None, streams: Streams | None = None
) -> Linked:
    """`root.run()`, compiled. If it stops, the objects are put back as they were.

    Without a `judge`, a hook that cannot compile is a `CompileError`. The mouse's own generators
    are not put back, since the trial loop restarts them.
    """

    def attempt() -> Linked:
        linked = Linked(root, judge, streams)
        memento = linked.image.keep()
        try:
            try:
                linked.run()
            finally:
                linked.binding.read_back()
        except BaseException as error:
            reached = vars(root).copy()
            memento.restore()
            if isinstance(error, Exception):
                raise Stopped(error, reached, linked.binding.failed_hook()) from error
            raise
        return linked

    return until_settled(attempt)
