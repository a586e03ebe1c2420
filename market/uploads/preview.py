"""Shows how a file reads, as far as it does."""

from dataclasses import asdict
from typing import Any, BinaryIO

import numpy as np

from market.core.series import Series
from market.core.times import MICROSECONDS_PER_SECOND
from market.importing import Corrections, Outline, ParsedFile, PriceFileError, Reading, parse_prices

_MOST_CANDLES = 400


def preview_of(file: BinaryIO, name: str, symbol: str, corrections: Corrections) -> dict[str, Any]:
    """Of several symbols it shows the one that is named, or else the first."""
    outline = Outline()
    preview: dict[str, Any] = {"refusal": None, "symbols": [], "series": None}
    preview |= {"candles": [], "warnings": [], "report": []}
    try:
        parsed = parse_prices(file, corrections, outline, symbol=symbol, name=name)
        preview["symbols"] = symbols = list(parsed.bars)
        reading = checked(parsed, symbol if symbol in symbols else symbols[0])
    except PriceFileError as error:
        preview["refusal"] = {"message": str(error), "correction": error.asks}
    else:
        [series] = reading.series
        preview["series"] = {
            "symbol": symbol if symbol and len(symbols) == 1 else series.symbol,
            "bars": len(series),
            "interval": series.interval,
            "first": series.bar(0),
            "last": series.bar(-1),
        }
        preview |= {"candles": _candles(series), "warnings": reading.warnings}
        preview["report"] = reading.report
    return preview | {"read_as": asdict(outline)}


def checked(parsed: ParsedFile, symbol: str) -> Reading:
    reading = parsed.check(symbol)
    if len(reading.series[0]) < 2:
        raise PriceFileError(f"The file has one bar of {symbol}. A dataset needs at least two.")
    return reading


def _candles(series: Series) -> list[list[float]]:
    """[seconds, open, high, low, close]. Joined bars keep their extremes, so a spike shows."""
    seconds = series.time // MICROSECONDS_PER_SECOND
    starts = np.arange(0, len(series), -(-len(series) // _MOST_CANDLES))
    starts = starts[np.unique(seconds[starts], return_index=True)[1]]
    columns = (
        seconds[starts],
        series.open[starts],
        np.maximum.reduceat(series.high, starts),
        np.minimum.reduceat(series.low, starts),
        series.close[np.append(starts[1:], len(series)) - 1],
    )
    return [list(row) for row in zip(*(column.tolist() for column in columns), strict=True)]
