from typing import Any

from rest_framework.pagination import LimitOffsetPagination
from rest_framework.request import Request
from rest_framework.response import Response


class ResultsAndNext(LimitOffsetPagination):
    default_limit = 200
    max_limit = 1_000

    def get_offset(self, request: Request) -> int:
        return min(super().get_offset(request), 2**31)

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": ["string", "null"], "format": "uri"}
        properties = {"results": schema, "next": link}
        return {"type": "object", "required": list(properties), "properties": properties}
