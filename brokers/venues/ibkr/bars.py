"""Bars of the regular session, paged backwards."""

from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any

from brokers.venues.ibkr.client import Client
from brokers.venues.messages import Candle

HALF_HOUR = timedelta(minutes=30)
# Their name for a bar, its length, and the days that stay within the 1,000 bars of a reply.
# Their hourly bars start on the hour, so ours are made of halves.
SIZES = {
    "1m": ("1min", timedelta(minutes=1), 2),
    "5m": ("5min", timedelta(minutes=5), 10),
    "15m": ("15min", timedelta(minutes=15), 30),
    "30m": ("30min", HALF_HOUR, 60),
    "1h": ("30min", HALF_HOUR, 60),
    "1d": ("1d", timedelta(days=1), 1000),
}


def read_bars(
    client: Client, conid: int, interval: str, start: datetime, end: datetime
) -> list[Candle]:
    bar, length, most_days = SIZES[interval]
    found: dict[datetime, Candle] = {}
    now = datetime.now(UTC)
    until = min(end, now) + 2 * length
    while until > start:
        # Two at least, so that a page reaches the session before, whichever days they count.
        days = min(max((until - start).days + 1, 2), most_days)
        query = {"conid": conid, "bar": bar, "period": f"{days}d", "outsideRth": "false"}
        if until < now:
            query["startTime"] = f"{until.astimezone(UTC):%Y%m%d-%H:%M:%S}"
        page = [each for each in _page(client, query) if each.start < until]
        found.update({each.start: each for each in page})
        earliest = min((each.start for each in page), default=until)
        if earliest < start:
            break
        # The earliest may be cut short, so the next page has it again.
        if earliest + length < min(until, now):
            until = earliest + length
        else:
            until = min(until, now) - timedelta(days=days)
    candles = [found[opens] for opens in sorted(found)]
    if interval == "1h":
        candles = [_joined(hour, list(halves)) for hour, halves in groupby(candles, _hour)]
    if interval == "1d":
        candles = [c._replace(start=c.start.replace(hour=0, minute=0, second=0)) for c in candles]
    return [each for each in candles if start <= each.start <= end]


def _page(client: Client, query: dict[str, Any]) -> list[Candle]:
    with client.session.charting:
        client.session.charts.wait()
        body = client.get("iserver/marketdata/history", **query)
    shares = float(body.get("volumeFactor") or 1)
    return [
        Candle(
            datetime.fromtimestamp(row["t"] // 1000, UTC),
            float(row["o"]),
            float(row["h"]),
            float(row["l"]),
            float(row["c"]),
            float(row["v"]) * shares,
        )
        for row in body["data"]
    ]


def _hour(half: Candle) -> datetime:
    """From 09:30 in New York, which is always whole hours from UTC."""
    return (half.start - HALF_HOUR).replace(minute=0, second=0) + HALF_HOUR


def _joined(start: datetime, parts: list[Candle]) -> Candle:
    high, low = max(each.high for each in parts), min(each.low for each in parts)
    volume = sum(each.volume for each in parts)
    return Candle(start, parts[0].open, high, low, parts[-1].close, volume)
