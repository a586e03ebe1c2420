"""One line for each record, with the ids of its request, run and decision, and without secrets."""

import logging
import os
import re
from datetime import UTC, datetime
from functools import cache
from typing import Any

from pythonjsonlogger.json import JsonFormatter

from accounts.log_context import log_ids

# Of a record's extras, only these are written. A library's may hold a whole request.
FIELDS = (
    *("request_id", "task", "workspace_id", "agent_id", "run_id", "decision_id", "order_id"),
    *("method", "path", "status", "milliseconds"),
)
_HIDDEN = "[hidden]"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_SECRET = re.compile(
    "|".join(
        [
            r"(?<=://)[^/\s]+(?=@)",  # A login in an address.
            r"(?<=[\w/]\?)[\w.%-]+=[^\s'\"]+",  # A query.
            r"(?<=Bearer )[\w.~+/=-]+",
            r"\b(?:th|whsec)_[\w+/=]{32,}",
            # The secret step of a signal's, an invitation's or a password reset's path.
            rf"(?<=/)(?!{_UUID})(?=[\w:%-]*\d)[\w:%-]{{32,}}(?![\w.:%-]*\.py)",
        ]
    )
)
_SECRET_VARIABLE = re.compile(r"(KEYS?|SECRET|TOKEN|PASSWORD|WEBHOOK)$")
_SHORTEST_SECRET = 12


class JsonLines(JsonFormatter):
    def add_fields(self, log_data: dict[str, Any], record: logging.LogRecord, *_: Any) -> None:
        log_data.update(
            time=datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            level=record.levelname,
            logger=record.name,
            message=without_secrets(record.getMessage()),
            **_fields_of(record),
        )
        if record.exc_info:
            log_data["exception"] = without_secrets(str(self.formatException(record.exc_info)))


class TextLines(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = "".join(f" {name}={value}" for name, value in _fields_of(record).items())
        return super().formatMessage(record) + fields

    def format(self, record: logging.LogRecord) -> str:
        return without_secrets(super().format(record))


def without_secrets(text: str) -> str:
    """The last defence, for what a library puts in an error. Our own lines hold none."""
    for secret in _own_secrets():
        text = text.replace(secret, _HIDDEN)
    return _SECRET.sub(_HIDDEN, text)


@cache
def _own_secrets() -> list[str]:
    return [
        part
        for name, value in os.environ.items()
        if _SECRET_VARIABLE.search(name)
        for part in value.replace(",", " ").split()
        if len(part) >= _SHORTEST_SECRET
    ]


def _fields_of(record: logging.LogRecord) -> dict[str, Any]:
    error = record.exc_info[1] if record.exc_info else None
    known = {**log_ids(), **getattr(error, "log_ids", {}), **vars(record)}
    return {
        name: value if isinstance(value, int) else without_secrets(str(value))
        for name in FIELDS
        if (value := known.get(name)) is not None
    }
