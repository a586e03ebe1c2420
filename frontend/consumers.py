"""Pushes a workspace's announcements to its members' open pages, and to their programs."""

from typing import Any
from uuid import UUID

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.urls import path

from accounts.api.authentication import reader_of
from accounts.events import group_of
from accounts.models import Membership, User
from accounts.tenancy import workspace_scope

_LOSSES_OF_ACCESS = ("member_removed", "token_revoked")


class WorkspaceConsumer(AsyncJsonWebsocketConsumer):
    _workspace_id: UUID | None = None

    def admitted_to(self) -> UUID | None:
        user, workspace_id = self.scope["user"], self.scope["url_route"]["kwargs"]["workspace_id"]
        if not isinstance(user, User):
            return None
        with workspace_scope(workspace_id):
            members = Membership.objects.within(workspace_id)
            return workspace_id if members.filter(user=user).exists() else None

    async def connect(self) -> None:
        self._workspace_id = await database_sync_to_async(self.admitted_to)()
        if self._workspace_id is None:
            await self.close()
            return
        await self.channel_layer.group_add(group_of(self._workspace_id), self.channel_name)
        await self.accept()

    async def disconnect(self, code: int) -> None:
        if self._workspace_id:
            await self.channel_layer.group_discard(group_of(self._workspace_id), self.channel_name)
            self._workspace_id = None

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """Clients only listen."""

    async def announcement(self, event: dict[str, Any]) -> None:
        body = event["body"]
        if self._workspace_id is None:
            return
        if (
            body["topic"] in _LOSSES_OF_ACCESS
            and not await database_sync_to_async(self.admitted_to)()
        ):
            await self.disconnect(0)
            await self.close()
        else:
            await self.send_json(body)


class TokenConsumer(WorkspaceConsumer):
    def admitted_to(self) -> UUID | None:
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
