"""One self-contained HTML page."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from mousesim import files

CREDIT = (
    "“IBL mice” are 27 trained mice of The International Brain Laboratory et al. (2021), "
    "eLife 10:e63711, as exported for Schaeffer et al. (2020)."
)


class Written(NamedTuple):
    """A report's page, and its main table as text."""

    page: Path
    summary: str


def write_report_page(
    folder: Path,
    title: str,
    lead: Sequence[str],
    opening: Sequence[Any],
    pictures: Sequence[Any],
    tables: Sequence[Any],
    listings: Mapping[str, str],
) -> Written:
    """`report.html`, whose `opening` tables are also its summary."""
    content = dict(locals())
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    files.write(path := folder / "report.html", template.render(**content))
    return Written(path, "\n\n".join(table.as_text() for table in opening))
