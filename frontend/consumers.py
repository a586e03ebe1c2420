"""Pushes a workspace's announcements to its members' open pages."""

from typing import Any
from uuid import UUID

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.urls import path

from accounts.events import group_of
from accounts.models import Membership, User
from accounts.tenancy import workspace_scope


class WorkspaceConsumer(AsyncJsonWebsocketConsumer):
    _membership: Membership | None = None

    async def connect(self) -> None:
        workspace_id = self.scope["url_route"]["kwargs"]["workspace_id"]
        self._membership = await _membership(self.scope["user"], workspace_id)
        if self._membership is None:
            await self.close()
            return
        await self.channel_layer.group_add(group_of(workspace_id), self.channel_name)
        await self.accept()

    async def disconnect(self, code: int) -> None:
        if self._membership:
            group = group_of(self._membership.workspace_id)
            await self.channel_layer.group_discard(group, self.channel_name)

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """Pages only listen."""

    async def announcement(self, event: dict[str, Any]) -> None:
        body = event["body"]
        if self._membership and body == {"topic": "member_removed", "id": str(self._membership.id)}:
            await self.disconnect(0)
            await self.close()
        else:
            await self.send_json(body)


class NoSuchSocket(AsyncJsonWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()


@database_sync_to_async
def _membership(user: object, workspace_id: UUID) -> Membership | None:
    if not isinstance(user, User):
        return None
    with workspace_scope(workspace_id):
        return Membership.objects.within(workspace_id).filter(user=user).first()


websocket_routes: list[Any] = [
    path("ws/workspaces/<uuid:workspace_id>", WorkspaceConsumer.as_asgi()),  # type: ignore[arg-type]
    path("<path:unknown>", NoSuchSocket.as_asgi()),  # type: ignore[arg-type]
]
