"""Work in the background, of which only the latest is wanted."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from mousesim.components.faults import describe_exception
from mousesim.runs import workers
from mousesim.support.errors import MousesimError


class Outdated(BaseException):
    """Newer work has been asked for. Like Ctrl-C, it passes through a hook's `except Exception`."""


class Ticket:
    def __init__(self) -> None:
        self.outdated = threading.Event()

    def check(self, *progress: float) -> None:
        if self.outdated.is_set():
            raise Outdated

    def in_process(self, work: Callable[[Any], Any], item: Any) -> Any:
        """Call `work(item)` in a process of its own, which can be ended at any moment."""
        pool = workers.process_pool(1)
        try:
            result = pool.submit(workers.call, workers.pack(work), item)
            while not wait([result], timeout=0.1).done:
                self.check()
            return result.result()
        finally:
            pool.shutdown(kill_workers=True)


class Latest:
    """One thread. Compiled trials let go of Python's lock, so several of these run side by side."""

    def __init__(self) -> None:
        self._thread, self._ticket = ThreadPoolExecutor(1), Ticket()
        self._last: Future[None] | None = None
        self.error = ""

    @property
    def busy(self) -> bool:
        return self._last is not None and not self._last.done()

    def cancel(self) -> None:
        self._ticket.outdated.set()
        self.error = ""

    def start(self, work: Callable[..., Any], *arguments: Any) -> None:
        """Call `work(ticket, *arguments)`, which should check its ticket often."""
        self.cancel()
        self._ticket = ticket = Ticket()

        def attempt() -> None:
            try:
                ticket.check()
                work(ticket, *arguments)
            except Outdated:
                pass
            except Exception as error:
                plain = isinstance(error, MousesimError | OSError)
                if not ticket.outdated.is_set():
                    self.error = str(error) if plain else describe_exception(error)

        self._last = self._thread.submit(attempt)

    def close(self, then: Callable[[], Any] = lambda: None) -> None:
        """`then` is called once the thread has nothing else to do."""
        self.cancel()
        self._thread.submit(then)
        self._thread.shutdown(wait=False)
