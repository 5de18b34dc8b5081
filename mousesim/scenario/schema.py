"""The JSON Schema of a scenario file, for editors."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

from mousesim.components.base import fields_of
from mousesim.scenario.distributions import ARGUMENTS, EXTRAS
from mousesim.scenario.fields import model_in
from mousesim.scenario.model import BASES, Scenario
from mousesim.scenario.plugins import classes_with, usable
from mousesim.scenario.recipe import plain


def scenario_schema(plugins: Iterable[str | Path] = ()) -> dict[str, Any]:
    """The schema. Nothing in it is required that a file could inherit."""
    classes = classes_with(plugins)
    schema = Scenario.model_json_schema()
    definitions = schema["$defs"]
    for part in list(_objects(schema)):
        if str(part.get("title")).startswith("@"):
            part["$ref"] = f"#/$defs/{part.pop('title')[1:]}"
        if part.get("type") == "object" and "required" in part:
            part["required"] = [key for key in part["required"] if key == "name"]
    numbers = [{"type": "integer"}, {"type": "array", "items": {"type": "integer"}}]
    definitions["Span"] = {"anyOf": [definitions["Span"], *numbers]}
    definitions["distribution"] = {
        "type": "object",
        "properties": {kind: {"type": ["array", "object"]} for kind in ARGUMENTS}
        | {name: {"type": "array", "items": {"type": "number"}} for name in EXTRAS},
        "additionalProperties": False,
        "oneOf": [{"required": [kind]} for kind in ARGUMENTS],
    }
    for slot, base in BASES.items():
        names = usable(classes, base)
        name = {"anyOf": [{"enum": names}, {"type": "string", "description": "A plugin's class"}]}
        cases = [
            {
                "if": {"properties": {"type": {"const": option}}, "required": ["type"]},
                "then": _parameters(classes[option], definitions, type=True),
            }
            for option in names
        ]
        mapping = {"type": "object", "properties": {"type": name}, "allOf": cases}
        definitions[slot] = {"anyOf": [name, mapping]}
    named = {"anyOf": [{"$ref": "#/$defs/mechanism"}, {"type": "null"}]}
    definitions["Parts"]["properties"]["mechanisms"] = {"additionalProperties": named}
    schema["properties"] |= {
        "extends": {"type": "string", "description": "A bundled name or a path"},
        "plugins": {"type": "array", "items": {"type": "string"}, "description": "Code to run"},
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, dict | list):
            yield from _objects(item)


def _parameters(model: Any, definitions: dict[str, Any], **more: Any) -> dict[str, Any]:
    fields = fields_of(model, "parameter")
    properties = {name: _parameter(field, definitions) for name, field in fields.items()}
    return {"type": "object", "properties": properties | more, "additionalProperties": False}


def _parameter(field: FieldInfo, definitions: dict[str, Any]) -> dict[str, Any]:
    if field.annotation is model_in(field):
        return _parameters(field.annotation, definitions)
    try:
        value = TypeAdapter(field.rebuild_annotation()).json_schema()
    except (TypeError, RuntimeError):  # a type that only Python can give
        value = {}
    definitions |= value.pop("$defs", {})
    options = [value, {"$ref": "#/$defs/distribution"}]
    bounds = {"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2}
    marked = {
        "type": "object",
        "properties": {
            "free": bounds,
            "drift": {"type": "number", "exclusiveMinimum": 0, "maximum": 1},
            "by_session": {"type": "array", "items": {"type": "number"}},
            "value": {"anyOf": options},
        },
        "additionalProperties": False,
    }
    schema: dict[str, Any] = {"anyOf": [*options, marked]}
    if field.default is not PydanticUndefined:
        schema["default"] = plain(field.default)
    return schema | ({"description": field.description} if field.description else {})
