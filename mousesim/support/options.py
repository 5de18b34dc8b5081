"""Types that the command line and the functions that it calls both name."""

from collections.abc import Callable
from typing import Literal

EngineName = Literal["auto", "compiled", "python"]

Progress = Callable[[float, int], None]
"""Called with the number of mice done, which may be a fraction, and the number in all."""
