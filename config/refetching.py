"""Pages that fetch themselves again take turns.

Each minute's announcements reach all open pages together. Let in at once, they would take every
database connection, and a kill would wait behind them or time out.
"""

import asyncio
from contextlib import AsyncExitStack
from typing import Any

AT_ONCE = 4


def in_turns(application: Any) -> Any:
    turns = asyncio.Semaphore(AT_ONCE)

    async def serve(scope: Any, receive: Any, send: Any) -> None:
        async with AsyncExitStack() as turn:
            if _is_refetch(scope):
                await turn.enter_async_context(turns)

            async def send_after_turn(message: Any) -> None:
                await turn.aclose()  # A slow reader must not keep it.
                await send(message)

            await application(scope, receive, send_after_turn)

    return serve


def _is_refetch(scope: Any) -> bool:
    """Never a request with a body, whose slow sender could keep a turn."""
    names = {name for name, _ in scope["headers"]}
    has_body = bool(names & {b"content-length", b"transfer-encoding"})
    return scope.get("method") == "GET" and b"hx-request" in names and not has_body
