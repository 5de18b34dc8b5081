"""Compiles a function to machine code of its own, or finds that in the cache."""

import gc
import warnings
from collections.abc import Callable
from typing import Any

import bytecode
import numba
import pydantic

from mousesim.engine.compiler.language import draws, pipeline
from mousesim.engine.compiler.linking import connect
from mousesim.numerics import machine_code
from mousesim.numerics.kernels import TOOLCHAIN
from mousesim.support.cache import digest

VERSIONS = TOOLCHAIN, bytecode.__version__, pydantic.__version__, draws.FUSED
"""Of all that the compiler rests on."""

_built: dict[str, tuple[Any, Any]] = {}  # the machine code points at objects that these keep alive


def build(function: Any, key: object, signature: tuple[Any, ...], **options: Any) -> Any:
    """Numba's result."""
    function.__qualname__ = f"entry_{digest(key)}"  # the linker tells functions apart by name
    dispatcher = numba.njit(
        function, pipeline_class=pipeline.WholePipeline, no_cfunc_wrapper=True, **options
    )
    with warnings.catch_warnings(action="ignore", category=numba.NumbaWarning):
        dispatcher.compile(signature)
    (result,) = dispatcher.overloads.values()
    connect(result)
    return result


def once(key: object, make: Callable[[], tuple[Any, Any]]) -> tuple[Any, Any]:
    """`make()`, which gives a result of `build` or None, and facts about it."""
    if (name := digest(key)) not in _built:
        if (found := machine_code.load((VERSIONS, name))) is None:
            usual = gc.get_threshold()
            gc.set_threshold(100_000)  # collecting would take a tenth of the time
            try:
                machine_code.save((VERSIONS, name), *(found := make()))
            finally:
                gc.set_threshold(*usual)
        _built[name] = found
    return _built[name]
