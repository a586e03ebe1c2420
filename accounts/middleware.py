from collections.abc import Callable
from dataclasses import dataclass

from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse

from accounts.access import Actor
from accounts.actions.workspaces import create_own_workspace, memberships_of
from accounts.deferred import Deferred
from accounts.models import Membership, User
from accounts.tenancy import enter_workspace

_SESSION_KEY = "workspace"


@dataclass(frozen=True)
class Visit:
    actor: Actor
    memberships: list[Membership]


def visit_of(request: HttpRequest) -> Visit | None:
    return getattr(request, "visit", None)


def switch_workspace(request: HttpRequest, membership: Membership) -> None:
    request.session[_SESSION_KEY] = str(membership.workspace_id)
    User.objects.filter(pk=membership.user_id).update(last_workspace_id=membership.workspace_id)


class WorkspaceMiddleware:
    """One transaction for the whole request, rendering included, in the visitor's workspace.

    REST requests start in none, and enter their token's.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with transaction.atomic():
            if not request.path.startswith("/api/") and isinstance(request.user, User):
                request.visit = _begin_visit(request, request.user)  # type: ignore[attr-defined]
            response = self._get_response(request)
            # By now Django has turned any exception into a response.
            if response.status_code >= 500:
                transaction.set_rollback(True)
        if isinstance(response, Deferred):
            connection.close()  # Back to the pool, for other requests.
            return response.make()
        return response


def _begin_visit(request: HttpRequest, user: User) -> Visit:
    memberships = memberships_of(user) or [create_own_workspace(user)]
    chosen = request.session.get(_SESSION_KEY) or str(user.last_workspace_id)
    current = next((m for m in memberships if str(m.workspace_id) == chosen), memberships[0])
    enter_workspace(current.workspace_id)
    return Visit(Actor(current), memberships)
