"""Calls one function on many items, in this process or in several."""

import concurrent.futures as futures
import contextlib
import functools
import itertools
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cloudpickle

from mousesim.errors import InputError, MousesimError

MAX_WORKERS = 1024

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


def _start_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends us
    threading.Thread(target=leave_with_parent, daemon=True).start()


_unpack = functools.lru_cache(maxsize=1)(pickle.loads)


def _call(packed: bytes, item: Any) -> Any:
    return _unpack(packed)(item)


def _unordered(executor: Any, ahead: int, function: Any, items: Iterable[Any]) -> Iterator[Any]:
    """Results as they come. Only `ahead` items are out at a time, so memory stays flat."""
    try:
        packed = cloudpickle.dumps(function)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"a component cannot be sent to workers ({error}); use one worker"
        ) from None
    items, waiting = iter(items), set[Any]()
    while True:
        more = itertools.islice(items, ahead - len(waiting))
        waiting |= {executor.submit(_call, packed, item) for item in more}
        if not waiting:
            return
        done, waiting = futures.wait(waiting, return_when=futures.FIRST_COMPLETED)
        yield from (future.result() for future in done)


@contextlib.contextmanager
def pool(workers: int) -> Iterator[Map]:
    """Gives a `map` whose results come in any order. Leaving the block ends the workers at once."""
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"--workers must be from 1 to {MAX_WORKERS}, not {workers}")
    if workers == 1:
        yield map
        return
    import loky

    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    executor = loky.ProcessPoolExecutor(
        workers, initializer=_start_worker, initargs=(os.getpid(),), env=one_thread
    )
    try:
        executor.submit(int)  # so that they start while the caller gets ready
        yield functools.partial(_unordered, executor, 3 * workers)
    except loky.BrokenProcessPool as error:
        raise MousesimError(
            "a worker process died, perhaps for lack of memory; --resume goes on from here"
        ) from error
    finally:
        executor.shutdown(kill_workers=True)
