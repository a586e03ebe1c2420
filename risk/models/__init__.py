from risk.models.controls import Consent, Disclaimer, Guard, Halt, HaltScope, Limits, PlatformHalt
from risk.models.records import DailyEquity, Decision, LedgerEntry, Notice

__all__ = [
    "Consent",
    "DailyEquity",
    "Decision",
    "Disclaimer",
    "Guard",
    "Halt",
    "HaltScope",
    "LedgerEntry",
    "Limits",
    "Notice",
    "PlatformHalt",
]
