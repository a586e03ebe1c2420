"""Puts a backtest's signals through the gate and the breaker that a paper run has."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from brokers.core.events import Refusal
from brokers.core.fills import Bar
from brokers.core.intents import ENTRIES, Intent
from brokers.core.money import ZERO, to_decimal
from brokers.core.simulator import Simulator
from market.core.times import MICROSECONDS_PER_SECOND, to_datetime
from risk.core.breaker import causes_to_trip
from risk.core.envelope import Envelope, Usage
from risk.core.gate import Case, Check, Ruling, Verdict, judge
from risk.core.goals import Goal
from risk.core.planning import Plan, plan_order
from risk.core.watch import Watch

_HOUR = 3_600 * MICROSECONDS_PER_SECOND


class RiskRules(NamedTuple):
    envelope: Envelope
    goals: Sequence[Goal] = ()


class BacktestGate:
    """Nobody is there to reset the breaker, so once tripped it stays so."""

    def __init__(self, rules: RiskRules, simulator: Simulator, symbols: int = 1) -> None:
        self._rules, self._simulator = rules, simulator
        terms = simulator.terms
        self._terms = replace(terms, max_positions=terms.max_positions or symbols)
        self.watch = Watch.opening(terms.capital)
        self.breaker = ""
        self.marks: dict[str, Decimal] = {}
        self._tripped_at = self._time = self._noted = 0
        # The notional of each symbol's latest cleared order.
        self._cleared: dict[str, Decimal] = {}
        self._order_times: deque[int] = deque()
        self._refusals: Counter[str] = Counter()
        self._is_portfolio = symbols > 1

    def mark(self, time: int, bars: Iterable[Bar]) -> None:
        """After each of the step's rounds of fills."""
        self._time, simulator = time, self._simulator
        self.marks.update((bar.symbol, to_decimal(bar.close)) for bar in bars)
        for place in range(self._noted, len(simulator.trades)):
            self.watch.note_trade(
                simulator.trades[place].pnl, continued=place in simulator.continued
            )
            self._review()
        self._noted = len(simulator.trades)
        self.watch.mark(to_datetime(time).date(), self._simulator.book.equity(self.marks))
        self._review()

    @property
    def is_behind(self) -> bool:
        """Whether the step's close may have filled something since it was marked."""
        simulator = self._simulator
        return simulator.terms.fill == "close" or self._noted < len(simulator.trades)

    def admits(self, symbol: str, intent: Intent) -> bool:
        """A code agent's signal. With several symbols, an entry is sized only as it is to fill."""
        unsized = self._is_portfolio and intent.action in ENTRIES
        if unsized:
            self._simulator.may_enter = self._admits_at_the_fill
        return self._passes(symbol, intent, unsized=unsized)

    def _admits_at_the_fill(self, time: int, symbol: str, intent: Intent) -> bool:
        simulator = self._simulator
        for each in (symbol, *simulator.book.positions):
            self.marks[each] = to_decimal(simulator.marks[each])
        self.mark(time, ())
        return self._passes(symbol, intent, unsized=False)

    def _passes(self, symbol: str, intent: Intent, *, unsized: bool) -> bool:
        """An idle signal goes on too, for the simulator to count among the ignored."""
        _, (verdict, reason) = self.hear(symbol, intent, unsized=unsized)
        if verdict in (Verdict.CLEARED, Verdict.HELD):
            return True
        self._simulator.events.append(Refusal(self._time, symbol, intent.action, verdict, reason))
        return False

    def hear(self, symbol: str, intent: Intent, *, unsized: bool = False) -> tuple[Plan, Ruling]:
        """Submit what it clears before the next hearing, which counts the orders that wait."""
        simulator = self._simulator
        waiting = () if simulator.may_enter else simulator.pending.items()
        spoken_for = {each: self._cleared[each] for each, sent in waiting if sent.action in ENTRIES}
        plan = plan_order(
            *(intent, symbol, simulator.book, self.marks, self._terms),
            being_entered=spoken_for,
            being_exited=simulator.being_exited(symbol),
            unsized=unsized,
        )
        if plan.idle:
            return plan, Ruling(Verdict.HELD, plan.idle)
        order = (symbol, intent.action, plan.quantity, plan.notional, plan.adds_risk)
        usage = self._usage(symbol, spoken_for.values())
        checks = (Check("agent", self._rules.envelope, usage.unspent() if unsized else usage),)
        ruling = judge(Case(*order, "approved", checks, breaker=self.breaker))
        if ruling.verdict != Verdict.CLEARED:
            self._refusals["the breaker" if self.breaker else ruling.reason.partition(" ")[0]] += 1
            return plan, ruling
        self._cleared[symbol] = plan.notional
        if intent.action != "hold" and not unsized:
            self._order_times.append(self._time)
        return plan, ruling

    def warnings(self) -> list[str]:
        lines = [f"Signals refused by {name}: {count:,}." for name, count in self._refusals.items()]
        if self.breaker:
            moment = to_datetime(self._tripped_at).isoformat()
            lines.insert(0, f"The breaker tripped at {moment}, on {self.breaker}.")
        return lines

    def _usage(self, symbol: str, being_entered: Iterable[Decimal]) -> Usage:
        while self._order_times and self._order_times[0] <= self._time - _HOUR:
            self._order_times.popleft()
        book, watch = self._simulator.book, self.watch
        held = book.positions[symbol].quantity if symbol in book.positions else ZERO
        return Usage(
            equity=watch.equity,
            day_start_equity=watch.day_start_equity,
            exposure=book.gross_exposure(self.marks) + sum(being_entered, ZERO),
            symbol_exposure=held * self.marks[symbol],
            symbol_quantity=held,
            orders_last_hour=Decimal(len(self._order_times)),
            consecutive_losses=Decimal(watch.consecutive_losses),
        )

    def _review(self) -> None:
        held = len(self._simulator.book.positions)
        causes = causes_to_trip(self.watch, [self._rules.envelope], self._rules.goals, held)
        if causes and not self.breaker:
            self.breaker, self._tripped_at = "; ".join(causes.values()), self._time
