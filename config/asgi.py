import asyncio
import os
import warnings
from importlib import import_module
from typing import Any

from django.core.asgi import get_asgi_application
from django.urls import re_path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# Each request runs in a thread of its own, which could never reuse a connection.
os.environ.setdefault("TRADEHELM_DATABASE_POOL", "1")
# WhiteNoise streams its small files synchronously, which is harmless.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

_django = get_asgi_application()

from channels.auth import AuthMiddlewareStack  # noqa: E402
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from channels.security.websocket import AllowedHostsOriginValidator  # noqa: E402

from config.body_limit import limit_bodies  # noqa: E402
from frontend.consumers import token_route, websocket_routes  # noqa: E402


async def _http(scope: Any, receive: Any, send: Any) -> None:
    if scope["path"] == "/mcp":
        # It is slow to import, and most servers are never asked for it.
        server = await asyncio.to_thread(import_module, "frontend.mcp.server")
        await server.serve(scope, receive, send)
    else:
        await _django(scope, receive, send)


_for_pages = AllowedHostsOriginValidator(AuthMiddlewareStack(URLRouter(websocket_routes)))
application = ProtocolTypeRouter(
    {
        "http": limit_bodies(_http),
        # No browser sends a token unasked, so that route needs no check of its origin.
        "websocket": URLRouter([token_route, re_path("", _for_pages)]),  # type: ignore[list-item]
    }
)
