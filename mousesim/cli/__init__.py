"""The `mousesim` command. It only parses, calls and prints."""

import sys

from mousesim.cli import results, scenarios, simulate  # noqa: F401  (they add their commands)
from mousesim.cli.common import app, show_notices
from mousesim.errors import MousesimError


def main() -> None:
    show_notices()
    try:
        app()
    except (MousesimError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
