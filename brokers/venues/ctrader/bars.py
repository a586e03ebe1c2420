"""Bars of bid prices. Their volume counts ticks, and a period without ticks has none."""

from datetime import datetime
from itertools import groupby

from brokers.venues.ctrader.catalogue import Catalogue
from brokers.venues.ctrader.enums import TrendbarPeriod
from brokers.venues.ctrader.schema import Message
from brokers.venues.ctrader.session import Session
from brokers.venues.ctrader.units import PRICE_SCALE, from_ms, now_ms, to_ms
from brokers.venues.errors import Declined
from brokers.venues.messages import Candle

_MINUTES = {"1m": 1, "5m": 5, "15m": 15, "30m": 30, "1h": 60, "4h": 240, "1d": 1440}
_BARS_A_REQUEST = 1000


def read_bars(
    session: Session, catalogue: Catalogue, name: str, interval: str, start: datetime, end: datetime
) -> list[Candle]:
    if interval not in _MINUTES:
        raise Declined(f"cTrader has no {interval} bars. Use one of {', '.join(_MINUTES)}")
    symbol = catalogue.symbol(name)
    # The broker's longer bars start at the end of its own day, so ours are made from hours.
    minutes = min(_MINUTES[interval], 60)
    period = TrendbarPeriod.H1 if minutes == 60 else TrendbarPeriod[f"M{minutes}"]
    length, part = _MINUTES[interval] * 60_000, minutes * 60_000
    first = -(-to_ms(start) // length) * length
    last = min((to_ms(end) // length + 1) * length - 1, now_ms())
    rows = session.rows(
        *("GetTrendbarsReq", "trendbar", first, last, part * _BARS_A_REQUEST),
        period=period,
        symbolId=symbol.symbolId,
    )
    parts = {row.utcTimestampInMinutes * 60_000: _candle(row) for row in rows}
    forming = now_ms() // part * part
    if first <= forming <= last and forming not in parts:
        # History may hold only finished bars. The latest tick then stands for the one forming.
        spot = catalogue.spots.of(symbol)
        if spot.milliseconds >= forming:
            bid = float(spot.bid)
            parts[forming] = Candle(from_ms(forming), bid, bid, bid, bid, 1)
    starts = sorted(each for each in parts if first <= each <= last)
    return [
        _joined(from_ms(number * length), [parts[each] for each in group])
        for number, group in groupby(starts, lambda each: each // length)
    ]


def _candle(row: Message) -> Candle:
    return Candle(
        start=from_ms(row.utcTimestampInMinutes * 60_000),
        open=(row.low + row.deltaOpen) / PRICE_SCALE,
        high=(row.low + row.deltaHigh) / PRICE_SCALE,
        low=row.low / PRICE_SCALE,
        close=(row.low + row.deltaClose) / PRICE_SCALE,
        volume=float(row.volume),
    )


def _joined(start: datetime, parts: list[Candle]) -> Candle:
    high, low = max(each.high for each in parts), min(each.low for each in parts)
    return Candle(start, parts[0].open, high, low, parts[-1].close, sum(p.volume for p in parts))
