"""The `mousesim` command. It only parses, calls and prints."""

import gc
import io
import logging
import os
import sys

from mousesim.cli import fitting, pixels, results, scenarios, simulate  # noqa: F401  (they add their commands)
from mousesim.cli.common import app
from mousesim.support.errors import MousesimError


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(f"note: {record.getMessage()}", file=sys.stderr)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show τ
    logging.getLogger("mousesim").handlers = [_Notices()]
    logging.getLogger("mousesim").setLevel(logging.INFO)
    try:
        app()
    except (MousesimError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


def as_process() -> None:
    """`main`, in a process that ends with it."""
    gc.set_threshold(10_000)  # importing makes many objects, and little garbage
    if "pixels" not in sys.argv[1:2]:  # the others' matrices are small, and idle threads spin
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # so that leaving does not search them all once more
