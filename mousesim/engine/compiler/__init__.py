"""Turns the trial loop and a user's hooks into machine code. Only `engine.compiled` imports it.

It rests on the private interfaces below, so an upgrade may break it. They were checked with Numba
0.68.0 and 0.68.1, llvmlite 0.50, NumPy 2.0, 2.4 and 2.5, pydantic 2.14 and CPython 3.11 and 3.13.
Before its first use with any set of versions, `self_check` compares it with Python.

Numba
    Passes: numba.core.{analysis, compiler, compiler_lock, compiler_machinery, inline_closurecall,
        ir, ir_utils, lowering, postproc, typed_passes, untyped_passes}
    Types: numba.core.{dispatcher, registry, typing}, numba.np.numpy_support
    Writing code: numba.core.{cgutils, codegen, imputils}, numba.cpython.listobj, numba.np.arrayobj
    Draws: numba.np.random
    Reference counts: numba.core.runtime, and the fields of its `MemInfo` (in `refcounts`)
NumPy
    A ufunc's inner loop, through `_core.umath` and `_get_strided_loop` (in `language.ufuncs`)
pydantic
    The dict `__pydantic_private__`, which compiled code reads and writes (in `objects`)
CPython
    Bytecode (in `rewrite` and `translate`), and the fields of objects (in `language.boxes`)

The Python engine needs none of those. It shares four others, which are outside this folder:
    `numerics.machine_code` caches with numba.core.{caching, serialize}, or else goes without
    `streams` writes the five words of the state of NumPy's SFC64
    `seeding` replaces NumPy's `bit_generator.randbits` while a user's code runs
    `components.base` overrides pydantic's `_setattr_handler`
"""
