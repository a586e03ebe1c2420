"""Sends a linked account's queued orders and cancellations, each when nothing stands in its way."""

import logging
from uuid import UUID

from accounts.locks import trading_lock
from brokers.books import fresh_account
from brokers.core.orders import PROTECT, Report, Status
from brokers.linked.broker import LinkedBroker
from brokers.models import BrokerAccount, Order, Origin
from brokers.venues.errors import Declined, Revoked, Throttled, VenueError
from brokers.venues.messages import LEGS
from risk.admission import propose_again
from risk.decisions import create_order, void_order
from risk.dispatch import claim, send
from risk.linked.checks import why_closed_to_orders, why_no_new_risk
from risk.linked.reconciliation import end_untaken, follow_ending
from risk.linked.stakes import Stake, stakes_on
from risk.settlement import take_report

logger = logging.getLogger(__name__)


def send_what_is_due(
    account: BrokerAccount, broker: LinkedBroker, orders: list[Order], cancelled: set[UUID]
) -> bool:
    """True if anything moved. `cancelled` gathers the orders that need not be asked for again.

    An unknown order is cancelled only once it has been found.
    """
    working = (each for each in orders if each.status == Status.WORKING)
    unwanted = [each for each in working if each.cancel_requested and each.id not in cancelled]
    for order in unwanted:
        cancelled.add(order.id)
        try:
            broker.cancel(order.as_request())
        except (Revoked, Throttled):
            raise
        except VenueError as error:  # It must not hold up the account's other orders.
            logger.warning("Could not cancel %s: %s", order.client_id, error)
    is_queued = any(order.status == Status.QUEUED for order in orders)
    return (is_queued and _send_orders(account, broker)) or bool(unwanted)


def _send_orders(account: BrokerAccount, broker: LinkedBroker) -> bool:
    has_moved = False
    while True:
        with trading_lock(account.workspace_id):
            account = fresh_account(account.id)
            if (ready := _next_ready(account)) is None:
                return has_moved
            order, has_moved = ready[0], True
            if not _claim(*ready):
                continue
        try:
            send(broker, order)
        except Declined as error:
            with trading_lock(account.workspace_id):
                order.refresh_from_db()
                end_untaken(order, str(error))
            raise
        with trading_lock(account.workspace_id):
            account.orders.filter(client_id=order.client_id + LEGS).update(
                reference=order.reference
            )
            follow_ending(order)


def _next_ready(account: BrokerAccount) -> tuple[Order, Stake] | None:
    """Stops and exits go before entries."""
    ready = [
        (order, stake)
        for stake in stakes_on(account).values()
        for order in stake.due()
        if not stake.obstacles_to(order)
    ]
    return min(ready, key=lambda each: (each[0].is_entry, each[0].created_at), default=None)


def _claim(order: Order, stake: Stake) -> bool:
    """True if it is now the broker's turn. The account may have changed since the gate saw it."""
    account = stake.account
    cause = why_closed_to_orders(account)
    if order.is_entry:
        cause = cause or why_no_new_risk(order.book, order.symbol, ())
    elif order.action != "hold" and not cause and not _only_reduces(order, stake):
        _void_outgrown(order, stake)
        return False
    if cause:
        void_order(order, cause)
        return False
    if not claim(order):
        return False
    if order.action == "hold":
        # The levels are the position's. Its protection follows them, or puts them back.
        take_report(order, Report(Status.FILLED))
        return False
    if order.is_entry and order.kind == "market" and stake.held is None:
        _attach_levels(order, account)
    return True


def _only_reduces(order: Order, stake: Stake) -> bool:
    held = stake.held
    return held is not None and held.exit_action == order.action and order.quantity <= stake.free


def _void_outgrown(order: Order, stake: Stake) -> None:
    cause = "The position shrank before it could be sent"
    void_order(order, cause)
    if order.kind != PROTECT and stake.held and (left := stake.free) < order.quantity and left:
        propose_again(order, left, cause)


def _attach_levels(order: Order, account: BrokerAccount) -> None:
    """So that the position is never without its stop, even if this worker dies next."""
    abilities = account.abilities
    has_levels = order.stop_loss is not None or order.take_profit is not None
    if not has_levels or not (abilities.brackets or abilities.levels_on_position):
        return
    order.takes_levels = True
    order.save(update_fields=["takes_levels"])
    if abilities.brackets:
        same = (
            "workspace_id",
            "account",
            "book",
            "symbol",
            "quantity",
            "quoted",
            "time",
            "sent_at",
        )
        create_order(
            **{name: getattr(order, name) for name in (*same, "stop_loss", "take_profit")},
            client_id=order.client_id + LEGS,
            origin=Origin.SYSTEM,
            action="sell" if order.action == "buy" else "cover",
            kind=PROTECT,
            status=Status.WORKING,
        )
