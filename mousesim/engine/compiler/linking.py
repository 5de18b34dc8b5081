"""Leaves optimising and generating machine code until the whole trial loop is linked.

Numba does both for every function, over again with all that it calls. The loop is eight calls
deep, so that would take several times as long.
"""

import types
from typing import Any

from llvmlite import binding as llvm
from llvmlite import ir
from numba.core.codegen import JITCodeLibrary

from mousesim.engine.compiler.refcounts import COUNTERS


class _Noting(JITCodeLibrary):
    """Gathers the `notes` that rules leave, on this code and on all that it calls."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.notes: set[Any] = set()

    def add_linking_library(self, library: Any) -> None:
        self.notes |= getattr(library, "notes", set())
        super().add_linking_library(library)


class Fragment(_Noting):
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


class Whole(_Noting):
    """The code of the trial loop, or of one hook."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        counters = llvm.parse_assembly(COUNTERS)
        counters.data_layout, counters.triple = (
            self._final_module.data_layout,
            self._final_module.triple,
        )
        self._final_module.link_in(counters)

    def serialize_using_object_code(self) -> Any:
        """Nothing is linked to it, so its bitcode is cut down to the names that it defines."""
        names = ir.Module()
        for function in self.get_defined_functions():
            stub = ir.Function(names, ir.FunctionType(ir.VoidType(), []), function.name)
            ir.IRBuilder(stub.append_basic_block()).ret_void()
        for variable in self._final_module.global_variables:
            if variable.name.startswith("_ZN08NumbaEnv"):
                ir.GlobalVariable(names, ir.IntType(8), variable.name).initializer = ir.IntType(8)(
                    0
                )
        bitcode = llvm.parse_assembly(str(names)).as_bitcode()
        return self.name, "object", (self._get_compiled_object(), bitcode)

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
        for name in ("NRT_incref", "NRT_decref"):  # only now, since pruning goes by their names
            self._final_module.get_function(name).linkage = "internal"


def connect(result: Any) -> None:
    """Give the fragments in a compiled whole the Python objects that they use, as `print` does."""
    for environment in result._find_referenced_environments():
        result.library.codegen.set_env(environment.env_name, environment)
