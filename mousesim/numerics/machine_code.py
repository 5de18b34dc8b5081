"""Keeps machine code between runs, under a key that covers everything that went into it.

Numba's own cache looks only at the modification time of the file that holds the outermost
function, so it serves old code after a helper or a constant changes. This one uses private parts of
Numba, which `engine.compiler` lists. If they fail, the code is simply compiled again.
"""

import contextlib
import pickle
from typing import Any

from numba.core import compiler, serialize
from numba.core.caching import NullCache
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from mousesim.support import cache


def _file(key: object) -> str:
    processor = cpu_target.target_context.codegen().magic_tuple()
    return f"{cache.digest(key, processor)}.code"


def load(key: object) -> tuple[Any, Any] | None:
    """What `save` was given under this key, by any process on such a processor."""
    with contextlib.suppress(Exception):
        rtsys.initialize(context := cpu_target.target_context)
        if content := cache.read(_file(key)):
            payload, facts = pickle.loads(content)
            return payload and compiler.CompileResult._rebuild(context, *payload), facts
    return None


def save(key: object, result: Any, facts: Any = None) -> None:
    """Keep Numba's `CompileResult`, or None, with any facts about it."""
    try:
        if result and result.library.has_dynamic_globals:  # addresses in this process only
            return
        name, content = _file(key), serialize.dumps((result and result._reduce(), facts))
    except Exception:
        return
    cache.write(name, content)


class _KernelCache(NullCache):
    """A cache for one Numba dispatcher: a file for each signature."""

    def __init__(self, key: str) -> None:
        self.key = key

    def load_overload(self, signature: Any, context: Any) -> Any:
        found = load((self.key, str(signature)))
        return found[0] if found else None

    def save_overload(self, signature: Any, result: Any) -> None:
        save((self.key, str(signature)), result)


def keep(dispatcher: Any, key: str) -> None:
    """Have a Numba function keep its machine code under this key."""
    dispatcher._cache = _KernelCache(key)
