"""Where current bars come from. Their libraries are slow to import, so that waits for a fetch."""

import os
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import numpy as np
from django.conf import settings
from django.utils import timezone

from market.core.series import Series
from market.core.times import from_datetime
from market.feeds.calendars import DAY, INTERVALS, Calendar, ExchangeCalendar

_TIMEOUT_SECONDS = 10
_PAGE_BARS = 1_000
_MARKETS_SECONDS = 3_600


class FeedError(Exception):
    """Its message is for users."""


class UnknownSymbol(FeedError):
    pass


class Throttled(FeedError):
    def __init__(self, message: str, seconds: float = 60) -> None:
        """`seconds` is the pause that the source asked for, if it named one."""
        super().__init__(message)
        self.seconds = seconds


class Source(ABC):
    name: str
    label: str
    example: str
    calendar: Calendar
    intervals: Sequence[str]
    currencies: Sequence[str]

    def calendar_of(self, symbol: str) -> Calendar:
        """When it can be traded, which may be narrower than when bars can close."""
        return self.calendar

    @abstractmethod
    def fetch(self, symbol: str, interval: str, start: datetime, end: datetime) -> Series:
        """As far back as the source reaches. The last bar may not have closed."""

    @abstractmethod
    def settled_at(self, bar_end: datetime) -> datetime:
        """When a bar can be taken as final even though no later one has begun."""

    @abstractmethod
    def symbol_problem(self, symbol: str, currency: str) -> str:
        """Why an account in this currency cannot trade it, as far as its spelling shows."""


class Exchange(Source):
    """A crypto exchange's spot markets, through ccxt."""

    calendar = Calendar()
    intervals = tuple(INTERVALS)

    def __init__(self, ccxt_id: str, name: str, *currencies: str) -> None:
        self.name, self.label, self.currencies = name, f"Crypto from {name}", currencies
        self.example = f"BTC/{currencies[0]}"
        self._ccxt_id = ccxt_id
        self._lock = threading.Lock()
        self._clients: dict[str, tuple[Any, float]] = {}
        self._next_request = 0.0

    def fetch(self, symbol: str, interval: str, start: datetime, end: datetime) -> Series:
        import ccxt

        rows: list[list[Any]] = []
        since, until = (from_datetime(moment) // 1_000 for moment in (start, end))
        length = INTERVALS[interval] // timedelta(milliseconds=1)
        try:
            client = self._client()
            if symbol not in client.markets:
                raise UnknownSymbol(f"{self.name} has no spot market {symbol}")
            while since <= until:
                self._wait_for_turn(client.rateLimit / 1_000)
                page = client.fetch_ohlcv(symbol, interval, since, _PAGE_BARS)
                if not page:
                    break
                rows += page
                since = page[-1][0] + length
        except (ccxt.DDoSProtection, ccxt.RateLimitExceeded):
            raise Throttled(f"{self.name} is limiting requests") from None
        except ccxt.BaseError as error:
            raise FeedError(f"{self.name} gave no prices ({type(error).__name__})") from None
        table = np.array(rows, float).reshape(-1, 6)
        return usable_series(symbol, table[:, 0].astype(np.int64) * 1_000, table[:, 1:])

    def settled_at(self, bar_end: datetime) -> datetime:
        return bar_end + timedelta(seconds=30)

    def symbol_problem(self, symbol: str, currency: str) -> str:
        if re.fullmatch(rf"\w+/{currency}", symbol) and symbol.isupper():
            return ""
        return f"{symbol} is not a pair in {currency}, such as BTC/{currency}"

    def _client(self) -> Any:
        import ccxt

        origin = os.environ.get("TRADEHELM_BINANCE_URL", "") if self._ccxt_id == "binance" else ""
        with self._lock:
            client, made = self._clients.get(origin, (None, 0.0))
            if client is None or time.monotonic() - made > _MARKETS_SECONDS:
                options = {"fetchMarkets": {"types": ["spot"]}, "fetchMargins": False}
                client = getattr(ccxt, self._ccxt_id)(
                    # ccxt's own pacing is not safe between threads.
                    {
                        "timeout": _TIMEOUT_SECONDS * 1_000,
                        "enableRateLimit": False,
                        "requests_trust_env": True,
                        "options": options,
                    }
                )
                if origin:
                    client.urls["api"] = {"public": f"{origin.rstrip('/')}/api/v3"}
                client.load_markets()
                self._clients[origin] = client, time.monotonic()
        return client

    def _wait_for_turn(self, spacing: float) -> None:
        with self._lock:
            turn = max(self._next_request, time.monotonic())
            self._next_request = turn + spacing
        time.sleep(max(0, turn - time.monotonic()))


class Yahoo(Source):
    """US listings only: Yahoo delays most others, and their feed would always be quiet."""

    name = "Yahoo"
    label = "US stocks from Yahoo (personal use only)"
    example = "IBM"
    calendar = ExchangeCalendar("XNYS")
    intervals = ("1m", "5m", "15m", "30m", "1h", "1d")
    currencies = ("USD",)
    REACH_DAYS = {"1m": 29, "5m": 59, "15m": 59, "30m": 59, "1h": 729, "1d": 36_500}
    _MINUTE_PAGE = 7 * DAY

    def fetch(self, symbol: str, interval: str, start: datetime, end: datetime) -> Series:
        if problem := self.symbol_problem(symbol, "USD"):
            raise UnknownSymbol(problem)
        start = max(start, timezone.now() - self.REACH_DAYS[interval] * DAY)
        pages = [(np.empty(0, np.int64), np.empty((0, 5)))]
        while start < end:
            stop = min(end, start + self._MINUTE_PAGE) if interval == "1m" else end
            pages += self._page(symbol, interval, start, stop)
            start = stop
        return usable_series(symbol, *map(np.concatenate, zip(*pages, strict=True)))

    def settled_at(self, bar_end: datetime) -> datetime:
        closes = self.calendar.session(bar_end - timedelta(seconds=1)).closes
        return closes + timedelta(minutes=5)  # The closing auction is reported late.

    def symbol_problem(self, symbol: str, currency: str) -> str:
        if re.fullmatch(r"[A-Z]{1,5}(-[A-Z]{1,2})?", symbol):
            return ""
        return f"{symbol} is not a US ticker, such as IBM or BRK-B"

    def _page(self, symbol: str, interval: str, start: datetime, end: datetime) -> list[Any]:
        yfinance = _yfinance()
        options = {"auto_adjust": False, "actions": False, "timeout": _TIMEOUT_SECONDS}
        try:
            frame = yfinance.Ticker(symbol).history(
                interval=interval, start=start, end=end, **options
            )
        except yfinance.exceptions.YFRateLimitError:
            raise Throttled("Yahoo is limiting requests") from None
        except yfinance.exceptions.YFTzMissingError:
            # yfinance raises this too when it could not ask, so it does not prove a wrong symbol.
            raise FeedError(f"Yahoo does not know {symbol}, or could not be reached") from None
        except yfinance.exceptions.YFPricesMissingError as error:
            if "status_code" in str(error):
                raise FeedError("Yahoo answered with an error") from None
            return []
        except Exception as error:  # It lets through whatever its own libraries raise.
            raise FeedError(f"Yahoo gave no prices ({type(error).__name__})") from None
        if frame.empty:
            return []
        starts = frame.index.tz_localize(None).normalize() if interval == "1d" else frame.index
        prices = frame[["Open", "High", "Low", "Close", "Volume"]].to_numpy(float)
        return [(starts.as_unit("us").asi8, prices)]


@cache
def _yfinance() -> Any:
    import yfinance

    yfinance.config.debug.hide_exceptions = False
    yfinance.set_tz_cache_location(str(settings.HOME_PATH / "yfinance"))
    return yfinance


def usable_series(symbol: str, times: Any, table: Any) -> Series:
    """In order, with the later of two rows for one time, and without rows that lack a price."""
    table = np.column_stack([table[:, :4], np.nan_to_num(table[:, 4], posinf=0, neginf=0)])
    prices = table[:, :4]
    sound = (np.isfinite(prices) & (prices > 0)).all(axis=1) & (prices[:, 1] >= prices[:, 2])
    times, rows = np.unique(times[sound][::-1], return_index=True)
    return Series(symbol, times, *table[sound][::-1][rows].T)


SOURCES: dict[str, Source] = {
    "binance": Exchange("binance", "Binance", "USDT", "USDC"),
    "binanceus": Exchange("binanceus", "Binance.US", "USDT", "USD"),
    "kraken": Exchange("kraken", "Kraken", "USD", "USDT", "USDC", "EUR"),
    "yahoo": Yahoo(),
}
# Those of linked accounts, by the first part of a name such as "broker:account".
linked_sources: dict[str, Callable[[str], Source]] = {}


def source_of(name: str) -> Source:
    return SOURCES.get(name) or linked_sources[name.partition(":")[0]](name)
