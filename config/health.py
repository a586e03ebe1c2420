"""`/healthz`: 200 once the database, Redis and a worker all answer. It also routes `/metrics`."""

from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.core.cache import cache
from django.db import Error as DatabaseError
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from redis import RedisError

_WORKER_KEY = "worker-alive"
_WORKER_SECONDS = 10

View = Callable[[HttpRequest], HttpResponse]


def note_worker_alive() -> None:
    with suppress(RedisError):
        cache.set(_WORKER_KEY, 1, _WORKER_SECONDS)


def answer_health_checks(get_response: View) -> View:
    """Middleware, so that it answers before anything that needs the database or a known host."""

    def respond(request: HttpRequest) -> HttpResponse:
        if request.path == "/healthz":
            return _health()
        if request.path == "/metrics" and settings.METRICS_TOKEN:
            from config import metrics  # Workers import this module, and need none of that.

            return metrics.answer(request)
        return get_response(request)

    return respond


def _health() -> HttpResponse:
    parts = dict.fromkeys(("database", "redis", "worker"), False)
    with suppress(DatabaseError), connection.cursor() as cursor:
        cursor.execute("SELECT 1")
        parts["database"] = True
    with suppress(RedisError):
        parts["worker"] = cache.has_key(_WORKER_KEY)
        parts["redis"] = True
    return JsonResponse(parts, status=200 if all(parts.values()) else 503)
