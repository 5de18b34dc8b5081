"""Teaches Numba what `self` is: a pointer to the words that `memory` laid out."""

import functools
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils, imputils, typing
from numba.core.typing import templates
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
)
from numba.np import arrayobj

from mousesim.engine.compiler.language import boxes, containers, observed_types
from mousesim.engine.compiler.language.emitter import Emitter, Value, rule
from mousesim.engine.compiler.language.kinds import (
    PYTHON,
    TEXT,
    Frozen,
    Unsupported,
    describe,
    is_text,
    kinds_of,
    machine,
    scalar,
    type_of,
)
from mousesim.engine.compiler.language.scalars import convert, family, is_number, number
from mousesim.engine.memory import Kind, can_assign

_WORD = ir.IntType(64)

misfits: list[tuple[str, str]] = []
"""The classes and attributes that have been given a type that their words cannot hold."""


class Attribute(NamedTuple):
    """An attribute in memory. One that no code assigns to is read once, and not counted."""

    kind: Kind
    word: int
    type: Any
    assigned: bool
    root: str = ""  # for one that stays Python's, its name among the observed types


class Member(NamedTuple):
    """Something on the class: a "method", "static" method, "property" or "constant".

    To the trial loop, a user's method is a "hook", which types and writes its own calls.
    """

    form: str
    value: Any


class ObjectType(types.Type):
    """One shape of object. Its name holds a hash of the layout and of the class's code."""

    def __init__(
        self, name: str, label: str, attributes: dict[str, Attribute], members: dict[str, Member]
    ) -> None:
        self.label, self.attributes, self.members = label, attributes, members
        for member in members:
            _register_call(member)
        super().__init__(name)


@register_model(ObjectType)
class _ObjectModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _WORD.as_pointer())


def numba_type(kind: Kind) -> Any:
    """The type of an attribute that is not itself an object; None if it has none."""
    match kind.form:
        case "number":
            return scalar(*kind.holds)
        case "sequence":
            return Frozen(*kind.holds)
        case "optional":
            return types.Optional(from_dtype(kind.detail))
        case "array":
            return types.Array(from_dtype(kind.detail), kind.ndim, "C", readonly=not kind.writable)
        case "generator":
            return types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
        case "text":
            return types.literal(kind.detail)
        case "label":
            return TEXT
    return None


def _constant_type(value: Any) -> Any:
    try:
        kind = type_of(value)
    except ValueError:
        return None
    return types.maybe_literal(value) or kind


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = ObjectType

    def generic_resolve(self, owner: ObjectType, name: str) -> Any:
        if name in owner.attributes:
            kind = owner.attributes[name].type
            return None if kind == types.undefined else kind
        form, value = owner.members.get(name, Member("missing", None))
        if form == "constant":
            return _constant_type(value)
        if form == "missing":
            return None
        if form == "hook" and value.is_property:
            return value.result(owner, ())
        function: Any = None if form == "hook" else types.Dispatcher(value)
        if form == "property":
            return function.get_call_type(self.context, (owner,), {}).return_type

        class Call(templates.AbstractTemplate):
            key = (ObjectType, name)

            def generic(self, args: Any, keywords: Any) -> Any:
                if form == "hook":
                    return typing.signature(value.result(owner, args), *args, recvr=owner)
                if form == "static":
                    return function.get_call_type(self.context, args, keywords).replace(recvr=owner)
                return function.get_call_type(self.context, (owner, *args), keywords).as_method()

        return types.BoundFunction(Call, owner)


def _call(context: Any, builder: Any, function: Any, kinds: Any, values: Any) -> Any:
    compiled = function.overloads[tuple(kinds)]
    context.add_linking_libs([compiled.library])
    return imputils.user_function(compiled.fndesc, ())(context, builder, compiled.signature, values)


@functools.cache
def _register_call(name: str) -> None:
    @lower_builtin((ObjectType, name), ObjectType, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        form, function = signature.args[0].members[name]
        if form == "hook":
            return function.write(context, builder, signature.args, values)
        first = 1 if form == "static" else 0
        return _call(context, builder, function, signature.args[first:], values[first:])


class _Words:
    """The memory of one attribute."""

    def __init__(self, context: Any, builder: Any, owner: Any, attribute: Attribute) -> None:
        self.context, self.builder, self.owner, self.attribute = context, builder, owner, attribute

    def _address(self, word: int, kind: Any) -> Any:
        address = self.builder.gep(self.owner, [_WORD(self.attribute.word + word)])
        return self.builder.bitcast(address, self.context.get_data_type(kind).as_pointer())

    def get(self, word: int, kind: Any) -> Any:
        layout, assigned = self.attribute.kind, self.attribute.assigned
        if layout.fixed is not None and not assigned and word == len(layout.codes) - 1:
            return _WORD(layout.fixed)
        value = self.builder.load(self._address(word, kind))
        if not assigned:
            value.set_metadata("invariant.load", self.builder.module.add_metadata([]))
        return self.context.data_model_manager[kind].from_data(self.builder, value)

    def set(self, word: int, kind: Any, value: Any) -> None:
        self.context.pack_value(self.builder, kind, value, self._address(word, kind))


_MEMINFO = types.MemInfoPointer(types.voidptr)


def _load_array(words: _Words) -> Any:
    context, builder, (kind, _, array_type, assigned, _) = (
        words.context,
        words.builder,
        words.attribute,
    )
    array_type = machine(array_type)
    array = context.make_array(array_type)(context, builder)
    shape = [words.get(3 + axis, types.intp) for axis in range(kind.ndim)]
    strides = [_WORD(kind.detail.itemsize)] * kind.ndim
    for axis in reversed(range(kind.ndim - 1)):
        strides[axis] = builder.mul(strides[axis + 1], shape[axis + 1])
    arrayobj.populate_array(
        array,
        data=words.get(0, types.CPointer(array_type.dtype)),
        shape=shape,
        strides=strides,
        itemsize=kind.detail.itemsize,
        meminfo=words.get(2, _MEMINFO) if assigned else None,
    )
    if assigned:
        context.nrt.incref(builder, array_type, array._getvalue())
    return array._getvalue()


def _store_array(words: _Words, value: Any) -> None:
    context, builder, array_type = words.context, words.builder, words.attribute.type
    array = context.make_array(array_type)(context, builder, value)
    context.nrt.incref(builder, array_type, value)
    context.nrt.decref(builder, _MEMINFO, words.get(2, _MEMINFO))
    words.set(0, types.CPointer(array_type.dtype), array.data)
    words.set(1, types.intp, array.nitems)
    words.set(2, _MEMINFO, array.meminfo)
    for axis, length in enumerate(cgutils.unpack_tuple(builder, array.shape)):
        words.set(3 + axis, types.intp, length)


def _sfc64_functions(module: Any) -> list[Any]:
    """NumPy's SFC64 `next_uint64` and `next_double`, in a form that can be inlined."""
    word, addresses = ir.IntType(64), []
    for name, returns in [("sfc64_uint64", word), ("sfc64_double", ir.DoubleType())]:
        function = cgutils.get_or_insert_function(module, ir.FunctionType(returns, [word]), name)
        addresses.append(function.ptrtoint(word))
        if not function.is_declaration:
            continue
        function.linkage = "internal"
        function.attributes.add("alwaysinline")
        do = ir.IRBuilder(function.append_basic_block())
        state = do.inttoptr(function.args[0], word.as_pointer())
        cells = [do.gep(state, [word(i)]) for i in range(4)]
        a, b, c, counter = map(do.load, cells)
        drawn = do.add(do.add(a, b), counter)
        do.store(do.xor(b, do.lshr(b, word(11))), cells[0])
        do.store(do.add(c, do.shl(c, word(3))), cells[1])
        do.store(do.add(do.or_(do.shl(c, word(24)), do.lshr(c, word(40))), drawn), cells[2])
        do.store(do.add(counter, word(1)), cells[3])
        if returns != word:
            drawn = do.fmul(do.sitofp(do.lshr(drawn, word(11)), returns), returns(2.0**-53))
        do.ret(drawn)
    return addresses


def _load_generator(words: _Words) -> Any:
    context, builder = words.context, words.builder
    generator = context.make_helper(builder, words.attribute.type)
    bits = context.make_helper(builder, types.NumPyRandomBitGeneratorType("bit_generator"))
    fields = "state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double"
    for word, field in enumerate(fields):
        setattr(bits, field, words.get(word, types.uintp))
    if words.attribute.kind.detail is np.random.SFC64:
        bits.fnptr_next_uint64, bits.fnptr_next_double = _sfc64_functions(builder.module)
    generator.parent = words.get(4, types.pyobject)
    generator.bit_generator = bits._getvalue()
    return generator._getvalue()


def _table(words: _Words) -> Any:
    """Python's dict, from the object's header."""
    address = words.builder.gep(words.owner, [_WORD(1 + words.attribute.kind.detail)])
    return words.builder.inttoptr(words.builder.load(address), boxes.OBJECT)


def _load_kept(e: Emitter, words: _Words, name: str) -> Value:
    key = boxes.literal(e.context, e.builder, name)
    value = boxes.c_call(e, "PyDict_GetItem", boxes.OBJECT, _table(words), key)
    e.require(cgutils.is_not_null(e.builder, value), f"{name} is read before it is set")
    return boxes.taken(e, value, words.attribute.type, [(words.attribute.root, ())])


def _store_kept(e: Emitter, words: _Words, name: str, value: Value) -> None:
    observed_types.note((words.attribute.root, ()), observed_types.of_compiled(value.type))
    key, made = boxes.literal(e.context, e.builder, name), containers.keepable(e, value)
    boxes.released(e, boxes.c_call(e, "PyDict_SetItem", boxes.INT, _table(words), key, made), made)


@rule("method", whole=True)
def _call_method(e: Emitter, owner: Value, label: Value, *values: Value) -> Value:
    form, function = owner.type.members[label.type.literal_value]
    return e.compiled(function, *(() if form == "static" else (owner,)), *values)


@lower_getattr_generic(ObjectType)
def _get(context: Any, builder: Any, kind: ObjectType, owner: Any, name: str) -> Any:
    if name not in kind.attributes:
        form, value = kind.members[name]
        if form == "property":
            return _call(context, builder, value, [kind], [owner])
        if form == "hook":
            return value.write(context, builder, [kind], [owner])
        return context.get_constant_generic(builder, _constant_type(value), value)
    attribute = kind.attributes[name]
    words = _Words(context, builder, owner, attribute)
    match attribute.kind.form:
        case "array" | "sequence":
            return _load_array(words)
        case "kept":
            e = Emitter(context, builder, kind.label)
            return e.scoped(lambda: _load_kept(e, words, name)).ir
        case "generator":
            return _load_generator(words)
        case "text":
            return context.get_constant_generic(builder, attribute.type, attribute.kind.detail)
        case "optional":
            optional = context.make_helper(builder, attribute.type)
            optional.data = words.get(0, attribute.type.type)
            optional.valid = words.get(1, types.boolean)
            return optional._getvalue()
    return words.get(0, attribute.type)


@rule("assign")
def _assign(e: Emitter, owner: Value, label: Value, value: Value) -> Value:
    name = label.type.literal_value
    if not isinstance(owner.type, ObjectType):
        raise Unsupported(f"compiled code cannot assign to {name} of {describe(owner.type)}")
    attribute = owner.type.attributes.get(name)
    if attribute is None:
        raise Unsupported(f"{owner.type.label}.{name} is not declared")
    words, kind = _Words(e.context, e.builder, owner.ir, attribute), attribute.kind
    if not (attribute.root or (attribute.assigned and can_assign(kind))):
        raise Unsupported(f"{name} is not a number or an array, so it cannot be assigned to")
    if attribute.root:
        _store_kept(e, words, name, value)
    elif kind.form == "array" and value.type == attribute.type:
        _store_array(words, value.ir)
    elif kind.form == "label" and is_text(value.type):
        words.set(0, TEXT, e.cast(value, TEXT).ir)
    elif kind.form == "optional" and value.type == types.none:
        words.set(1, types.boolean, cgutils.false_bit)
    elif kind.form in ("number", "optional") and is_number(value) and _holds(e, kind, value):
        words.set(0, scalar(*kind.holds), convert(e, value, *kind.holds).ir)
        if kind.form == "optional":
            words.set(1, types.boolean, cgutils.true_bit)
    else:
        held = describe(attribute.type if kind.form != "optional" else scalar(*kind.holds))
        if kind.form == "array" or not kind.declared:
            misfits.append((owner.type.label, name))
        advice = (
            "; annotate it with its type" if kind.form == "number" and not kind.declared else ""
        )
        raise Unsupported(f"{name} holds {held} but is given {describe(value.type)}{advice}")
    return e.constant(None)


def _holds(e: Emitter, kind: Kind, value: Value) -> bool:
    """Whether the attribute's class stays what it is, in Python, when it is given this number."""
    if not kind.declared:
        return kinds_of(value.type) == kind.holds
    return "bif".index(family(number(e, value)[0]).replace("u", "i")) <= PYTHON.index(kind.holds[0])
