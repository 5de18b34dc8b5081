"""Numba's compiler, made to refuse silent conversions and to say plainly why it failed."""

import dis
import linecache
import operator
import re
from pathlib import Path
from typing import Any, NamedTuple

from numba import types
from numba.core import compiler, errors, ir
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.core.typed_passes import NopythonTypeInference

from mousesim.engine.linking import Fragment, Whole
from mousesim.engine.memory import can_assign
from mousesim.engine.objects import ObjectType
from mousesim.numerics.cache import inlined


class Failure(NamedTuple):
    function: Any
    argument_types: Any
    error: Exception


failures: list[Failure] = []
"""The functions that failed during the current compilation, innermost first."""


def _holds(target: Any, value: Any) -> bool:
    """Whether an attribute of type `target` keeps a `value` as Python would."""
    if isinstance(target, types.Optional):
        return value == types.none or _holds(target.type, getattr(value, "type", value))
    if isinstance(target, types.Array):
        return bool(target == value)
    order = (types.Boolean, types.Integer, types.Float)
    rank = next(i for i, kind in enumerate(order) if isinstance(target, kind))
    return isinstance(value, order[: rank + 1])


@register_pass(mutates_CFG=False, analysis_only=True)
class _CheckIntegers(AnalysisPass):
    """Numba would store 0.5 in an integer attribute as 0, and make 2 ** -1 into 0."""

    _name = "mousesim_check_integers"

    def __init__(self) -> None:
        AnalysisPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for power in (e for e in block.find_exprs() if e.op.endswith("binop")):
                base, exponent = state.typemap[power.lhs.name], state.typemap[power.rhs.name]
                whole = all(isinstance(kind, types.Integer) for kind in (base, exponent))
                may_be_negative = getattr(exponent, "literal_value", -1) < 0 if whole else False
                if power.fn in (operator.pow, operator.ipow) and may_be_negative:
                    raise errors.TypingError(
                        "a power needs a float base, as in 2.0 ** n", loc=power.loc
                    )
            for statement in block.find_insts(ir.SetAttr):
                owner, value = (state.typemap[v.name] for v in (statement.target, statement.value))
                if not isinstance(owner, ObjectType):
                    continue
                attribute = owner.attributes.get(statement.attr)
                if not attribute or not can_assign(attribute.kind):
                    problem = "is not a number or an array, so compiled code cannot assign to it"
                elif not _holds(attribute.type, value):
                    problem = f"holds {attribute.type} but is given {types.unliteral(value)}"
                else:
                    continue
                raise errors.TypingError(f"{statement.attr} {problem}", loc=statement.loc)
        return False


class _Pipeline(compiler.CompilerBase):
    library: Any = Fragment

    def define_pipelines(self) -> list[Any]:
        self.state.library = self.library(self.state.targetctx.codegen(), "mousesim")
        self.state.library.enable_object_caching()
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_CheckIntegers, NopythonTypeInference)
        passes.finalize()
        return [passes]

    def compile_extra(self, function: Any) -> Any:
        try:
            return super().compile_extra(function)
        except Exception as error:
            failures.append(Failure(function, self.state.args, error))
            raise


class WholePipeline(_Pipeline):
    library = Whole


def fragment(function: Any, **options: Any) -> Any:
    """A dispatcher for a part of the trial loop. By default it checks indices, as Python does."""
    return inlined(function, pipeline_class=_Pipeline, **{"boundscheck": True} | options)


def explain() -> str:
    """One line on `failures`: the class, the source line and the reason."""
    function, _, error = failures[0]
    owners = [t for f in failures for t in f.argument_types[:1] if isinstance(t, ObjectType)]
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    file, line = function.__code__.co_filename, function.__code__.co_firstlineno
    if found := re.search(rf'File "[^"]*{re.escape(Path(file).name)}", line (\d+)', text):
        line = int(found[1])
    line = getattr(getattr(error, "loc", None), "line", None) or line
    for instruction in dis.get_instructions(function) if "IMPORT_NAME" in text else ():
        if instruction.opname == "IMPORT_NAME" and instruction.positions:
            line = instruction.positions.lineno
    source = linecache.getline(file, line).strip()
    where = f"{Path(file).name}, line {line}" + (f" (`{source}`)" if source else "")
    if re.search(r"(?<!rng)\brandom\.\w+\(", source):
        reason = "it draws from global random state, which the seed does not control; use `rng`"
    else:
        reason = re.sub(r"#\w{24}", "", _reason(text, owners[0] if owners else None))
    return f"{owners[0].label if owners else 'A component'} cannot be compiled: {where}: {reason}"


def _reason(text: str, owner: ObjectType | None) -> str:
    if found := re.search(r"Cannot resolve setattr: \((\w+)#\w+\)\.(\w+)", text):
        return f"{found[1]}.{found[2]} is not declared as a number or an array"
    if found := re.search(r"Unknown attribute '(\w+)(?:@\w+)?' of type (\w+)#", text):
        attribute = owner.attributes.get(found[1]) if owner and owner.label == found[2] else None
        problem = f"holds {attribute.kind.detail}" if attribute else "is not declared"
        return f"{found[2]}.{found[1]} {problem}"
    if found := re.search(r"Unknown attribute '(\w+)' of type Module\(<module '([\w.]+)'", text):
        return f"compiled code cannot use {found[2]}.{found[1]}"
    if found := re.search(r"Untyped global name '(\w+)'", text):
        return f"compiled code cannot use {found[1]}"
    if "IMPORT_NAME" in text:
        return "compiled code cannot import"
    if "yield in a closure" in text:
        return "compiled code has no generator expressions; put [brackets] around it"
    if found := re.search(r"No implementation of function .*?\n\s*>>> (.*)", text, re.DOTALL):
        return f"Numba has no {found[1].splitlines()[0]}"
    lines = [line.strip() for line in text.splitlines()]
    plain = next((line for line in lines if line and not line.startswith("Failed in")), "unknown")
    return re.sub(r"\.? Raised from .*", "", plain)
