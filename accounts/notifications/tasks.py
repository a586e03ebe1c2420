from uuid import UUID

from celery import shared_task
from django.db import connection

from accounts.notifications import outbox
from accounts.threads import Threads

# Threads of their own, so that a channel which hangs holds none that a sweep or the monitor needs.
_routing = Threads(1, "routing of notifications")
_sending = Threads(8, "delivery")


@shared_task(name="accounts.deliver")
def deliver() -> None:
    """Both the wake-up and the sweep."""
    _routing.submit(_route_and_send)


@shared_task(name="accounts.tidy_notifications")
def tidy() -> None:
    _sending.submit(outbox.tidy)


def _route_and_send() -> None:
    outbox.route()
    for ids in outbox.due_channels():
        _sending.submit(_serve, *ids)


def _serve(workspace_id: UUID, channel_id: UUID) -> None:
    outbox.serve(workspace_id, channel_id)
    connection.close()  # These threads are mostly idle.
