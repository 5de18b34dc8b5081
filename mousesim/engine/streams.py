"""The generators of the trial loop, which start afresh on every trial."""

import ctypes
from collections.abc import Iterable
from typing import Any

import numba
import numpy as np

from mousesim.components import SLOTS
from mousesim.components.base import Declared, Rng, Scratch
from mousesim.numerics.kernels import inlined, kernel, pointer
from mousesim.support.chance import key

NAMES = (*SLOTS, "task", "blocks")

pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@inlined
def _mix(z: Any) -> Any:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def _restart(addresses: np.ndarray, keys: np.ndarray, trial: int) -> None:
    offset = np.uint64(trial) * np.uint64(0x9E3779B97F4A7C15)
    for i in range(len(addresses)):
        # NumPy's SFC64 holds three words, a counter, and a buffered half of a word.
        state = numba.carray(pointer(addresses[i]), 5, np.uint64)
        for word in range(3):
            state[word] = _mix(keys[i, word] + offset)
        state[3] = 1
        state[4] = 0


@kernel
def _copy_states(addresses: np.ndarray, states: np.ndarray, back: bool) -> None:
    for i in range(len(states)):
        state = numba.carray(pointer(addresses[len(addresses) - 1 - i]), 5, np.uint64)
        for word in range(5):
            if back:
                state[word] = states[i, word]
            else:
                states[i, word] = state[word]


def generator_words(generator: Rng) -> list[int]:
    """The addresses in NumPy's `bitgen_t`: the state, and three functions that draw from it."""
    address = pointer_in(generator.bit_generator.capsule, b"BitGenerator")
    return [*(ctypes.c_uint64 * 4).from_address(address)]


class _Unseeded(np.random.bit_generator.ISpawnableSeedSequence):
    """For a generator whose state is set before each use. Seeding takes longer than a trial."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> np.ndarray:
        return np.zeros(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        return vars(self).setdefault("parent", np.random.SeedSequence(0)).spawn(n_children)


class Streams(Declared):
    """The generators that one mouse's components draw from, restarted on every trial.

    A trial's random numbers thus do not depend on how many earlier trials drew. Two variants of
    a mouse meet the same noise trial after trial, and a saved mouse needs no generator state.
    """

    sensor: Rng
    attention: Rng
    plant: Rng
    belief: Rng
    policy: Rng
    learning_rule: Rng
    task: Rng
    blocks: Rng
    named: Any  # each mechanism's, by its name
    addresses: np.ndarray = Scratch()
    keys: np.ndarray = Scratch()
    marked: np.ndarray = Scratch()
    place: int = Scratch(0, "The session and the trial, as one number")

    @classmethod
    def create(cls, mechanisms: Iterable[str] = ()) -> "Streams":
        own, named = (
            {name: np.random.Generator(np.random.SFC64(_Unseeded())) for name in names}  # type: ignore[arg-type]
            for names in (NAMES, mechanisms)
        )
        keys = np.zeros((len(own) + len(named), 3), np.uint64)
        streams = cls(**own, named=named, keys=keys, marked=np.zeros((len(named), 5), np.uint64))
        streams.aim()
        return streams

    def aim(self, *phase: str | int) -> None:
        """Point the streams at the phase with this path."""
        rngs = *(getattr(self, name) for name in NAMES), *self.named.values()
        self.addresses = np.array([generator_words(rng)[0] for rng in rngs], np.uintp)
        named = (key((*phase, "mechanisms", name), 3) for name in self.named)
        self.keys[:] = np.concatenate([key(phase, 3 * len(NAMES)), *named]).reshape(-1, 3)

    def have_drawn(self) -> bool:
        """Whether any generator was used since the last `restart`. SFC64 counts its draws."""
        rngs = *(getattr(self, name) for name in NAMES), *self.named.values()
        return any(rng.bit_generator.state["state"]["state"][3] > 1 for rng in rngs)

    def mark(self) -> None:
        """Note where the mechanisms' streams are, for `rewind`."""
        _copy_states(self.addresses, self.marked, False)

    def rewind(self) -> None:
        _copy_states(self.addresses, self.marked, True)

    def restart(self, session: int, trial: int) -> None:
        """Move to the start of a trial; trial 0 serves `start_session`."""
        self.place = (session << 32) + trial
        _restart(self.addresses, self.keys, self.place)
