"""Seeds the global generators of NumPy, torch and `random` while a user's Python code runs.

Compiled hooks cannot reach them, and built-in classes do not, so neither pays for this.
"""

import contextlib
import importlib
import pickle
import random
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np

from mousesim.components.base import GLOBAL_GENERATORS, is_built_in
from mousesim.components.inspection import imports
from mousesim.engine.loop import Batch
from mousesim.engine.streams import Streams
from mousesim.support import chance

_ENTROPY: Any = np.random.bit_generator  # its `randbits` seeds a generator that is given no seed
_UNSEEDED = contextlib.nullcontext()


def _seed(*path: Any) -> None:
    key = chance.key(path, 4).tobytes()
    random.seed(int.from_bytes(key[:8]))
    np.random.seed(np.frombuffer(key[8:24], "<u4"))
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(int.from_bytes(key[24:]))


def _for_this_thread(entropy: Callable[[int], int]) -> Callable[[int], int]:
    thread = threading.get_ident()
    return lambda bits: (random.getrandbits if threading.get_ident() == thread else entropy)(bits)


def seeded(classes: Collection[type], *path: object) -> contextlib.AbstractContextManager[None]:
    """Seed them by `path` if any of the classes is a user's, and put them back afterwards."""
    return _UNSEEDED if all(map(is_built_in, classes)) else _seeded(classes, path)


@contextlib.contextmanager
def _seeded(classes: Collection[type], path: tuple[object, ...]) -> Iterator[None]:
    if "torch" not in sys.modules and any("torch" in imports(cls) for cls in classes):
        with contextlib.suppress(ImportError):
            importlib.import_module("torch")  # a method is about to, too late for it to be seeded
    with GLOBAL_GENERATORS, contextlib.ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state(legacy=False))
        if torch := sys.modules.get("torch"):
            undo.callback(torch.default_generator.set_state, torch.default_generator.get_state())
        undo.callback(setattr, _ENTROPY, "randbits", _ENTROPY.randbits)
        _ENTROPY.randbits = _for_this_thread(_ENTROPY.randbits)
        _seed(*path)
        yield


def seed_trial(streams: Streams, place: int) -> None:
    _seed(streams.keys[0].tolist(), *divmod(place, 2**32))


def global_state() -> object:
    """Something that compares equal for as long as nobody draws from them."""
    torch, numpys = sys.modules.get("torch"), np.random.get_state(legacy=False)
    torchs = torch and torch.default_generator.get_state().numpy().tobytes()
    return random.getstate(), pickle.dumps(numpys), torchs


class _SeedingStreams(Streams):
    def restart(self, session: int, trial: int) -> None:
        super().restart(session, trial)
        seed_trial(self, self.place)


@contextlib.contextmanager
def seeded_trials(batch: Batch) -> Iterator[None]:
    """Have them start afresh on each trial, as the mouse's own streams do."""
    rig, streams = batch.rig, batch.rig.streams
    classes = [type(p) for p in (*rig.parts.values(), batch.blocks.in_force())]
    if not all(map(is_built_in, classes)):
        rig.streams = _SeedingStreams.model_construct(**vars(streams))
    try:
        with seeded(classes):
            yield
    finally:
        rig.streams = streams
