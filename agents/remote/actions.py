"""Attaching servers, and saying which of their tools only read."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from accounts import audit
from accounts.access import Actor, Permission
from accounts.encryption import encrypt
from accounts.errors import Conflict, Invalid
from accounts.outbound.addresses import checked_url
from agents.models import Agent
from agents.remote.client import list_tools
from agents.remote.models import RemoteServer
from agents.remote.naming import prefix_of

MOST_SERVERS = 10
_NAME = re.compile(r"[a-z][a-z0-9]{0,19}")
_TOKEN = re.compile(r"[!-~]{0,4000}")


def servers_of(workspace_id: UUID) -> QuerySet[RemoteServer]:
    return RemoteServer.objects.within(workspace_id).order_by("name")


def attach_server(actor: Actor, name: str, address: str, token: str = "") -> RemoteServer:
    """It is asked for its tools. Each needs confirmation, and no agent has any yet."""
    actor.require(Permission.SERVERS)
    if not _NAME.fullmatch(name):
        raise Invalid("name", "Use up to 20 small letters and digits, such as search.")
    if not _TOKEN.fullmatch(token := token.strip()):
        raise Invalid("token", "Use up to 4,000 ASCII characters, with no spaces.")
    if servers_of(actor.workspace_id).count() >= MOST_SERVERS:
        raise Conflict(f"A workspace has at most {MOST_SERVERS} servers. Remove one first.")
    address = checked_url(address, "https://research.example.com/mcp")
    server = RemoteServer(
        workspace_id=actor.workspace_id,
        name=name,
        host=urlsplit(address).netloc,
        encrypted_address=encrypt(address),
        encrypted_token=encrypt(token) if token else "",
    )
    server.tools = list_tools(server)
    try:
        with transaction.atomic():
            server.save(force_insert=True)
    except IntegrityError:
        raise Invalid("name", "This workspace has a server of that name.") from None
    audit.record(actor, "server.attach", f"Attached the MCP server {name}, at {server.host}")
    return server


@transaction.atomic
def refresh_server(actor: Actor, server_id: UUID) -> RemoteServer:
    """A tool whose description or schema has changed is no longer marked read-only."""
    server = _locked(actor, server_id)
    before, server.tools = server.tools, list_tools(server)
    server.read_only_tools = [
        each for each in server.read_only_tools if server.tools.get(each) == before[each]
    ]
    server.research_tool = (
        server.research_tool if server.research_tool in server.read_only_tools else ""
    )
    server.save()
    audit.record(actor, "server.refresh", f"Read the tools of the MCP server {server.name} again")
    return server


@transaction.atomic
def mark_tools(
    actor: Actor,
    server_id: UUID,
    read_only_tools: Sequence[str] | None = None,
    research_tool: str | None = None,
) -> RemoteServer:
    server = _locked(actor, server_id)
    if unknown := set(read_only_tools or ()) - set(server.tools):
        raise Invalid("read_only_tools", f"It has no tool named {min(unknown)!a:.140}.")
    server.read_only_tools = (
        server.read_only_tools if read_only_tools is None else sorted(set(read_only_tools))
    )
    if research_tool is None:
        research_tool = (
            server.research_tool if server.research_tool in server.read_only_tools else ""
        )
    if research_tool and research_tool not in server.read_only_tools:
        raise Invalid("research_tool", "Choose a tool that is marked read-only.")
    if research_tool and query_field(server.tools[research_tool]["schema"]) is None:
        raise Invalid("research_tool", "Choose a tool that needs one argument, which is text.")
    server.research_tool = research_tool
    server.save()
    summary = (
        f"Marked as read-only on {server.name}: {', '.join(server.read_only_tools) or 'no tool'}"
    )
    audit.record(actor, "server.mark", summary)
    return server


@transaction.atomic
def remove_server(actor: Actor, server_id: UUID) -> None:
    """Agents lose its tools, so that another server of the same name inherits nothing."""
    server = _locked(actor, server_id)
    for agent in Agent.objects.within(actor.workspace_id).filter(tools__isnull=False):
        agent.tools = [name for name in agent.tools if not name.startswith(prefix_of(server))]
        agent.save(update_fields=["tools"])
    audit.record(actor, "server.remove", f"Removed the MCP server {server.name}")
    server.delete()


def query_field(schema: dict[str, Any]) -> str | None:
    """The argument that takes a question, if the tool needs no other."""
    properties, required = schema.get("properties"), schema.get("required") or ["query"]
    if isinstance(properties, dict) and isinstance(required, list) and len(required) == 1:
        field = properties.get(name := str(required[0]))
        return name if isinstance(field, dict) and field.get("type") == "string" else None
    return None


def _locked(actor: Actor, server_id: UUID) -> RemoteServer:
    servers = RemoteServer.objects.select_for_update(no_key=True)
    server: RemoteServer = servers.fetch(actor.workspace_id, server_id)
    actor.require(Permission.SERVERS)
    return server
