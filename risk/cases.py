"""Gathers from the stored state all that the gate needs to judge a decision."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db.models import F

from brokers import books
from brokers.core.instruments import Instrument
from brokers.core.intents import ENTRIES, EXITS
from brokers.core.money import ONE, ZERO
from brokers.core.orders import PROTECT, SENT, Status
from brokers.models import BrokerAccount, Order, Origin, Quote
from brokers.prices import condition_of, next_open
from market.feeds.calendars import MINUTE
from market.feeds.condition import Condition
from risk.consent import has_consented
from risk.core.executors.kinds import KINDS
from risk.core.fitting import fit_order
from risk.core.gate import Case, Check, Verdict
from risk.core.planning import Plan, plan_order
from risk.decisions import intent_from
from risk.executors.state import active_in, why_taken
from risk.halt_state import halt_covering
from risk.limits import wider_envelopes
from risk.linked.checks import why_closed_to_orders, why_no_new_risk
from risk.models import Decision
from risk.usage import accounts_usage, usage_from


class Hearing:
    """`again` is the decision's own order, when one that waited is judged a second time."""

    def __init__(self, decision: Decision, autonomy: str, again: Order | None = None) -> None:
        book = self._book = decision.book
        self._origin, self._symbol = decision.origin, decision.symbol
        self._again = again.id if again else None
        self._quotes = books.quotes_of(book.account_id)
        self._marks = {symbol: quote.price for symbol, quote in self._quotes.items()}
        self._state = books.load(book)
        open_orders = books.open_orders(book.account_id)
        self._orders = [order for order in open_orders if order.id != self._again]
        self.intent = intent_from(decision.intent)
        self._executors = active_in(book.id)
        # The executor that is at work in the symbol, the one that sends this, and one to start.
        self.worker = next((each for each in self._executors if each.symbol == self._symbol), None)
        self._spender, self._starter = decision.executor_id, decision.plan
        self.unsized = again is None and self._is_sized_later(autonomy)
        self.plan = self._plan()
        self._instrument: Instrument | None = None
        cannot = "" if book.account.is_paper else self._fit_to_the_broker()
        if crowded := self._why_crowded():
            self.plan, cannot = Plan(adds_risk=self.intent.action in ENTRIES), crowded
        self.case = Case(
            self._symbol,
            self.intent.action,
            self.plan.quantity,
            self.plan.notional,
            self.plan.adds_risk,
            autonomy,
            idle=self.plan.idle,
            halt=halt_covering(book.workspace_id, book.account_id, book.agent_id),
            cannot=cannot,
            live=book.account.is_live,
        )
        if self.plan.adds_risk:
            wider = wider_envelopes(book.workspace_id, book.account_id)
            self.case = self.case._replace(
                checks=self._checks(wider),
                breaker=book.guard.breaker,
                consented=has_consented(book.workspace_id, book.guard.armed_by_id),
                unknown=self._unknown(wider),
                lot_size=(self._instrument and self._instrument.lot_size) or ONE,
            )

    @property
    def size(self) -> dict[str, Any]:
        """The order's fields that depend on the price."""
        names = ("quantity", "by_amount", "amount", "notional")
        quoted = self._quotes[self._symbol].price
        return {name: getattr(self.plan, name) for name in names} | {"quoted": quoted}

    @property
    def waits_until(self) -> datetime | None:
        """The next open, if the market is closed.

        Levels need no second look, and nor does a person's exit on paper. At a real broker it
        waits here, because sending it would take the position's stop away for the night.
        """
        action, account, symbol = self.intent.action, self._book.account, self._symbol
        exit_waits = action in EXITS and (self._origin == Origin.AGENT or not account.is_paper)
        if not (exit_waits or (action in ENTRIES and self.intent.price is None)):
            return None
        closed = condition_of(account, symbol, self._quotes.get(symbol)) == Condition.CLOSED
        return next_open(account, symbol) if closed else None

    def _is_sized_later(self, autonomy: str) -> bool:
        """A portfolio's entry may need the room that its exits are about to make.

        On paper it always waits for its fill's turn, which is when a backtest sizes it.
        """
        book, intent = self._book, self.intent
        is_signal = self._origin == Origin.AGENT and intent.amount is None and not intent.kind
        if len(book.symbols) < 2 or intent.action not in ENTRIES or not is_signal:
            return False
        if autonomy == "advisory" or self._symbol not in self._quotes:
            return False
        if autonomy == "full_auto" and book.account.is_paper:
            return True
        if any(order.book_id == book.id and order.is_exit for order in self._orders):
            return True
        exits = Decision.objects.filter(book=book, action__in=EXITS, verdict=Verdict.PENDING)
        return autonomy == "approval" and exits.exists()

    def _why_crowded(self) -> str:
        """A position has one stop, so an executor shares its symbol with no other's entries."""
        symbol, starter, worker = self._symbol, self._starter, self.worker
        if worker and worker.id != self._spender and (starter or self.intent.action in ENTRIES):
            return why_taken(worker)
        if starter is None:
            return ""
        own = (o for o in self._orders if (o.book_id, o.symbol) == (self._book.id, symbol))
        if any(order.is_entry or order.is_exit for order in own):
            return f"executor: an order for {symbol} is still open"
        if symbol in self._state.positions and KINDS[starter.kind].logic.manages:
            return f"executor: it starts flat, and there is a position in {symbol}. Close it first"
        return ""

    def _fit_to_the_broker(self) -> str:
        """Gives the reason why the broker could not take it, if there is one."""
        account, symbol = self._book.account, self._symbol
        listing = account.listings.filter(symbol=symbol).first()
        objection = ""
        if listing and symbol in self._marks and not self.plan.idle:
            self._instrument = listing.instrument
        if listing and self._instrument and not self.unsized:
            position = (self._state.positions.get(symbol), self._marks[symbol], self._book.terms)
            self.intent, self.plan, objection = fit_order(
                self.intent, self.plan, *position, listing.instrument, account.abilities
            )
        # A plan is never sent whole. Each of its orders is fitted in its turn.
        return why_closed_to_orders(account) or ("" if self._starter else objection)

    def _plan(self) -> Plan:
        symbol, book = self._symbol, self._book
        if symbol not in self._quotes and self.intent.action in ENTRIES:
            return Plan(adds_risk=True)
        own = [order for order in self._orders if order.book_id == book.id]
        if self.intent.kind == PROTECT:  # A position keeps its stop while its exit waits.
            own = [order for order in own if order.status in SENT]
        # An order, unlike a signal, means its quantity whatever the book's sizing.
        is_exact = self._origin == Origin.PERSON or self.intent.kind
        being_entered: dict[str, Decimal] = defaultdict(Decimal)
        for order in own:
            if order.is_entry and (order.symbol == symbol or not order.is_unsized):
                being_entered[order.symbol] += order.notional
        for executor in self._executors:
            if executor.reserved and executor.id != self._spender:
                being_entered[executor.symbol] += executor.reserved
        return plan_order(
            self.intent,
            symbol,
            self._state,
            self._marks,
            replace(book.terms, sizing="signal") if is_exact else book.terms,
            being_entered=being_entered,
            being_exited=sum((o.left for o in own if o.symbol == symbol and o.is_exit), ZERO),
            unsized=self.unsized,
            beside_entries=self._spender is not None,
        )

    def _checks(self, wider: dict[str, Any]) -> tuple[Check, ...]:
        """A wider envelope binds each book alone, and all of them together."""
        book = self._book
        at = (book.account.clock, self._symbol, self._again, self._spender)
        entering = [each for each in self._orders if each.book_id == book.id and each.is_entry]
        own = usage_from(book, self._state, self._marks, entering, self._executors, *at)
        if self._starter:
            own = own._replace(executors=Decimal(len(self._executors) + 1))
        checks = [Check("agent", book.guard.envelope, own)]
        if book.guard.playbook_limits and self._origin != Origin.PERSON:
            checks.append(Check("playbook", book.guard.playbook_limits, own))
        for whose, envelope in wider.items():
            everywhere = BrokerAccount.objects.within(book.workspace_id)
            total = accounts_usage([book.account] if whose == "account" else everywhere, *at)
            checks += [Check(whose, envelope, total), Check(whose, envelope, own)]
        if self.unsized:
            return tuple(check._replace(usage=check.usage.unspent()) for check in checks)
        return tuple(checks)

    def _unknown(self, wider: dict[str, Any]) -> str:
        """What the gate would need to know, and cannot."""
        symbol, is_linked = self._symbol, not self._book.account.is_paper
        if is_linked and (cause := why_no_new_risk(self._book, symbol, self._orders)):
            return cause
        if symbol not in self._quotes:
            return f"price: {symbol} has none yet"
        if is_linked and self._instrument is None:
            return f"instrument: the broker has yet to give the rules of {symbol}"
        if any(order.status == Status.UNKNOWN and order.symbol == symbol for order in self._orders):
            return f"unknown_order: an order for {symbol} is unaccounted for"
        for quote in self._quotes_relied_on(wider):
            if condition_of(quote.account, quote.symbol, quote) == Condition.QUIET:
                since = f"{quote.time + MINUTE:%Y-%m-%d %H:%M} UTC"
                return f"feed: {quote.symbol} has had no price since {since}"
        return ""

    def _quotes_relied_on(self, wider: dict[str, Any]) -> list[Quote]:
        """The symbol's, and those of every position that counts toward a limit."""
        book = self._book
        quotes = [self._quotes[each] for each in (self._symbol, *self._state.positions)]
        for quote in quotes:
            quote.account = book.account
        if wider:
            held = Quote.objects.within(book.workspace_id).filter(
                account__books__positions__symbol=F("symbol"), account__books__is_external=False
            )
            held = held if "workspace" in wider else held.filter(account=book.account)
            quotes += held.select_related("account").distinct()
        return quotes
