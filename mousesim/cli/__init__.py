"""The `mousesim` command. It only parses, calls and prints."""

import io
import sys

from mousesim.cli import fitting, pixels, results, scenarios, simulate  # noqa: F401  (they add their commands)
from mousesim.cli.common import app, show_notices
from mousesim.support.errors import MousesimError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show τ
    show_notices()
    try:
        app()
    except (MousesimError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
