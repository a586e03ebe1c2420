from copy import deepcopy
from typing import Any

from django.conf import settings
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter

from accounts.api.idempotency import HEADER
from accounts.api.serializers import Body
from accounts.limits import MAX_ADDRESS, MAX_OBJECT_CHARACTERS, MAX_OBJECT_DEPTH, MAX_QUERY_VALUE

_LARGEST_ID = 2**63 - 1
_KEY = OpenApiParameter(
    HEADER,
    {"type": "string", "minLength": 1, "maxLength": 255},
    OpenApiParameter.HEADER,
    description="A repeat with the same key, within a day, gets the first reply and does nothing.",
)
_DETAIL = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
_REFUSAL = {"content": {"application/json": {"schema": _DETAIL}}}
_NO_TOKEN = {"description": "The token is missing, unknown or revoked.", **_REFUSAL}
_TOO_MANY = {
    "description": "A rate limit was reached.",
    "headers": {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}}},
    **_REFUSAL,
}


class WorkspaceSchema(AutoSchema):
    def get_override_parameters(self) -> list[Any]:
        return [_KEY] if self.method == "POST" else []

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        refusals = {"401": _NO_TOKEN, "429": _TOO_MANY} if self.get_auth() else {}
        return dict(super()._get_response_bodies(direction)) | deepcopy(refusals)

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> Any:
        schema = super()._map_basic_serializer(serializer, direction)
        is_strict = direction == "request" and isinstance(serializer, Body)
        return schema | {"additionalProperties": False} if is_strict else schema

    def _insert_field_validators(self, field: Any, schema: dict[str, Any]) -> None:
        super()._insert_field_validators(field, schema)
        schema.update(field.style.get("stated", {}))

    def _get_parameters(self) -> list[Any]:
        parameters = super()._get_parameters()
        for each in parameters:
            each["schema"] = _as_limited_by_the_address(each["schema"], each["in"])
        return parameters


def _as_limited_by_the_address(schema: dict[str, Any], place: str) -> dict[str, Any]:
    if "enum" in schema or "format" in schema:
        return schema
    if schema.get("type") == "array":
        items = _as_limited_by_the_address(schema["items"], place)
        return {"maxItems": settings.DATA_UPLOAD_MAX_NUMBER_FIELDS, **schema, "items": items}
    general = {
        "string": {"maxLength": MAX_QUERY_VALUE if place == "query" else MAX_ADDRESS},
        "integer": {"minimum": 0, "maximum": _LARGEST_ID},
    }
    return general.get(schema.get("type", ""), {}) | schema


def state_object_limits(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """The parser enforces them. JSON Schema has no keyword for either."""
    for name, component in result["components"]["schemas"].items():
        if name.endswith("Request"):
            for field in component.get("properties", {}).values():
                _state_object_limits(field)
    return result


def _state_object_limits(schema: dict[str, Any]) -> None:
    inner = [*schema.get("oneOf", ()), *schema.get("anyOf", ())]
    for each in [*inner, schema["items"]] if "items" in schema else inner:
        _state_object_limits(each)
    if "additionalProperties" in schema or not schema:
        schema.setdefault("x-maxCharacters", MAX_OBJECT_CHARACTERS)
        schema["x-maxDepth"] = MAX_OBJECT_DEPTH
