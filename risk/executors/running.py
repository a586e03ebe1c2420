"""Steps an account's executors. Call it under the trading lock, with the prices caught up.

A step's orders and the memory of them are one transaction, so a crash repeats neither.
"""

import logging
from typing import Any

from django.db import InterfaceError, OperationalError, transaction

from accounts.errors import OUR_OWN_FAULT
from accounts.events import announce
from accounts.statements import select, update
from brokers import books
from brokers.core.intents import ENTRIES, Intent
from brokers.core.orders import Status
from brokers.models import Book, BrokerAccount, Order, Origin, Quote
from brokers.prices import condition_of
from market.core.times import from_datetime
from market.feeds.condition import Condition
from risk.admission import foresee_for, propose
from risk.core.executors.desk import Child, Desk
from risk.core.executors.kinds import logic_of
from risk.core.executors.logic import Memory
from risk.core.gate import Verdict
from risk.decisions import reason_in_words, take_back
from risk.dispatch import dispatch_later, dispatch_paper, settle_cancellations
from risk.executors.ending import end_executor
from risk.executors.models import Executor, ExecutorStatus
from risk.executors.state import active_on, set_status

logger = logging.getLogger(__name__)

_KEPT = ("memory", "slots", "seen", "closed_by", "reserved", "reason")


def advance(account: BrokerAccount) -> None:
    """And sends what they ask for."""
    if not step_executors(account):
        return
    if account.is_paper:
        dispatch_paper(account.workspace_id, account.id)
    else:
        dispatch_later(account)


def step_executors(account: BrokerAccount) -> bool:
    """True if there is something to send. On paper, each steps once a bar, as in a backtest."""
    executors = active_on(account.id)
    quotes = books.quotes_of(account.id) if executors else {}
    has_acted = False
    for executor in executors:
        quote = quotes.get(executor.symbol)
        if quote is None or (account.is_paper and executor.seen == quote.time):
            continue
        executor.book = books.fresh_book(executor.book_id, account)
        try:
            with transaction.atomic():
                has_acted |= _step(executor, quote)
        except (OperationalError, InterfaceError):
            raise
        except Exception:  # It must hold up no other order, and no kill.
            logger.exception("Executor %s failed", executor.id)
            end_executor(Executor.objects.get(pk=executor.pk), OUR_OWN_FAULT, ExecutorStatus.FAILED)
            has_acted = True
    return has_acted


def venue_of(book: Book, symbol: str) -> dict[str, Any]:
    """The fields of a Desk that depend on the book's position and broker."""
    account = book.account
    seen: dict[str, Any] = {"held": books.load(book).positions.get(symbol)}
    if not account.is_paper and (listing := account.listings.filter(symbol=symbol).first()):
        abilities = account.abilities
        can_rest = "limit" in abilities.kinds and not abilities.one_side_at_a_time
        seen |= {"tick": listing.instrument.tick, "can_rest": can_rest}
    return seen


def _step(executor: Executor, quote: Quote) -> bool:
    before = [getattr(executor, name) for name in ("memory", "reserved", "reason")]
    logic = logic_of(executor.kind, executor.settings, Memory.model_validate(executor.memory))
    desk = _AccountDesk(executor, quote)
    logic.step(desk)
    executor.memory = logic.memory.model_dump(mode="json", exclude_defaults=True)
    executor.slots = {slot: str(order.id) for slot, order in desk.orders.items()}
    executor.seen, executor.closed_by = quote.time, ""
    executor.reserved, executor.reason = logic.reserved(desk), desk.obstacle
    update(executor, *_KEPT)
    if logic.is_over and (ending := logic.memory.ending):
        failed = ending.code == "failed"
        status = ExecutorStatus.FAILED if failed else ExecutorStatus.COMPLETED
        set_status(executor, status, ending.cause)
    elif before != [executor.memory, executor.reserved, executor.reason]:
        announce(executor.workspace_id, "trading")
    return desk.has_acted


class _AccountDesk(Desk):
    def __init__(self, executor: Executor, quote: Quote) -> None:
        account = executor.book.account
        super().__init__(
            from_datetime(account.clock),
            quote.price,
            closed_by=executor.closed_by,
            is_current=condition_of(account, quote.symbol, quote) == Condition.CURRENT,
            **venue_of(executor.book, executor.symbol),
        )
        self._executor, self.has_acted, self.obstacle = executor, False, ""
        self.orders: dict[str, Order] = {}
        slots = {order_id: slot for slot, order_id in executor.slots.items()}
        for order in select(Order, "id = ANY(%s::text[]::uuid[]) ORDER BY created_at", [*slots]):
            if order.is_open:
                self._note(slots[str(order.id)], order)
            else:
                self.ended.append(_child(slots[str(order.id)], order))

    def send(self, slot: str, intent: Intent) -> str:
        assert slot not in self.orders
        executor, book = self._executor, self._executor.book
        if executor.reason:  # One refusal is on record. The next would only repeat it.
            ruling = foresee_for(executor, intent, slot)
            if ruling.verdict != Verdict.CLEARED:
                self.obstacle = reason_in_words(ruling)
                return self.obstacle
        intent = intent._replace(reason=_purpose(executor, slot, intent))
        own: dict[str, Any] = {"executor": executor, "slot": slot, "approved": True}
        decision = propose(book, executor.symbol, intent, Origin.AGENT, **own)
        if decision.order is None:
            self.obstacle = decision.reason or decision.verdict
            return self.obstacle
        self.has_acted = True
        self._note(slot, decision.order)
        return ""

    def cancel(self, slot: str) -> None:
        order = self.orders[slot]
        if not order.cancel_requested:
            self.has_acted = True
            take_back(order, "Its executor no longer needed it")
        if self._executor.book.account.is_paper:
            settle_cancellations(self._executor.book.account)
            order.refresh_from_db()
        if not order.is_open:
            del self.orders[slot], self.working[slot]

    def _note(self, slot: str, order: Order) -> None:
        self.orders[slot], self.working[slot] = order, _child(slot, order)


def _child(slot: str, order: Order) -> Child:
    return Child(
        slot, order.action, Status(order.status), order.filled, order.stop_loss, order.cause
    )


def _purpose(executor: Executor, slot: str, intent: Intent) -> str:
    if intent.action == "hold":
        return f"{executor} moves its levels"
    return f"{executor}, {'entry ' if intent.action in ENTRIES else ''}{slot}"
