"""Turns the words that compiled code has changed back into Python's values."""

import contextlib
import ctypes
import struct
from collections.abc import Collection
from typing import Any

import numpy as np
from numba.core.runtime import _nrt_python

from mousesim.engine import texts
from mousesim.engine.memory import Image, Kind, can_assign
from mousesim.engine.ownership import table_of

_release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(_nrt_python.c_helpers["MemInfo_release"])


def release(allocation: int) -> None:
    if allocation:
        _release(allocation)


class _Borrowed:
    """Lets NumPy use memory that Numba counts, and keeps it alive meanwhile."""

    def __init__(self, allocation: int, address: int, dtype: np.dtype, shape: Any) -> None:
        self.owner = _nrt_python._MemInfo(allocation)
        self.owner.acquire()
        data = address, False
        self.__array_interface__ = {
            "version": 3,
            "data": data,
            "typestr": dtype.str,
            "shape": shape,
        }


class CompiledImage(Image):
    """An image on which compiled code runs."""

    def read_back(self, assigned: Collection[str]) -> None:
        """Give each object the values that compiled code left in the `assigned` attributes."""
        for owner, shape, memory in self.objects.values():
            for name, kind, word in shape.offsets():
                if kind.targeted or (name in assigned and can_assign(kind)):
                    words = struct.unpack_from("=" + kind.codes, memory, 8 * word)
                    table_of(owner, name)[name] = self.decoded(kind, words)
                    release(words[2] if kind.form == "array" else 0)

    def decoded(self, kind: Kind, words: Any) -> Any:
        """The value that these words stand for."""
        if kind.form == "label":
            return texts.at(words[0])
        if kind.form != "array":
            return kind.holds[0](words[0]) if kind.form == "number" or words[1] else None
        address, _, allocation, *shape = words
        known = self.arrays.get((address, tuple(shape)))
        if known is not None and known.dtype == kind.detail:
            return known
        if allocation:
            return np.asarray(_Borrowed(allocation, address, kind.detail, tuple(shape)))
        return self._within(address, tuple(shape), kind.detail, None)

    def lend(self, array: np.ndarray, address: int) -> np.ndarray:
        """For an array that only points to NumPy's memory, one that holds it."""
        known = self.arrays.get((address, array.shape))
        if known is not None and known.dtype == array.dtype and known.strides == array.strides:
            return known
        return self._within(address, array.shape, array.dtype, array.strides, array)

    def _within(
        self, address: int, shape: Any, dtype: Any, strides: Any, constant: Any = None
    ) -> Any:
        for (start, _), block in self.arrays.items():
            if 0 not in shape and start <= address < start + block.nbytes:
                with contextlib.suppress(ValueError):  # a longer one may start at the same place
                    return np.ndarray(shape, dtype, block, address - start, strides)
        return np.zeros(shape, dtype) if constant is None else constant
