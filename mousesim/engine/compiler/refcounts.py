"""Makes and frees the memory of arrays, in half the time that Numba takes.

Each block begins with Numba's `MemInfo`: a count of references, a destructor and its argument, the
data's address and size, and an allocator. A mouse runs in one thread, so counts need not be atomic.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

_WORD, _ADDRESS = ir.IntType(64), cgutils.voidptr_t
_HEAD = 64  # bytes

COUNTERS = """
declare void @NRT_MemInfo_call_dtor(ptr)
declare void @PyMem_RawFree(ptr)

define void @NRT_incref(ptr %block) noinline {
  %none = icmp eq ptr %block, null
  br i1 %none, label %end, label %count
count:
  %before = load i64, ptr %block
  %after = add i64 %before, 1
  store i64 %after, ptr %block
  br label %end
end:
  ret void
}

define void @NRT_decref(ptr %block) noinline {
  %none = icmp eq ptr %block, null
  br i1 %none, label %end, label %count
count:
  %before = load i64, ptr %block
  %after = sub i64 %before, 1
  store i64 %after, ptr %block
  %last = icmp eq i64 %after, 0
  br i1 %last, label %drop, label %end
drop:
  %second = getelementptr ptr, ptr %block, i64 1
  %sixth = getelementptr ptr, ptr %block, i64 5
  %destructor = load i64, ptr %second
  %allocator = load i64, ptr %sixth
  %either = or i64 %destructor, %allocator
  %plain = icmp eq i64 %either, 0
  br i1 %plain, label %free, label %numba
free:
  tail call void @PyMem_RawFree(ptr %block)
  ret void
numba:
  tail call void @NRT_MemInfo_call_dtor(ptr %block)
  ret void
end:
  ret void
}
"""
"""These take the place of Numba's own."""


def allocate(builder: Any, size: Any) -> Any:
    """A block for so many bytes, or null."""
    shape = ir.FunctionType(_ADDRESS, [_WORD])
    function = cgutils.get_or_insert_function(builder.module, shape, "PyMem_RawMalloc")
    return builder.call(function, [builder.add(size, _WORD(_HEAD))])


def begin(builder: Any, block: Any, size: Any) -> Any:
    """Fill in a new block's head, and return the address of its data."""
    data, words = builder.gep(block, [_WORD(_HEAD)]), builder.bitcast(block, _WORD.as_pointer())
    head = _WORD(1), _WORD(0), _WORD(0), builder.ptrtoint(data, _WORD), size, _WORD(0)
    for place, word in enumerate(head):
        builder.store(word, builder.gep(words, [_WORD(place)]))
    return data
