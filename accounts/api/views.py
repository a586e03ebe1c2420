from typing import Any, cast

from django.http import HttpResponse
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from accounts.access import Actor
from accounts.api.idempotency import HEADER, KeyedRequest


class _Repeated(Exception):
    def __init__(self, reply: HttpResponse) -> None:
        self.reply = reply


class WorkspaceView(GenericAPIView):
    """The base of every REST route."""

    _keyed: KeyedRequest | None = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if request.method == "POST" and HEADER in request.headers and request.auth:
            keyed = KeyedRequest(request, self.actor)
            if reply := keyed.earlier_reply():
                raise _Repeated(reply)
            self._keyed = keyed

    def handle_exception(self, exc: Exception) -> Any:
        return exc.reply if isinstance(exc, _Repeated) else super().handle_exception(exc)

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        if self._keyed:
            self._keyed.keep(response)
        return super().finalize_response(request, response, *args, **kwargs)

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
