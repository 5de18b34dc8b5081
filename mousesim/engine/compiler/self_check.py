"""Compiles one small hook and compares it with Python, once for each set of library versions."""

import contextlib
import math
import platform

import numpy as np

from mousesim.components.base import Declared, Rng, State
from mousesim.engine.compiler import building
from mousesim.engine.compiler.binding import Binding
from mousesim.engine.surprises import Surprise
from mousesim.support import cache
from mousesim.support.errors import CompileError


class _Sample(Declared):
    """Draws a number, and keeps it in each way that rests on a private interface."""

    __module__ = "self_check"  # so that it is compiled as a user's class is

    rng: Rng
    level: float = State(0.5)
    trace: np.ndarray = State(np.linspace(0, 1, 30))
    past: list[float] = State([0.0])

    def run(self) -> None:
        self.level = math.exp(-self.level) + self.rng.normal(0.25, 0.3)
        self.trace = np.tanh(self.trace)
        self.past.append(self.level)

    def numbers(self) -> list[float]:
        return [self.level, *self.trace, *self.past, self.rng.random()]


def _sample() -> _Sample:
    return _Sample(rng=np.random.Generator(np.random.SFC64(0)))


def _compiled_numbers() -> list[float]:
    while True:
        sample = _sample()
        binding = Binding(sample, {}, None)
        if binding.notices:
            raise CompileError(binding.notices[0])
        with contextlib.suppress(Surprise):
            binding.run()
            binding.read_back()
            return sample.numbers()


def run_once() -> None:
    """Raise if the engines disagree. The cache remembers the versions with which they agreed."""
    name = f"{cache.digest(building.VERSIONS, platform.machine())}.check"
    if cache.read(name):
        return
    in_python = _sample()
    in_python.run()
    try:
        compiled = _compiled_numbers()
    except CompileError as error:  # its advice is for one who wrote the hook
        raise RuntimeError(str(error).partition("; ")[0]) from error
    if not np.allclose(compiled, in_python.numbers(), rtol=1e-12, atol=0):
        raise ArithmeticError("compiled code and Python give different numbers")
    cache.write(name, b"passed")
