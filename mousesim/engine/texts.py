"""To compiled code a text is the address of one copy of it, which lasts as long as the process."""

import ctypes
import sys

known: dict[str, str] = {}


def address(text: str) -> int:
    return id(known.setdefault(own := sys.intern(str(text)), own))


def at(place: int) -> str:
    """The text whose `address` this is."""
    return str(ctypes.cast(place, ctypes.py_object).value)
