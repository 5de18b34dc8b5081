"""Numba's compiler, with the rules in place of its own typing and lowering of calls."""

import functools
import operator
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import analysis, compiler, ir, ir_utils, lowering, postproc, typed_passes, typing
from numba.core import untyped_passes as untyped
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.np.numpy_support import as_dtype

from mousesim.engine.compiler.language import containers, passes, sequences, tables
from mousesim.engine.compiler.language.emitter import Emitter, Value, invoke, result_type, rule
from mousesim.engine.compiler.language.kinds import (
    Held,
    Known,
    Method,
    Scalar,
    Table,
    Unsupported,
    describe,
    general,
    type_of,
    unify,
    unify_all,
)
from mousesim.engine.compiler.linking import Fragment, Whole
from mousesim.numerics.kernels import inlined

_OWNERS = {
    types.Array: np.ndarray,
    types.List: list,
    types.NumPyRandomGeneratorType: np.random.Generator,
}
_MAKE_NEW_LISTS = (operator.add, operator.mul, list, list.copy)


class Failure(NamedTuple):
    function: Any
    argument_types: Any
    error: Exception


failures: list[Failure] = []
"""The functions that failed during the current compilation, innermost first."""


@rule("bound")
def _bound(e: Emitter, flag: Value) -> Value:
    e.require(e.cast(flag, types.boolean).ir, "a variable is read before it is set")
    return e.constant(None)


def _function(kind: Known | Method) -> Any:
    function = kind.typing_key if isinstance(kind, Method) else kind.value
    return function.__name__ if isinstance(function, passes.Operation) else function


def _constant_attribute(kind: Any, name: str) -> tuple[Any] | None:
    if isinstance(kind, Known) and hasattr(kind.value, name):
        return (getattr(kind.value, name),)
    return (as_dtype(kind.dtype),) if isinstance(kind, types.Array) and name == "dtype" else None


def _has_list(kind: Any) -> bool:
    """Whether it is a compiled list, or may lead to one. Each type's name holds its parts'."""
    return "list(" in str(kind)


class _Typing:
    """Stands in for Numba's typing context while it infers one function's types."""

    unify_pairs = staticmethod(unify)
    resolve_value_type = staticmethod(type_of)

    def __init__(self, numbas: Any) -> None:
        self.numbas = numbas

    def __getattr__(self, name: str) -> Any:
        return getattr(self.numbas, name)

    def unify_types(self, *kinds: Any) -> Any:
        return unify_all(kinds)

    def resolve_value_type_prefer_literal(self, value: Any) -> Any:
        kind = type_of(value)
        return types.maybe_literal(value) or kind

    def resolve_getattr(self, kind: Any, name: str) -> Any:
        kind = kind.type if isinstance(kind, types.Optional) and name != "dtype" else kind
        if isinstance(kind, Held) and hasattr(kind.cls, name):
            if name in containers.METHODS:
                return Method(f"held.{name}", kind)
            if name == "maxlen":
                return result_type("held.maxlen", (kind,))
        if isinstance(getattr(kind, "value", None), Table) and name in tables.METHODS:
            return Method(f"table.{name}", kind)
        if found := _constant_attribute(kind, name):
            try:
                return self.resolve_value_type_prefer_literal(found[0])
            except ValueError:
                raise Unsupported(f"compiled code cannot use {kind}.{name}") from None
        if isinstance(kind, Scalar) and name == "item" and kind.kinds[0] not in (bool, int, float):
            return Method(np.generic.item, kind)
        owner = next((cls for base, cls in _OWNERS.items() if isinstance(kind, base)), None)
        if owner and callable(getattr(owner, name, None)):
            return Method(getattr(owner, name), kind)
        if (
            (owner is np.ndarray and name in ("shape", "size", "ndim", "T"))
            or isinstance(kind, types.EnumClass | types.EnumMember | types.BaseNamedTuple)
            or hasattr(kind, "members")
        ):
            return self.numbas.resolve_getattr(kind, name)
        if name == "__setitem__":
            raise Unsupported(f"compiled code cannot change a {describe(kind)}")
        raise Unsupported(f"compiled code cannot use {describe(kind)}.{name}")

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if not isinstance(function, Known | Method):
            if not isinstance(function, str):  # those are the steps of a loop
                arguments = tuple(map(general, arguments))
                keywords = {name: general(kind) for name, kind in keywords.items()}
            return self.numbas.resolve_function_type(function, arguments, keywords)
        kinds = (*arguments, *keywords.values())
        if isinstance(this := getattr(function, "this", None), Held):
            this = containers.with_room(_function(function).removeprefix("held."), this, kinds)
        else:
            this = sequences.with_room(_function(function), this, kinds)
        given = kinds if this is None else (this, *kinds)
        result = result_type(_function(function), given, tuple(keywords))
        return typing.signature(result, *kinds, recvr=this)


class _Lower(lowering.Lower):
    def _emitter(self) -> Emitter:
        return Emitter(self.context, self.builder, self.func_ir.func_id.code.co_qualname)

    def _value(self, variable: Any) -> Value:
        return Value(self.typeof(variable.name), self.loadvar(variable.name))

    def lower_expr(self, wanted: Any, expression: Any) -> Any:
        if expression.op == "getattr":
            holder = self.typeof(expression.value.name)
            if found := _constant_attribute(holder, expression.attr):
                e = self._emitter()
                return e.scoped(lambda: e.cast(e.constant(found[0]), wanted)).ir
            if isinstance(holder, Held) and expression.attr == "maxlen":
                return invoke(
                    self._emitter(), "held.maxlen", [self._value(expression.value)], ()
                ).ir
            if isinstance(wanted, Method) and isinstance(wanted.this, Held | Known):
                return self._emitter().cast(self._value(expression.value), wanted.this).ir
        if expression.op == "build_list" and isinstance(getattr(wanted, "dtype", 0), types.List):
            return self._rows(wanted, expression.items)
        return super().lower_expr(wanted, expression)

    def _rows(self, wanted: Any, variables: list[Any]) -> Any:
        """A list of lists, where those that are written out may hold different kinds."""
        e = self._emitter()

        def row(variable: Any) -> Value:
            made = ir_utils.guard(ir_utils.get_definition, self.func_ir, variable)
            fresh = variable.is_temp and getattr(made, "op", "") == "build_list"
            value = self._value(variable)
            return sequences.widened(e, value, wanted.dtype) if fresh else value

        def build() -> Value:
            rows = [e.cast(row(variable), wanted.dtype).ir for variable in variables]
            return e.own(Value(wanted, self.context.build_list(self.builder, wanted, rows)))

        return e.scoped(build).ir

    def _lists_end_at(self, call: Any) -> bool:
        """Whether nothing could tell a list among the call's arguments from a copy of it."""
        blocks = self.func_ir.blocks
        block, at = next(
            (block, i)
            for block in blocks.values()
            for i, statement in enumerate(block.body)
            if getattr(statement, "value", None) is call
        )
        uses, graph = analysis.compute_use_defs(blocks), analysis.compute_cfg_from_blocks(blocks)
        entering = analysis.compute_live_map(graph, blocks, uses.usemap, uses.defmap)
        live = set().union(*(entering[label] for label in block.terminator.get_targets()))
        for statement in block.body[:at:-1]:
            read = [variable.name for variable in statement.list_vars()]
            if isinstance(statement, ir.Assign):
                live.discard(statement.target.name)
                read.remove(statement.target.name)
            live.update(read)
        lists = [variable for variable in call.args if _has_list(self.typeof(variable.name))]
        made = (ir_utils.guard(ir_utils.get_definition, self.func_ir, one) for one in lists)
        apart = len(lists) == 1 or len(
            {id(one) for one in made if getattr(one, "op", "") == "build_list"}
        ) == len(lists)
        return apart and not any(map(_has_list, [*map(self.typeof, live), *self.fndesc.argtypes]))

    def lower_call(self, wanted: Any, call: Any) -> Any:
        callee = self._value(call.func)
        if not isinstance(callee.type, Known | Method):
            return super().lower_call(wanted, call)
        e, function = self._emitter(), _function(callee.type)
        e.lists_end_here = functools.partial(self._lists_end_at, call)
        values = [Value(callee.type.this, callee.ir)] if isinstance(callee.type, Method) else []
        values += map(self._value, call.args)
        values += e.items(self._value(call.vararg)) if call.vararg else []
        values += [self._value(variable) for _, variable in call.kws]
        result = invoke(e, function, values, tuple(name for name, _ in call.kws))
        if isinstance(wanted, types.List) and function in _MAKE_NEW_LISTS:
            narrow = result  # later lines may put more kinds in it
            result = e.scoped(lambda: sequences.widened(e, narrow, wanted))
            self.decref(*narrow)
        return e.cast(result, wanted).ir


def _step(name: str, work: Any) -> Any:
    @register_pass(mutates_CFG=True, analysis_only=False)
    class Step(FunctionPass):
        _name = f"mousesim_{name}"

        def __init__(self) -> None:
            FunctionPass.__init__(self)

        def run_pass(self, state: Any) -> bool:
            work(state)
            return True

    return Step


def _rewriting(*steps: Any) -> Any:
    def rewrite(state: Any) -> None:
        for step in steps:
            step(state.func_ir)
            state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        postproc.PostProcessor(state.func_ir).run()

    return _step(steps[0].__name__, rewrite)


def _infer(state: Any) -> None:
    state.typemap, state.return_type, state.calltypes, _ = typed_passes.type_inference_stage(
        _Typing(state.typingctx), state.targetctx, state.func_ir, state.args, None
    )
    if isinstance(state.return_type, types.IteratorType):
        raise Unsupported("compiled code cannot return an iterator; make it a list")


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.BaseNativeLowering):
    _name = "mousesim_lowering"
    lowering_class = _Lower


_STEPS = (
    untyped.TranslateByteCode,
    untyped.FixupArgs,
    untyped.IRProcessing,
    _rewriting(passes.inline_closures, passes.hand_back_raises),
    untyped.RewriteSemanticConstants,
    untyped.DeadBranchPrune,
    _rewriting(passes.guard_unbound),
    untyped.ReconstructSSA,
    untyped.DeadBranchPrune,
    _rewriting(passes.stack_lists, passes.spell_out),
    _step("inference", _infer),
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
    _Lowering,
    typed_passes.NoPythonBackend,
)


class _NumbaPipeline(compiler.CompilerBase):
    library: Any = Fragment

    def steps(self) -> Any:
        return compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)

    def define_pipelines(self) -> list[Any]:
        self.state.library = self.library(self.state.targetctx.codegen(), "mousesim")
        self.state.library.enable_object_caching()
        return [self.steps()]

    def compile_extra(self, function: Any) -> Any:
        if rewrite := vars(function).pop("rewrite", None):  # put off, since most are never compiled
            function.__code__ = rewrite()
        try:
            return super().compile_extra(function)
        except Exception as error:
            if not function.__module__.startswith(__package__):
                failures.append(Failure(function, self.state.args, error))
            raise


class _StrictPipeline(_NumbaPipeline):
    def steps(self) -> Any:
        passes.refuse_statements(self.state.func_id.code)
        manager = PassManager("nopython")
        for step in _STEPS:
            manager.add_pass(step, step.name())
        manager.finalize()
        return manager


class WholePipeline(_NumbaPipeline):
    library = Whole


def fragment(function: Any) -> Any:
    """A dispatcher for a part of the trial loop, with Python's meaning."""
    dispatcher = inlined(function, pipeline_class=_StrictPipeline)
    dispatcher.is_strict = True
    return dispatcher


def numba_fragment(function: Any, **options: Any) -> Any:
    """The same for a function that was written for Numba, and has Numba's meaning."""
    return inlined(function, pipeline_class=_NumbaPipeline, **options)
