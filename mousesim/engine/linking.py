"""Leaves optimising and generating machine code until the whole trial loop is linked.

Numba does both for every function, over again with all that it calls. The loop is eight calls
deep, so that would take several times as long.
"""

import types
from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary


class Fragment(JITCodeLibrary):
    """The code of a function that is only ever linked into another."""

    @property
    def codegen(self) -> Any:
        return types.SimpleNamespace(set_env=lambda name, environment: None)  # see `connect`

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class Whole(JITCodeLibrary):
    """The code of the trial loop."""

    def _optimize_final_module(self) -> None:
        # The layers are vectorised by hand. The loops that remain run over a few inputs or
        # actions, where the set-up of a vectorised or unrolled loop costs more than it saves.
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
        for _ in range(2):  # the second round works on what reference-count pruning has freed
            builder = llvm.create_pass_builder(self._codegen._tm, options)
            passes = builder.getModulePassManager()
            passes.add_refprune_pass()
            passes.run(self._final_module, builder)


def connect(result: Any) -> None:
    """Give the fragments in a compiled whole the Python objects that they use, as `print` does."""
    for environment in result._find_referenced_environments():
        result.library.codegen.set_env(environment.env_name, environment)
