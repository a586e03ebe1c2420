"""One cTrader account."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from decimal import Decimal

from brokers.core.instruments import Instrument
from brokers.core.money import ZERO
from brokers.venues.ctrader.bars import read_bars
from brokers.venues.ctrader.catalogue import Catalogue
from brokers.venues.ctrader.history import History
from brokers.venues.ctrader.orders import Orders, owner_of
from brokers.venues.ctrader.schema import Message
from brokers.venues.ctrader.session import Session
from brokers.venues.ctrader.trading import Trading
from brokers.venues.ctrader.units import money, quantity_of, side_of
from brokers.venues.errors import VenueError
from brokers.venues.messages import Candle, Deal, Happening, Holding, Report, Standing, Ticket


class CTraderVenue:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._catalogue, self._orders = Catalogue(session), Orders(session)
        self._trading = Trading(session, self._catalogue, self._orders)
        self._history = History(session, self._catalogue, self._orders)

    def standing(self, symbols: Collection[str]) -> Standing:
        positions, balance, unrealised = self._snapshot()
        margin = sum((money(each, each.usedMargin) for each in positions), ZERO)
        equity = balance + unrealised
        holdings, abilities = self._holdings(positions), self._catalogue.abilities()
        return Standing(balance, equity, max(equity - margin, ZERO), holdings, abilities)

    def instrument(self, symbol: str) -> Instrument:
        return self._catalogue.instrument(symbol)

    def submit(self, ticket: Ticket) -> Report:
        return self._trading.submit(ticket)

    def look_up(self, tickets: Sequence[Ticket]) -> dict[str, Report]:
        return self._trading.look_up(tickets)

    def cancel(self, ticket: Ticket) -> None:
        self._trading.cancel(ticket)

    def history(self, since: datetime, symbols: Collection[str]) -> list[Deal | Happening]:
        return self._history.since(since)

    def bars(self, symbol: str, interval: str, start: datetime, end: datetime) -> list[Candle]:
        return read_bars(self._session, self._catalogue, symbol, interval, start, end)

    def close(self) -> None:
        self._session.close()

    def _snapshot(self) -> tuple[Sequence[Message], Decimal, Decimal]:
        """A position that closed between these requests would be missing from the equity."""
        for _ in range(3):
            positions = self._orders.open_now().position
            trader = self._catalogue.trader(fresh=True)
            balance = money(trader, trader.balance)
            if not positions:
                return positions, balance, ZERO
            reply = self._session.ask("GetPositionUnrealizedPnLReq")
            profits = {row.positionId: row.netUnrealizedPnL for row in reply.positionUnrealizedPnL}
            if all(each.positionId in profits for each in positions):
                return positions, balance, money(reply, sum(profits.values()))
        raise VenueError("cTrader's positions kept changing while they were read")

    def _holdings(self, positions: Sequence[Message]) -> list[Holding]:
        volumes: dict[tuple[int, str], int] = defaultdict(int)
        for position in positions:
            trade = position.tradeData
            owner = owner_of(position) if self._catalogue.is_hedged else ""
            sign = 1 if side_of(trade) == "buy" else -1
            volumes[trade.symbolId, owner] += sign * trade.volume
        return [self._holding(*key, volume) for key, volume in volumes.items() if volume]

    def _holding(self, symbol_id: int, owner: str, volume: int) -> Holding:
        symbol = self._catalogue.symbol(self._catalogue.name(symbol_id))
        spot = self._catalogue.spots.of(symbol)
        return Holding(
            symbol=symbol.symbolName,
            quantity=quantity_of(volume),
            price=spot.bid if volume > 0 else spot.ask,
            rate=self._catalogue.rate(symbol),
            owner=owner,
            lot_size=quantity_of(self._catalogue.rules(symbol).lotSize) or None,
        )
