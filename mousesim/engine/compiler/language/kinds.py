"""The types of compiled values.

A Python number and a NumPy one behave differently: `True + True` is 2 only in Python, and only a
Python float gives way to a float32. So a number's type is the set of classes, or kinds, that it may
have. Numba's plain types stand for Python's kinds.
"""

import enum
import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numba import from_dtype, typeof, types
from numba.core import errors, imputils
from numba.core.dispatcher import Dispatcher
from numba.extending import lower_cast, models, register_model
from numba.np.numpy_support import as_dtype

from mousesim.engine.ownership import KINDS, PYTHON

_BY_DTYPE = {np.dtype(kind): kind for kind in KINDS[len(PYTHON) :]}
_NUMBAS = (slice, enum.Enum, enum.EnumMeta)
TAGGED = types.Tuple((types.int8, types.float64, types.int64))
"""A number of several kinds: its place in `KINDS`, and its value in one of the other two."""


class Unsupported(errors.TypingError):
    """No rule covers this."""


class Scalar(types.Type):
    """A NumPy number, or a number whose kind is known only when the code runs."""

    def __init__(self, kinds: tuple[type, ...]) -> None:
        self.kinds = kinds
        super().__init__(" or ".join(map(_name, kinds)))


class Frozen(types.Type):
    """A list or tuple of numbers of one kind, which compiled code only reads."""

    def __init__(self, kind: type, container: type = list) -> None:
        self.kind, self.container = kind, container
        super().__init__(f"constant {container.__name__} of {_name(kind)}")


class Known(types.Dummy):
    """Something whose value is known when compiling, such as a function or a dtype."""

    def __init__(self, value: Any) -> None:
        self.value = value
        super().__init__(title(value))

    @property
    def key(self) -> Any:
        return type(self.value), self.value


class Method(types.BoundFunction):
    """A method of an array, a list, a number or a generator."""

    def __init__(self, function: Any, this: Any) -> None:
        self.typing_key, self.this = function, this
        types.Type.__init__(self, f"{title(function)} of {this}")

    def copy(self, this: Any) -> "Method":
        return Method(self.typing_key, this)

    @property
    def key(self) -> Any:
        return self.typing_key, self.this


class Items(types.SimpleIteratorType):
    """Goes through a sequence or an array by index."""

    def __init__(self, sequence: Any, item: Any) -> None:
        self.sequence = sequence
        super().__init__(f"items of {sequence}", item)


class Text(types.Type):
    """A text that is known only when the code runs: the address of Python's one copy of it."""


TEXT = Text("str")

Place = tuple[str, tuple[str, ...]]
"""An attribute, and the steps from it to what is inside: `KEY`, `ITEM`, or a field's repr."""

KEY, ITEM = "key", "item"


class Fields(types.Type):
    """The items of a dict whose keys are texts, where each key has a type of its own."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.fields = dict(sorted(fields.items()))
        super().__init__(f"fields {self.fields}")


class Held(types.Type):
    """A list, deque, dict or set that stays Python's, and that compiled code works on in place.

    Its `keys` and `items` are the types that it is expected to hold, which each read checks. They
    are those found so far at its `places`. A dict has a `view` that a loop over it takes.
    """

    def __init__(
        self,
        cls: Any,
        keys: Any = types.undefined,
        items: Any = types.undefined,
        places: Iterable[Place] = (),
        view: str = "",
    ) -> None:
        self.cls, self.keys, self.items, self.view = cls, keys, items, view
        self.places = tuple(sorted(set(places)))
        super().__init__(f"held {cls and cls.__name__}{view} ({keys}: {items}) at {self.places}")

    def but(self, **changes: Any) -> "Held":
        own = {name: getattr(self, name) for name in ("keys", "items", "places", "view")}
        return Held(self.cls, **own | changes)


class Walk(types.SimpleIteratorType):
    """Python's own iterator over a `Held`."""

    def __init__(self, source: Held, item: Any) -> None:
        self.source = source
        super().__init__(f"walk through {source}", item)


class Table:
    """A constant mapping."""

    def __init__(self, entries: dict[Any, Any], key: str) -> None:
        self.entries, self.__name__ = entries, f"dict#{key}"


def _name(kind: type) -> str:
    return kind.__name__ if kind in PYTHON else f"np.{kind.__name__}"


def title(value: Any) -> str:
    """What a function is called in messages."""
    if value is np.r_:
        return "np.r_"
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None) or str(value)
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    shown = module in ("math", "numpy", "numpy.linalg") and callable(value)
    return f"{module}.{name}".replace("numpy", "np") if shown else str(name)


def describe(kind: Any) -> str:
    """What a type is called in messages."""
    if isinstance(kind, types.Array):
        access = "" if kind.mutable else "read-only "
        gaps = "" if kind.layout == "C" else "strided "
        return f"{access}{gaps}{kind.ndim}-d array of {kind.dtype}"
    if kinds := kinds_of(kind):
        return " or ".join(map(_name, kinds))
    if isinstance(kind, types.BaseTuple):
        return f"({', '.join(map(describe, kind))})"
    if isinstance(kind, types.List):
        return f"list of {describe(kind.dtype)}"
    if isinstance(kind, Held):
        return f"{kind.cls.__name__}{f'.{kind.view}()' if kind.view else ''}"
    return "str" if is_text(kind) else "None" if kind == types.none else str(kind)


def scalar(*kinds: type) -> Any:
    """The type of a number of any of these kinds."""
    ordered = tuple(kind for kind in KINDS if kind in kinds)
    return plain(kinds[0]) if len(ordered) == 1 and kinds[0] in PYTHON else Scalar(ordered)


@functools.cache
def plain(kind: type) -> Any:
    """Numba's own type for the bits of such a number."""
    return from_dtype(np.dtype(kind))


def kinds_of(kind: Any) -> tuple[type, ...]:
    """The kinds that a value of this type may have; none if it is no number."""
    if isinstance(kind, Scalar):
        return kind.kinds
    for base, python in ((types.Boolean, bool), (types.Integer, int), (types.Float, float)):
        if isinstance(kind, base):
            return (python,)
    return ()


def numpy_kind(source: Any) -> type:
    """The kind of the items of an array of this Numba type or NumPy dtype."""
    dtype = as_dtype(source.dtype) if isinstance(source, types.Array) else np.dtype(source)
    if dtype not in _BY_DTYPE:
        raise Unsupported(f"compiled code has no {dtype}")
    return _BY_DTYPE[dtype]


def kind_of(value: Any) -> type:
    return numpy_kind(value.dtype) if isinstance(value, np.generic) else type(value)


def machine(kind: Any) -> Any:
    """The type of Numba's that is stored as this one is."""
    if isinstance(kind, Scalar):
        return plain(kind.kinds[0]) if len(kind.kinds) == 1 else TAGGED
    if isinstance(kind, Frozen):
        return types.Array(plain(kind.kind), 1, "C", readonly=True)
    return kind


def is_text(kind: Any) -> bool:
    return isinstance(kind, types.StringLiteral | Text)


def general(kind: Any) -> Any:
    """The type without the value of a literal number, which would multiply the compiled code."""
    if isinstance(kind, types.BaseAnonymousTuple):
        return types.Tuple([general(item) for item in kind])
    return types.unliteral(kind) if kinds_of(kind) else kind


def type_of(value: Any) -> Any:
    """The type of a constant. Raises `ValueError` if it has none."""
    value = int(value) if isinstance(value, enum.IntEnum) else value
    if type(value) is int and not -(2**63) <= value < 2**63:
        raise ValueError("compiled integers have 64 bits")
    if type(value) in PYTHON or isinstance(value, np.generic):
        return scalar(kind_of(value))
    if isinstance(value, str) and not isinstance(value, enum.Enum):
        return types.literal(str(value))
    if type(value) is np.ndarray:
        return types.Array(plain(numpy_kind(value.dtype)), value.ndim, "C", readonly=True)
    if type(value) is list and len(kinds := set(map(kind_of, value or [0.0]))) == 1:
        if (kind := kinds.pop()) in KINDS:
            return Frozen(kind)
    elif isinstance(value, tuple):
        return types.BaseTuple.from_types([type_of(item) for item in value], type(value))
    elif isinstance(value, Dispatcher):
        return typeof(value) if getattr(value, "is_strict", False) else Known(value)
    elif isinstance(value, type) and issubclass(value, enum.IntEnum):
        return Known(value)
    elif value is None or value is ... or isinstance(value, _NUMBAS) or hasattr(value, "_fields"):
        return typeof(value)
    elif callable(value) or value is np.r_ or isinstance(value, np.dtype | Table | type(np)):
        return Known(value)
    raise ValueError(f"compiled code cannot use a {type(value).__name__}")


def unify(one: Any, other: Any) -> Any:
    """The type of a variable that holds either, with nothing lost; None if there is none."""
    if one == other or other in (types.undefined, types._undef_var):
        return one
    if one in (types.undefined, types._undef_var):
        return other
    both = one, other
    if all(map(kinds_of, both)):
        return scalar(*kinds_of(one), *kinds_of(other))
    if any(isinstance(kind, types.NoneType | types.Optional) for kind in both):
        present = (k.type if isinstance(k, types.Optional) else k for k in both if k != types.none)
        inner = unify_all(present)
        return None if inner is None else types.Optional(inner)
    if all(map(is_text, both)):
        return TEXT
    if all(isinstance(kind, Held) for kind in both):
        keys, items = unify(one.keys, other.keys), unify(one.items, other.items)
        alike = len({one.cls, other.cls} - {None}) < 2 and one.view == other.view
        made = Held(one.cls or other.cls, keys, items, one.places + other.places, one.view)
        return made if alike and None not in (keys, items) else None
    if all(isinstance(kind, Fields) for kind in both):
        fields = other.fields | {
            name: unify(kind, other.fields.get(name, kind)) for name, kind in one.fields.items()
        }
        return None if None in fields.values() else Fields(fields)
    if all(isinstance(kind, Walk) for kind in both):
        parts = unify(one.source, other.source), unify(one.yield_type, other.yield_type)
        return None if None in parts else Walk(*parts)
    if all(isinstance(kind, types.BaseTuple) for kind in both) and len(one) == len(other):
        items = [unify(a, b) for a, b in zip(one, other, strict=True)]
        names = {getattr(kind, "instance_class", None) for kind in both}
        fits = None not in items and len(names) == 1
        return types.BaseTuple.from_types(items, names.pop()) if fits else None
    if all(isinstance(kind, types.List) for kind in both):
        item = unify(one.dtype, other.dtype)
        return None if item is None else types.List(item)
    if all(isinstance(kind, Items) for kind in both):  # of a list whose type has widened since
        parts = unify(one.sequence, other.sequence), unify(one.yield_type, other.yield_type)
        return None if None in parts else Items(*parts)
    if all(isinstance(kind, types.Pair) for kind in both):
        first = unify(one.first_type, other.first_type)
        return None if first is None else types.Pair(first, one.second_type)
    if all(isinstance(kind, types.Array) for kind in both):
        return one.unify(None, other)
    if all(isinstance(kind, types.BoundFunction) for kind in both):
        this = unify(one.this, other.this) if one.typing_key == other.typing_key else None
        return None if this is None else one.copy(this)
    return None


def unify_all(kinds: Iterable[Any]) -> Any:
    result = types.undefined
    for kind in kinds:
        result = None if result is None else unify(result, kind)
    return result


def likeliest(kinds: list[Any]) -> Any:
    """The type that covers as many of these as it can. Among arrays, it takes the widest dtype.

    `np.array([0, x])` holds integers if `x` is one. A guard hands back the cases that are left out.
    """

    def width(kind: Any) -> int:
        return KINDS.index(numpy_kind(kind)) if isinstance(kind, types.Array) else 0

    result = max(kinds, key=width)
    for kind in kinds:
        wider = unify(result, kind)
        result = result if wider is None else wider
    return result


register_model(Scalar)(lambda manager, kind: manager.lookup(machine(kind)))
register_model(Frozen)(lambda manager, kind: manager.lookup(machine(kind)))
register_model(Method)(lambda manager, kind: manager.lookup(kind.this))
for _pointer in (Known, Text, Held, Walk):
    register_model(_pointer)(models.OpaqueModel)
for _pointer in (Held, Walk):
    lower_cast(_pointer, _pointer)(lambda context, builder, source, target, value: value)


def slot(kind: type) -> int:
    """Where in `TAGGED` a number of this kind is."""
    return 1 if np.dtype(kind).kind == "f" else 2


def _widen(context: Any, builder: Any, source: Any, target: Scalar, value: Any) -> Any:
    kinds = kinds_of(source)
    if len(kinds) > 1:
        return value
    if len(target.kinds) == 1:
        return context.cast(builder, value, machine(source), machine(target))
    place = slot(kinds[0])
    tagged = context.get_constant_null(TAGGED)
    tagged = builder.insert_value(tagged, context.get_constant(TAGGED[0], KINDS.index(kinds[0])), 0)
    wide = context.cast(builder, value, machine(source), TAGGED[place])
    return builder.insert_value(tagged, wide, place)


for _source in (types.Number, types.Boolean, Scalar):
    lower_cast(_source, Scalar)(_widen)


@imputils.lower_constant(Scalar)
def _scalar_constant(context: Any, builder: Any, kind: Scalar, value: Any) -> Any:
    own = kind_of(value)
    bits = context.get_constant_generic(builder, plain(own), value)
    return _widen(context, builder, scalar(own), kind, bits)


@imputils.lower_constant(Frozen)
def _frozen_constant(context: Any, builder: Any, kind: Frozen, value: Any) -> Any:
    return context.make_constant_array(builder, machine(kind), np.array(value, kind.kind))
