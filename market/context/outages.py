"""Remembers a failure for a while, so that a backtest does not wait for it on every date."""

from datetime import timedelta

from django.utils import timezone

from market.context.models import Outage


def note_outage(service: str, cause: str, length: timedelta) -> None:
    Outage.objects.update_or_create(
        service=service, defaults={"cause": cause, "until": timezone.now() + length}
    )


def outage_of(*services: str) -> str:
    """Its cause, or nothing if the services may be asked."""
    current = Outage.objects.filter(service__in=services, until__gt=timezone.now())
    return current.order_by("service").values_list("cause", flat=True).first() or ""
