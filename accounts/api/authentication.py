from collections.abc import Iterable
from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from accounts.access import Actor, Permission
from accounts.actions.tokens import actor_for_token
from accounts.models import User
from accounts.tenancy import enter_workspace


def bearer_secret(authorization: str) -> str | None:
    scheme, _, secret = authorization.partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def reader_of(headers: Iterable[tuple[bytes, bytes]]) -> Actor | None:
    """For an ASGI connection: the actor of its token, if that may read."""
    secret = bearer_secret(dict(headers).get(b"authorization", b"").decode("latin-1"))
    actor = actor_for_token(secret) if secret else None
    return actor if actor and actor.may(Permission.READ) else None


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Actor] | None:
        secret = bearer_secret(request.headers.get("Authorization", ""))
        if secret is None:
            return None
        actor = actor_for_token(secret)
        if actor is None:
            raise AuthenticationFailed("The token is unknown or was revoked.")
        enter_workspace(actor.workspace_id)
        return actor.user, actor

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerTokenScheme(OpenApiAuthenticationExtension):
    target_class = BearerToken
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
