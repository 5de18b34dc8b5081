"""Rewrites what Numba cannot read: `super()`, `:=`, generator expressions and some f-strings.

It works on bytecode, not source, so what is compiled is what Python would run, even if the file
has changed since it was imported or there never was a file.
"""

import dis
import inspect
import itertools
import types
from collections.abc import Mapping
from typing import Any

from bytecode import Bytecode, CellVar, Instr, TryBegin, TryEnd

_ATTRIBUTE_LOADS = ("LOAD_METHOD", "LOAD_ATTR", "LOAD_SUPER_ATTR")
_CONSUMERS = {"sum", "min", "max", "list", "sorted"}
_IMPATIENT = {"any", "all"}
_FORMATS = ("FORMAT_VALUE", "CONVERT_VALUE", "FORMAT_WITH_SPEC")
_NAMING = bytes([dis.opmap["COPY"], 1, dis.opmap["STORE_FAST"]])


def inherited(name: str, owner: type) -> str:
    """The attribute that stands for `super().name` in a method of `owner`."""
    return f"{name}@{owner.__name__}{len(owner.__mro__)}"


def rewrite(code: types.CodeType, scope: Mapping[str, Any]) -> types.CodeType:
    """`code` as Numba can read it. `scope` holds its globals and free variables."""
    inner = any(map(inspect.iscode, code.co_consts))
    formats = not {dis.opmap.get(name) for name in _FORMATS}.isdisjoint(code.co_code[::2])
    if not (inner or formats or _NAMING in code.co_code or "super" in code.co_names):
        return code
    listing, position = Bytecode.from_code(code), 0
    while position < len(listing):
        item: Any = listing[position]
        if _variable(item) == "super" and code.co_argcount and "<" not in code.co_name:
            _replace_super(listing, position, code, scope)
        elif _operation(item) == "COPY" and item.arg == 1:
            if _operation(store := listing[position + 1]) == "STORE_FAST":
                again = Instr("LOAD_FAST", store.arg, location=store.location)  # type: ignore[union-attr]
                listing[position : position + 2] = [store, again]
        elif _operation(item) in _FORMATS:
            _replace_format(listing, position)
        elif _operation(item) == "LOAD_CONST" and inspect.iscode(item.arg):
            item.arg = rewrite(item.arg, scope)
            if item.arg.co_name == "<genexpr>" and _is_used_up(listing, position, scope):
                item.arg = _as_list(item.arg)
        position += 1
    return listing.to_code()


def _replace_format(listing: Any, position: int) -> None:
    """No f-string compiles, but one in a `raise` is dropped with it, once Numba has read it."""
    item = listing[position]
    if item.name == "FORMAT_VALUE":  # before Python 3.13
        dropped, plain = bool(item.arg & 4), [Instr(item.name, 0, location=item.location)]
    elif dropped := item.name == "FORMAT_WITH_SPEC":
        plain = [Instr("FORMAT_SIMPLE", location=item.location)]
    else:
        plain = [Instr("NOP", location=item.location)]
    listing[position : position + 1] = [Instr("POP_TOP", location=item.location)] * dropped + plain


def _is_used_up(listing: Any, position: int, scope: Mapping[str, Any]) -> bool:
    """Whether a generator is at once unpacked, or given alone to a function that uses it up."""
    code, span = listing[position].arg, listing[position].location
    steps = [item for item in listing if isinstance(item, Instr)]
    at = next(i for i, step in enumerate(steps) if step is listing[position])
    before = next((_variable(s) for s in steps[:at][::-1] if s.name == "LOAD_GLOBAL"), None)
    between = itertools.takewhile(lambda step: step.name != "LOAD_GLOBAL", steps[:at][::-1])
    own = max(i for i, step in enumerate(steps) if i >= at and step.location == span)
    after = [step for step in steps[own + 1 :] if step.name != "PRECALL"][:1]
    if [step.name for step in after] == ["UNPACK_SEQUENCE"]:
        return True
    if any(step.location != span for step in between) or before in scope:
        return False
    if [(step.name, step.arg) for step in after] != [("CALL", 1)]:
        return False
    calls = any(
        step.opname.startswith("CALL") and step.opname != "CALL_INTRINSIC_1"
        for step in dis.get_instructions(code)
    )
    harmless = not calls or set(code.co_names) <= {"abs"}  # going on past the answer shows nowhere
    return before in _CONSUMERS or (before in _IMPATIENT and harmless)


def _as_list(code: types.CodeType) -> types.CodeType:
    """A generator expression's code, changed to return all its values in a list."""
    listing = Bytecode.from_code(code)
    old: list[Any] = [item for item in listing if not isinstance(item, TryBegin | TryEnd)]
    start = next(i for i, item in enumerate(old) if _operation(item) == "RETURN_GENERATOR")
    end = next(
        i for i, item in enumerate(old) if _operation(item) in ("RETURN_VALUE", "RETURN_CONST")
    )

    def steps(*pairs: tuple[Any, ...]) -> list[Instr]:
        return [Instr(*pair, lineno=code.co_firstlineno) for pair in pairs]

    new = old[:start] + steps(("BUILD_LIST", 0), ("STORE_FAST", "all_values"))
    for item in old[start + 2 : end - (old[end].name == "RETURN_VALUE")]:
        if _operation(item) == "YIELD_VALUE":  # a POP_TOP follows, and drops the list
            new += steps(("STORE_FAST", "one_value"), ("LOAD_FAST", "all_values"))
            new += steps(("LOAD_FAST", "one_value"), ("LIST_APPEND", 1))
        elif _operation(item) != "RESUME":
            new.append(item)
    listing[:] = new + steps(("LOAD_FAST", "all_values"), ("RETURN_VALUE",))
    listing.flags &= ~inspect.CO_GENERATOR
    return listing.to_code()


def _operation(item: Any) -> str:
    return item.name if isinstance(item, Instr) else ""


def _variable(item: Any) -> str | None:
    if _operation(item) == "LOAD_GLOBAL":
        return str(item.arg[1])
    return str(item.arg.name) if _operation(item) == "LOAD_DEREF" else None


def _replace_super(listing: Any, start: int, code: types.CodeType, scope: Any) -> None:
    loads = (i for i in range(start, len(listing)) if _operation(listing[i]) in _ATTRIBUTE_LOADS)
    end = next(loads, start)
    between, load, self = listing[start + 1 : end], listing[end], code.co_varnames[0]
    named = [name for name in map(_variable, between) if name and name != self]
    owner = scope.get(named[0] if named else "__class__")
    plain = all(_operation(item).startswith(("LOAD_", "PRECALL", "CALL")) for item in between)
    if end == start or not plain or not isinstance(owner, type):
        return  # such as `parent = super()`, which stays for Numba to refuse
    where = load.location
    if self in code.co_cellvars:
        receiver = Instr("LOAD_DEREF", CellVar(self), location=where)
    else:
        receiver = Instr("LOAD_FAST", self, location=where)
    if isinstance(load.arg, str):  # Python 3.11
        attribute = Instr(load.name, inherited(load.arg, owner), location=where)
    else:
        argument = (load.arg[0], inherited(load.arg[-1], owner))
        attribute = Instr("LOAD_ATTR", argument, location=where)
    listing[start : end + 1] = [receiver, attribute]
