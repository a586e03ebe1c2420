from risk.executors.models import Executor, ExecutorFill
from risk.models.controls import (
    Consent,
    Disclaimer,
    Guard,
    Halt,
    HaltScope,
    LimitChange,
    Limits,
    PlatformHalt,
    SecondPersonRule,
)
from risk.models.records import DailyEquity, Decision, LedgerBookmark, LedgerEntry, Notice

__all__ = [
    "Consent",
    "DailyEquity",
    "Decision",
    "Disclaimer",
    "Executor",
    "ExecutorFill",
    "Guard",
    "Halt",
    "HaltScope",
    "LedgerBookmark",
    "LedgerEntry",
    "LimitChange",
    "Limits",
    "Notice",
    "PlatformHalt",
    "SecondPersonRule",
]
