"""The attached servers' tools, as tools of ours."""

from collections.abc import Iterator
from functools import partial
from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict

from accounts.errors import Conflict
from accounts.tenancy import workspace_scope
from agents.llm.quoting import untrusted
from agents.remote.actions import servers_of
from agents.remote.client import call_tool
from agents.remote.confirming import request_call
from agents.remote.models import RemoteServer
from agents.remote.naming import name_of
from agents.tools.tool import AT_WORK, EVERYWHERE, Tool, ToolContext, withhold

_CONFIRMED = "A person must confirm each call. Your next tick or message is told the result."


class AnyArguments(BaseModel):
    """The server checks them."""

    model_config = ConfigDict(extra="allow")


def remote_tools(workspace_id: UUID) -> Iterator[Tool]:
    for server in servers_of(workspace_id):
        for tool, described in server.tools.items():
            only_reads = tool in server.read_only_tools
            yield Tool(
                name_of(server, tool),
                f"{described['description']} {'' if only_reads else _CONFIRMED}".strip(),
                AnyArguments,
                partial(_call, server.id, tool),
                EVERYWHERE if only_reads else AT_WORK,
                by_default=False,
                is_remote=True,
                schema=described["schema"] | {"type": "object"},
            )


def _call(server_id: UUID, tool: str, context: ToolContext, given: AnyArguments) -> dict[str, Any]:
    with workspace_scope(context.agent.workspace_id):
        server = RemoteServer.objects.filter(pk=server_id).first()
    if server is None:
        raise Conflict("Its server has been removed.")
    if tool in server.read_only_tools:
        return {"answer": untrusted([call_tool(server, tool, given.model_dump())])}
    if context.dry_run:
        return withhold(context, name_of(server, tool), given)
    request_call(context.agent, server, tool, given.model_dump())
    return {"meaning": f"Nothing was called yet. {_CONFIRMED} Do not ask again."}
