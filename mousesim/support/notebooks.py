"""What makes results and progress show in a notebook, without importing anything that draws."""

import functools
import pkgutil
import sys
import time
from typing import Any, ClassVar

from mousesim.support.options import Progress

_EVERY = 0.2  # seconds


class Result:
    """A run, a fit or a ranking. `_plots` names the class that shows it, which is layers up."""

    _plots: ClassVar[str]

    @functools.cached_property
    def plot(self) -> Any:
        """Its figures by name, as in `run.plot.psychometric(against=real)`. Print it for all."""
        return pkgutil.resolve_name(self._plots)(self)

    def report(self, *arguments: Any, **options: Any) -> Any:
        """Write its report, which a notebook shows. A run's takes `against` and `run_plugins`."""
        return self.plot._report(*arguments, **options)

    def _repr_html_(self) -> str:
        return str(self.plot._summary())


class _Bar:
    def __init__(self, unit: str) -> None:
        self.unit, self.drawn = unit, 0.0
        self.handle: Any = None

    def __call__(self, done: float, total: int) -> None:
        if done < total and time.monotonic() < self.drawn + _EVERY:
            return
        self.drawn, text = time.monotonic(), f"{int(done):,} of {total:,} {self.unit}"
        bar = f'<progress value="{done}" max="{total}" style="width: 20em"></progress> {text}'
        content = {"text/html": bar, "text/plain": text}
        if self.handle:
            self.handle.update(content, raw=True)
        else:
            self.handle = sys.modules["IPython.display"].display(content, raw=True, display_id=True)


def or_bar(progress: Progress | None, unit: str) -> Progress | None:
    """`progress` if there is one, and else a bar if this is a notebook."""
    shell = sys.modules["IPython"].get_ipython() if "IPython.display" in sys.modules else None
    return progress or (_Bar(unit) if hasattr(shell, "kernel") else None)
