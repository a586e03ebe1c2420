"""Streamable HTTP without sessions, so that any web process can answer any request."""

import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from asgiref.sync import ThreadSensitiveContext
from channels.db import database_sync_to_async
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from rest_framework.renderers import JSONRenderer
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from accounts.access import Actor, Permission
from accounts.api.authentication import count_request, secret_in, sender_of
from accounts.errors import Invalid, Refused, TooMany
from accounts.models import Scope
from accounts.tenancy import workspace_scope
from frontend.mcp.catalogue import TOOLS

logger = logging.getLogger(__name__)

INSTRUCTIONS = (
    "Tradehelm runs trading agents under a risk kernel. Write and backtest code agents, or give a "
    "persona a strategy and dry-run it. Only a person, in the pages, approves an order, accepts "
    "the disclaimer, confirms real money or loosens a limit. A backtest promises no profit."
)
_NO_TOKEN = "Send an API token with the read scope, as `Authorization: Bearer TOKEN`."
_GREETINGS = ("server/discover", "initialize", "notifications/initialized", "tools/list")
_STOPS = {
    ("manage_trading_agent", "stop_agent"),
    ("manage_executors", "stop"),
    ("manage_controllers", "stop"),
}
_FAILED = "Tradehelm itself failed. The server's log says why."


async def serve(scope: Any, receive: Any, send: Any) -> None:
    # As for Django's requests: a thread of its own, so that a slow call holds up no other.
    async with ThreadSensitiveContext():
        try:
            body = await Request(scope, receive).body()
        except ClientDisconnect:
            return
        actor = await database_sync_to_async(_admit)(scope, body)
        if isinstance(actor, JSONResponse):
            await actor(scope, receive, send)
            return
        unread = [{"type": "http.request", "body": body}]

        async def receive_again() -> Any:
            return unread.pop() if unread else await receive()

        server: Server[Any] = Server(
            "tradehelm",
            instructions=INSTRUCTIONS,
            on_list_tools=_list_tools,
            on_call_tool=partial(_call_tool, without_approval(actor)),
        )
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with manager.run():
            await manager.handle_request(scope, receive_again, send)


def _admit(scope: Any, body: bytes) -> Actor | JSONResponse:
    """The token's actor, or the refusal."""
    try:
        actor, secret = sender_of(scope), secret_in(scope["headers"])
        may_read = actor is not None and actor.may(Permission.READ)
        if secret and actor and (not may_read or _is_counted(body)):
            count_request(actor, secret)
    except TooMany as refusal:
        return JSONResponse({"detail": str(refusal)}, refusal.status, refusal.headers)
    if actor and may_read:
        return actor
    return JSONResponse({"detail": _NO_TOKEN}, 401, {"WWW-Authenticate": "Bearer"})


def _is_counted(body: bytes) -> bool:
    """A stop is never limited, nor is the greeting that a client needs before it."""
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        return True
    match message:
        case {"method": str(method)} if method in _GREETINGS:
            return False
        case {"params": {"name": str(name), "arguments": {"action": str(action)}}}:
            return (name, action) not in _STOPS
    return True


def without_approval(actor: Actor) -> Actor:
    return replace(actor, scopes=(actor.scopes or frozenset()) - {Scope.APPROVE})


async def _list_tools(context: Any, params: Any) -> types.ListToolsResult:
    return types.ListToolsResult(
        tools=[
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.schema,
                annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
            )
            for tool in TOOLS.values()
        ]
    )


async def _call_tool(
    actor: Actor, context: Any, params: types.CallToolRequestParams
) -> types.CallToolResult:
    try:
        text = await database_sync_to_async(_call)(actor, params.name, params.arguments or {})
    except Invalid as refusal:
        return _result(f"{refusal.field}: {refusal}", is_error=True)
    except Refused as refusal:
        return _result(str(refusal), is_error=True)
    except Exception:
        logger.exception("The MCP tool %a failed", params.name)
        return _result(_FAILED, is_error=True)
    return _result(text, structured_content=json.loads(text))


def _call(actor: Actor, name: str, arguments: Mapping[str, Any]) -> str:
    if name not in TOOLS:
        raise Invalid("name", f"Choose one of {', '.join(TOOLS)}.")
    with workspace_scope(actor.workspace_id):
        return str(JSONRenderer().render(TOOLS[name].call(actor, arguments)).decode())


def _result(text: str, **fields: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], **fields)
