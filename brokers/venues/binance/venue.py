"""What a spot account and a perpetuals account do alike."""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from datetime import datetime

from brokers.core.instruments import Instrument
from brokers.venues.binance.client import Client
from brokers.venues.binance.deals import Deals
from brokers.venues.binance.listings import listed
from brokers.venues.binance.orders import Orders
from brokers.venues.binance.wire import PAGE_ROWS, pair_of, reading, to_datetime, to_milliseconds
from brokers.venues.errors import NoSuchSymbol
from brokers.venues.messages import Candle, Deal, Happening, Report, Ticket

_BARRED_SECONDS = 60


class BinanceVenue(ABC):
    def __init__(self, client: Client, orders: Orders) -> None:
        self._client, self._orders, self._market = client, orders, orders.market
        self._deals = Deals(client, orders)
        self._barred, self._barred_at = "", 0.0

    @reading()
    def instrument(self, symbol: str) -> Instrument:
        if not (instrument := self._listed().get(symbol)):
            raise NoSuchSymbol(f"Binance has no market {symbol} for this account")
        return instrument

    @reading()
    def submit(self, ticket: Ticket) -> Report:
        return self._orders.submit(ticket)

    @reading()
    def look_up(self, tickets: Sequence[Ticket]) -> dict[str, Report]:
        return self._orders.look_up(tickets)

    @reading()
    def cancel(self, ticket: Ticket) -> None:
        self._orders.cancel(ticket)

    @reading()
    def history(self, since: datetime, symbols: Collection[str]) -> list[Deal | Happening]:
        start = to_milliseconds(since) + (self._client.clock(self._market.trades).lead or 0)
        happenings, traded = self._besides_trades(start, symbols)
        deals = self._deals.since(start, sorted(self._listed().keys() & {*symbols, *traded}))
        return sorted([*deals, *happenings], key=lambda event: event.time)

    @reading()
    def bars(self, symbol: str, interval: str, start: datetime, end: datetime) -> list[Candle]:
        self.instrument(symbol)
        first, last = to_milliseconds(start), to_milliseconds(end)
        query = {"symbol": pair_of(symbol), "interval": interval, "limit": PAGE_ROWS}
        candles: list[Candle] = []
        while first <= last:
            page = self._client.rows(self._market.bars, **query, startTime=first, endTime=last)
            candles += [Candle(to_datetime(row[0]), *map(float, row[1:6])) for row in page]
            if len(page) < PAGE_ROWS:
                break
            first = page[-1][0] + 1
        return candles

    def close(self) -> None:
        self._client.close()

    def _listed(self) -> dict[str, Instrument]:
        return listed(self._client, self._market)

    def _why_barred(self) -> str:
        if time.time() - self._barred_at > _BARRED_SECONDS:
            self._barred, self._barred_at = self._ask_why_barred(), time.time()
        return self._barred

    @abstractmethod
    def _ask_why_barred(self) -> str: ...

    @abstractmethod
    def _besides_trades(
        self, start: int, symbols: Collection[str]
    ) -> tuple[list[Happening], set[str]]:
        """Also gives any further symbols whose trades the books need."""
