"""Bars, prices and news, from Alpaca's data host."""

import html
import os
from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any, TypeVar

from brokers.venues.alpaca import PROFILE
from brokers.venues.alpaca.api import Api, stamp
from brokers.venues.alpaca.replies import BarPage, LatestTrades, NewsPage, Page
from brokers.venues.alpaca.symbols import require_stock
from brokers.venues.errors import Declined, VenueError
from brokers.venues.messages import Article, Candle
from market.feeds.calendars import INTERVALS, ExchangeCalendar

_Page = TypeVar("_Page", bound=Page)

# Alpaca's own hours start on the hour, and ours at the open.
_TIMEFRAMES = {
    "1m": "1Min",
    "5m": "5Min",
    "15m": "15Min",
    "30m": "30Min",
    "1h": "30Min",
    "1d": "1Day",
}
# How long after one of our bars starts Alpaca's last part of it can. Its days are New York's.
_OVERHANG = {"1h": timedelta(minutes=30), "1d": timedelta(hours=5)}
_PAGE_BARS = 10_000
_PAGE_ARTICLES = 50
_NEWS_PAGES = 4
_CALENDAR = ExchangeCalendar(PROFILE.calendar)


class MarketData:
    def __init__(self, api: Api) -> None:
        self._api = api

    def bars(self, symbol: str, interval: str, start: datetime, end: datetime) -> list[Candle]:
        require_stock(symbol)
        if interval not in _TIMEFRAMES:
            raise Declined(f"Alpaca has no {interval} bars. Choose from {', '.join(_TIMEFRAMES)}")
        pages = self._pages(
            BarPage,
            "/v2/stocks/bars",
            symbols=symbol,
            timeframe=_TIMEFRAMES[interval],
            start=stamp(start),
            end=stamp(end + _OVERHANG.get(interval, timedelta(0))),
            feed=_feed(),
            adjustment="raw",
            limit=_PAGE_BARS,
        )
        parts = {bar.start: bar for page in pages for bar in (page.bars or {}).get(symbol, ())}
        candles: dict[datetime, Candle] = {}
        for moment, bar in sorted(parts.items()):
            begins = _bar_start(moment.astimezone(UTC), interval)
            if begins and start <= begins <= end:
                so_far = candles.get(begins, Candle(begins, bar.open, bar.high, bar.low, 0, 0))
                candles[begins] = so_far._replace(
                    high=max(so_far.high, bar.high),
                    low=min(so_far.low, bar.low),
                    close=bar.close,
                    volume=so_far.volume + bar.volume,
                )
        return list(candles.values())

    def price(self, symbol: str) -> Decimal | None:
        path = "/v2/stocks/trades/latest"
        trade = self._api.get(LatestTrades, path, symbols=symbol, feed=_feed()).trades.get(symbol)
        return trade.price if trade else None

    def news(self, symbol: str, since: datetime, until: datetime) -> list[Article]:
        require_stock(symbol)
        pages = self._pages(
            NewsPage,
            "/v1beta1/news",
            symbols=symbol,
            start=stamp(since),
            end=stamp(until),
            sort="desc",
            limit=_PAGE_ARTICLES,
        )
        stories = {story.id: story for page in islice(pages, _NEWS_PAGES) for story in page.news}
        articles = [
            Article(
                str(story.id),
                story.created_at,
                story.updated_at,
                html.unescape(story.headline),
                html.unescape(story.summary or ""),
                story.source,
                story.url or "",
            )
            for story in stories.values()
            if since <= story.created_at <= until
        ]
        # Alpaca sorts by the time of the last update.
        return sorted(articles, key=lambda article: article.published, reverse=True)

    def _pages(self, shape: type[_Page], path: str, **query: Any) -> Iterator[_Page]:
        """A short page need not be the last."""
        while True:
            page = self._api.get(shape, path, **query)
            yield page
            if not page.next_page_token:
                return
            if page.next_page_token == query.get("page_token"):
                raise VenueError("Alpaca repeats a page of market data")
            query["page_token"] = page.next_page_token


def _bar_start(moment: datetime, interval: str) -> datetime | None:
    """Of our bar that holds Alpaca's from this moment. None outside the regular session."""
    opens = _CALENDAR.session(moment).opens
    if interval == "1d":
        has_opened = opens.date() == moment.date() and opens <= datetime.now(UTC)
        return datetime.combine(moment.date(), time.min, UTC) if has_opened else None
    return moment - (moment - opens) % INTERVALS[interval] if moment >= opens else None


def _feed() -> str:
    feed = os.environ.get("TRADEHELM_ALPACA_FEED") or "iex"
    if feed not in ("iex", "sip"):
        raise Declined("TRADEHELM_ALPACA_FEED must be iex or sip")
    return feed
