"""One attempt to reach a channel, and what the channel keeps of it."""

import json
import logging
from collections.abc import Sequence

from django.db import connection
from django.db.models import F
from django.utils import timezone

from accounts.encryption import Undecryptable, decrypt
from accounts.events import announce
from accounts.notifications.destinations import NO_MAIL_SERVER, has_smtp_server
from accounts.notifications.models import Channel, Notification
from accounts.notifications.outcome import Outcome
from accounts.notifications.wording import message_of

logger = logging.getLogger(__name__)


def attempt(channel: Channel, notifications: Sequence[Notification]) -> Outcome:
    """A webhook takes one at a time. The channel comes with its member's user."""
    if connection.in_atomic_block:
        raise RuntimeError("a channel must be sent to outside any transaction")
    # A pooled connection goes back to its pool for the wait.
    connection.close_if_unusable_or_obsolete()
    try:
        return _send(channel, notifications)
    except Undecryptable:
        return Outcome(False, "No encryption key reads its secrets. Add the channel again.")
    except Exception as error:  # Its words may hold a secret, and the outbox must move on.
        logger.error("%s while sending to channel %s", type(error).__name__, channel.id)
        return Outcome(False, f"It could not be sent ({type(error).__name__}).")


def note_outcome(channel: Channel, outcome: Outcome) -> None:
    own, now = Channel.objects.within(channel.workspace_id).filter(pk=channel.pk), timezone.now()
    if outcome.ok:
        own.update(delivered_at=now, failures_in_a_row=0)
    else:
        streak = F("failures_in_a_row") + 1
        own.update(failed_at=now, last_failure=outcome.message, failures_in_a_row=streak)
    announce(channel.workspace_id, "deliveries")


def _send(channel: Channel, notifications: Sequence[Notification]) -> Outcome:
    """The libraries are slow to import, so that waits for a first message."""
    secret = json.loads(decrypt(channel.encrypted_destination))
    if channel.is_webhook:
        from accounts.notifications import webhooks

        [only] = notifications
        return webhooks.send(secret["address"], decrypt(channel.encrypted_signing_secret), only)
    from accounts.notifications import services

    if channel.member:
        if not has_smtp_server():
            return Outcome(False, NO_MAIL_SERVER)
        secret = {"email": channel.member.user.email}
    return services.send(channel.service, secret, message_of(notifications))
