"""For how many days logs and snapshots are kept. 0 keeps them for ever."""

import os

from django.core.exceptions import ImproperlyConfigured

import config.settings.base  # noqa: F401 (it loads .env)

_MOST_DAYS = 36_500


def _days(variable: str, default: int) -> int:
    text = os.environ.get(variable, str(default)).strip()
    if not (text.isdecimal() and len(text) < 10 and int(text) <= _MOST_DAYS):
        raise ImproperlyConfigured(
            f"{variable} must be a number of days up to {_MOST_DAYS}, or 0 for ever, not {text!r}."
        )
    return int(text)


KEPT_DAYS = {
    "logs": _days("TRADEHELM_KEEP_LOGS_DAYS", 90),
    "snapshots": _days("TRADEHELM_KEEP_SNAPSHOTS_DAYS", 365),
}
