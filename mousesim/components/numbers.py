"""An attribute that is declared as a number holds that type of number, on both engines."""

import functools
import inspect
import types
import typing
from typing import Any

import numpy as np
from pydantic import BaseModel

_ACCEPTS: dict[type, Any] = {
    bool: (bool, np.bool_),
    int: (int, np.integer, np.bool_),
    float: (float, int, np.floating, np.integer, np.bool_),
}


@functools.lru_cache(maxsize=256)
def number_types(cls: type[BaseModel]) -> dict[str, tuple[type, bool]]:
    """For attributes annotated as numbers: the type, and whether None is allowed."""
    hints: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        private = inspect.get_annotations(base).items()
        hints |= {k: {t.__name__: t for t in _ACCEPTS}.get(str(v), v) for k, v in private}
    hints |= {name: field.annotation for name, field in cls.model_fields.items()}
    found = {}
    for name, hint in hints.items():
        union = typing.get_origin(hint) in (typing.Union, types.UnionType)
        options = typing.get_args(hint) if union else (hint,)
        rest = [option for option in options if option is not type(None)]
        if len(rest) == 1 and rest[0] in (float, int, bool):
            found[name] = rest[0], len(options) > 1
    return found


def as_declared(value: Any, number: type) -> Any:
    """The value as that type of number, unless that would change what it means."""
    single = value[()] if type(value) is np.ndarray and value.ndim == 0 else value
    return number(single) if isinstance(single, _ACCEPTS[number]) else value
