"""Steps over Numba's intermediate code, which turn every operation into a call."""

import dis
import inspect
import operator
import types
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.core import analysis, inline_closurecall, ir, ir_utils

from mousesim.components.inspection import nested
from mousesim.engine.compiler.language.kinds import Unsupported
from mousesim.engine.compiler.language.python_calls import HandBack

_REFUSED = {
    "PUSH_EXC_INFO": "compiled code has no `try` or `with`",
    "DELETE_FAST": "compiled code has no `del`",
    "IMPORT_NAME": "compiled code cannot import",
    "STORE_GLOBAL": "compiled code cannot assign to a global",
}
_READING = {"array", "asarray", "dot", "interp", "vstack", "concatenate", "hstack", "stack"}
_READING |= {"sum", "mean", "max", "min", "softmax", "log_softmax", "logsumexp"}
_STORING = "__setitem__", "setdefault", "dict", "deque"


class Operation:
    """Stands for the rules of this name, where Python has syntax and no function."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self) -> None:
        raise NotImplementedError


_OPERATIONS = {
    name: Operation(name) for name in ("iterable", "unpackable", "assign", "bound", "dict", "empty")
}


def refuse_statements(code: types.CodeType) -> None:
    for part in nested(code):
        line = part.co_firstlineno
        if part.co_flags & inspect.CO_GENERATOR:
            problem = "compiled code has no generators; make it a list, in [brackets]"
            raise Unsupported(problem, loc=ir.Loc(part.co_filename, line))
        for instruction in dis.get_instructions(part):
            line = (instruction.positions and instruction.positions.lineno) or line
            if instruction.opname in _REFUSED:
                raise Unsupported(_REFUSED[instruction.opname], loc=ir.Loc(part.co_filename, line))


def inline_closures(function: Any) -> None:
    """Numba's own step also drops unused results, and with them their errors."""
    waiting = list(function.blocks.items())
    while waiting:
        _, block = waiting.pop()
        for i, statement in enumerate(block.body):
            if isinstance(statement, ir.Assign) and getattr(statement.value, "op", "") == "call":
                callee = ir_utils.guard(ir_utils.get_definition, function, statement.value.func)
                if isinstance(callee, ir.Expr) and callee.op == "make_function":
                    scope = function.func_id.func.__globals__
                    inline_closurecall.inline_closure_call(
                        function, scope, block, i, callee, work_list=waiting
                    )
                    break
    for label in analysis.compute_cfg_from_blocks(function.blocks).dead_nodes():
        del function.blocks[label]
    function.blocks = ir_utils.rename_labels(function.blocks)
    for block in function.blocks.values():
        for statement in block.find_insts(ir.Assign):
            if isinstance(statement.value, ir.Const) and inspect.iscode(statement.value.value):
                statement.value = ir.Const(None, statement.loc)
            elif isinstance(statement.value, ir.Expr) and statement.value.op == "make_function":
                cells = ir_utils.guard(ir_utils.get_definition, function, statement.value.closure)
                if isinstance(cells, ir.Expr):
                    cells.items = []  # or they would count as read
                statement.value = ir.Global(
                    "function", Operation("a local function"), statement.loc
                )
    ir_utils.remove_dels(function.blocks)
    ir_utils.fixup_var_define_in_scope(function.blocks)


def hand_back_raises(function: Any) -> None:
    """Python repeats the trial and raises, so the exception need not be built."""
    for block in function.blocks.values():
        if isinstance(last := block.terminator, ir.Raise):
            block.body = [s for s in block.find_insts(ir.Assign) if isinstance(s.value, ir.Arg)]
            reason = f"{function.func_id.code.co_qualname.lstrip('_')} met an unusual value"
            block.body.append(ir.StaticRaise(HandBack, (reason,), last.loc))


class _Writer:
    """Builds a block's new body."""

    def __init__(self, block: Any) -> None:
        self.block, self.loc = block, block.loc

    def __iter__(self) -> Iterator[Any]:
        statements, self.block.body = self.block.body, []
        for statement in statements:
            self.loc = statement.loc
            yield statement

    def keep(self, statement: Any) -> None:
        self.block.body.append(statement)

    def let(self, value: Any, target: Any = None) -> Any:
        target = target or self.block.scope.redefine("$strict", self.loc)
        self.keep(ir.Assign(value, target, self.loc))
        return target

    def call(self, function: Any, *arguments: Any) -> Any:
        if not isinstance(function, ir.Var):
            function = _OPERATIONS.get(function, function)
            function = self.let(ir.Global("operation", function, self.loc))
        return ir.Expr.call(function, list(arguments), (), self.loc)


def _maybe_unset(blocks: Any) -> set[str]:
    """The variables that some path from the start reads before it sets them."""
    uses = analysis.compute_use_defs(blocks)
    needed = {label: set(names) for label, names in uses.usemap.items()}
    growing = True
    while growing:
        growing = False
        for label, block in blocks.items():
            later = set().union(*(needed[after] for after in block.terminator.get_targets()))
            if more := later - uses.defmap[label] - needed[label]:
                needed[label] |= more
                growing = True
    return needed[min(blocks)]


def guard_unbound(function: Any) -> None:
    """Give a flag to each variable that may be read before it is set. Numba would read 0."""
    blocks, first = function.blocks, min(function.blocks)
    unset = _maybe_unset(blocks)
    scope, loc = blocks[first].scope, blocks[first].loc
    flags = {name: scope.redefine("is_set", loc) for name in sorted(unset) if name[0] != "$"}
    for label, block in blocks.items() if flags else ():
        writer = _Writer(block)
        for statement in writer:
            if label == first and not block.body:
                for flag in flags.values():
                    writer.let(ir.Const(False, loc), flag)
            target = statement.target.name if isinstance(statement, ir.Assign) else ""
            read = [variable.name for variable in statement.list_vars()]
            if target:
                read.remove(target)
            if "load_fast_and_clear" not in target:  # a comprehension sets its variable aside
                for name in flags.keys() & read:
                    writer.let(writer.call("bound", flags[name]))
            writer.keep(statement)
            if target in flags:
                writer.let(ir.Const(True, loc), flags[target])


def _stored(function: Any, statement: Any) -> list[Any]:
    """The variables that it may put into an attribute or a container of Python's."""
    if isinstance(statement, ir.SetItem | ir.SetAttr):
        return [statement.value]
    value: Any = getattr(statement, "value", None)
    match getattr(value, "op", ""):
        case "build_map":
            return [item for _, item in value.items]
        case "call":
            callee = ir_utils.guard(ir_utils.get_definition, function, value.func)
            name = getattr(callee, "attr", None) or getattr(callee, "name", None)
            return [*value.args, *dict(value.kws).values()] if name in _STORING else []
    return []


def _only_reads(function: Any, call: Any) -> bool:
    """Whether it is a call of NumPy's or SciPy's that takes a tuple as it takes a list."""
    callee, name = ir_utils.guard(ir_utils.get_definition, function, call.func), ""
    if getattr(callee, "op", "") == "getattr":
        callee, name = ir_utils.guard(ir_utils.get_definition, function, callee.value), callee.attr
    if not isinstance(callee, ir.Global | ir.FreeVar):
        return False
    value: Any = getattr(callee.value, name, None) if name else callee.value
    library = str(getattr(value, "__module__", "")).partition(".")[0] in ("numpy", "scipy")
    return isinstance(value, np.ufunc) or (library and getattr(value, "__name__", "") in _READING)


def stack_lists(function: Any) -> None:
    """Make a tuple, which is faster, of each list that is written out to be read as an array."""

    def convert(variable: Any) -> None:
        found: list[Any] = function._definitions.get(variable.name) or [None]
        made, alone = found[0], variable.is_temp and len(found) == 1
        if alone and getattr(made, "op", "") == "build_list" and made.items:
            made.op = "build_tuple"
            for item in made.items:
                convert(item)

    for block in function.blocks.values():
        for statement in block.body:
            value: Any = getattr(statement, "value", None)
            if getattr(value, "op", "") == "call" and _only_reads(function, value):
                for argument in value.args:
                    convert(argument)


def spell_out(function: Any) -> None:
    """Write each operator, index, loop and assignment to an attribute as a call."""
    statements = [statement for block in function.blocks.values() for statement in block.body]
    stored = {one.name for s in statements for one in _stored(function, s) if one.is_temp}
    for block in function.blocks.values():
        writer = _Writer(block)
        for statement in writer:
            is_list = getattr(getattr(statement, "value", None), "op", "") == "build_list"
            if is_list and not statement.value.items and statement.target.name in stored:
                statement.value = writer.call("empty")  # nothing here shows the type of its items
            if isinstance(statement, ir.SetItem):
                method = writer.let(ir.Expr.getattr(statement.target, "__setitem__", writer.loc))
                writer.let(writer.call(method, statement.index, statement.value))
            elif isinstance(statement, ir.DelItem):
                writer.let(writer.call(operator.delitem, statement.target, statement.index))
            elif isinstance(statement, ir.SetAttr):
                name = writer.let(ir.Const(statement.attr, writer.loc))
                writer.let(writer.call("assign", statement.target, name, statement.value))
            else:
                if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr):
                    statement.value = _as_call(function, writer, statement.value)
                writer.keep(statement)


def _as_call(function: Any, writer: _Writer, expression: Any) -> Any:
    match expression.op:
        case "binop" | "inplace_binop":
            if expression.fn is operator.contains and expression.lhs.is_temp:
                options = ir_utils.guard(ir_utils.get_definition, function, expression.lhs)
                if isinstance(options, ir.Expr) and options.op == "build_set":
                    options.op = "build_tuple"
            return writer.call(expression.fn, expression.lhs, expression.rhs)
        case "unary":
            return writer.call(expression.fn, expression.value)
        case "getitem":
            return writer.call(operator.getitem, expression.value, expression.index)
        case "static_getitem":
            key = writer.let(ir.Const(expression.index, writer.loc))
            return writer.call(operator.getitem, expression.value, key)
        case "getiter" | "exhaust_iter":
            name = "iterable" if expression.op == "getiter" else "unpackable"
            expression.value = writer.let(writer.call(name, expression.value))
        case "build_map":
            return writer.call("dict", *(part for pair in expression.items for part in pair))
    return expression
