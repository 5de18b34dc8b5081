"""Libraries that are slow to import, for modules that every command loads."""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["pa", "pc", "pd", "pq", "special"]


class _Later:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(importlib.import_module(self._module), name))


if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
    from scipy import special
else:
    pa, pc, pq = map(_Later, ("pyarrow", "pyarrow.compute", "pyarrow.parquet"))
    pd, special = map(_Later, ("pandas", "scipy.special"))
