from typing import Any

from rest_framework.pagination import LimitOffsetPagination
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.errors import Invalid
from accounts.limits import MAX_INTEGER


class ResultsAndNext(LimitOffsetPagination):
    default_limit = 200
    max_limit = 1_000

    def get_limit(self, request: Request) -> int:
        return min(_whole(request, "limit", self.default_limit, least=1), self.max_limit)

    def get_offset(self, request: Request) -> int:
        return min(_whole(request, "offset", 0, least=0), MAX_INTEGER)

    def get_schema_operation_parameters(self, view: Any) -> list[Any]:
        limit, offset = super().get_schema_operation_parameters(view)
        limit["schema"] |= {"minimum": 1, "maximum": self.max_limit}
        offset["schema"] |= {"minimum": 0, "maximum": MAX_INTEGER}
        return [limit, offset]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": ["string", "null"], "format": "uri"}
        properties = {"results": schema, "next": link}
        return {"type": "object", "required": list(properties), "properties": properties}


def _whole(request: Request, name: str, usual: int, least: int) -> int:
    text = request.query_params.get(name) or str(usual)
    if not text.isdecimal() or int(text) < least:
        raise Invalid(name, f"Use a whole number from {least}.")
    return int(text)
