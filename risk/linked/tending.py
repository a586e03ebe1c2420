"""One worker at a time tends a linked account: it reconciles, acts, and looks again."""

import logging
import traceback
from datetime import timedelta
from uuid import UUID

from django.db import InterfaceError, OperationalError
from django.utils import timezone

from accounts.events import announce
from accounts.locks import account_turn, trading_lock
from accounts.statements import update
from brokers.books import fresh_account, open_orders
from brokers.core.orders import UNSENT, Status
from brokers.linked.broker import LinkedBroker
from brokers.linked.connections import disconnect
from brokers.linked.holdings import Holdings
from brokers.models import BrokerAccount, Health
from brokers.venues.errors import Revoked, Throttled, VenueError
from risk import ledger
from risk.decisions import move_order
from risk.dispatch import expire_unsent_entries
from risk.executors.running import step_executors
from risk.linked.protection import keep_up
from risk.linked.reading import read_account
from risk.linked.reconciliation import Reconciliation
from risk.linked.sending import send_what_is_due

logger = logging.getLogger(__name__)

# An exit takes the most: cancel its stop, send it, protect what is left, and see that resting.
_MOST_PASSES = 5
_IN_FLIGHT, _AT_STAKE, _IDLE = (timedelta(seconds=each) for each in (1, 15, 50))
# An order that has been in doubt for longer is unlikely to be cleared up in the next second.
FRESH = timedelta(seconds=30)


def tend(workspace_id: UUID, account_id: UUID) -> None:
    with account_turn(account_id) as is_ours:
        if is_ours and (account := _begin(workspace_id, account_id)):
            try:
                _work(account)
            except (OperationalError, InterfaceError):
                raise
            except Exception as error:
                _note_trouble(account, error)


def _begin(workspace_id: UUID, account_id: UUID) -> BrokerAccount | None:
    with trading_lock(workspace_id):
        account, orders = fresh_account(account_id), open_orders(account_id)
        for order in orders:
            if order.status == Status.SENDING:  # We have the turn, so its sender has died.
                move_order(order, Status.UNKNOWN, "Its sender stopped")
        if any(order.is_entry and order.status in UNSENT for order in orders):
            expire_unsent_entries(account)
    if account.health in (Health.REVOKED, Health.UNLINKED):
        disconnect(account_id)
        return None
    is_resting = account.sync_due_at and account.sync_due_at > timezone.now()
    return None if account.health == Health.UNREACHABLE and is_resting else account


def _work(account: BrokerAccount) -> None:
    broker, link_id = LinkedBroker(account), account.link_id
    cancelled: set[UUID] = set()
    for _ in range(_MOST_PASSES):
        reading = read_account(account, broker)
        with trading_lock(account.workspace_id):
            account = fresh_account(account.id)
            if account.link_id != link_id:
                return
            Reconciliation(account, reading).run()
            step_executors(account)
            keep_up(account, reading.standing.holdings)
            ours = Holdings(account)
            account.sync_due_at = timezone.now() + _rest(ours)
            update(account, "sync_due_at")
        if not send_what_is_due(account, broker, ours.orders, cancelled):
            return


def _rest(ours: Holdings) -> timedelta:
    lately = timezone.now() - FRESH
    if any(order.is_in_flight and order.changed_at > lately for order in ours.orders):
        return _IN_FLIGHT
    in_doubt = any(not row.confirmed for row in ours.differences)
    return _AT_STAKE if ours.orders or ours.agents_positions or in_doubt else _IDLE


def _note_trouble(account: BrokerAccount, error: Exception) -> None:
    now, trouble = timezone.now(), str(error)
    if not isinstance(error, VenueError):
        # Without its message, which a library may have filled with a signed address.
        where = "".join(traceback.format_tb(error.__traceback__))
        logger.error("%s while tending account %s\n%s", type(error).__name__, account.id, where)
        trouble = "Tradehelm could not use the broker's answer. The server's log says where"
    health = Health.REVOKED if isinstance(error, Revoked) else Health.UNREACHABLE
    with trading_lock(account.workspace_id):
        link_id, account = account.link_id, fresh_account(account.id)
        if account.link_id != link_id:
            return
        # The longer that it has been away, the less often it is asked.
        pause = min(max((now - (account.synced_at or account.created_at)) / 4, _IN_FLIGHT), _IDLE)
        if isinstance(error, Throttled):
            pause = timedelta(seconds=error.seconds)
        if account.health != health:
            facts = {"account": account.id, "health": health, "cause": trouble}
            ledger.append(account.workspace_id, "account_health", **facts)
            announce(account.workspace_id, "trading")
        account.health, account.trouble = health, trouble
        account.sync_due_at = None if health == Health.REVOKED else now + pause
        update(account, "health", "trouble", "sync_due_at")
    if health == Health.REVOKED:
        disconnect(account.id)
