"""Compiles the numerical helpers that both engines call, with Numba's public interface alone."""

import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.extending import intrinsic

from mousesim.support import cache

Function = TypeVar("Function", bound=Callable[..., Any])

_VERSIONS = sys.version, numba.__version__, llvmlite.__version__, np.__version__
TOOLCHAIN = cache.digest(_VERSIONS, cache.source_digest("numerics", "engine"))
"""A hash of the libraries and of the code of ours that all machine code depends on."""


def kernel(function: Function, nogil: bool = False) -> Function:
    """Compile one of this package's helpers, to be inlined wherever compiled code calls it."""
    function.__qualname__ += f"_{TOOLCHAIN}"  # the linker tells functions apart by name
    compiled = numba.njit(
        function, nogil=nogil, forceinline=True, error_model="numpy", no_cfunc_wrapper=True
    )
    compiled.is_kernel = True
    with contextlib.suppress(ImportError):  # with such a Numba, each process compiles it again
        from mousesim.numerics import machine_code

        machine_code.keep(compiled, f"{function.__module__}.{function.__qualname__}")
    return cast(Function, compiled)


def long_kernel(function: Function) -> Function:
    """A `kernel` that lets other threads run meanwhile."""
    return kernel(function, nogil=True)


inlined = functools.partial(
    numba.njit, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)
"""Compile a function that only other compiled code calls."""


@intrinsic
def pointer(typing: Any, address: Any) -> Any:
    """An integer as a pointer, for `numba.carray`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(address), build
