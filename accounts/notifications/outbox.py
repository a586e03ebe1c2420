"""Takes notifications to channels, at least once. One thread at a time has a channel."""

import time
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from accounts.notifications.models import Channel, Delivery, DeliveryStatus, Notification
from accounts.notifications.outcome import Outcome
from accounts.notifications.sending import attempt, note_outcome
from accounts.tenancy import Crossing, across_workspaces, workspace_scope

RETRY_PAUSES = [timedelta(seconds=each) for each in (10, 60, 300, 1_800, 7_200, 21_600)]
# A failing channel rests too, or each of its deliveries would hold a thread in turn.
_CHANNEL_PAUSES = RETRY_PAUSES[:3]
# Between two messages to people. What arrives meanwhile goes out as one.
_URGENT_GAP = timedelta(seconds=10)
_ROUTINE_GAP = timedelta(minutes=1)
_LEASE = timedelta(minutes=2)
_TURN_SECONDS = 5
_BATCH = 1_000
_GIVEN_UP = timedelta(days=1)
_KEPT = timedelta(days=90)


def route() -> None:
    """Apart from `notify`, so that a channel deleted meanwhile cannot fail its caller's commit."""
    with across_workspaces(Crossing.SCHEDULER):
        workspace_ids = _workspaces_of(Notification.objects.filter(routed=False))
    for workspace_id in workspace_ids:
        with workspace_scope(workspace_id):
            unrouted = Notification.objects.within(workspace_id).filter(routed=False)
            unrouted = unrouted.select_for_update(skip_locked=True, no_key=True)
            new = list(unrouted.order_by("created_at").only("kind")[:_BATCH])
            channels = Channel.objects.within(workspace_id).filter(enabled=True)
            Delivery.objects.bulk_create(
                Delivery(workspace_id=workspace_id, channel=channel, notification=each)
                for channel in channels.select_for_update(no_key=True).order_by("id")
                for each in new
                if each.kind in channel.kinds
            )
            Notification.objects.filter(pk__in=[each.pk for each in new]).update(routed=True)


def due_channels() -> list[tuple[UUID, UUID]]:
    with across_workspaces(Crossing.SCHEDULER):
        free = Channel.objects.filter(enabled=True, free_at__lte=timezone.now())
        due = free.filter(Exists(_due().filter(channel=OuterRef("pk"))))
        return list(due.order_by("free_at").values_list("workspace_id", "id"))


def serve(workspace_id: UUID, channel_id: UUID) -> None:
    began = time.monotonic()
    while time.monotonic() - began < _TURN_SECONDS:
        with workspace_scope(workspace_id):
            claimed = _claim(channel_id)
        if claimed is None:
            return
        channel, deliveries = claimed
        outcome = attempt(channel, [each.notification for each in deliveries])
        with workspace_scope(workspace_id):
            _record(channel, deliveries, outcome)


def tidy() -> None:
    """Gives up on what has waited for a day, and forgets old notifications with their log."""
    now = timezone.now()
    late = Delivery.objects.filter(status=DeliveryStatus.WAITING, created_at__lt=now - _GIVEN_UP)
    old = Notification.objects.filter(created_at__lt=now - _KEPT)
    with across_workspaces(Crossing.SCHEDULER):
        workspace_ids = _workspaces_of(late) | _workspaces_of(old)
    for workspace_id in workspace_ids:
        with workspace_scope(workspace_id):
            late.filter(workspace_id=workspace_id).update(status=DeliveryStatus.FAILED)
            some = old.filter(workspace_id=workspace_id).values("pk")[: 20 * _BATCH]
            Notification.objects.filter(pk__in=some).delete()


def _claim(channel_id: UUID) -> tuple[Channel, list[Delivery]] | None:
    now = timezone.now()
    free = Channel.objects.filter(pk=channel_id, enabled=True, free_at__lte=now)
    locked = free.select_related("member__user").select_for_update(of=["self"], no_key=True)
    if (channel := locked.first()) is None:
        return None
    due = _due().filter(channel=channel).select_related("notification").order_by("due_at")
    deliveries = list(due[: 1 if channel.is_webhook else _BATCH])
    if not deliveries:
        return None
    if (later := _held_until(channel, deliveries)) and later > now:
        Delivery.objects.filter(pk__in=[each.pk for each in deliveries]).update(due_at=later)
        return None
    free.update(free_at=now + _LEASE)
    return channel, deliveries


def _held_until(channel: Channel, deliveries: list[Delivery]) -> datetime | None:
    if channel.is_webhook or any(each.notification.is_urgent for each in deliveries):
        return None
    return channel.delivered_at and channel.delivered_at + _ROUTINE_GAP


def _record(channel: Channel, deliveries: list[Delivery], outcome: Outcome) -> None:
    now = timezone.now()
    if not outcome.ok:
        pause = _CHANNEL_PAUSES[min(channel.failures_in_a_row, len(_CHANNEL_PAUSES) - 1)]
    else:
        pause = timedelta(0) if channel.is_webhook else _URGENT_GAP
    Channel.objects.filter(pk=channel.pk).update(free_at=now + pause)
    note_outcome(channel, outcome)
    for each in deliveries:
        each.attempts.append({"time": now.isoformat(), **outcome._asdict()})
        if outcome.ok:
            each.status = DeliveryStatus.DELIVERED
        elif len(each.attempts) > len(RETRY_PAUSES):
            each.status = DeliveryStatus.FAILED
        else:
            each.due_at = now + RETRY_PAUSES[len(each.attempts) - 1]
    Delivery.objects.bulk_update(deliveries, ["attempts", "status", "due_at"], batch_size=100)


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=DeliveryStatus.WAITING, due_at__lte=timezone.now())


def _workspaces_of(rows: QuerySet) -> set[UUID]:
    return set(rows.values_list("workspace_id", flat=True).distinct())
