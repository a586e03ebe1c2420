from typing import TYPE_CHECKING, Any

from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from accounts.access import Actor, Permission

if TYPE_CHECKING:
    from rest_framework.views import APIView


class HasPermission(BasePermission):
    """Reading needs READ. Changing needs the view's `permission_to_change`, TRADE by default."""

    def has_permission(self, request: Request, view: "APIView") -> bool:
        actor: Any = request.auth
        if not isinstance(actor, Actor):
            return False
        to_change = getattr(view, "permission_to_change", Permission.TRADE)
        actor.require(Permission.READ if request.method in SAFE_METHODS else to_change)
        return True
