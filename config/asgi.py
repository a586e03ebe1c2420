import asyncio
import os
import warnings
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.asgi import get_asgi_application
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# Each request runs in a thread of its own, which could never reuse a connection.
os.environ.setdefault("TRADEHELM_DATABASE_POOL", "1")
# WhiteNoise streams its small files synchronously, which is harmless.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

_django = get_asgi_application()

from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402

from config.body_limit import limit_bodies  # noqa: E402
from frontend.consumers import token_route, websocket_routes  # noqa: E402


async def _http(scope: Any, receive: Any, send: Any) -> None:
    if scope["path"] == "/mcp":
        # It is slow to import, and most servers are never asked for it.
        server = await asyncio.to_thread(import_module, "frontend.mcp.server")
        await server.serve(scope, receive, send)
    else:
        await _django(scope, receive, send)


_routed: Any = ProtocolTypeRouter(
    {"http": limit_bodies(_http), "websocket": URLRouter([token_route, *websocket_routes])}
)
# uvicorn runs with --no-proxy-headers, since it would believe any client on this machine.
application = ProxyHeadersMiddleware(_routed, settings.TRUSTED_PROXIES)
