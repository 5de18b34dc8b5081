"""Takes columns from the name of a file or a sheet, by a pattern such as "{mouse}/{date}.csv"."""

import itertools
import re
from collections.abc import Iterator

from mousesim.importing import dates
from mousesim.support.errors import InputError

MAX_FIELDS = 8
_FIELD = re.compile(r"(\{\w+\}|\*)")
_DATED = "date", "session"


def fields(pattern: str) -> list[str]:
    return [field[1:-1] for field in _FIELD.findall(pattern) if field != "*"]


def checked(pattern: str) -> str:
    texts = _FIELD.split(pattern)[::2]
    if not fields(pattern) or {"{", "}"} & set("".join(texts)):
        raise ValueError('needs names in braces, such as "{mouse}_{date}"')
    if not all(texts[1:-1]) or len(texts) > MAX_FIELDS + 1:
        raise ValueError(f"may have at most {MAX_FIELDS} names and stars, with text between them")
    return pattern.replace("\\", "/").removeprefix("./")


def _readings(parts: list[str], name: str) -> Iterator[dict[str, str]]:
    """`parts` are text and fields by turns."""
    text, *rest = parts
    if name[: len(text)].lower() != text.lower():
        return
    name = name[len(text) :]
    if not rest:
        yield from [{}] * (not name)
        return
    key = rest[0][1:-1]
    for end in range(bool(key), len(name.partition("/")[0]) + 1):
        for found in _readings(rest[1:], name[end:]):
            if found.get(key, name[:end]).lower() == name[:end].lower():
                yield found | ({key: name[:end]} if key else {})


def _sureness(fields: dict[str, str]) -> int:
    """2 if a field for it begins with a date, 1 if that lacks its century, and otherwise 0."""
    dated = (dates.find(fields.get(key, "")) for key in _DATED)
    return max((1 + ("Y" in one.shape) for one in dated if one and not one.before), default=0)


def match(pattern: str, names: list[str]) -> dict[str, str] | None:
    """The fields, from the end of the first of these spellings of a path that fits."""
    for name in names:
        tail = "/".join(name.split("/")[-1 - pattern.count("/") :])
        found = list(itertools.islice(_readings(_FIELD.split(pattern), tail), 100))
        surest = max(map(_sureness, found), default=0)
        if found := [one for one in found if _sureness(one) == surest]:
            if other := next((one for one in found if one != found[0]), None):
                key = next(key for key in other if other[key] != found[0][key])
                raise InputError(
                    f"{tail} fits {pattern!r} in two ways: {key} could be {found[0][key]!r} or "
                    f"{other[key]!r}. Put more of the names' fixed text in the pattern"
                )
            return found[0]
    return None
