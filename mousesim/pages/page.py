"""One self-contained HTML page."""

import base64
import functools
import html
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import jinja2

from mousesim.runs import claims
from mousesim.runs.folder import Run
from mousesim.support import files, layout


class Written(NamedTuple):
    """A report's page, and its main table as text."""

    page: Path
    summary: str

    def _repr_html_(self) -> str:
        # Without that base, a link to a heading would load the notebook into the frame.
        text = self.page.read_text("utf-8").replace("<head>", '<head><base href="about:srcdoc">', 1)
        content, size = html.escape(text), 'width="100%" height="640"'
        frame = (
            f'<iframe sandbox srcdoc="{content}" {size} style="border: 1px solid #ddd"></iframe>'
        )
        return f"<p>{html.escape(str(self.page))}</p>{frame}"


Reporter = TypeVar("Reporter", bound=Callable[..., Written])


def whole_report(write: Reporter) -> Reporter:
    """For a function that writes `report/` in the folder of its first argument.

    Its files replace the earlier report's together, and none of the user's.
    """
    first = next(iter(inspect.signature(write).parameters))

    @functools.wraps(write)
    def guarded(*arguments: Any, **keywords: Any) -> Written:
        result = arguments[0] if arguments else keywords[first]
        with claims.report(Path(getattr(result, "path", result))):
            return write(*arguments, **keywords)

    return cast(Reporter, guarded)


def write_report_page(
    folder: Path,
    title: str,
    lead: Sequence[str],
    opening: Sequence[Any],
    pictures: Sequence[Any],
    tables: Sequence[Any],
    listings: Mapping[str, str],
    own_files: Sequence[str] = (),
) -> Written:
    """`report.html`, whose `opening` tables are also its summary.

    It links to its figures' files, its `own_files`, and the tables of the result that it is in.
    """
    content = dict(locals())
    beside = sorted(folder.parent.glob("*.csv")) if folder.name == layout.REPORT else []
    content["files"] = [*own_files, *(f"../{path.name}" for path in beside)]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    files.write(path := folder / layout.PAGE, template.render(**content))
    return Written(path, "\n\n".join(table.as_text() for table in opening))


def listings(run: Run, suffix: str = "") -> dict[str, str]:
    """How a run came about."""
    found = {}
    if "plugins" in run.info and (run.path / layout.SCENARIO).exists():
        found[f"Scenario{suffix}"] = (run.path / layout.SCENARIO).read_text("utf-8")
    if run.info.get("kind") == "imported" and (run.path / layout.SUMMARY).exists():
        found[f"What was imported{suffix}"] = run.summary
    notes = [f"{mouse}: {note}" for mouse, own in run.info.get("notes", {}).items() for note in own]
    if notes := notes + run.info.get("fallbacks", []):
        found[f"Notes{suffix}"] = "\n".join(notes)
    versions = [f"{name} {version}" for name, version in run.info["versions"].items()]
    engine = [f"{run.info['engine']} engine"] if "engine" in run.info else []
    return found | {"Versions": ", ".join(versions + engine)}
