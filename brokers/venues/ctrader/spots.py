"""Current prices, from subscriptions that are made when first needed."""

import threading
from decimal import Decimal
from typing import NamedTuple

from brokers.venues.ctrader.refusals import ignoring
from brokers.venues.ctrader.schema import Message, make, name_of
from brokers.venues.ctrader.session import Session
from brokers.venues.ctrader.units import PRICE_SCALE
from brokers.venues.errors import VenueError

FIRST_SPOT_SECONDS = 5.0


class Spot(NamedTuple):
    bid: Decimal
    ask: Decimal
    milliseconds: int


class Spots:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._latest: dict[int, Message] = {}
        self._changed, self._subscribing = threading.Condition(), threading.Lock()
        session.listeners.append(self._hear)

    def of(self, symbol: Message) -> Spot:
        # A new login forgets the prices from before it.
        self._session.log_in()
        with self._subscribing:
            if symbol.symbolId not in self._latest:
                self._subscribe(symbol.symbolId)
            with self._changed:
                spot = self._changed.wait_for(
                    lambda: self._whole(symbol.symbolId), FIRST_SPOT_SECONDS
                )
        if spot is None:
            raise VenueError(f"cTrader has no price for {symbol.symbolName}")
        return spot

    def _subscribe(self, symbol_id: int) -> None:
        fields = {"symbolId": [symbol_id], "subscribeToSpotTimestamp": True}
        with ignoring("ALREADY_SUBSCRIBED"):
            self._session.ask("SubscribeSpotsReq", **fields)
            return
        # Only a new subscription brings a price while the market is closed.
        self._session.ask("UnsubscribeSpotsReq", symbolId=[symbol_id])
        self._session.ask("SubscribeSpotsReq", **fields)

    def _whole(self, symbol_id: int) -> Spot | None:
        event = self._latest.get(symbol_id)
        if event is None or not (event.bid and event.ask):
            return None
        bid, ask = Decimal(event.bid) / PRICE_SCALE, Decimal(event.ask) / PRICE_SCALE
        return Spot(bid, ask, event.timestamp)

    def _hear(self, message: Message) -> None:
        with self._changed:
            if name_of(message) == "AccountAuthRes":
                self._latest.clear()
            elif name_of(message) == "SpotEvent":
                # An event has only the sides that moved.
                latest: Message = self._latest.setdefault(message.symbolId, make("SpotEvent"))
                latest.MergeFrom(message)
                self._changed.notify_all()
