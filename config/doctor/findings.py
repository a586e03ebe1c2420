from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    WARNING = "warning"
    PROBLEM = "problem"


class Finding(NamedTuple):
    status: Status
    detail: str
    fix: str = ""


def ok(detail: str) -> Finding:
    return Finding(Status.OK, detail)


def skipped(reason: str) -> Finding:
    return Finding(Status.SKIPPED, reason)


def warning(detail: str, fix: str) -> Finding:
    return Finding(Status.WARNING, detail, fix)


def problem(detail: str, fix: str) -> Finding:
    return Finding(Status.PROBLEM, detail, fix)
