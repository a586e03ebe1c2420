"""Speaks to a remote MCP server, under the address rules. Each use is a connection of its own."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

import httpx2

from accounts.encryption import Undecryptable, decrypt
from accounts.errors import Conflict, Invalid
from accounts.outbound.transport import REDIRECTED, Blocked, GuardedTransport
from accounts.text import checked_json_object, checked_name
from agents.llm.replies import storable
from agents.remote.models import RemoteServer

if TYPE_CHECKING:
    from mcp import Client

Answer = TypeVar("Answer")

MOST_TOOLS = 100
MAX_ANSWER = 12_000
_LIST_SECONDS, CALL_SECONDS = 15, 60
_MAX_DESCRIPTION, _MAX_SCHEMA = 1_000, 8_000


def list_tools(server: RemoteServer) -> dict[str, dict[str, Any]]:
    """For its `tools`. Raises Conflict."""

    async def ask(client: "Client") -> list[Any]:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor and len(tools) <= MOST_TOOLS:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        return tools

    if len(tools := _use(server, ask, _LIST_SECONDS)) > MOST_TOOLS:
        raise Conflict(f"{server.host} has over {MOST_TOOLS} tools, which is the most.")
    try:
        return {
            checked_name("name", each.name, 128): {
                "description": storable((each.description or "")[:_MAX_DESCRIPTION]),
                "schema": checked_json_object("schema", each.input_schema, _MAX_SCHEMA),
                "claims_read_only": bool(each.annotations and each.annotations.read_only_hint),
            }
            for each in tools
        }
    except Invalid as fault:
        raise Conflict(f"A tool of {server.host} has an unfit {fault.field}. {fault}") from None


def call_tool(server: RemoteServer, tool: str, arguments: dict[str, Any]) -> str:
    """Once, and never again by itself. Raises Conflict."""
    from mcp import types

    async def ask(client: "Client") -> types.CallToolResult:
        # The library's own `call_tool` would run the server's regular expressions in this process.
        params = types.CallToolRequestParams(name=tool, arguments=arguments)
        request = types.CallToolRequest(params=params)
        return await client.session.send_request(request, types.CallToolResult)

    answer = _use(server, ask, CALL_SECONDS)
    parts = [getattr(each, "text", None) or getattr(each, "uri", "") for each in answer.content]
    text = "\n".join(filter(None, map(str, parts))) or json.dumps(answer.structured_content)
    text = storable(_without_secrets(server, text)[:MAX_ANSWER])
    if answer.is_error:
        raise Conflict(f"{server.host} answered with an error: {text[:1_000]}")
    return text


def _use(
    server: RemoteServer, ask: Callable[["Client"], Awaitable[Answer]], seconds: int
) -> Answer:
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    address, token = _secrets(server)
    statuses: list[int] = []

    async def note(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            statuses.append(response.status_code)
            if response.is_redirect:
                raise Blocked(REDIRECTED, was_sent=True)

    async def connected() -> Answer:
        http = httpx2.AsyncClient(
            transport=GuardedTransport(),
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=seconds,
            event_hooks={"response": [note]},
        )
        transport = streamable_http_client(address, http_client=http)
        async with asyncio.timeout(seconds), http, Client(transport) as client:
            return await ask(client)

    try:
        return asyncio.run(connected())
    except Exception as error:  # The library's own words may quote the address.
        raise Conflict(f"{server.host}: {_cause(error, statuses, seconds)}") from None


def _cause(error: BaseException, statuses: list[int], seconds: int) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, Blocked):
        return str(error)
    if isinstance(error, TimeoutError | httpx2.TimeoutException):
        return f"It did not answer within {seconds} seconds. It may still have acted."
    if not statuses:
        return "It could not be reached."
    if statuses[-1] in (401, 403):
        return f"It refused the token (HTTP {statuses[-1]})."
    return f"It gave no usable answer of MCP over streamable HTTP (HTTP {statuses[-1]})."


def _secrets(server: RemoteServer) -> tuple[str, str]:
    try:
        token = decrypt(server.encrypted_token) if server.encrypted_token else ""
        return decrypt(server.encrypted_address), token
    except Undecryptable:
        raise Conflict(f"The address of {server.name} cannot be read. Attach it again.") from None


def _without_secrets(server: RemoteServer, text: str) -> str:
    for secret in filter(None, _secrets(server)):
        text = text.replace(secret, "[hidden]")
    return text
