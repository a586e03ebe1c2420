"""Gives each request an id, returns it in a header, and logs the request when it is answered."""

import logging
import re
import time
from typing import Any
from uuid import uuid4

from accounts.log_context import log_context

logger = logging.getLogger(__name__)

_HEADER = b"x-request-id"
# A proxy's own is kept, if it looks like one.
_FIT = re.compile(rb"[A-Za-z0-9._-]{8,64}")
_ROUTINE = ("/healthz", "/metrics", "/static/")


def log_requests(application: Any) -> Any:
    async def serve(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await application(scope, receive, send)
            return
        given = dict(scope["headers"]).get(_HEADER, b"")
        request_id = given if _FIT.fullmatch(given) else uuid4().hex.encode()
        began = time.monotonic()

        async def send_with_id(message: Any) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (_HEADER, request_id)]
                if not scope["path"].startswith(_ROUTINE):
                    _log(scope, message["status"], time.monotonic() - began)
            await send(message)

        with log_context(request_id=request_id.decode()):
            await application(scope, receive, send_with_id)

    return serve


def _log(scope: Any, status: int, seconds: float) -> None:
    facts = {
        "method": scope["method"],
        # As it was sent, so that a line break in it stays encoded.
        "path": scope["raw_path"].decode("ascii", "replace")[:200],
        "status": status,
        "milliseconds": round(seconds * 1_000),
    }
    logger.info("Answered a request", extra=facts)
