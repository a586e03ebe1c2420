"""Logs, metrics and the operator's alerts."""

import sys

from django.core.exceptions import ImproperlyConfigured

from config.settings.base import env


def _one_of(variable: str, *choices: str) -> str:
    value: str = env.str(variable, "").strip().lower()
    if value and value not in choices:
        raise ImproperlyConfigured(f"{variable} is {value!r}. Use one of: {', '.join(choices)}.")
    return value


METRICS_TOKEN = env.str("TRADEHELM_METRICS_TOKEN", "").strip()
ALERT_WEBHOOK = env.str("TRADEHELM_ALERT_WEBHOOK", "").strip()
# Empty leaves it to the process: a server tells of its work, and a command only of trouble.
LOG_LEVEL = _one_of("TRADEHELM_LOG_LEVEL", "info", "warning", "error").upper()
_format = _one_of("TRADEHELM_LOG_FORMAT", "json", "text")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {"()": "config.logs.JsonLines"},
        "text": {"()": "config.logs.TextLines"},
    },
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": _format or ("text" if sys.stderr.isatty() else "json"),
        }
    },
    "root": {"handlers": ["stderr"], "level": LOG_LEVEL or "WARNING"},
    "loggers": {
        # A refused request is its sender's news.
        "django.request": {"level": "ERROR"},
        # These log addresses, and a webhook's or an MCP server's may hold a key.
        "httpx2": {"level": "WARNING"},
        "mcp.client": {"level": "CRITICAL"},
        "uvicorn": {"level": "WARNING", "propagate": True},
        "uvicorn.access": {"propagate": False},
        # Two lines for every message, which would bury the rest.
        "celery.app.trace": {"level": "WARNING"},
        "celery.beat": {"level": "WARNING"},
        "celery.worker.strategy": {"level": "WARNING"},
        "mcp.server": {"level": "WARNING"},
    },
}
