from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter

from accounts.api.idempotency import HEADER

_KEY = OpenApiParameter(
    HEADER,
    {"type": "string", "minLength": 1, "maxLength": 255},
    OpenApiParameter.HEADER,
    description="A repeat with the same key, within a day, gets the first reply and does nothing.",
)


class WorkspaceSchema(AutoSchema):
    def get_override_parameters(self) -> list[Any]:
        return [_KEY] if self.method == "POST" else []
