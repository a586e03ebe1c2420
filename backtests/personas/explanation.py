"""Counts what became of a persona's moves, to warn of trouble and explain a run with no trades."""

from collections import Counter
from datetime import datetime
from typing import Any

from agents.personas.trading import NO_MODEL
from backtests.personas.models import BacktestDecision, PersonaRun
from risk.core.gate import Verdict

_MALFORMED = "Replies that were malformed, and placed no order"
_UNFIT = "Orders that were invalid, such as for an invented symbol"
_UNGROUNDED = "Orders refused because their evidence was not in the context"
_FORBIDDEN = "Orders that the trading policy ruled out"
_LIMITED = "Orders refused by the limits or the breaker"
_IDLE = "Orders that could do nothing"
_UNFILLED = "Orders that were cleared but did not fill"
# The engine has warnings of its own for the others.
_BEFORE_THE_GATE = (_MALFORMED, _UNFIT, _UNGROUNDED, _FORBIDDEN)
_NOTICES_SHOWN = 5


class Tally:
    def __init__(self) -> None:
        self._decisions = 0
        self._fates: Counter[str] = Counter()
        self._first_reasons: dict[str, str] = {}
        self._notices: Counter[str] = Counter()

    def count(self, decision: BacktestDecision) -> None:
        self._decisions += 1
        self._notices.update(decision.notices)
        for move in decision.moves:
            if fate := _fate_of(move):
                self._fates[fate] += 1
                self._first_reasons.setdefault(fate, move["reason"].removeprefix("model: "))

    def warnings(self) -> list[str]:
        notices = self._notices.most_common(_NOTICES_SHOWN)
        return [
            *(self._told(fate) for fate in _BEFORE_THE_GATE if fate in self._fates),
            *(f"At {n:,} of {self._decisions:,} decisions: {notice}" for notice, n in notices),
        ]

    def why_no_trades(self, run: PersonaRun, stopped_at: datetime | None) -> list[str]:
        if not run.model:
            return [NO_MODEL]
        if not self._decisions and stopped_at:
            return ["It was stopped before its first decision."]
        if not self._decisions:
            return ["There are too few bars: a decision needs a later bar on which to fill."]
        if self._fates:
            return [self._told(fate) for fate, _ in self._fates.most_common()]
        decisions = f"all {self._decisions:,} decisions" if self._decisions > 1 else "its decision"
        return [f"The model chose to hold at {decisions}. Each one has its reasoning."]

    def _told(self, fate: str) -> str:
        reason = self._first_reasons[fate].rstrip(".")
        return f"{fate}: {self._fates[fate]:,}." + (f" The first: {reason}." if reason else "")


def _fate_of(move: dict[str, Any]) -> str:
    """Empty for a plain hold."""
    verdict, reason = move["verdict"], move["reason"]
    if verdict == Verdict.ERROR:
        return _MALFORMED if reason.startswith("model:") else _UNFIT
    if not move["reached_gate"]:
        return _FORBIDDEN if reason.startswith("policy:") else _UNGROUNDED
    if verdict == Verdict.HELD:
        return _IDLE if reason else ""
    # That is told only of a run with no trades.
    return _UNFILLED if verdict == Verdict.CLEARED else _LIMITED
