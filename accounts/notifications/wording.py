"""One message for people, from all that waits for their channel."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from django.conf import settings

from accounts.notifications.models import Notification, NotificationKind
from accounts.notifications.posting import shortened

_LISTED = 8
_LINKED = 3


class Message(NamedTuple):
    # These two may hold anyone's words. The links are ours.
    title: str
    body: str
    links: list[str]


def message_of(notifications: Sequence[Notification]) -> Message:
    if len(notifications) == 1:
        [only] = notifications
        return Message(only.title, only.body, [only.url] if only.link else [])
    ranked = sorted(notifications, key=lambda each: (not each.is_urgent, each.created_at))
    counts = Counter(NotificationKind(each.kind).label for each in ranked)
    title = ", ".join(f"{label} ({count})" for label, count in counts.items())
    lines = [f"- {shortened(each.title, 140)}" for each in ranked[:_LISTED]]
    if len(ranked) > _LISTED:
        lines.append(f"and {len(ranked) - _LISTED:,} more")
    urgent = dict.fromkeys(each.url for each in ranked if each.is_urgent and each.link)
    links = [*list(urgent)[:_LINKED], f"{settings.SITE_URL}/notifications"]
    return Message(title, "\n".join(lines), links)
