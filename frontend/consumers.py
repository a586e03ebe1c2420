"""Pushes a workspace's announcements to its members' open pages, and to their programs."""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.db import Error as DatabaseError
from django.urls import path
from redis import RedisError

from accounts.actions.signing_in import SESSION_ENDED
from accounts.actions.workspaces import memberships_of
from accounts.api.authentication import reader_of, signed_in_user
from accounts.events import group_of

# Some losses of access are not announced, and Redis can lose the announcement of any.
RECHECK_SECONDS = 30.0
_LOSSES_OF_ACCESS = ("member_removed", "token_revoked", "workspace_closed", SESSION_ENDED)
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def is_our_origin(origin: str) -> bool:
    try:
        return _origin(origin) == _origin(settings.SITE_URL)
    except ValueError:
        return False


def _origin(url: str) -> tuple[object, ...]:
    """A site on this machine answers to each of the machine's names for itself."""
    parts = urlsplit(url)
    host = _LOOPBACK[0] if parts.hostname in _LOOPBACK else parts.hostname
    return parts.scheme, host, parts.port or {"http": 80, "https": 443}.get(parts.scheme)


class WorkspaceConsumer(AsyncJsonWebsocketConsumer):
    _workspace_id: UUID | None = None
    _watch: asyncio.Task[None] | None = None

    def admitted_to(self) -> UUID | None:
        headers = self.scope["headers"]
        if not is_our_origin(dict(headers).get(b"origin", b"").decode("latin-1")):
            return None
        if (user := signed_in_user(headers)) is None:
            return None
        wanted: UUID = self.scope["url_route"]["kwargs"]["workspace_id"]
        return wanted if any(each.workspace_id == wanted for each in memberships_of(user)) else None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            if self._watch:
                self._watch.cancel()

    async def connect(self) -> None:
        self._workspace_id = await database_sync_to_async(self.admitted_to)()
        if self._workspace_id is None:
            await self.close()
            return
        await self.channel_layer.group_add(group_of(self._workspace_id), self.channel_name)
        await self.accept()
        self._is_admitted, self._watch = True, asyncio.create_task(self._watch_access())

    async def disconnect(self, code: int) -> None:
        if self._workspace_id:
            self._is_admitted = False
            await self.channel_layer.group_discard(group_of(self._workspace_id), self.channel_name)

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """Clients only listen."""

    async def announcement(self, event: dict[str, Any]) -> None:
        body = event["body"]
        if body["topic"] in _LOSSES_OF_ACCESS:
            await self._check_access()
        if self._is_admitted and body["topic"] != SESSION_ENDED:
            await self.send_json(body)

    async def _watch_access(self) -> None:
        while self._is_admitted:
            await asyncio.sleep(RECHECK_SECONDS)
            await self._check_access()
            await self._stay_in_group()

    async def _stay_in_group(self) -> None:
        """The layer forgets a member after a day, and a restarted Redis forgets them all."""
        if self._is_admitted and self._workspace_id:
            with suppress(RedisError):
                await self.channel_layer.group_add(group_of(self._workspace_id), self.channel_name)

    async def _check_access(self) -> None:
        with suppress(DatabaseError):  # Access that cannot be confirmed ends too.
            if await database_sync_to_async(self.admitted_to)():
                return
        if self._is_admitted:
            self._is_admitted = False
            await self.close()


class TokenConsumer(WorkspaceConsumer):
    def admitted_to(self) -> UUID | None:
        """No browser sends a token unasked, so the origin does not matter."""
        actor = reader_of(self.scope["headers"])
        return actor.workspace_id if actor else None


class NoSuchSocket(AsyncJsonWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()


token_route: Any = path("api/events", TokenConsumer.as_asgi())  # type: ignore[arg-type]
websocket_routes: list[Any] = [
    path("ws/workspaces/<uuid:workspace_id>", WorkspaceConsumer.as_asgi()),  # type: ignore[arg-type]
    path("<path:unknown>", NoSuchSocket.as_asgi()),  # type: ignore[arg-type]
]
