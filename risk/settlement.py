"""Brings what a broker did into our books. Doing it twice changes nothing."""

from datetime import date
from decimal import Decimal
from uuid import UUID

from accounts.locks import trading_lock
from accounts.statements import insert, update
from brokers import books
from brokers.core import events
from brokers.core.book import LONG, SHORT, Trade
from brokers.core.book import Book as Accounting
from brokers.core.intents import ENTRIES
from brokers.core.money import ZERO
from brokers.core.orders import CARRY, SENT, Execution, Report, Status
from brokers.models import Book, BrokerAccount, Fill, Order, Origin
from brokers.paper import PaperBroker
from market.core.times import from_datetime, to_datetime
from risk import ledger
from risk.admission import propose
from risk.breakers import mark_books, review_breaker, with_guard
from risk.core.watch import Watch
from risk.decisions import create_order, intent_from, move_order, tell
from risk.executors.crediting import credit

_LEVELS = ("stop_loss", "take_profit")


def reconcile(
    account: BrokerAccount,
    day: date | None = None,
    marks: dict[str, Decimal] | None = None,
    *,
    marking: bool = True,
) -> bool:
    """A paper account. True if there were fills, after which the books have been marked."""
    broker = PaperBroker(account)
    with trading_lock(account.workspace_id):
        stored = books.fresh_account(account.id)
        account.last_execution, account.played_to = stored.last_execution, stored.played_to
        sent = {o.client_id: o for o in books.open_orders(account.id) if o.status in SENT}
        executions = broker.executions(account.last_execution)
        for execution in executions:
            if execution.action == CARRY:
                _book_carry(account, execution)
                continue
            if order := sent.get(execution.client_id):
                order.book = books.fresh_book(order.book_id, account)
            else:
                order = unasked_order(account, execution, Origin.SYSTEM)
            book_fill(order, execution)
        reports = broker.look_up([order.as_request() for order in sent.values()])
        for client_id, report in reports.items():
            take_report(sent[client_id], report)
        if executions:
            account.last_execution = executions[-1].id
            update(account, "last_execution")
            if marking:
                mark_books(account, marks or books.marks_of(account), day)
    return bool(executions)


def _book_carry(account: BrokerAccount, charge: Execution) -> None:
    book = books.fresh_book(UUID(charge.book), account)
    state = books.load(book)
    state.receive(charge.symbol, -charge.fee)
    books.store(book, state, charge.symbol)
    paid = {"symbol": charge.symbol, "amount": -charge.fee, "cause": "borrowing and funding"}
    ledger.append(book.workspace_id, "payment", book=book.id, **paid)


def take_report(order: Order, report: Report) -> None:
    if not move_order(order, report.status, report.cause):
        return
    if order.status == Status.FILLED and order.action == "hold":
        moved = {name: level for name in _LEVELS if (level := getattr(order, name)) is not None}
        order.book.positions.filter(symbol=order.symbol).update(**moved)
    elif order.status == Status.CANCELLED and order.replacement and not order.filled:
        propose(order.book, order.symbol, intent_from(order.replacement), Origin.PERSON)
    elif order.status in (Status.REJECTED, Status.CANCELLED) and order.origin == Origin.AGENT:
        time, code = from_datetime(order.account.clock), report.cause or order.status
        tell(order.book, events.Refusal(time, order.symbol, order.action, code, order.cause))


def book_execution(book: Accounting, execution: Execution, reason: str) -> Trade | None:
    amounts = (execution.quantity, execution.price, execution.fee, execution.time)
    if execution.action in ENTRIES:
        direction = LONG if execution.action == "buy" else SHORT
        book.enter(execution.symbol, direction, *amounts, reason, execution.rate)
        return None
    return book.exit(execution.symbol, *amounts, reason or "signal", execution.rate)


def book_fill(order: Order, execution: Execution, gone: Decimal = ZERO) -> None:
    """In the order's book. `gone` is what the order also filled, and the book did not get."""
    book, symbol = order.book, execution.symbol
    state = books.load(book)
    was_flat = symbol not in state.positions
    trade = book_execution(state, execution, execution.level or order.reason)
    held = state.positions.get(symbol)
    if held and not trade and not (order.filled and held.quantity > execution.quantity):
        held.stop_loss = order.stop_loss or held.stop_loss
        held.take_profit = order.take_profit or held.take_profit
    books.store(book, state, symbol)
    ledger.append(order.workspace_id, "fill", **execution._asdict())
    if trade:
        books.store_trade(book, trade)
        watch = Watch.from_json(with_guard(book).guard.watch)
        watch.note_trade(trade.pnl, continued=bool(order.filled))
        review_breaker(book.guard, watch, len(state.positions))
    fill = note_fill(order, execution._replace(quantity=execution.quantity + gone))
    credit(order, fill, trade, held, was_flat=was_flat)
    tell_of_fill(book, state, execution, trade)


def note_fill(order: Order, execution: Execution) -> Fill:
    fill = insert(
        Fill(
            workspace_id=order.workspace_id,
            account_id=order.account_id,
            order=order,
            execution_id=execution.id,
            quantity=execution.quantity,
            price=execution.price,
            fee=execution.fee,
            time=to_datetime(execution.time),
        )
    )
    order.filled += execution.quantity
    if order.by_amount:
        order.quantity = order.filled
    update(order, "filled", "quantity")
    return fill


def tell_of_fill(book: Book, state: Accounting, execution: Execution, trade: Trade | None) -> None:
    if book.is_external:
        return
    held = state.positions.get(execution.symbol)
    amounts = (execution.quantity, execution.price, execution.fee)
    after = (held.signed_quantity if held else ZERO, state.cash)
    told = events.Fill(execution.time, execution.symbol, execution.action, *amounts, *after)
    tell(book, told._replace(exit_reason=trade.exit_reason, pnl=trade.pnl) if trade else told)


def unasked_order(account: BrokerAccount, execution: Execution, origin: Origin) -> Order:
    """For a fill that no order of ours made: a position's own stop or target, or a manual trade."""
    reason = execution.level or "manual"
    return create_order(
        workspace_id=account.workspace_id,
        account=account,
        book_id=UUID(execution.book),
        client_id=f"{reason}-{execution.id}",
        origin=origin,
        symbol=execution.symbol,
        action=execution.action,
        kind={"stop_loss": "stop", "take_profit": "limit"}.get(reason, "market"),
        quantity=execution.quantity,
        reason=reason,
        time=to_datetime(execution.time),
        status=Status.FILLED,
    )
