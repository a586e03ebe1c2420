"""Lets old logs and snapshots go, a batch at a time. Each app lists its own in `retention.py`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import autodiscover_modules

from accounts.tenancy import Crossing, across_workspaces, workspace_scope

# It stands in for the text, so that every page and reply that showed that now says so.
EXPIRED = (
    "[Expired: this was older than the server's retention period, and is no longer kept here.]"
)
BATCH = 2_000
_BATCHES_A_SWEEP = 10


@dataclass(frozen=True)
class Rule:
    period: Literal["logs", "snapshots"]
    # The rows that are older than a moment, and have not expired yet.
    due: Callable[[datetime], QuerySet]
    # What they are left with. Without it, they are deleted.
    remains: Mapping[str, Any] | None = None


rules: list[Rule] = []


def expire() -> bool:
    """True if it stopped with some left."""
    autodiscover_modules("retention")
    now, has_more = timezone.now(), False
    for rule in rules:
        if days := settings.KEPT_DAYS[rule.period]:
            has_more |= _apply(rule, rule.due(now - timedelta(days=days)))
    signed_out = Session.objects.filter(expire_date__lt=now).values("pk")[:BATCH]
    return Session.objects.filter(pk__in=signed_out).delete()[0] == BATCH or has_more


def _apply(rule: Rule, due: QuerySet) -> bool:
    for _ in range(_BATCHES_A_SWEEP):
        with across_workspaces(Crossing.SCHEDULER):
            batch = list(due.order_by().values_list("workspace_id", "pk")[:BATCH])
        for workspace_id in {owner for owner, _ in batch}:
            with workspace_scope(workspace_id):
                rows = due.filter(pk__in=[key for owner, key in batch if owner == workspace_id])
                if rule.remains is None:
                    rows.delete()
                else:
                    rows.update(**rule.remains)
        if len(batch) < BATCH:
            return False
    return True
