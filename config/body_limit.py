"""Refuses an oversized request, or a stranger's upload, before Django spools it to disk."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from channels.db import database_sync_to_async

from accounts.api.authentication import has_credentials
from market.importing import MAX_FILE_BYTES
from market.tables import MAX_BYTES as MAX_TABLE_BYTES

_UPLOAD_BYTES = {
    **dict.fromkeys(("/datasets/upload", "/api/datasets", "/api/uploads"), MAX_FILE_BYTES),
    **dict.fromkeys(("/datasets/news", "/api/news-files"), MAX_TABLE_BYTES),
}
_OTHER_BYTES = 2_000_000
_STRANGER = "Sign in or send a valid token before you upload a file."

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[dict[str, Any], Receive, Send], Awaitable[None]]


def limit_bodies(application: Application) -> Application:
    async def serve(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        most = _OTHER_BYTES + _UPLOAD_BYTES.get(scope["path"], 0)
        status, detail = 413, f"The request is too large: the limit is {most // 1_000_000:,} MB."
        headers = dict(scope["headers"])
        declared = int(headers.get(b"content-length", 0))
        may_be_large = _OTHER_BYTES < declared <= most or b"transfer-encoding" in headers
        is_upload = may_be_large and most > _OTHER_BYTES
        if is_upload and not await database_sync_to_async(has_credentials)(scope["headers"]):
            most, status, detail = _OTHER_BYTES, 401, _STRANGER
        if declared > most:
            await _refuse(send, status, detail)
            return
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= most:
                return message
            await _refuse(send, status, detail)
            return {"type": "http.disconnect"}

        await application(scope, counted, send)

    return serve


async def _refuse(send: Send, status: int, detail: str) -> None:
    headers = [(b"content-type", b"application/json")]
    if status == 401:
        headers.append((b"www-authenticate", b"Bearer"))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": json.dumps({"detail": detail}).encode()})
