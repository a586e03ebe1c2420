"""The one judge of orders: halts, then autonomy, then the breaker, then the envelopes."""

from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple

from brokers.core.intents import ENTRIES
from brokers.core.money import ONE
from risk.core.envelope import Envelope, Usage, entry_breaches, missing_limits

AUTONOMIES = ("advisory", "approval", "full_auto")
_AMOUNTS = ("quantity", "notional", "lot_size")


class Verdict(StrEnum):
    HELD = "held"
    PROPOSED = "proposed"
    PENDING = "pending"
    CLEARED = "cleared"
    REFUSED = "refused"
    HALTED = "halted"
    REJECTED = "rejected"
    EXPIRED = "expired"
    VOIDED = "voided"
    ERROR = "error"


class Ruling(NamedTuple):
    verdict: Verdict
    reason: str = ""


class Check(NamedTuple):
    """An envelope, whose it is, and the usage that it is held against."""

    whose: str
    envelope: Envelope
    usage: Usage


class Case(NamedTuple):
    """All that a ruling depends on, so that the ledger can replay it.

    `autonomy` is the agent's, or `approved`, `person` or `system`. `idle` says why there is no
    order to send, `unknown` what could not be found out, and `cannot` why the broker could not
    take it.
    """

    symbol: str
    action: str
    quantity: Decimal
    notional: Decimal
    adds_risk: bool
    autonomy: str
    checks: tuple[Check, ...] = ()
    idle: str = ""
    halt: str = ""
    breaker: str = ""
    consented: bool = False
    unknown: str = ""
    lot_size: Decimal = ONE
    cannot: str = ""
    live: bool = False

    def to_json(self) -> dict[str, Any]:
        checks = [
            [whose, envelope, {name: str(value) for name, value in usage._asdict().items()}]
            for whose, envelope, usage in self.checks
        ]
        amounts = {name: str(getattr(self, name)) for name in _AMOUNTS}
        return self._asdict() | amounts | {"checks": checks}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Case":
        checks = tuple(
            Check(whose, envelope, Usage(**{name: Decimal(text) for name, text in usage.items()}))
            for whose, envelope, usage in data["checks"]
        )
        amounts = {name: Decimal(data[name]) for name in _AMOUNTS if name in data}
        values: dict[str, Any] = {**data, **amounts, "checks": checks}
        return cls(**values)


def judge(case: Case) -> Ruling:
    # People and the system may always reduce, so that a halt never traps a position.
    if case.halt and (case.adds_risk or case.autonomy not in ("person", "system")):
        return Ruling(Verdict.VOIDED, case.halt)
    if case.autonomy == "advisory" and case.idle != "hold":
        return Ruling(Verdict.PROPOSED, _advice(case))
    if case.idle:
        return Ruling(Verdict.HELD, case.idle)
    ruling = _on_risk(case)
    if ruling.verdict == Verdict.CLEARED and case.autonomy == "approval":
        return Ruling(Verdict.PENDING)
    return ruling


def _on_risk(case: Case) -> Ruling:
    if case.cannot:
        return Ruling(Verdict.REFUSED, case.cannot)
    if not case.adds_risk:
        return Ruling(Verdict.CLEARED)
    if case.autonomy == "system":
        return Ruling(Verdict.REFUSED, "reduce_only: a system order may not add risk")
    if case.autonomy == "full_auto" and not case.consented:
        return Ruling(Verdict.REFUSED, "consent: accept the current risk disclaimer")
    needs_envelope = case.live or case.autonomy == "full_auto"
    if needs_envelope and (missing := missing_limits(*(each.envelope for each in case.checks))):
        needy = "real money" if case.live else "full auto"
        return Ruling(Verdict.REFUSED, f"envelope: {needy} needs {', '.join(missing)}")
    if case.breaker:
        return Ruling(Verdict.HALTED, case.breaker)
    if case.unknown:
        return Ruling(Verdict.REFUSED, case.unknown)
    breaches: dict[str, str] = {}
    for whose, envelope, usage in case.checks if case.action in ENTRIES else ():
        found = entry_breaches(
            envelope, usage, case.symbol, case.quantity, case.notional, case.lot_size
        )
        for name, figures in found.items():
            breaches.setdefault(name, f"{name} ({whose}): {figures}")
    return (
        Ruling(Verdict.REFUSED, "; ".join(breaches.values()))
        if breaches
        else Ruling(Verdict.CLEARED)
    )


def _advice(case: Case) -> str:
    if case.idle:
        return case.idle
    ruling = _on_risk(case)
    if ruling.verdict == Verdict.CLEARED:
        return "The envelope would have cleared it"
    return f"It would have been refused. {ruling.reason}"
