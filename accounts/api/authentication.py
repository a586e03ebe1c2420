from collections.abc import Iterable, Mapping
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, parse_cookie
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, Throttled
from rest_framework.request import Request

from accounts.access import Actor, Permission
from accounts.actions.tokens import actor_for_token
from accounts.errors import TooMany
from accounts.models import User
from accounts.rate_limits import address_of, network_of, spend
from accounts.rates import Limit
from accounts.tenancy import enter_workspace


def bearer_secret(authorization: str) -> str | None:
    scheme, _, secret = authorization.partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def secret_in(headers: Iterable[tuple[bytes, bytes]]) -> str | None:
    return bearer_secret(dict(headers).get(b"authorization", b"").decode("latin-1"))


def count_request(actor: Actor, secret: str) -> None:
    # In this order, so that one runaway program does not use up its user's other tokens.
    spend(Limit.TOKEN, secret)
    spend(Limit.USER, actor.user.pk)


def actor_of(secret: str, address: str) -> Actor | None:
    """An unknown secret counts against the address. Raises TooMany."""
    if (actor := actor_for_token(secret)) is None:
        spend(Limit.BAD_SECRET, address)
    return actor


def sender_of(scope: Mapping[str, Any]) -> Actor | None:
    """For an ASGI request: `actor_of` its token, if it has one."""
    secret = secret_in(scope["headers"])
    return actor_of(secret, network_of((scope.get("client") or [""])[0])) if secret else None


def reader_of(headers: Iterable[tuple[bytes, bytes]]) -> Actor | None:
    """For an ASGI connection: the actor of its token, if that may read."""
    secret = secret_in(headers)
    actor = actor_for_token(secret) if secret else None
    return actor if actor and actor.may(Permission.READ) else None


def signed_in_user(headers: Iterable[tuple[bytes, bytes]]) -> User | None:
    """For an ASGI connection. It reads the session afresh, as a page's request would."""
    cookies = parse_cookie(dict(headers).get(b"cookie", b"").decode("latin-1"))
    request = HttpRequest()
    request.session = SessionStore(cookies.get(settings.SESSION_COOKIE_NAME))
    return user if isinstance(user := get_user(request), User) else None


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Actor] | None:
        secret = bearer_secret(request.headers.get("Authorization", ""))
        if secret is None:
            return None
        try:
            if (actor := actor_of(secret, address_of(request))) is None:
                raise AuthenticationFailed("The token is unknown or was revoked.")
            if not _halts(request):
                count_request(actor, secret)
        except TooMany as refusal:
            throttled = Throttled(detail=str(refusal))
            throttled.wait = refusal.wait_seconds  # type: ignore[attr-defined]
            raise throttled from None
        enter_workspace(actor.workspace_id)
        return actor.user, actor

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


def _halts(request: Request) -> bool:
    """Killing, stopping, closing and cancelling are never limited, and never wait for Redis."""
    view = (request.parser_context or {}).get("view")
    needed = getattr(view, "permission_to_change", None)
    return request.method == "POST" and needed is Permission.HALT


class BearerTokenScheme(OpenApiAuthenticationExtension):
    target_class = BearerToken
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
