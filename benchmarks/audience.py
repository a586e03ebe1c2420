"""Open pages: each listens on its websocket and, as a browser does, fetches itself when told."""

import asyncio
import json
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import UUID

import httpx2
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

_LIVE_TOPICS = {"agent", "trading", "clock"}
_PAUSE_SECONDS = 0.5


@dataclass
class OpenPage:
    workspace_id: UUID
    cookie: str
    path: str
    # When each topic was announced.
    heard: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    probes: list[tuple[str, int]] = field(default_factory=list)
    fetch_seconds: list[float] = field(default_factory=list)
    failed_fetches: int = 0
    was_dropped: bool = False


class Audience:
    def __init__(self, url: str, pages: list[OpenPage]) -> None:
        self._url, self._pages = url, pages
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._tasks: list[asyncio.Task[None]] = []

    def __enter__(self) -> "Audience":
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._open(), self._loop).result()
        return self

    def __exit__(self, *exception: object) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _open(self) -> None:
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        self._client = httpx2.AsyncClient(timeout=60, limits=limits, trust_env=False)
        for page in self._pages:
            socket = await connect(
                f"ws{self._url.removeprefix('http')}/ws/workspaces/{page.workspace_id}",
                additional_headers={"Origin": self._url, "Cookie": page.cookie},
                open_timeout=60,
                ping_interval=None,
                proxy=None,
            )
            stale = asyncio.Event()
            work = (self._listen(page, socket, stale), self._refresh(page, stale))
            self._tasks += map(asyncio.create_task, work)

    async def _close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        await self._client.aclose()

    async def _listen(self, page: OpenPage, socket: ClientConnection, stale: asyncio.Event) -> None:
        async with socket:
            with suppress(ConnectionClosed):
                async for text in socket:
                    body = json.loads(text)
                    page.heard[body["topic"]].append(time.time())
                    if body["topic"] == "probe":
                        page.probes.append((body["workspace"], body["number"]))
                    elif body["topic"] in _LIVE_TOPICS:
                        stale.set()
            page.was_dropped = True

    async def _refresh(self, page: OpenPage, stale: asyncio.Event) -> None:
        headers = {"Cookie": page.cookie, "HX-Request": "true"}
        while await stale.wait():
            stale.clear()
            began = time.monotonic()
            try:
                reply = await self._client.get(self._url + page.path, headers=headers)
                page.failed_fetches += reply.status_code != 200
            except httpx2.HTTPError:
                page.failed_fetches += 1
            page.fetch_seconds.append(time.monotonic() - began)
            await asyncio.sleep(_PAUSE_SECONDS)
