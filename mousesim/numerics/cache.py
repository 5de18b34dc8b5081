"""Machine code kept between runs, filed under a hash of everything that went into it.

Numba's own cache looks only at the modification time of the file that holds the outermost
function, so it serves old code after a helper or a constant changes.
"""

import functools
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from mousesim.support import cache
from mousesim.support.cache import digest

Function = TypeVar("Function", bound=Callable[..., Any])


def _toolchain() -> str:
    package = Path(__file__).parent.parent
    files = sorted([*package.glob("numerics/*.py"), *package.glob("engine/**/*.py")])
    return digest(sys.version, numba.__version__, np.__version__, [f.read_bytes() for f in files])


TOOLCHAIN = _toolchain()


def _file(key: object) -> str:
    return f"{digest(TOOLCHAIN, key, cpu_target.target_context.codegen().magic_tuple())}.code"


def load(key: object) -> tuple[Any, Any] | None:
    """What `save` was given under this key, by any process on such a processor."""
    rtsys.initialize(context := cpu_target.target_context)
    try:
        payload, facts = pickle.loads(cache.read(_file(key)) or b"")
    except (EOFError, ImportError, AttributeError, pickle.UnpicklingError):
        return None
    return payload and compiler.CompileResult._rebuild(context, *payload), facts


def save(key: object, result: Any, facts: Any = None) -> None:
    """Keep Numba's `CompileResult`, or None, with any facts about it."""
    if not (result and result.library.has_dynamic_globals):  # addresses in this process only
        cache.write(_file(key), serialize.dumps((result and result._reduce(), facts)))


class ContentCache(caching.NullCache):
    """A cache for one Numba dispatcher: a file for each key and signature."""

    def __init__(self, key: str) -> None:
        self.key = key

    def load_overload(self, signature: Any, context: Any) -> Any:
        return (load((self.key, str(signature))) or [None])[0]

    def save_overload(self, signature: Any, result: Any) -> None:
        save((self.key, str(signature)), result)


def kernel(function: Function, nogil: bool = False) -> Function:
    """Compile one of this package's helpers, to be inlined wherever compiled code calls it."""
    function.__qualname__ += f"_{TOOLCHAIN}"  # the linker tells functions apart by name
    compiled = numba.njit(
        function, nogil=nogil, forceinline=True, error_model="numpy", no_cfunc_wrapper=True
    )
    compiled._cache = ContentCache(f"{function.__module__}.{function.__name__}")
    return cast(Function, compiled)


def long_kernel(function: Function) -> Function:
    """A `kernel` that lets other threads run meanwhile."""
    return kernel(function, nogil=True)


def is_kernel(value: object) -> bool:
    """Whether `value` was made by `kernel`, so that `TOOLCHAIN` vouches for it."""
    return isinstance(getattr(value, "_cache", None), ContentCache)


inlined = functools.partial(
    numba.njit, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)
"""Compile a function that only other compiled code calls."""
