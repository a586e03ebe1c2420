"""What the attached servers say of some symbols, with whence it came. It needs no model."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any
from uuid import UUID

from accounts.errors import Conflict
from accounts.tenancy import workspace_scope
from agents.remote.actions import query_field, servers_of
from agents.remote.client import call_tool

MOST_SYMBOLS, _MOST_SERVERS = 5, 2
_EXCERPT, _MOST_LINKS = 1_500, 8
_LINK = re.compile(r"https?://[A-Za-z0-9][A-Za-z0-9._~:/?#@!$&*+,;=%-]{3,500}")


def research(
    workspace_id: UUID, symbols: Sequence[str], day: date
) -> tuple[list[dict[str, Any]], list[str]]:
    """The findings, and why any are missing. Call it outside any transaction."""
    with workspace_scope(workspace_id):
        servers = list(servers_of(workspace_id).exclude(research_tool="")[:_MOST_SERVERS])
    findings, notes = [], []
    for server in servers:
        tool = server.research_tool
        field = query_field(server.tools[tool]["schema"])
        assert field is not None
        for symbol in symbols[:MOST_SYMBOLS]:
            query = f"{symbol} market news {day}"
            try:
                text = call_tool(server, tool, {field: query})
            except Conflict as failure:
                notes.append(f"No more research from {server.name}. {failure}")
                break
            links = dict.fromkeys(link.rstrip(".,;:") for link in _LINK.findall(text))
            cited = {"server": server.name, "host": server.host, "tool": tool, "query": query}
            said = {"text": text[:_EXCERPT], "links": list(links)[:_MOST_LINKS]}
            findings.append({"symbol": symbol, **cited, **said})
    return findings, notes
