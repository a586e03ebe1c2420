"""The account's trades, each with its ticket and its fee in USDT."""

from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Literal

from brokers.core.money import ZERO
from brokers.venues.binance.calls import SPOT
from brokers.venues.binance.client import Client
from brokers.venues.binance.memory import Memory
from brokers.venues.binance.orders import Orders, Origin
from brokers.venues.binance.wire import (
    CURRENCY,
    HOUR,
    MINUTE,
    PAGE_ROWS,
    Row,
    coin_of,
    pair_of,
    to_datetime,
    windows,
)
from brokers.venues.messages import Deal, Happening


class Deals:
    def __init__(self, client: Client, orders: Orders) -> None:
        self._client, self._orders, self._market = client, orders, orders.market
        self._prices: Memory[tuple[str, int], Decimal] = Memory()
        # By symbol, trades whose orders could not be found. They may outlast the caller's overlap.
        self._postponed: dict[str, list[Row]] = {}

    def since(self, start: int, symbols: Collection[str]) -> list[Deal | Happening]:
        events: list[Deal | Happening] = []
        postponed = {}
        for symbol in symbols:
            pair = pair_of(symbol)
            rows = (*self._postponed.get(symbol, ()), *self._trades(pair, start))
            trades = {trade["id"]: trade for trade in rows}.values()
            origins = self._orders.origins(pair, {trade["orderId"] for trade in trades})
            postponed[symbol] = [trade for trade in trades if trade["orderId"] not in origins]
            for trade in trades:
                if origin := origins.get(trade["orderId"]):
                    events += self._events(symbol, trade, origin)
        self._postponed |= postponed
        return events

    def _trades(self, pair: str, start: int) -> Iterator[Row]:
        call = self._market.trades
        now = self._client.clock(call).now()
        for window in windows(start, now, self._market.window_hours * HOUR):
            page = self._client.rows(call, symbol=pair, limit=PAGE_ROWS, **window)
            yield from page
            if len(page) == PAGE_ROWS:
                break
        # Paging by id cannot be bounded in time, so it runs to the present.
        while len(page) == PAGE_ROWS:
            after = max(trade["id"] for trade in page) + 1
            page = self._client.rows(call, symbol=pair, limit=PAGE_ROWS, fromId=after)
            yield from page

    def _events(self, symbol: str, trade: Row, origin: Origin) -> Iterator[Deal | Happening]:
        is_spot = self._market is SPOT
        buys = trade["isBuyer"] if is_spot else trade["buyer"]
        price, time = Decimal(trade["price"]), to_datetime(trade["time"])
        paid, coin = Decimal(trade["commission"]), trade["commissionAsset"]
        in_own_coin = coin == coin_of(symbol)
        withheld = paid if is_spot and buys and in_own_coin else ZERO
        fee = paid
        if paid and coin != CURRENCY:
            fee *= price if in_own_coin else self._price(coin, trade["time"])
        # An id is unique only within a symbol, and both sides of a trade with oneself share it.
        side: Literal["buy", "sell"] = "buy" if buys else "sell"
        identity = f"{trade['symbol']}-{side}-{trade['id']}"
        yield Deal(
            identity,
            time,
            symbol,
            side,
            Decimal(trade["qty"]),
            price,
            fee,
            client_id=origin.client_id,
            level=origin.level,
            withheld=withheld,
        )
        # In a futures wallet, BNB is no position.
        if is_spot and paid and coin != CURRENCY and not withheld:
            yield Happening(f"{identity}-fee", time, "fee", ZERO, coin + SPOT.suffix, -paid)

    def _price(self, coin: str, moment: int) -> Decimal:
        """The open of that minute, which is the same whenever it is asked for."""
        minute = moment - moment % MINUTE
        if (price := self._prices.get((coin, minute))) is None:
            bounds = {"interval": "1m", "endTime": minute, "limit": 1}
            [bar] = self._client.rows(self._market.bars, symbol=coin + CURRENCY, **bounds)
            price = Decimal(bar[1])
            self._prices.put((coin, minute), price)
        return price
