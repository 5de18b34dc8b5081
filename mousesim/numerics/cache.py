"""Machine code kept between runs, filed under a hash of everything that went into it.

Numba's own cache looks only at the modification time of the file that holds the outermost
function, so it serves old code after a helper or a constant changes.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


def digest(*parts: object) -> str:
    """A short hash of the parts' reprs, the same in every process."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def cache_folder() -> Path:
    """Where compiled code is kept. It is safe to delete."""
    return Path(os.environ.get("MOUSESIM_CACHE") or platformdirs.user_cache_dir("mousesim"))


def _toolchain() -> str:
    package = Path(__file__).parent.parent
    files = sorted([*package.glob("numerics/*.py"), *package.glob("engine/**/*.py")])
    return digest(sys.version, numba.__version__, np.__version__, [f.read_bytes() for f in files])


TOOLCHAIN = _toolchain()


class ContentCache(caching.NullCache):
    """A cache for one Numba dispatcher: a file for each key, signature and processor."""

    def __init__(self, key: str) -> None:
        self.key = key

    def _path(self, signature: Any, codegen: Any) -> Path:
        name = digest(TOOLCHAIN, self.key, str(signature), codegen.magic_tuple())
        return cache_folder() / f"{name}.code"

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # `refresh` would import all that only compiling needs
        try:
            payload = pickle.loads(self._path(signature, context.codegen()).read_bytes())
        except (OSError, EOFError, ImportError, AttributeError, pickle.UnpicklingError):
            return None
        return compiler.CompileResult._rebuild(context, *payload)

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses that hold in this process only
            return
        path = self._path(signature, result.codegen)
        partial = path.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):  # without a writable cache, every run compiles
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            partial.write_bytes(serialize.dumps(result._reduce()))
            partial.replace(path)


def kernel(function: Function) -> Function:
    """Compile one of this package's helpers, to be inlined wherever compiled code calls it."""
    function.__qualname__ += f"_{TOOLCHAIN}"  # the linker tells functions apart by name
    compiled = numba.njit(function, forceinline=True, error_model="numpy", no_cfunc_wrapper=True)
    compiled._cache = ContentCache(f"{function.__module__}.{function.__name__}")
    return cast(Function, compiled)


def is_kernel(value: object) -> bool:
    """Whether `value` was made by `kernel`, so that `TOOLCHAIN` vouches for it."""
    return isinstance(getattr(value, "_cache", None), ContentCache)


inlined = functools.partial(
    numba.njit, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)
"""Compile a function that only other compiled code calls."""
