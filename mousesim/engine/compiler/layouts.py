"""Numba's types for one composition of classes, as seen from outside a user's class and inside it.

The trial loop sees a user's object from outside: what it inherits, and the names of its hooks. So
the loop's code serves every class that looks the same from there, however its hooks are edited.
"""

import collections
import functools
import inspect
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from numba import types
from numpy.random import SFC64
from pydantic import BaseModel

from mousesim.components import Attention, Belief, Policy, Sensor, inspection
from mousesim.components.base import is_built_in
from mousesim.components.mechanism import Mechanism
from mousesim.components.numbers import number_types
from mousesim.engine.compiler.language import observed_types
from mousesim.engine.compiler.objects import Attribute, Member, ObjectType, numba_type
from mousesim.engine.compiler.rewrite import inherited
from mousesim.engine.compiler.translate import MISSING, Translator, operands
from mousesim.engine.memory import HEADER, Kind, Shape, can_assign
from mousesim.engine.ownership import inherited_names, is_apart
from mousesim.support.cache import digest

_CLOSED = Attention, Belief, Mechanism, Policy, Sensor  # no built-in code uses what a user adds
CALLERS = {"_copy_inputs": "inputs"}  # they go with the hook, whose result may have any type


class Method(NamedTuple):
    """One that the trial loop calls from outside. `result` is what the built-in one promises."""

    form: str
    function: Any
    result: str


def shapes_in(shape: Shape, seen: set[int] | None = None) -> Iterator[Shape]:
    if id(shape) not in (seen := set() if seen is None else seen):
        seen.add(id(shape))
        yield shape
        for _, kind in shape.kinds:
            if kind.form == "object":
                yield from shapes_in(kind.detail, seen)


@functools.lru_cache(maxsize=512)
def _bases(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if base not in BaseModel.__mro__]


def _definitions(cls: type) -> dict[str, tuple[type, Any]]:
    """Each member with the class that defines it, and those that `super()` finds from each base."""
    found: dict[str, tuple[type, Any]] = {}
    later: dict[str, tuple[type, Any]] = {}
    for base in _bases(cls)[::-1]:
        found |= {inherited(name, base): own for name, own in later.items() if name[:2] != "__"}
        later |= {name: (base, value) for name, value in vars(base).items()}
    return found | later


def _form(value: Any) -> tuple[str, Any]:
    if isinstance(value, property) and value.fget:
        return "property", value.fget
    if isinstance(value, staticmethod):
        return "static", value.__func__
    if inspect.isfunction(value) or isinstance(value, classmethod):
        return "method", getattr(value, "__func__", value)
    return "constant", value


def _promise(cls: type, name: str) -> str:
    plain = name.partition("@")[0]
    ours = (_form(vars(b)[plain])[1] for b in _bases(cls) if is_built_in(b) and plain in vars(b))
    result = getattr(next(ours, None), "__annotations__", {}).get("return", "")
    return str(getattr(result, "__name__", result))


class Layouts:
    """`hook` makes the member by which the trial loop calls a `Method`, given its slot."""

    def __init__(self, shape: Shape, hook: Callable[[str, int, Method], Any]) -> None:
        self.hook, self.shapes = hook, list(shapes_in(shape))
        self.classes = list(dict.fromkeys(part.cls for part in self.shapes))
        bases = list(dict.fromkeys(base for cls in self.classes for base in _bases(cls)))
        self.translator = Translator({base.__module__.partition(".")[0] for base in bases})
        for base in bases:
            self._watch(base)
        self._defined = {cls: _definitions(cls) for cls in self.classes}
        self.methods: dict[type, dict[str, Method]] = {cls: {} for cls in self.classes}
        self._outer = self._reach(outside=True)
        self._read_outside = set(self.translator.read)
        self._inner = self._reach(outside=False) if any(map(is_apart, self.classes)) else {}
        self.assigned: set[str] = set()  # names, on any object
        self._on_self: dict[type, set[str]] = {cls: set() for cls in self.classes}
        self._find_assigned()

    def _watch(self, cls: type) -> None:
        now, before = vars(cls).values(), tuple(vars(cls).values())
        self.translator.checks.append(
            lambda: len(now) == len(before) and all(map(operator.is_, now, before))
        )

    def _is_seen_outside(self, cls: type, name: str) -> bool:
        closed = issubclass(cls, _CLOSED) and not is_built_in(cls)
        return not closed or name.partition("@")[0] in inherited_names(cls)

    def _is_hook(self, cls: type, name: str) -> bool:
        base, value = self._defined[cls][name]
        deciding = self._defined[cls][CALLERS[name]][0] if name in CALLERS else base
        return is_apart(deciding) and _form(value)[0] != "constant"

    def _reach(self, outside: bool) -> dict[type, dict[str, tuple[Member, str]]]:
        """Translate every member, of any of the classes, whose name the code so far uses."""
        members: dict[type, dict[str, tuple[Member, str]]] = {cls: {} for cls in self.classes}
        seen: set[str] = set()
        while names := (self.translator.read | {"run"}) - seen:
            seen |= names
            for cls, defined in self._defined.items():
                for name in sorted(names & defined.keys()):
                    base, value = defined[name]
                    form, value = _form(value)
                    if outside and not self._is_seen_outside(cls, name):
                        continue
                    if outside and self._is_hook(cls, name):
                        self.methods[cls][name] = Method(form, value, _promise(cls, name))
                    elif form in ("static", "constant") or not hasattr(base, "in_python"):
                        is_method = form in ("method", "property")
                        translate = self.translator.function if is_method else self.translator.value
                        item = translate(value, None if is_method else ())  # type: ignore[arg-type]
                        if item.value is not MISSING:
                            members[cls][name] = Member(form, item.value), item.key
        return members

    def _find_assigned(self) -> None:
        """What a user's method assigns to on `self` counts for its own classes alone."""
        users = collections.defaultdict(list)
        for cls in self.classes:
            for base in inspection.own_bases(cls):
                for method in inspection.methods(base).values():
                    users[method].append(cls)
        for function in self.translator.functions:
            names = collections.Counter(operands(function.__code__, "STORE_ATTR"))
            for cls in users.get(function, ()):
                self._on_self[cls] |= names.keys()
            if function in users:
                names -= collections.Counter(name for name, _ in inspection.attributes(function))
            self.assigned |= names.keys()

    def is_assigned(self, cls: type, name: str, kind: Kind) -> bool:
        named = name in self.assigned or name in self._on_self[cls]
        return kind.targeted or (named and can_assign(kind))

    @functools.cache  # noqa: B019
    def mentioned(self, hook: str) -> set[str]:
        """The names that a hook may use, itself or through what it calls."""
        return inspection.mentioned(self.classes, [hook])

    def all_assigned(self) -> set[str]:
        return self.assigned.union(*self._on_self.values())

    @functools.cache  # noqa: B019  (programs are few, and are kept)
    def root(self, cls: type, name: str) -> str:
        """The name among the observed types of something of a class's. An edit gives it another."""
        code = sorted((own, key) for own, (_, key) in self._inner[cls].items())
        return f"{cls.__name__}.{name}#{digest(code)}"

    def _attribute(self, cls: type, name: str, kind: Kind, word: int, nested: Any) -> Attribute:
        if kind.form != "kept":
            known = nested(kind.detail) if kind.form == "object" else numba_type(kind)
            return Attribute(kind, word, known, self.is_assigned(cls, name, kind))
        if name in number_types(cls):  # pydantic would convert what it is given
            return Attribute(kind, word, None, False)
        root = self.root(cls, name)
        found = observed_types.found.get(root, types.undefined)
        return Attribute(kind, word, observed_types.placed(found, (root, ())), True, root)

    def _type(self, label: str, attributes: dict[str, Attribute], members: Any, salt: Any) -> Any:
        key = digest(
            [
                (
                    name,
                    a.word,
                    str(a.type),
                    a.assigned,
                    a.root,
                    a.kind._replace(detail=a.kind.detail is SFC64 or a.kind.detail is True),
                )
                for name, a in attributes.items()
            ],
            sorted((name, member.form, key) for name, (member, key) in members.items()),
            salt,
        )
        return ObjectType(
            f"{label}#{key}", label, attributes, {k: v[0] for k, v in members.items()}
        )

    def outer(self, salts: dict[Shape, Any]) -> dict[int, ObjectType]:
        """The type of each shape, by its `id`. A salt tells apart hooks of unlike results."""
        made: dict[int, ObjectType] = {}

        def of(shape: Shape) -> ObjectType:
            if id(shape) in made:
                return made[id(shape)]
            cls, read = shape.cls, self._read_outside
            attributes = {
                name: self._attribute(cls, name, kind, word, of)
                for name, kind, word in shape.offsets()
                if kind.form != "kept" and self._is_seen_outside(cls, name)
                if name in read or not (kind.form == "text" or is_apart(cls))
            }
            hooks = {
                name: (
                    Member("hook", self.hook(name, slot, method)),
                    f"{method.form} {method.result}",
                )
                for slot, (name, method) in enumerate(sorted(self.methods[cls].items()))
            }
            label = next(base.__name__ for base in cls.__mro__ if is_built_in(base))
            salt = salts.get(shape, ()) if hooks else None
            made[id(shape)] = self._type(label, attributes, self._outer[cls] | hooks, salt)
            return made[id(shape)]

        for shape in self.shapes:
            of(shape)
        return made

    def inner(self, shape: Shape) -> ObjectType:
        """With all its code, and with what has been found in its attributes so far."""
        made: dict[int, ObjectType] = {}

        def of(shape: Shape) -> ObjectType:
            if id(shape) not in made:
                attributes = {
                    name: self._attribute(shape.cls, name, kind, word, of)
                    for name, kind, word in shape.offsets()
                    if name != HEADER
                    if kind.form != "text" or name in self.translator.read  # or each compiles anew
                }
                made[id(shape)] = self._type(
                    shape.cls.__name__, attributes, self._inner[shape.cls], 0
                )
            return made[id(shape)]

        return of(shape)
