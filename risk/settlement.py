"""Brings what the broker did into our books. Doing it twice changes nothing."""

from datetime import date
from uuid import UUID

from accounts.locks import trading_lock
from brokers import books
from brokers.core import events
from brokers.core.book import LONG, SHORT, Book, Trade
from brokers.core.intents import ENTRIES
from brokers.core.money import ZERO
from brokers.core.orders import Execution, OrderReport, Status
from brokers.interface import Broker
from brokers.models import BrokerAccount, Fill, Order, Origin
from market.core.times import from_datetime, to_datetime
from risk import ledger
from risk.breakers import mark_books, review_breaker
from risk.core.watch import Watch
from risk.decisions import create_order, move_order, tell

_SENT = (Status.SENDING, Status.UNKNOWN, Status.WORKING)


def reconcile(account: BrokerAccount, broker: Broker, day: date | None = None) -> bool:
    """True if there were fills. They change equity, so the books have then been marked."""
    with trading_lock(account.workspace_id):
        account.refresh_from_db(fields=["last_execution"])
        sent = list(account.orders.filter(status__in=_SENT).values_list("client_id", flat=True))
    # Statuses first: any fill behind a status is then among the executions.
    reports = {client_id: broker.look_up(client_id) for client_id in sent}
    executions = broker.executions(account.last_execution)
    with trading_lock(account.workspace_id):
        if account.replay_id:
            account.refresh_from_db(fields=["played_to"])
        for execution in executions:
            if not account.fills.filter(execution_id=execution.id).exists():
                _apply(account, execution)
        for order in account.orders.filter(client_id__in=sent):
            if report := reports[order.client_id]:
                take_report(order, report)
        if executions:
            mark_books(account, books.marks_of(account), day)
    return bool(executions)


def take_report(order: Order, report: OrderReport) -> None:
    if not move_order(order, report.status, report.cause):
        return
    if order.status == Status.FILLED and order.action == "hold":
        levels = {name: getattr(order, name) for name in ("stop_loss", "take_profit")}
        moved = {name: level for name, level in levels.items() if level is not None}
        order.book.positions.filter(symbol=order.symbol).update(**moved)
    elif order.status in (Status.REJECTED, Status.CANCELLED) and order.origin == Origin.AGENT:
        time, code = from_datetime(order.account.clock), report.cause or order.status
        tell(order.book, events.Refusal(time, order.symbol, order.action, code, order.cause))


def book_execution(book: Book, execution: Execution, reason: str) -> Trade | None:
    amounts = (execution.quantity, execution.price, execution.fee, execution.time)
    if execution.action in ENTRIES:
        direction = LONG if execution.action == "buy" else SHORT
        book.enter(execution.symbol, direction, *amounts, reason)
        return None
    return book.exit(execution.symbol, *amounts, reason or "signal")


def _apply(account: BrokerAccount, execution: Execution) -> None:
    order = _order_of(account, execution)
    book, symbol = order.book, execution.symbol
    state = books.load(book)
    trade = book_execution(state, execution, order.reason)
    held = state.positions.get(symbol)
    if held and not trade:
        held.stop_loss = order.stop_loss or held.stop_loss
        held.take_profit = order.take_profit or held.take_profit
    books.store(book, state, symbol)
    amounts = {name: getattr(execution, name) for name in ("quantity", "price", "fee")}
    Fill.objects.create(
        workspace_id=account.workspace_id,
        account=account,
        order=order,
        execution_id=execution.id,
        time=to_datetime(execution.time),
        **amounts,
    )
    if order.by_amount:
        order.quantity = sum(fill.quantity for fill in order.fills.all())
        order.save(update_fields=["quantity"])
    account.last_execution = execution.id
    account.save(update_fields=["last_execution"])
    ledger.append(account.workspace_id, "fill", **execution._asdict())
    if trade:
        books.store_trade(book, trade)
        watch = Watch.from_json(book.guard.watch)
        watch.note_trade(trade.pnl)
        review_breaker(book.guard, watch, len(state.positions))
    position = held.signed_quantity if held else ZERO
    told = events.Fill(
        execution.time, symbol, execution.action, **amounts, position=position, cash=state.cash
    )
    tell(book, told._replace(exit_reason=trade.exit_reason, pnl=trade.pnl) if trade else told)


def _order_of(account: BrokerAccount, execution: Execution) -> Order:
    if execution.client_id:
        return account.orders.select_related("book__guard").get(client_id=execution.client_id)
    return create_order(
        workspace_id=account.workspace_id,
        account=account,
        book_id=UUID(execution.book),
        client_id=f"{execution.level}-{execution.id}",
        origin=Origin.SYSTEM,
        symbol=execution.symbol,
        action=execution.action,
        kind="stop" if execution.level == "stop_loss" else "limit",
        quantity=execution.quantity,
        reason=execution.level,
        time=to_datetime(execution.time),
        status=Status.FILLED,
    )
