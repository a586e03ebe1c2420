"""Alerts for whoever runs the installation. They need neither Redis nor a worker."""

import logging
from collections.abc import Callable

import httpx2
from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction

from accounts.cluster import duties
from accounts.cluster.models import Duty
from accounts.locks import try_request_lock
from accounts.models import User

logger = logging.getLogger(__name__)

_WEBHOOK_SECONDS = 10


def alert_operator(key: str, title: str, body: str, *, quiet_seconds: float) -> None:
    """Call it again and again while the trouble lasts, from any number of processes.

    Each way is tried until it works, and then not until `quiet_seconds` pass with no call.
    """
    for way, send in _WAYS.items():
        duty = f"alert:{key}:{way}"
        try:
            with transaction.atomic():
                if try_request_lock(duty):
                    if not duties.is_held(duty):
                        send(title, body)
                    Duty.objects.filter(name=duty).delete()  # It may be another process's.
                    duties.ask_for(duty, quiet_seconds)
        except (OSError, httpx2.HTTPError, httpx2.InvalidURL) as error:
            logger.error("The operator's %s was not sent: %s", way, type(error).__name__)


def _log(title: str, body: str) -> None:
    logger.error("%s. %s", title, body)


def _email(title: str, body: str) -> None:
    if settings.HAS_MAIL_SERVER:
        staff = User.objects.filter(is_staff=True, is_active=True).values_list("email", flat=True)
        # One message, so that a refused address does not have the others told again and again.
        send_mail(f"Tradehelm: {title}", body, None, list(staff))


def _post(title: str, body: str) -> None:
    if address := settings.ALERT_WEBHOOK:
        text = f"Tradehelm: {title}. {body}"
        httpx2.post(address, json={"text": text}, timeout=_WEBHOOK_SECONDS).raise_for_status()


_WAYS: dict[str, Callable[[str, str], None]] = {"log": _log, "email": _email, "webhook": _post}
