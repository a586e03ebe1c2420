"""Every member sees the workspace's notifications, and has read them up to a point of their own."""

from datetime import datetime

from django.db.models import Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from accounts.access import Actor
from accounts.errors import Forbidden
from accounts.events import announce
from accounts.models import Scope
from accounts.notifications.models import Notification, ReadMark

MOST_COUNTED = 100


def notifications_for(actor: Actor) -> QuerySet[Notification]:
    """Newest first, each with `unread`. What came before they joined counts as read."""
    rows = Notification.objects.within(actor.workspace_id).order_by("-created_at", "id")
    marked: QuerySet[Notification] = rows.annotate(unread=_is_unread(actor))
    return marked


def unread_for(actor: Actor) -> QuerySet[Notification]:
    return notifications_for(actor).filter(_is_unread(actor))


def unread_count(actor: Actor) -> int:
    return unread_for(actor).values("pk")[:MOST_COUNTED].count()


def mark_read(actor: Actor, notification_id: object) -> None:
    """It and all before it, so that one which arrived since the list was shown stays unread."""
    if actor.scopes is not None and Scope.TRADE not in actor.scopes:
        raise Forbidden("This token may not mark notifications read: that needs the trade scope.")
    through: datetime = Notification.objects.fetch(actor.workspace_id, notification_id).created_at
    own = {"workspace_id": actor.workspace_id, "membership": actor.membership}
    ReadMark.objects.get_or_create({"through": through}, **own)
    ReadMark.objects.filter(**own, through__lt=through).update(through=through)
    announce(actor.workspace_id, "notifications")


def _is_unread(actor: Actor) -> Q:
    mark = ReadMark.objects.filter(membership=actor.membership).values("through")
    return Q(created_at__gt=Coalesce(Subquery(mark), Value(actor.membership.created_at)))
