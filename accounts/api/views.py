from typing import Any, cast

from rest_framework.generics import GenericAPIView
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from accounts.access import Actor


class WorkspaceView(GenericAPIView):
    """The base of every REST route."""

    @property
    def actor(self) -> Actor:
        return cast(Actor, self.request.auth)

    def body(self, shape: type[Serializer], *, partial: bool = False) -> dict[str, Any]:
        serializer = shape(data=self.request.data, partial=partial)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def one(self, row: Any, status: int = 200) -> Response:
        return Response(self.get_serializer(row).data, status)

    def many(self, rows: Any) -> Response:
        page = self.paginate_queryset(rows)
        return self.get_paginated_response(self.get_serializer(page, many=True).data)
