"""Puts a backtest's signals through the gate and the breaker that a paper run has."""

from collections import Counter, deque
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from brokers.core.events import Refusal
from brokers.core.intents import Intent
from brokers.core.money import ZERO, to_decimal
from brokers.core.simulator import Simulator
from market.core.times import MICROSECONDS_PER_SECOND, to_datetime
from risk.core.breaker import causes_to_trip
from risk.core.envelope import Envelope, Usage
from risk.core.gate import Case, Check, Verdict, judge
from risk.core.goals import Goal
from risk.core.planning import plan_order
from risk.core.watch import Watch

_HOUR = 3_600 * MICROSECONDS_PER_SECOND


class RiskRules(NamedTuple):
    envelope: Envelope
    goals: Sequence[Goal] = ()


class BacktestGate:
    """For one symbol. Nobody is there to reset the breaker, so once tripped it stays so."""

    def __init__(self, rules: RiskRules, simulator: Simulator) -> None:
        self._rules, self._simulator = rules, simulator
        self._watch = Watch.opening(simulator.terms.capital)
        self._breaker = ""
        self._tripped_at = self._time = 0
        self._marks: dict[str, Decimal] = {}
        self._order_times: deque[int] = deque()
        self._refusals: Counter[str] = Counter()

    def mark(self, time: int, symbol: str, close: float) -> None:
        """After each of the bar's rounds of fills."""
        self._time, self._marks = time, {symbol: to_decimal(close)}
        for trade in self._simulator.trades[self._watch.trades :]:
            self._watch.note_trade(trade.pnl)
            self._review()
        self._watch.mark(to_datetime(time).date(), self._simulator.book.equity(self._marks))
        self._review()

    def admits(self, symbol: str, intent: Intent) -> bool:
        simulator, watch = self._simulator, self._watch
        plan = plan_order(intent, symbol, simulator.book, self._marks, simulator.terms)
        if plan.idle:
            return True  # The simulator counts it among the ignored.
        while self._order_times and self._order_times[0] <= self._time - _HOUR:
            self._order_times.popleft()
        # An entry is planned only while flat, so there is no exposure yet.
        counts = (Decimal(len(self._order_times)), Decimal(watch.consecutive_losses))
        usage = Usage(watch.equity, watch.day_start_equity, ZERO, ZERO, ZERO, *counts)
        order = (symbol, intent.action, plan.quantity, plan.notional, plan.adds_risk)
        checks = (Check("agent", self._rules.envelope, usage),)
        verdict, reason = judge(Case(*order, "approved", checks, breaker=self._breaker))
        if verdict != Verdict.CLEARED:
            simulator.events.append(Refusal(self._time, symbol, intent.action, verdict, reason))
            self._refusals["the breaker" if self._breaker else reason.partition(" ")[0]] += 1
        elif intent.action != "hold":
            self._order_times.append(self._time)
        return verdict == Verdict.CLEARED

    def warnings(self) -> list[str]:
        lines = [f"Signals refused by {name}: {count:,}." for name, count in self._refusals.items()]
        if self._breaker:
            moment = to_datetime(self._tripped_at).isoformat()
            lines.insert(0, f"The breaker tripped at {moment}, on {self._breaker}.")
        return lines

    def _review(self) -> None:
        held = len(self._simulator.book.positions)
        causes = causes_to_trip(self._watch, [self._rules.envelope], self._rules.goals, held)
        if causes and not self._breaker:
            self._breaker, self._tripped_at = "; ".join(causes.values()), self._time
