"""YAML as plain dicts and lists that remember where each entry was written."""

import functools
import io
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, YAMLError, nodes
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.reader import ReaderError

from mousesim.support.errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 200_000

Key = str | int
Keys = tuple[Key, ...]


class Place(NamedTuple):
    """Where a value came from, and the folder that its relative paths start in."""

    source: str
    folder: Path
    line: int | None = None

    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}, line {self.line}"


class Table(dict[str, Any]):
    def __init__(self, items: Any = (), places: Mapping[Key, Place] | None = None) -> None:
        super().__init__(items)
        self.places = {key: place for key, place in (places or {}).items() if key in self}

    def put(self, key: str, value: Any, place: Place | None) -> None:
        self[key] = value
        if place:
            self.places[key] = place


class Items(list[Any]):
    def __init__(self, items: Any = (), places: Mapping[Key, Place] | None = None) -> None:
        super().__init__(items)
        self.places = dict(places or {})


def locate(value: Any, keys: Iterable[Key]) -> Place | None:
    """The place of the deepest of `keys` that was written down."""
    place = None
    for key in keys:
        if key not in getattr(value, "places", ()) or (
            isinstance(value, dict) and key not in value
        ):
            break
        place, value = value.places[key], value[key]
    return place


def sources(value: Any) -> Iterator[tuple[str, Path]]:
    """The source and the folder of every place in a document."""
    for key, place in getattr(value, "places", {}).items():
        yield place.source, place.folder
        yield from sources(value[key])


def entry(value: Any, *keys: str) -> Any:
    """What nested mappings hold at these keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def leaves(values: dict[str, Any], keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Each value of nested dicts, with its keys."""
    for name, value in values.items():
        if isinstance(value, dict):
            yield from leaves(value, (*keys, name))
        else:
            yield (*keys, name), value


def adopt(value: Any, place: Place) -> Any:
    """Python data as a document."""
    if isinstance(value, Mapping):
        entries = {str(key): adopt(item, place) for key, item in value.items()}
        return Table(entries, dict.fromkeys(entries, place))
    if type(value).__module__ == "numpy":
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return Items([adopt(v, place) for v in value], dict.fromkeys(range(len(value)), place))
    return value


def read(path: Path, label: str, example: str = "extends: paper") -> Table:
    """The YAML file at `path`, which messages call `label`."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{label}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{label}: a YAML file may have at most {MAX_BYTES:,} bytes")
    document = parse(data, Place(label, path.parent.absolute(), 1))
    if document is None:
        raise InputError(f"{label}: the file is empty; it could begin {example!r}")
    if not isinstance(document, Table):
        raise InputError(f"{label}: expected a mapping of keys, such as {example!r}")
    return document


@functools.lru_cache(maxsize=16)
def _composed(text: bytes | str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    return yaml.compose(text)


def parse(text: bytes | str, origin: Place) -> Any:
    """YAML 1.2 text as a document."""
    builder = _Builder(YAML(typ="safe", pure=True), origin)
    try:
        root = _composed(text)
        return None if root is None else builder.build(root, 0)
    except MaxDepthExceededError:
        raise InputError(f"{origin.source}: nested more than {MAX_DEPTH} deep") from None
    except ReaderError as error:
        raise InputError(f"{origin.source}: not UTF-8 text ({error.reason})") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        parts = [getattr(error, name, None) for name in ("context", "problem")]
        problem = ", ".join(filter(None, parts)) or str(error)
        if "'\\t'" in problem:
            problem = "YAML is indented with spaces, not tabs"
        raise InputError(f"{builder.place(mark)}: {problem}") from None


class _Builder:
    def __init__(self, yaml: YAML, origin: Place) -> None:
        self.yaml, self.origin, self.count = yaml, origin, 0

    def place(self, mark: Any) -> Place:
        return self.origin._replace(line=mark.line + 1 if mark and self.origin.line else None)

    def build(self, node: Any, depth: int) -> Any:
        self.count += 1
        if depth > MAX_DEPTH or self.count > MAX_VALUES:
            raise InputError(
                f"{self.origin.source}: with its aliases expanded, it is more than {MAX_DEPTH} "
                f"deep or has more than {MAX_VALUES:,} values"
            )
        if isinstance(node, nodes.MappingNode):
            return self._table(node, depth)
        if isinstance(node, nodes.SequenceNode):
            places: dict[Key, Place] = {
                i: self.place(n.start_mark) for i, n in enumerate(node.value)
            }
            return Items([self.build(item, depth + 1) for item in node.value], places)
        if str(node.tag).endswith((":timestamp", ":value")):
            return node.value
        try:
            return self.yaml.constructor.construct_object(node)
        except (ValueError, KeyError):
            raise InputError(f"{self.place(node.start_mark)}: cannot read this value") from None

    def _table(self, node: Any, depth: int) -> Table:
        table = Table()
        for key_node, item in node.value:
            key, place = key_node.value, self.place(key_node.start_mark)
            if not isinstance(key, str):
                raise InputError(f"{place}: a key must be plain text")
            if key in table:
                first = table.places[key].line
                also = f", first on line {first}" if first else ""
                raise InputError(f"{place}: the key {key!r} is given twice{also}")
            as_typed = key == "name" and isinstance(item, nodes.ScalarNode)  # 007 stays "007"
            table.put(key, item.value if as_typed else self.build(item, depth + 1), place)
        shared = table.pop("<<", [])
        for other in shared if isinstance(shared, list) else [shared]:
            if not isinstance(other, Table):
                raise InputError(f"{table.places['<<']}: '<<' takes a mapping")
            table = Table(other | table, other.places | table.places)
        return table


def dump(data: Any) -> str:
    """Plain data as YAML."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda data: True
    yaml.width = 1000
    yaml.dump(data, text)
    return text.getvalue()
