"""Names a mouse after its file, unless the file's name shows that it is a session's."""

import re
from pathlib import Path

from mousesim.importing import dates
from mousesim.importing.cells import Sheet
from mousesim.importing.sources import Source
from mousesim.support.errors import InputError

_COUNTED = re.compile(r"(.*?)(?<![a-z])(?:day|session|sess|ses|run)[-_ ]?\d+(.*)")


def _as_session(name: str) -> tuple[str, str, str] | None:
    """What comes before and after a date or a session's number in a name, and which it is."""
    if dated := dates.find(name):
        return dated.before, "{date}", dated.after
    return (found[1], "{session}", found[2]) if (found := _COUNTED.match(name.lower())) else None


def likely_pattern(path: Path) -> str | None:
    """For a file whose name is a session's, or whose folder's is."""
    for name, ending in [(path.stem, path.suffix), (path.parent.name, f"/{path.name}")]:
        if parts := _as_session(name):
            before, field, after = parts
            start = "{mouse}" + re.sub(r".*[^\W_]", "", before) if before else "{mouse}/"
            return start + field + (after[0] + "*" if after else "") + ending
    return None


class Namer:
    """Remembers the tables that have no column for the mouse."""

    def __init__(self) -> None:
        self.first: dict[object, tuple[Source, str, str]] = {}

    def name(self, source: Source, sheet: Sheet, parts_are_sessions: bool) -> str:
        path, keys = source.path, list[object]([source.name.casefold()])
        if path and (parts := _as_session(source.name)):
            keys.append((parts[0], "") if parts[0] else (path.parent, parts[2]))
        for key in keys:
            other, part, label = self.first.setdefault(key, (source, sheet.part, sheet.label))
            if other is source and (parts_are_sessions or label == sheet.label):
                continue
            if other is source:
                advice = """say so in the mapping: 'sheet: "{mouse}"' or 'sheet: "{session}"'"""
            elif not (path and other.path):
                advice = "pass a dict from each mouse's name to its tables"
            elif other.path.with_suffix("") == path.with_suffix("") and part == sheet.part:
                continue  # saved in two formats
            else:
                pattern = likely_pattern(path) or "{mouse}/" + path.name
                advice = f"""say so in the mapping, as in 'path: "{pattern}"'"""
            raise InputError(
                f"{label} and {sheet.label} have no column for the mouse, and could be two mice or "
                f"two sessions of one. Name that column, or if their names tell, {advice}"
            )
        return source.name
