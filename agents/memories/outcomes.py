"""What became of decisions, and when that was known by their account's clock."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from decimal import Decimal
from functools import cache
from typing import NamedTuple, TypeVar
from uuid import UUID

from django.db.models import Max, OuterRef, QuerySet, Subquery

from agents.memories.wording import anonymous
from brokers.core.intents import ENTRIES
from brokers.core.money import ZERO
from brokers.core.orders import Status
from brokers.models import ClosedTrade, Fill
from memory.store import MAX_TEXT, Outcome
from risk.core.gate import Verdict
from risk.models import Decision

Key = TypeVar("Key", bound=Hashable)

LEVELS_MOVED = "The stop or target was moved"
_VERDICTS = {
    Verdict.HELD: "No order was needed",
    Verdict.PROPOSED: "It was only advice, so no order was sent",
    Verdict.REFUSED: "The gate refused it",
    Verdict.HALTED: "A halt or breaker stopped it",
    Verdict.REJECTED: "It was not approved",
    Verdict.EXPIRED: "It expired",
    Verdict.VOIDED: "It was voided",
    Verdict.ERROR: "It failed",
}


class Fate(NamedTuple):
    decision: Decision
    outcome: Outcome | None


def fates_of(decisions: QuerySet[Decision]) -> Iterator[Fate]:
    """Call it in their workspace's scope. Fills are read only where a trade has closed since."""
    first_fill = Fill.objects.filter(order=OuterRef("order")).order_by("time").values("time")
    filled = decisions.annotate(filled_at=Subquery(first_fill[:1]))
    rows = list(filled.select_related("order", "book__account").order_by("agent_id", "seq"))
    trades = ClosedTrade.objects.filter(book__in={each.book_id for each in rows if each.filled_at})
    latest = trades.values_list("book", "symbol").annotate(Max("exit_time"))
    last_exits = {(book_id, symbol): time for book_id, symbol, time in latest}
    closed = cache(_outcomes_by_order)
    for each in rows:
        order, place = each.order, (each.book_id, each.symbol)
        if each.verdict == Verdict.PENDING or (order and order.is_open):
            yield Fate(each, None)
        elif order and each.filled_at:
            exited = place in last_exits and last_exits[place] >= each.filled_at
            yield Fate(each, closed(*place).get(order.id) if exited else None)
        else:
            yield Fate(each, without_a_trade(each))


def without_a_trade(decision: Decision) -> Outcome | None:
    order = decision.order
    if decision.verdict in _VERDICTS:
        what, cause = _VERDICTS[Verdict(decision.verdict)], decision.reason
    elif decision.plan and decision.verdict == Verdict.CLEARED:
        what, cause = "An executor took it over", ""
    elif order is None:
        return None
    elif order.status == Status.FILLED:
        what, cause = LEVELS_MOVED, ""
    else:
        what, cause = f"The order was {order.status}", order.cause
    # A later verdict has no time by the account's clock. The present is never too early.
    at_once = order is None and decision.expires_at is None
    known_at = decision.time if at_once else decision.book.account.clock
    text = f"{what}: {anonymous(cause).rstrip('.')}." if cause else f"{what}."
    return Outcome(text[:MAX_TEXT], known_at)


def _outcomes_by_order(book_id: UUID, symbol: str) -> dict[UUID, Outcome]:
    own = Fill.objects.filter(order__book=book_id, order__symbol=symbol).order_by("id")
    fills = list(own.values_list("order_id", "order__action", "quantity"))
    trades = ClosedTrade.objects.filter(book=book_id, symbol=symbol).order_by("id")
    return outcomes_of_fills(fills, iter(trades))


def outcomes_of_fills(
    fills: Iterable[tuple[Key, str, Decimal]], trades: Iterator[ClosedTrade]
) -> dict[Key, Outcome]:
    """An exit has its own result. An entry has its whole position's, once all of that is closed.

    Times cannot pair fills with trades, as one bar may close a position and open the next. Their
    order can: each exit's fill made one trade.
    """
    results: dict[Key, list[ClosedTrade]] = defaultdict(list)
    held, entries, exits = ZERO, set(), []
    for order_id, action, quantity in fills:
        if action in ENTRIES:
            held += quantity
            entries.add(order_id)
        elif trade := next(trades, None):
            held -= quantity
            exits.append(trade)
            results[order_id].append(trade)
            if held <= 0:
                for entry in entries:
                    results[entry] += exits
                held, entries, exits = ZERO, set(), []
    return {order_id: _result(closed) for order_id, closed in results.items()}


def _result(trades: list[ClosedTrade]) -> Outcome:
    pnl: Decimal = sum((trade.pnl for trade in trades), ZERO)
    cost = sum(trade.quantity * trade.entry_price for trade in trades)
    result = "at break-even"
    if pnl:
        share = f" ({abs(pnl / cost):.2%})" if cost else ""
        result = f"with a {'profit' if pnl > 0 else 'loss'} of {abs(pnl):,.2f}{share}"
    last = trades[-1]
    text = f"Closed {result} after fees. Exit: {last.exit_reason.rstrip('.')}."
    return Outcome(text[:MAX_TEXT], last.exit_time, pnl)
