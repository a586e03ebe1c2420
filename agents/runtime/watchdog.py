"""Tells of runs whose ticks are late. It runs in the web process, so it outlives every worker."""

import logging
import threading
import time
from collections import defaultdict
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from django.db.models.functions import Least, Now
from django.utils import timezone

from accounts.locks import try_request_lock
from accounts.notifications import outbox
from accounts.notifications.models import Notification, NotificationKind
from accounts.notifications.operator import alert_operator
from accounts.notifications.posting import count_since, draft, post
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from accounts.threads import Threads
from agents.models import Run

logger = logging.getLogger(__name__)

# Longer than a move to another worker takes.
OVERDUE = timedelta(seconds=30)
_QUIET = timedelta(minutes=15)
_LOOK_SECONDS = 5
_NAMED = 10
_sending = Threads(4, "delivery")


def start() -> None:
    if settings.RUNTIME_ENABLED:
        threading.Thread(target=_watch, name="watchdog", daemon=True).start()


def overdue_runs() -> QuerySet[Any]:
    """Each has `late_since`."""
    live = Run.objects.filter(ended_at=None).annotate(late_since=Least("due_at", "failing_since"))
    return live.filter(late_since__lt=Now() - OVERDUE)


def look() -> None:
    by_workspace: dict[UUID, list[Run]] = defaultdict(list)
    with across_workspaces(Crossing.SCHEDULER):
        runs = overdue_runs().select_related("agent").only("workspace", "agent__name")
        late = list(runs.order_by("late_since", "id"))
    if not late:
        return
    for run in late:
        by_workspace[run.workspace_id].append(run)
    for workspace_id, own in by_workspace.items():
        _tell(workspace_id, own)
    # The worker that would deliver them may be down too.
    outbox.route()
    for ids in outbox.due_channels():
        _sending.submit(_serve, *ids)
    alert_operator(
        "overdue",
        "Ticks are overdue",
        f"Runs: {len(late):,}. Workspaces: {len(by_workspace):,}. The oldest was due at "
        f"{late[0].late_since:%H:%M:%S} UTC. Check Redis, beat and the workers of "
        f"{settings.SITE_URL}, and the ticks worker's log for errors.",
        quiet_seconds=_QUIET.total_seconds(),
    )


def _watch() -> None:
    time.sleep(OVERDUE.total_seconds())  # The workers may be starting too.
    while True:
        try:
            look()
        except Exception:
            logger.exception("The watchdog could not look at the runs")
        connection.close()  # Back to the pool.
        time.sleep(_LOOK_SECONDS)


def _tell(workspace_id: UUID, runs: list[Any]) -> None:
    """Once for an outage, since its oldest run stays the same, and seldom while they limp along."""
    kind, oldest = NotificationKind.OVERDUE, runs[0]
    agents = {run.agent_id: run.agent.name for run in runs}
    names = list(agents.values())
    others = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    key = f"overdue:{oldest.id}:{oldest.late_since.timestamp()}"
    notification = draft(
        workspace_id,
        kind,
        f"{names[0]} is overdue" if len(names) == 1 else f"{len(names):,} agents are overdue",
        f"No tick has finished for {', '.join(names[:_NAMED])}{others}. The first was due at "
        f"{oldest.late_since:%H:%M} UTC. They decide nothing until one does. Stops that rest "
        "at a real broker stand, and a kill still takes effect.",
        "/risk",
        key,
        agents=list(agents),
        due_at=oldest.late_since,
    )
    notification.source = workspace_id
    with workspace_scope(workspace_id):
        if (
            try_request_lock(f"overdue:{workspace_id}")
            and not count_since(workspace_id, kind, workspace_id, timezone.now() - _QUIET)
            and not Notification.objects.within(workspace_id).filter(key=key).exists()
        ):
            post([notification])


def _serve(workspace_id: UUID, channel_id: UUID) -> None:
    outbox.serve(workspace_id, channel_id)
    connection.close()
