"""Calls from the trial loop to a user's hooks, each of which is compiled apart or runs in Python.

An object's header points to a table with a slot for each hook. A slot points to a row for each way
in which the loop calls it: the call's number, the address of the code, any Python function that the
code calls, and a flag that is raised when the code stops.
"""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mousesim.engine.compiler import building, explaining
from mousesim.engine.compiler.language import boxes, observed_types
from mousesim.engine.compiler.language.emitter import WORD, Emitter, Value, result_type
from mousesim.engine.compiler.language.kinds import (
    Held,
    Unsupported,
    general,
    kinds_of,
    scalar,
    unify,
)
from mousesim.engine.compiler.language.python_calls import Slow
from mousesim.engine.compiler.layouts import Method
from mousesim.engine.compiler.objects import ObjectType, misfits
from mousesim.support.cache import digest

Row = ctypes.c_int64 * 4
_PROMISED = {"bool": (bool, np.bool_), "int": (int, np.int64), "float": (float, np.float64)}


class Call(NamedTuple):
    """Objects, `owner` among them, are given by the names of their types as seen from outside."""

    owner: str
    name: str
    slot: int
    arguments: tuple[Any, ...]
    result: Any  # None if the loop has no use for one

    def number(self) -> int:
        return int(digest(self)[:15], 16)

    def signature(self) -> tuple[Any, tuple[Any, ...]]:
        given = [types.uintp if isinstance(kind, str) else kind for kind in self.arguments]
        result = types.none if self.result is None else self.result
        return result, (types.uintp, types.uintp, types.Tuple(given))


class Unit(NamedTuple):
    """What came of compiling a hook for a call."""

    problem: str | None = None  # why it must run in Python
    result: Any = None  # its type, if that is not among those that the loop expects
    in_python: bool = False  # whether its code needs Python's lock
    found: Any = None  # the observed types of its object once it had been typed
    slow: tuple[Slow, ...] = ()
    misfits: tuple[tuple[str, str], ...] = ()
    address: int = 0


settle: list[Callable[[Call], Any]] = []
"""The last gives the type of a call's result, for the program that is being compiled."""

_results: dict[Call, Any] = {}


def _usual(kind: Any) -> Any:
    if isinstance(kind, types.BaseAnonymousTuple):
        return types.Tuple([_usual(item) for item in kind])
    return scalar(*kinds_of(kind), float, np.float64) if kinds_of(kind) else kind


class Hook:
    """A `Member`. It expects any usual result, so that editing a hook seldom changes the loop."""

    def __init__(self, name: str, slot: int, method: Method) -> None:
        self.name, self.slot, self.promise = name, slot, method.result
        self.is_property = method.form == "property"

    def _call(self, owner: ObjectType, kinds: Any) -> Call:
        given = tuple(k.name if isinstance(k, ObjectType) else general(k) for k in kinds)
        if self.promise in _PROMISED:
            usual = scalar(*_PROMISED[self.promise])
        elif self.promise == "Any":
            usual = _usual(given[0] if given else types.float64)
        else:
            usual = None if self.promise == "None" else types.none
        if (call := Call(owner.name, self.name, self.slot, given, usual)) not in _results:
            _results[call] = None if usual is None else settle[-1](call)
        return call._replace(result=_results[call])

    def result(self, owner: ObjectType, kinds: Any) -> Any:
        return self._call(owner, kinds).signature()[0]

    def write(self, context: Any, builder: Any, kinds: Any, values: Any) -> Any:
        e, call = Emitter(context, builder, self.name), self._call(kinds[0], kinds[1:])
        context.active_code_library.notes.add(call)
        owner, *given = (
            Value(types.uintp, builder.ptrtoint(value, WORD))
            if isinstance(kind, ObjectType)
            else e.cast(Value(kind, value), general(kind))
            for kind, value in zip(kinds, values, strict=True)
        )

        def word(row: Any, place: int) -> Any:
            loaded = builder.load(
                builder.gep(builder.inttoptr(row, WORD.as_pointer()), [WORD(place)])
            )
            loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
            return loaded

        first, before = word(word(owner.ir, 0), self.slot), builder.block
        builder.branch(search := builder.append_basic_block())
        builder.position_at_end(search)
        row = builder.phi(WORD)
        row.add_incoming(first, before)
        row.add_incoming(builder.add(row, WORD(ctypes.sizeof(Row))), search)
        matches = builder.icmp_signed("==", word(row, 0), WORD(call.number()))
        builder.cbranch(matches, found := builder.append_basic_block(), search).set_weights([99, 1])
        builder.position_at_end(found)
        result, arguments = call.signature()
        shape = context.call_conv.get_function_type(result, arguments)
        code = builder.inttoptr(word(row, 1), shape.as_pointer())
        status, made = context.call_conv.call_function(
            builder, code, result, arguments, [word(row, 2), owner.ir, e.pack(given).ir]
        )
        with cgutils.if_unlikely(builder, status.is_error):
            builder.store(WORD(1), builder.inttoptr(builder.add(row, WORD(24)), WORD.as_pointer()))
            context.call_conv.return_status_propagate(builder, status)
        return made


def _built(call: Call, key: object, body: Callable[[Emitter, Any, Any, list[Value]], Value]) -> Any:
    """`body` writes the code, given the Python function, the owner's address and the arguments."""
    result, arguments = call.signature()

    @intrinsic
    def whole(typing: Any, function: Any, owner: Any, given: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            e = Emitter(context, builder, call.name)
            given = e.items(Value(arguments[2], values[2]))
            made = e.scoped(lambda: e.cast(body(e, values[0], values[1], given), result))
            if boxes.PYTHON in context.active_code_library.notes:
                boxes.drain(e)
            return made.ir

        return result(*arguments), write

    def entry(function: int, owner: int, given: Any) -> Any:
        return whole(function, owner, given)

    return building.build(entry, key, arguments, no_cpython_wrapper=True)


def _loaded(key: object, make: Callable[[], tuple[Any, Unit]]) -> Unit:
    code, unit = building.once(key, make)
    address = code.library.get_pointer_to_function(code.fndesc.llvm_func_name) if code else 0
    return Unit(*unit)._replace(address=address)


def _covers(wanted: Any, found: Any) -> bool:
    return bool(found == wanted or ("list(" not in str(found) and unify(wanted, found) == wanted))


def is_passable(kind: Any) -> bool:
    """Containers are alive only while a hook runs, so the loop cannot hold them."""
    return kind is not None and not isinstance(getattr(kind, "type", kind), Held)


def compiled(call: Call, kinds: list[Any], found: Callable[[], Any], forget: Any) -> Unit:
    """A hook as machine code. `kinds` are its owner's type and its arguments', from inside.

    `found` gives the observed types that those rest on. If typing adds to them, it makes no code.
    """
    key = call[1:3], [*map(str, kinds)], str(call.result)

    def body(e: Emitter, function: Any, address: Any, given: list[Value]) -> Value:
        owner, *values = (
            Value(kind, e.builder.inttoptr(value, WORD.as_pointer()))
            if isinstance(kind, ObjectType)
            else Value(kind, value)
            for kind, value in zip(kinds, [address, *(one.ir for one in given)], strict=True)
        )
        made = e.call("method", owner, e.constant(call.name), *values)
        return e.constant(None) if call.result is None else made

    def make() -> tuple[Any, Unit]:
        before, result = found(), None
        misfits.clear()
        with explaining.attempt(kinds[0], forget) as problems:
            result = result_type("method", (kinds[0], types.literal(call.name), *kinds[1:]))
            if call.result is not None and not is_passable(result):
                raise Unsupported(f"{call.name} must return a number, a tuple or an array")
        if problems or found() != before:
            return None, Unit(
                problem=next(iter(problems), None), found=found(), misfits=tuple(misfits)
            )
        if call.result is not None and not _covers(call.result, result):
            return None, Unit(result=general(result))
        code = _built(call, key, body)
        slow = tuple(sorted(note for note in code.library.notes if isinstance(note, Slow)))
        return code, Unit(in_python=boxes.PYTHON in code.library.notes, slow=slow)

    unit = _loaded(key, make)
    for root, kind in (unit.found or {}).items():
        observed_types.note((root, ()), kind)
    return unit


def in_python(call: Call, root: str) -> Unit:
    """Code that calls a Python function in a hook's place. `root` names what that has returned."""
    seen = observed_types.found.get(root, types.undefined)
    if call.result is not None and seen != types.undefined:
        if not is_passable(seen):
            return Unit(
                problem=f"{root.partition('#')[0]} must return a number, a tuple or an array"
            )
        if not _covers(call.result, seen):
            wider = None if call.result == types.none else unify(call.result, seen)
            return Unit(result=seen if wider is None else wider)
    key = "in Python", str(call.signature()), root if call.result is not None else ""

    def body(e: Emitter, function: Any, address: Any, given: list[Value]) -> Value:
        function = e.builder.inttoptr(function, boxes.OBJECT)
        plain = (Value(types.int64, one.ir) if one.type == types.uintp else one for one in given)
        made = boxes.called(e, function, *(boxes.boxed(e, one) for one in plain))
        if call.result is not None:
            return boxes.spent(e, made, call.result, [(root, ())])
        boxes.api(e).decref(made)
        return e.constant(None)

    return _loaded(key, lambda: (_built(call, key, body), Unit(in_python=True)))
