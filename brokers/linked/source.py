"""A linked account as the feed of the agents on it."""

import re
from datetime import datetime, timedelta
from uuid import UUID

import numpy as np

from accounts.tenancy import Crossing, across_workspaces
from brokers.linked.connections import venue_of
from brokers.models import BrokerAccount, Health, Listing
from brokers.venues import errors
from brokers.venues.profiles import profile_of
from market.core.series import Series
from market.core.times import from_datetime
from market.feeds.calendars import Calendar, ExchangeCalendar, WeeklyCalendar
from market.feeds.sources import FeedError, Source, Throttled, UnknownSymbol, usable_series


def feed_name(broker: str, market: str, account_id: UUID) -> str:
    return f"{broker}:{market}:{account_id.hex}"


class BrokerSource(Source):
    currencies = ()

    def __init__(self, feed: str) -> None:
        broker, market, account_id = feed.split(":")
        self._profile, self._account_id = profile_of(broker), UUID(account_id)
        self._spelling, self.example = self._profile.symbols[market]
        self.name, self.intervals = self._profile.name, self._profile.intervals
        self.label = f"Prices from {self.name}"
        exchange = self._profile.calendar
        self.calendar = ExchangeCalendar(exchange) if exchange else Calendar()

    def calendar_of(self, symbol: str) -> Calendar:
        """Call it in the account's workspace."""
        listings = Listing.objects.filter(account=self._account_id, symbol=symbol)
        listing = None if self._profile.calendar else listings.first()
        if listing and listing.instrument.hours:
            return WeeklyCalendar(listing.instrument.hours, listing.instrument.zone)
        return self.calendar

    def fetch(self, symbol: str, interval: str, start: datetime, end: datetime) -> Series:
        with across_workspaces(Crossing.SCHEDULER):
            account = BrokerAccount.objects.get(pk=self._account_id)
        if account.health in (Health.REVOKED, Health.UNLINKED):
            raise FeedError(f"The account is {account.health}")
        try:
            candles = venue_of(account).bars(symbol, interval, start, end)
        except errors.Throttled as error:
            raise Throttled(str(error), error.seconds) from None
        except errors.NoSuchSymbol as error:
            raise UnknownSymbol(str(error)) from None
        except errors.VenueError as error:
            raise FeedError(str(error)) from None
        times = np.array([from_datetime(candle.start) for candle in candles], np.int64)
        prices = np.array([candle[1:] for candle in candles], float).reshape(-1, 5)
        return usable_series(symbol, times, prices)

    def settled_at(self, bar_end: datetime) -> datetime:
        return bar_end + timedelta(seconds=15)

    def symbol_problem(self, symbol: str, currency: str) -> str:
        if re.fullmatch(self._spelling, symbol):
            return ""
        return f"{symbol} is not spelt as this account's symbols are, such as {self.example}"
