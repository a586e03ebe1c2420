"""Refuses an oversized request before Django spools it to disk."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from market.importing import MAX_FILE_BYTES
from market.tables import MAX_BYTES as MAX_TABLE_BYTES

_UPLOAD_BYTES = {
    **dict.fromkeys(("/datasets/upload", "/api/datasets", "/api/uploads"), MAX_FILE_BYTES),
    **dict.fromkeys(("/datasets/news", "/api/news-files"), MAX_TABLE_BYTES),
}
_OTHER_BYTES = 2_000_000

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[dict[str, Any], Receive, Send], Awaitable[None]]


def limit_bodies(application: Application) -> Application:
    async def serve(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        most = _OTHER_BYTES + _UPLOAD_BYTES.get(scope["path"], 0)
        if int(dict(scope["headers"]).get(b"content-length", 0)) > most:
            await _refuse(send, most)
            return
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= most:
                return message
            await _refuse(send, most)
            return {"type": "http.disconnect"}

        await application(scope, counted, send)

    return serve


async def _refuse(send: Send, most: int) -> None:
    detail = f"The request is too large: the limit is {most // 1_000_000:,} MB."
    headers = [(b"content-type", b"application/json")]
    await send({"type": "http.response.start", "status": 413, "headers": headers})
    await send({"type": "http.response.body", "body": json.dumps({"detail": detail}).encode()})
