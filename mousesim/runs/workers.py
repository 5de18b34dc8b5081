"""Calls one function on many items, in this process or in several."""

import concurrent.futures as futures
import contextlib
import functools
import itertools
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cloudpickle
import psutil

from mousesim.support.errors import InputError, MousesimError

MAX_WORKERS = 1024
_WAIT = 0.5  # seconds; on Windows, Ctrl-C takes effect only when a wait ends

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


def _start_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    os.environ["OMP_NUM_THREADS"] = "1"  # torch reads it when it is imported
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends us
    threading.Thread(target=leave_with_parent, daemon=True).start()


_unpack = functools.lru_cache(maxsize=1)(pickle.loads)


def call(packed: bytes, item: Any) -> Any:
    return _unpack(packed)(item)


def pack(function: Any) -> bytes:
    try:
        return bytes(cloudpickle.dumps(function))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"a component cannot be sent to workers ({error}); use one worker"
        ) from None


def unordered(submit: Any, ahead: Callable[[], int], items: Iterable[Any]) -> Iterator[Any]:
    """Results as they come. Only `ahead()` items are out at a time, so memory stays flat."""
    items, waiting = iter(items), set[Any]()
    while waiting := waiting | {
        *map(submit, itertools.islice(items, max(0, ahead() - len(waiting))))
    }:
        done, waiting = futures.wait(waiting, _WAIT, futures.FIRST_COMPLETED)
        yield from (future.result() for future in done)


def _local(executor: Any, workers: int, function: Any, items: Iterable[Any]) -> Iterator[Any]:
    submit = functools.partial(executor.submit, call, pack(function))
    return unordered(submit, lambda: 3 * workers, items)


def process_pool(workers: int) -> Any:
    import loky
    from loky.backend import get_context

    # A forked worker starts at once, where a fresh one spends seconds importing. Forking is
    # safe only on Linux, and only before torch or anything else has started Python threads.
    alone = threading.active_count() == 1 and "torch" not in sys.modules
    with warnings.catch_warnings(action="ignore"):
        context = get_context("fork" if sys.platform == "linux" and alone else "loky")
    patient = {"LOKY_MAX_MEMORY_LEAK_SIZE": "8e8"}  # or it restarts a worker after a long mouse
    return loky.ProcessPoolExecutor(
        workers, context=context, initializer=_start_worker, initargs=(os.getpid(),), env=patient
    )


@contextlib.contextmanager
def pool(workers: int) -> Iterator[Map]:
    """Gives a `map` whose results come in any order. Leaving the block ends the workers at once."""
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"--workers must be from 1 to {MAX_WORKERS}, not {workers}")
    if workers == 1:
        yield map
        return
    executor = process_pool(workers)
    warnings.filterwarnings("ignore", "A worker was restarted")  # between items, to free memory
    try:
        yield functools.partial(_local, executor, workers)
    except futures.BrokenExecutor as error:
        raise MousesimError(
            "a worker process died, perhaps for lack of memory; --resume goes on from here"
        ) from error
    finally:
        executor.shutdown(kill_workers=True)
