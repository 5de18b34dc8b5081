"""Rewrites `super()`, which Numba cannot read.

It works on bytecode, not source, so what is compiled is what Python would run, even if the file
has changed since it was imported or there never was a file.
"""

import types
from collections.abc import Mapping
from typing import Any

from bytecode import Bytecode, CellVar, Instr

_ATTRIBUTE_LOADS = ("LOAD_METHOD", "LOAD_ATTR", "LOAD_SUPER_ATTR")


def inherited(name: str, owner: type) -> str:
    """The attribute that stands for `super().name` in a method of `owner`."""
    return f"{name}@{owner.__name__}{len(owner.__mro__)}"


def rewrite(code: types.CodeType, scope: Mapping[str, Any]) -> types.CodeType:
    """`code` without `super()`. `scope` holds its globals and free variables."""
    if "super" not in code.co_names or not code.co_argcount:
        return code
    listing = Bytecode.from_code(code)
    position = 0
    while position < len(listing):
        if _variable(listing[position]) == "super":
            _replace_super(listing, position, code, scope)
        position += 1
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
