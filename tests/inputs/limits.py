"""Reads the limits that the OpenAPI document states."""

import json
from functools import cache

from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer

_BOUNDED_FORMATS = ("uuid", "date", "time", "date-time", "binary")


@cache
def served_schema():
    document = SchemaGenerator().get_schema(public=True)
    return json.loads(OpenApiJsonRenderer().render(document, renderer_context={}))


def resolved(schema):
    name = schema.get("$ref", "").rpartition("/")[2]
    return served_schema()["components"]["schemas"][name] if name else schema


def bodies_of(operation):
    return [each["schema"] for each in operation.get("requestBody", {}).get("content", {}).values()]


def properties_of(operation):
    return {k: v for each in bodies_of(operation) for k, v in resolved(each)["properties"].items()}


def unlimited(schema, place):
    """The places within it that state no limit."""
    schema = resolved(schema)
    if choices := [each for key in ("oneOf", "anyOf", "allOf") for each in schema.get(key, ())]:
        return [found for each in choices for found in unlimited(each, place)]
    kinds = schema.get("type", "object")
    kind = kinds[0] if isinstance(kinds, list) else kinds
    if "enum" in schema or kind in ("boolean", "null") or schema.get("format") in _BOUNDED_FORMATS:
        return []
    if "properties" in schema:
        fields = schema["properties"].items()
        return [found for name, each in fields for found in unlimited(each, f"{place} {name}")]
    ends = [{"minimum", "exclusiveMinimum"}, {"maximum", "exclusiveMaximum"}]
    needed = {
        "string": [{"maxLength"}],
        "integer": ends,
        "number": ends,
        "array": [{"maxItems"}],
        "object": [{"x-maxCharacters"}, {"x-maxDepth"}],
    }[kind]
    own = [] if all(either & schema.keys() for either in needed) else [place]
    return own + (unlimited(schema["items"], f"{place}[]") if kind == "array" else [])


def just_beyond(field):
    """A value past each limit that it states."""
    field = field.get("anyOf", [field])[0]
    makers = {
        "maxLength": lambda most: "a" * (most + 1),
        "maxItems": lambda most: ["a"] * (most + 1),
        "minimum": lambda least: least - max(1, abs(least) // 100),
        "maximum": lambda most: most + max(1, abs(most) // 100),
        "exclusiveMinimum": lambda least: least,
        "exclusiveMaximum": lambda most: most,
        "x-maxCharacters": lambda most: {"a": "a" * most},
        "x-maxDepth": lambda most: json.loads('{"a":' * (most + 1) + "1" + "}" * (most + 1)),
    }
    return [make(field[keyword]) for keyword, make in makers.items() if keyword in field]
