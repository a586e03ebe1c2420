"""Refuses an oversized request, or a stranger's upload, before Django spools it to disk."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

from channels.db import database_sync_to_async
from django.db import Error as DatabaseError
from django.urls import reverse

from accounts.access import Permission
from accounts.api.authentication import sender_of, signed_in_user
from accounts.errors import Forbidden, TooMany
from market.importing import MAX_FILE_BYTES
from market.tables import MAX_BYTES as MAX_TABLE_BYTES

Scope = dict[str, Any]
Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]


class _Refusal(NamedTuple):
    status: int
    detail: str
    headers: Mapping[str, str] = {}

    async def send_by(self, send: Send) -> None:
        named = {"content-type": "application/json", **self.headers}
        headers = [(name.lower().encode(), value.encode()) for name, value in named.items()]
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        body = json.dumps({"detail": self.detail}).encode()
        await send({"type": "http.response.body", "body": body})


def _too_large(limit: str) -> _Refusal:
    return _Refusal(413, f"The request is too large: the limit is {limit}.")


# A file's form gets this much on top.
_USUAL_BYTES = 2_000_000
_USUAL = _USUAL_BYTES, _too_large(f"{_USUAL_BYTES // 10**6} MB")
_PRICES = _USUAL_BYTES + MAX_FILE_BYTES, _too_large(f"{MAX_FILE_BYTES // 2**20:,} MB")
_NEWS = _USUAL_BYTES + MAX_TABLE_BYTES, _too_large(f"{MAX_TABLE_BYTES // 10**6} MB")
_UPLOADS = {
    **dict.fromkeys(("/datasets/upload", "/api/datasets", "/api/uploads"), _PRICES),
    **dict.fromkeys(("/datasets/news", "/api/news-files"), _NEWS),
}


def limit_bodies(application: Application) -> Application:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        most, refusal = _UPLOADS.get(scope["path"], _USUAL)
        headers = dict(scope["headers"])
        declared = int(headers.get(b"content-length", 0))
        may_be_large = _USUAL_BYTES < declared <= most or b"transfer-encoding" in headers
        if may_be_large and scope["path"] in _UPLOADS and (barred := await _why_barred(scope)):
            most, refusal = _USUAL_BYTES, barred
        if declared > most:
            await refusal.send_by(send)
            return
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= most:
                return message
            await refusal.send_by(send)
            return {"type": "http.disconnect"}

        await application(scope, counted, send)

    return serve


@database_sync_to_async
def _why_barred(scope: Scope) -> _Refusal | None:
    try:
        return _check_token(scope) if scope["path"].startswith("/api/") else _check_session(scope)
    except Forbidden as refusal:
        return _Refusal(refusal.status, str(refusal))
    except TooMany as refusal:
        return _Refusal(refusal.status, str(refusal), refusal.headers)
    except DatabaseError:
        return _Refusal(503, "The database does not answer. Try again shortly.")


def _check_token(scope: Scope) -> _Refusal | None:
    if actor := sender_of(scope):
        actor.require(Permission.TRADE)
        return None
    return _Refusal(
        401, "The token is missing, unknown or revoked.", {"WWW-Authenticate": "Bearer"}
    )


def _check_session(scope: Scope) -> _Refusal | None:
    if signed_in_user(scope["headers"]):
        return None
    login = reverse("account_login", query={"next": scope["path"]})
    return _Refusal(303, "Sign in before you upload a file.", {"Location": login})
