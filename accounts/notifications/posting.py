"""Writes notifications. Call these in the workspace's scope."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

from django.utils import timezone

from accounts.events import announce, enqueue
from accounts.notifications.models import Notification, NotificationKind

TITLE_LENGTH = 200
BODY_LENGTH = 2_000
REPLAY_RATION = 10
_RATION_MINUTES = 10
# What PostgreSQL cannot store, and what could steer a terminal or reverse the reading order.
_UNFIT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_OUR_PATH = re.compile(r"(/[\w.-]+)+([?#][\w.=&:%#-]*)?", re.ASCII)


def draft(
    workspace_id: UUID,
    kind: str,
    title: str,
    body: str = "",
    link: str = "",
    key: str = "",
    **data: Any,
) -> Notification:
    """Text is made fit rather than refused, so that telling of a change never undoes it."""
    if link and not _OUR_PATH.fullmatch(link):
        raise ValueError(f"a link must be a path of ours, not {link!r}")
    return Notification(
        workspace_id=workspace_id,
        kind=NotificationKind(kind),
        title=shortened(_UNFIT.sub("", " ".join(title.split())), TITLE_LENGTH),
        body=shortened(_UNFIT.sub("", body).strip(), BODY_LENGTH),
        link=link,
        key=key or uuid4().hex,
        data=data,
    )


def post(drafts: Sequence[Notification]) -> None:
    """All of one workspace."""
    if drafts:
        Notification.objects.bulk_create(drafts, ignore_conflicts=True)
        announce(drafts[0].workspace_id, "notifications")
        enqueue("accounts.deliver")


def post_from_replay(account_id: UUID, name: str, drafts: Sequence[Notification]) -> None:
    """All of one kind. Past the ration, one more says so and the rest are dropped."""
    first, now = drafts[0], timezone.now()
    began = now.replace(minute=now.minute - now.minute % _RATION_MINUTES, second=0, microsecond=0)
    room = REPLAY_RATION - count_since(first.workspace_id, first.kind, account_id, began)
    kept = list(drafts[: max(room, 0)])
    if 0 <= room < len(drafts):
        label = NotificationKind(first.kind).label.lower()
        title = f"The replay on {name} is too fast to tell of each {label}"
        body = f"No more of this kind are sent for up to {_RATION_MINUTES} minutes. See its page."
        kept.append(draft(first.workspace_id, first.kind, title, body, first.link, rationed=True))
    for each in kept:
        each.source = account_id
    post(kept)


def count_since(workspace_id: UUID, kind: str, source: UUID, since: datetime) -> int:
    own = Notification.objects.within(workspace_id).filter(kind=kind, source=source)
    return own.filter(created_at__gte=since).count()


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
