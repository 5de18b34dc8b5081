"""The errors that a user can cause. The command line prints them without a traceback."""

import contextlib
import difflib
import importlib
from collections.abc import Iterable, Iterator
from typing import Any


class MousesimError(Exception):
    """Base of every error that names a mistake in the user's input or code."""


class InputError(MousesimError, ValueError):
    """A scenario, data file, folder or argument cannot be used."""


class CompileError(MousesimError):
    """A component cannot run on the compiled engine."""


class SimulationError(MousesimError):
    """A component raised, or gave a value that is not a number, during a trial."""


class UndeclaredError(InputError):
    """A component assigns to an attribute that its class does not declare."""


@contextlib.contextmanager
def compiler_failures() -> Iterator[None]:
    """Within the block, an error that nobody foresaw means that the compiler cannot be used."""
    try:
        yield
    except (MousesimError, MemoryError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise CompileError(
            f"The compiler does not work with the installed libraries ({cause}); constraints.txt "
            "lists versions with which it does"
        ) from error


def suggest(name: object, known: Iterable[str]) -> str:
    """The end of a message about a wrong name: the likely one, or else all of them."""
    by_case = {option.lower(): option for option in known}
    close = difflib.get_close_matches(str(name).lower(), by_case, n=1)
    if close:
        return f"did you mean {by_case[close[0]]!r}?"
    return f"the choices are {', '.join(by_case.values())}" if by_case else "there are none"


def require_extra(module: str, extra: str) -> Any:
    """Import a module that comes with one of the package's extras."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"this needs {module}. In mousesim's source folder, run: pip install '.[{extra}]'"
        ) from None
