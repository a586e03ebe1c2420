import os
import warnings

from django.core.asgi import get_asgi_application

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
from frontend.consumers import websocket_routes  # noqa: E402

application = ProtocolTypeRouter(
    {
        "http": limit_bodies(_django),
        "websocket": AllowedHostsOriginValidator(AuthMiddlewareStack(URLRouter(websocket_routes))),
    }
)
