"""Deals, swaps and cash flow."""

import time
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from brokers.core.money import to_decimal
from brokers.venues.ctrader.catalogue import Catalogue
from brokers.venues.ctrader.enums import ChangeBalanceType, DealStatus
from brokers.venues.ctrader.orders import Orders, is_level, owner_of
from brokers.venues.ctrader.schema import Message, name_of
from brokers.venues.ctrader.session import Session
from brokers.venues.ctrader.units import (
    SKEW_MS,
    from_ms,
    money,
    now_ms,
    quantity_of,
    side_of,
    to_ms,
)
from brokers.venues.errors import NoSuchSymbol, VenueError
from brokers.venues.messages import Deal, Happening

# Without news of any, cash flow is read this often: well within the overlap between two calls.
_CASH_FLOW_SECONDS = 60
_OPERATIONS = {each.value: each.name for each in ChangeBalanceType}
# By the end of an operation's name. Any other is a transfer, which never counts as profit.
_KINDS: dict[str, Literal["dividend", "swap", "fee"]] = {
    "DIVIDENDS": "dividend",
    "SWAP": "swap",
    "ROLLOVER": "swap",
    "CHARGE": "fee",
    "FEE": "fee",
    "REBATE": "fee",
}


class CashFlow(NamedTuple):
    since: datetime
    read_at: float
    news: int
    happenings: list[Happening]


class History:
    def __init__(self, session: Session, catalogue: Catalogue, orders: Orders) -> None:
        self._session, self._catalogue, self._orders = session, catalogue, orders
        # What each deal of the last call came to, since most of them come again in the next.
        self._explained: dict[int, list[Deal | Happening]] = {}
        self._cash_flow: CashFlow | None = None
        self._cash_news = 0
        session.listeners.append(self._hear)

    def since(self, since: datetime) -> list[Deal | Happening]:
        listed = self._session.rows("DealListReq", "deal", to_ms(since), now_ms() + SKEW_MS)
        done = (DealStatus.FILLED, DealStatus.PARTIALLY_FILLED)
        deals = {each.dealId: each for each in listed if each.dealStatus in done}
        before = self._explained
        new = [each for key, each in deals.items() if key not in before and each.filledVolume]
        if sum(self._orders.known(each.orderId) is None for each in new) > 1:
            self._orders.read_since(min(each.createTimestamp for each in new))
        explained = {key: before[key] for key in deals if key in before}
        explained |= {each.dealId: events for each in new if (events := self._explain(each))}
        self._explained = explained
        events = [event for key in sorted(explained) for event in explained[key]]
        return sorted([*self._cash_since(since), *events], key=lambda event: event.time)

    def _explain(self, deal: Message) -> list[Deal | Happening]:
        """Nothing, while its order cannot be found."""
        order = self._orders.known(deal.orderId)
        if order is None or is_level(order):
            order = self._orders.current(deal.orderId)
        if order is None:
            return []
        if deal.executionPrice <= 0:
            raise VenueError(f"cTrader gives no price for deal {deal.dealId}")
        symbol, closing = self._catalogue.name(deal.symbolId), deal.closePositionDetail
        ours = "" if is_level(order) else order.clientOrderId
        owner = owner_of(order) if ours else ""
        if not owner and self._catalogue.is_hedged:
            owner = self._orders.opener(deal.positionId)
        elif not owner and (is_level(order) or order.isStopOut):
            owner = self._orders.last_trader(deal.positionId)
        executed = Deal(
            id=f"deal-{deal.dealId}",
            time=from_ms(deal.executionTimestamp),
            symbol=symbol,
            side=side_of(deal),
            quantity=quantity_of(deal.filledVolume),
            price=to_decimal(deal.executionPrice),
            # The closing detail's commission repeats that of the deals that opened the position.
            fee=abs(money(deal, deal.commission)) + abs(money(closing, closing.pnlConversionFee)),
            rate=self._rate(deal, symbol),
            client_id=ours,
            level=_level(order, deal),
            owner=owner,
        )
        if not closing.swap:
            return [executed]
        # It comes first, while the book still holds the position.
        amount = money(closing, closing.swap)
        swap = Happening(f"swap-{deal.dealId}", executed.time, "swap", amount, symbol, owner=owner)
        return [swap, executed]

    def _rate(self, deal: Message, symbol: str) -> Decimal:
        if rate := deal.closePositionDetail.quoteToDepositConversionRate:
            return to_decimal(rate)
        try:
            return self._catalogue.rate(self._catalogue.symbol(symbol))
        except NoSuchSymbol:
            if not deal.marginRate:
                raise
            # It has been withdrawn, and only the deal still says what a unit was worth.
            return to_decimal(deal.marginRate) / to_decimal(deal.executionPrice)

    def _cash_since(self, since: datetime) -> list[Happening]:
        kept, news = self._cash_flow, self._cash_news
        if (
            kept is None
            or kept.news != news
            or kept.since > since
            or time.time() - kept.read_at >= _CASH_FLOW_SECONDS
        ):
            span = to_ms(since), now_ms() + SKEW_MS
            rows = self._session.rows("CashFlowHistoryListReq", "depositWithdraw", *span)
            kept = self._cash_flow = CashFlow(since, time.time(), news, [*map(_happening, rows)])
        return [each for each in kept.happenings if to_ms(each.time) >= to_ms(since)]

    def _hear(self, message: Message) -> None:
        name = name_of(message)
        if name == "AccountAuthRes" or (name == "ExecutionEvent" and not message.HasField("order")):
            self._cash_news += 1


def _level(order: Message, deal: Message) -> Literal["", "stop_loss", "take_profit"]:
    """One order holds both levels, and does not say which was reached."""
    if not is_level(order):
        return ""
    if order.stopPrice and order.limitPrice:
        price = deal.executionPrice
        stopped = abs(price - order.stopPrice) <= abs(price - order.limitPrice)
    else:
        stopped = not order.limitPrice
    return "stop_loss" if stopped else "take_profit"


def _happening(row: Message) -> Happening:
    operation = _OPERATIONS.get(row.operationType, "")
    amount = money(row, row.delta)
    return Happening(
        f"cash-{row.balanceHistoryId}",
        from_ms(row.changeBalanceTimestamp),
        _KINDS.get(operation.rpartition("_")[2]) or "transfer",
        -abs(amount) if operation.startswith("BALANCE_WITHDRAW") else amount,
    )
