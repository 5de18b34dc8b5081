"""Tells mousesim's files from the user's in a folder without a ledger, such as 0.2.0 wrote.

A file counts only if both its name and its content are what the folder's record implies.
"""

import base64
import contextlib
import json
import math
import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mousesim.runs.samples import sample_names
from mousesim.runs.tasks import built_in_tasks
from mousesim.scenario import document
from mousesim.support import files, layout, ledger
from mousesim.support.errors import InputError
from mousesim.support.lazy import pq

_COPYING = 10
"""Seconds by which copying a folder may put a file after those that were written later."""

_REPORT_TABLES = layout.MICE, "units.parquet", "silencing.parquet"
_RESULTS = {
    "simulated": [layout.MICE],
    "imported": [layout.MICE],
    "sweep": [layout.SWEEP],
    "fit": [layout.SCORES, layout.PARAMETERS, layout.TWINS, layout.TRAINED],
    "ranking": [layout.SCORES, layout.RANKING],
    "recovery": [layout.SCORES, layout.RECOVERY, layout.CONFUSION],
    "network": [layout.STATE],
}


def _is_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _scenario(path: Path) -> tuple[dict[str, Any], bool]:
    """A scenario file's content, and whether it is laid out exactly as mousesim lays one out."""
    with contextlib.suppress(InputError, UnicodeError):
        found = document.read(path, path.name)
        text = path.read_text("utf-8")
        resolved = list(found)[:4] == ["format", "name", "description", "plugins"]
        return found, resolved and document.dump(json.loads(json.dumps(found))) == text
    return {}, False


def _count(folder: Path, record: dict[str, Any]) -> int:
    if record.get("kind") != "sweep":
        return layout.count(record)
    if "point" in files.columns(folder / layout.SWEEP):
        return len(pq.read_table(folder / layout.SWEEP, columns=["point"])["point"].unique())
    return math.prod(map(len, record["sweep"]["grid"].values())) * (record["sweep"]["points"] or 1)


def _numbered(folder: Path, record: dict[str, Any], scenario: dict[str, Any]) -> Iterator[str]:
    kind, count = record.get("kind"), _count(folder, record)
    recorded = [*(scenario.get("record") or ()), *sample_names(built_in_tasks().values())]
    tables = [layout.TRIALS, *(f"{layout.RECORDINGS}/{name}" for name in recorded)]
    streamed = tables if kind != "imported" and "engine" in record else []
    for holder in {
        "simulated": tables,
        "imported": tables,
        "sweep": [layout.SUMMARIES, *tables],
        "fit": [layout.SUMMARIES, layout.PREDICTIONS],
    }.get(str(kind), ()):
        for path in files.numbered(folder / holder, count):
            with contextlib.suppress(OSError, ValueError):
                schema = pq.read_schema(path)
                resaved = holder in streamed and schema.pandas_metadata
                if "mouse" in schema.names and not resaved:
                    yield f"{holder}/{path.name}"
    if kind == "simulated" and scenario.get("save_mice"):
        saved = files.numbered(folder / layout.SAVED, count, ".npz")
        yield from (f"{layout.SAVED}/{path.name}" for path in saved if zipfile.is_zipfile(path))


def _plugins(folder: Path, hashes: dict[str, str]) -> Iterator[str]:
    for name in ledger.walk(folder / layout.PLUGINS) if hashes else ():
        path = folder / layout.PLUGINS / name
        known = {hashes[key] for key in (name, re.sub(r"^\d+/", "", name)) if key in hashes}
        if known and _is_file(path) and ledger.sha256(path) in known:
            yield f"{layout.PLUGINS}/{name}"


def _no_later(folder: Path, names: list[str], last: list[str]) -> list[str]:
    """Those of the files `names` that were not changed after the files `last` were written."""
    end = max(os.lstat(os.path.join(folder, name)).st_mtime for name in last) + _COPYING
    return [n for n in names if _is_file(folder / n) and (folder / n).stat().st_mtime <= end]


def _figure(folder: Path, png: str) -> list[str]:
    pdf = png.removesuffix(".png") + ".pdf"
    drawn = _is_file(folder / pdf) and b"(Matplotlib pdf backend" in (folder / pdf).read_bytes()
    return _no_later(folder, [png, pdf] if drawn else [png], [png])


def _report(folder: Path, inside: str) -> Iterator[str]:
    """A page holds a copy of each of its figures."""
    page = inside + layout.PAGE
    text = (folder / page).read_bytes() if _is_file(folder / page) else b""
    if " · mousesim</title>".encode() not in text:
        return
    written = []
    for png in sorted(inside + path.name for path in (folder / inside).glob("*.png")):
        caption = f"<code>{png.removeprefix(inside)}</code>, <code>.pdf</code>".encode()
        if caption in text and base64.b64encode((folder / png).read_bytes()) + b'"' in text:
            written += _figure(folder, png)
    tables = [inside + name for name in _REPORT_TABLES]
    tables = [name for name in tables if "mouse" in files.columns(folder / name)]
    yield from written + _no_later(folder, [page, *tables], written or [page])


def _sweep_figures(folder: Path) -> Iterator[str]:
    at_200_dpi = b"pHYs" + (7874).to_bytes(4) * 2
    for statistic in files.columns(folder / layout.SWEEP):
        png = f"{layout.REPORT}/{layout.figure_name(statistic)}.png"
        head = (folder / png).read_bytes()[:200] if _is_file(folder / png) else b""
        if b"Matplotlib" in head and at_200_dpi in head and len(pair := _figure(folder, png)) == 2:
            yield from pair


def is_paper(folder: Path) -> bool:
    """Whether a run is one of the two that `paper` makes."""
    path, engaged = folder / layout.MICE, f"{folder.name}, engaged"
    return "group" in files.columns(path) and engaged in set(files.read_parquet(path).group)


def recognised(folder: Path, record: dict[str, Any]) -> Iterator[str]:
    """The names of mousesim's files. `record` is `run.json`, or empty for the folder of `paper`."""
    if not record:
        yield from _report(folder, "")
        return
    kind = str(record.get("kind"))
    yield layout.RECORD
    scenario, exact = _scenario(folder / layout.SCENARIO)
    yield from (numbered := list(_numbered(folder, record, scenario)))
    single = [
        name
        for name in _RESULTS.get(kind, ())
        if not name.endswith(".parquet") or "mouse" in files.columns(folder / name)
    ]
    single += [layout.SCENARIO] * (exact and "plugins" in record)
    single += [layout.FITTED] * (kind == "fit" and _scenario(folder / layout.FITTED)[1])
    training = kind == "network" and not record.get("complete") and _is_file(folder / layout.STATE)
    yield from _no_later(folder, single, [layout.RECORD, *numbered] + [layout.STATE] * training)
    yield from _plugins(folder, record.get("plugins", {}))
    yield from _sweep_figures(folder) if kind == "sweep" else _report(folder, f"{layout.REPORT}/")
    holders = [layout.TRIALS, layout.SUMMARIES, layout.PREDICTIONS, layout.SAVED]
    for holder in [".", *holders, f"{layout.RECORDINGS}/*"]:
        cut_short = folder.glob(f"{holder}/{files.PARTIAL.replace('*', '[0-9a-f]' * 32)}")
        yield from (path.relative_to(folder).as_posix() for path in cut_short)
