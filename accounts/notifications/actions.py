import json
from collections.abc import Callable, Collection
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission
from accounts.encryption import encrypt
from accounts.errors import Conflict, Invalid
from accounts.events import enqueue
from accounts.notifications.destinations import checked_destination
from accounts.notifications.models import (
    Channel,
    Delivery,
    DeliveryStatus,
    Notification,
    NotificationKind,
    Service,
)
from accounts.notifications.outcome import Outcome
from accounts.notifications.sending import attempt, note_outcome
from accounts.notifications.signing import new_signing_secret
from accounts.tenancy import workspace_scope
from accounts.text import checked_name

MAX_CHANNELS = 20


def channels_of(workspace_id: UUID) -> QuerySet[Channel]:
    return Channel.objects.within(workspace_id).order_by("created_at")


def deliveries_of(channel: Channel) -> QuerySet[Delivery]:
    return channel.deliveries.select_related("notification").order_by("-created_at", "id")


@transaction.atomic
def add_channel(
    actor: Actor,
    service: str,
    name: str,
    kinds: Collection[str] = tuple(NotificationKind.values),
    enabled: bool = True,
    **destination: str,
) -> tuple[Channel, str]:
    """With a webhook comes its signing secret, which is never shown again."""
    actor.require(Permission.CHANNELS)
    if service not in Service.values:
        raise Invalid("service", f"Choose one of: {', '.join(Service.values)}.")
    if channels_of(actor.workspace_id).count() >= MAX_CHANNELS:
        raise Conflict(f"A workspace can have {MAX_CHANNELS} channels. Delete one first.")
    channel = Channel(workspace_id=actor.workspace_id, service=service, enabled=enabled)
    channel.name, channel.kinds = checked_name("name", name), _checked_kinds(kinds)
    _aim(channel, destination)
    secret = new_signing_secret() if channel.is_webhook else ""
    channel.encrypted_signing_secret = secret and encrypt(secret)
    channel.save()
    _audit(actor, "add", "Added", channel)
    return channel, secret


@transaction.atomic
def update_channel(
    actor: Actor,
    channel_id: UUID,
    name: str | None = None,
    kinds: Collection[str] | None = None,
    enabled: bool | None = None,
    **destination: str,
) -> Channel:
    """A destination is replaced whole, or kept if no part of one is given."""
    channel = _locked(actor, channel_id)
    if name is not None:
        channel.name = checked_name("name", name)
    if kinds is not None:
        channel.kinds = _checked_kinds(kinds)
    if enabled is not None:
        channel.enabled = enabled
    if any(destination.values()):
        _aim(channel, destination)
    channel.save()
    _audit(actor, "update", "Changed", channel)
    return channel


@transaction.atomic
def delete_channel(actor: Actor, channel_id: UUID) -> None:
    channel = _locked(actor, channel_id)
    _audit(actor, "delete", "Deleted", channel)
    channel.delete()


@transaction.atomic
def replace_signing_secret(actor: Actor, channel_id: UUID) -> str:
    channel, secret = _locked(actor, channel_id), new_signing_secret()
    if not channel.is_webhook:
        raise Conflict("Only a webhook has a signing secret.")
    channel.encrypted_signing_secret = encrypt(secret)
    channel.save()
    _audit(actor, "replace_secret", "Replaced the signing secret of", channel)
    return secret


@transaction.atomic
def try_channel(actor: Actor, channel_id: UUID, report: Callable[[Outcome], object]) -> None:
    """Sends one message, and reports, once the caller's transaction has committed."""
    channel = Channel.objects.select_related("member__user").fetch(actor.workspace_id, channel_id)
    actor.require(Permission.CHANNELS)
    _audit(actor, "test", "Tested", channel)
    title = f"A test of {channel.name}, from {actor.workspace.name}"
    test = Notification(workspace=actor.workspace, kind="test", title=title, link="/notifications")

    def send() -> None:
        outcome = attempt(channel, [test])
        with workspace_scope(actor.workspace_id):
            note_outcome(channel, outcome)
        report(outcome)

    transaction.on_commit(send)


@transaction.atomic
def redeliver(actor: Actor, delivery_id: UUID) -> Delivery:
    """One that has ended is repeated as a new one. One that waits is tried without more delay."""
    channel = _locked(actor, Delivery.objects.fetch(actor.workspace_id, delivery_id).channel_id)
    if not channel.enabled:
        raise Conflict("The channel is switched off. Switch it on first.")
    delivery, now = channel.deliveries.get(pk=delivery_id), timezone.now()
    if delivery.status != DeliveryStatus.WAITING:
        same = {"workspace": actor.workspace, "notification_id": delivery.notification_id}
        delivery = Delivery(channel=channel, **same)
    delivery.due_at = now
    delivery.save()
    if channel.failures_in_a_row:
        channel.free_at = now
        channel.save()
    _audit(actor, "redeliver", "Sent a notification again to", channel)
    enqueue("accounts.deliver")
    return delivery


def _locked(actor: Actor, channel_id: UUID) -> Channel:
    rows = Channel.objects.select_for_update(no_key=True)
    channel: Channel = rows.fetch(actor.workspace_id, channel_id)
    actor.require(Permission.CHANNELS)
    return channel


def _aim(channel: Channel, destination: dict[str, str]) -> None:
    found = checked_destination(channel.workspace_id, Service(channel.service), destination)
    channel.encrypted_destination = encrypt(json.dumps(found.secret))
    channel.target, channel.member = found.shown, found.member
    if channel.failures_in_a_row:
        channel.free_at, channel.failures_in_a_row = timezone.now(), 0


def _checked_kinds(kinds: Collection[str]) -> list[str]:
    if not kinds or not set(kinds) <= set(NotificationKind.values):
        raise Invalid("kinds", f"Choose one or more of: {', '.join(NotificationKind.values)}.")
    return [kind for kind in NotificationKind.values if kind in kinds]


def _audit(actor: Actor, action: str, verb: str, channel: Channel) -> None:
    summary = f"{verb} the {channel.service} channel {channel.name}"
    details = {"id": str(channel.id), "target": channel.target, "kinds": channel.kinds}
    audit.record(actor, f"channel.{action}", summary, **details, enabled=channel.enabled)
