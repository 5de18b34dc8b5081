"""Random streams. Each is named by a path in a tree, and depends on nothing but that path."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

_PCG_FACTOR = 0x2360ED051FC65DA44385DF649FCCF645


def _bytes(path: tuple[str | int, ...], words: int) -> bytes:
    return hashlib.shake_128(repr(path).encode()).digest(8 * words)


def key(path: tuple[str | int, ...], words: int) -> np.ndarray:
    return np.frombuffer(_bytes(path, words), "<u8")


def stream(*path: str | int) -> np.random.Generator:
    """The stream at `path`, such as (seed, group, mouse number, "setup", slot)."""
    return np.random.default_rng(key(path, 4))


def _hashed(words: np.ndarray, steps: Iterator[int]) -> np.ndarray:
    words = (words ^ np.uint32(next(steps))) * np.uint32(next(steps))
    return words ^ words >> np.uint32(16)


def _steps(value: int, factor: int) -> Iterator[int]:
    while True:
        yield value
        yield (value := value * factor % 2**32)


def first_uniforms(paths: Sequence[tuple[str | int, ...]]) -> np.ndarray:
    """`stream(*path).random()` for each, several times as fast for many.

    These are the steps by which NumPy's `SeedSequence` starts PCG64, which NumPy keeps stable.
    """
    keys = np.frombuffer(b"".join([_bytes(path, 4) for path in paths]), "<u4").reshape(-1, 8).T
    steps = _steps(0x43B0D7E5, 0x931E8875)
    pool = [_hashed(words, steps) for words in keys[:4]]
    for source, target in itertools.product(range(8), range(4)):
        if source != target:
            added = _hashed(pool[source] if source < 4 else keys[source], steps)
            mixed = np.uint32(0xCA01F9DD) * pool[target] - np.uint32(0x4973F715) * added
            pool[target] = mixed ^ mixed >> np.uint32(16)
    steps = _steps(0x8B51F9DD, 0x58F38DED)
    seeds = np.stack([_hashed(words, steps) for words in pool * 2], 1).astype("<u4").view("<u8")
    # The state after seeding and one step is linear in these four words, modulo 2^128.
    square = _PCG_FACTOR**2 % 2**128
    series = (square + _PCG_FACTOR + 1) % 2**128
    states = [
        ((a << 64 | b) * square + (c << 65 | d << 1 | 1) * series & 2**128 - 1).to_bytes(
            16, "little"
        )
        for a, b, c, d in seeds.tolist()
    ]
    low, high = np.frombuffer(b"".join(states), "<u8").reshape(-1, 2).T
    folded, turn = low ^ high, high >> np.uint64(58)
    drawn: np.ndarray = (
        (folded >> turn | folded << (-turn & np.uint64(63))) >> np.uint64(11)
    ) * 2.0**-53
    for row in np.flatnonzero(
        (keys[1::2] == 0).any(0)
    ).tolist():  # NumPy leaves out an empty upper half
        drawn[row] = stream(*paths[row]).random()
    return drawn
