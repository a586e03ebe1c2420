"""Says whose each fill is, as it is booked."""

from accounts.statements import insert, select, update
from brokers.core.book import Position, Trade
from brokers.models import Fill, Order
from risk.executors.ending import withdraw_its_entries
from risk.executors.models import Executor, ExecutorFill, ExecutorStatus

# An order that fills while it is being cancelled may belong to one that has ended.
_CONCERNED = """
    book_id = %s AND symbol = %s AND (status = 'active' OR holds OR id = (
        SELECT executor_id FROM risk_decision WHERE order_id = %s
    ))
"""


def credit(
    order: Order, fill: Fill, trade: Trade | None, held: Position | None, *, was_flat: bool
) -> None:
    """`held` is the position after it."""
    concerned = select(Executor, _CONCERNED, order.book_id, order.symbol, order.id)
    sender = next((each for each in concerned if str(order.id) in each.slots.values()), None)
    holder = next((each for each in concerned if each.holds), None)
    if owner := sender or (holder if trade else None):
        pnl = trade.pnl if trade else None
        insert(ExecutorFill(workspace_id=order.workspace_id, executor=owner, fill=fill, pnl=pnl))
    for executor in concerned:
        if trade:
            executor.holds = executor.holds and held is not None
        else:
            executor.holds = executor is sender and (was_flat or executor.holds)
        is_active = executor.status == ExecutorStatus.ACTIVE
        if trade and held is None and is_active and executor is not sender:
            executor.closed_by = trade.exit_reason
            withdraw_its_entries(executor, "Its executor's position was closed")
        update(executor, "holds", "closed_by")
