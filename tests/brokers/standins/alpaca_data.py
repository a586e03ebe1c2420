"""Alpaca's data host. Every price and story here is synthetic."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from tests.brokers.standins.alpaca_account import require, stamp
from tests.brokers.standins.floor import now

NEW_YORK = ZoneInfo("America/New_York")
SECONDS = {"1Min": 60, "5Min": 300, "15Min": 900, "30Min": 1_800, "1Hour": 3_600, "1Day": 1_800}
BAR_VOLUME = 100


class AlpacaData:
    def __init__(self, floor):
        self.floor, self.stories = floor, []
        self.feeds = {"iex"}
        # Pages are cut short at this many bars, whatever limit was asked for.
        self.page_bars = 2_000

    def publish(self, symbol, headline, published, updated=None):
        number = len(self.stories) + 1
        self.stories.append(
            {
                "id": number,
                "headline": headline,
                "summary": f"Synthetic story {number}",
                "author": "",
                "content": "",
                "images": [],
                "source": "synthetic",
                "url": f"https://news.example/{number}",
                "symbols": [symbol],
                "created_at": stamp(published),
                "updated_at": stamp(updated or published),
            }
        )

    def news(self, query):
        limit, (start, end) = int(query.get("limit", 10)), _period(query)
        require(limit <= 50, 400, "invalid limit: larger than the allowed maximum of 50")
        stories = [
            story
            for story in self.stories
            if query["symbols"] in story["symbols"]
            and stamp(start) <= story["created_at"] <= stamp(end)
        ]
        stories.sort(key=lambda story: story["updated_at"], reverse=query.get("sort") != "asc")
        page, token = _page(stories, query, limit)
        return {"news": page, "next_page_token": token}

    def latest_trades(self, query):
        trade = {"t": stamp(now()), "x": "V", "s": 100, "c": ["@"], "i": 1, "z": "A"}
        return {"trades": {s: {**trade, "p": self.floor.prices[s]} for s in self._symbols(query)}}

    def bars(self, query):
        limit, timeframe = int(query.get("limit", 1_000)), query.get("timeframe")
        require(limit <= 10_000, 400, "invalid limit")
        require(timeframe in SECONDS, 400, "invalid timeframe")
        require(query.get("adjustment", "raw") == "raw", 400, "the stand-in has only raw bars")
        start, end = _period(query)
        rows = [
            (symbol, *row)
            for symbol in self._symbols(query)
            for row in self._rows(symbol, timeframe, start, end)
            if start.timestamp() <= row[0] <= end.timestamp()
        ]
        page, token = _page(rows, query, min(limit, self.page_bars))
        bars = {}
        for symbol, opens, *prices in page:
            bar = {"t": stamp(datetime.fromtimestamp(opens, UTC)), "v": BAR_VOLUME, "n": 1}
            bar.update(zip("ohlc", prices, strict=True), vw=prices[-1])
            bars.setdefault(symbol, []).append(bar)
        return {"bars": bars, "next_page_token": token}

    def _rows(self, symbol, timeframe, start, end):
        """On weekdays, with extended hours. A day bears New York's midnight."""
        day, daily = start.astimezone(NEW_YORK).date(), timeframe == "1Day"
        while day <= min(end, now()).astimezone(NEW_YORK).date():
            hours = (time(9, 30), time(15, 59)) if daily else (time(4), time(19, 59))
            midnight, first, last = (
                datetime.combine(day, each, NEW_YORK).timestamp() for each in (time.min, *hours)
            )
            first = first if daily else max(first, start.timestamp())
            rows = self.floor.candles(symbol, SECONDS[timeframe], first, last)
            if rows and day.weekday() < 5:
                _, opens, highs, lows, closes = zip(*rows, strict=True)
                whole = (midnight, opens[0], max(highs), min(lows), closes[-1])
                yield from [whole] if daily else rows
            day += timedelta(days=1)

    def _symbols(self, query):
        subscribed = query.get("feed", "sip") in self.feeds
        require(subscribed, 403, "subscription does not permit querying recent SIP data")
        return [each for each in query["symbols"].split(",") if each in self.floor.prices]


def _period(query):
    end = datetime.fromisoformat(query["end"]) if "end" in query else now()
    start = datetime.fromisoformat(query["start"])
    require(start <= end, 400, "end should not be before start")
    return start, end


def _page(rows, query, size):
    first = int(query.get("page_token", 0))
    return rows[first : first + size], str(first + size) if first + size < len(rows) else None
