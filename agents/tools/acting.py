from django.db.models import QuerySet

from accounts.access import Actor, Permission
from accounts.models import Membership, Scope


def acting_for(members: QuerySet[Membership]) -> Actor | None:
    """As the member is now, and with no scope to approve. None if they may no longer trade."""
    member = members.select_related("user", "workspace").filter(user__is_active=True).first()
    actor = member and Actor(member, frozenset({Scope.READ, Scope.TRADE}))
    return actor if actor and actor.may(Permission.TRADE) else None
