"""A stored result's charts, for the range in view."""

from typing import Any

from django.db.models import Q

from accounts.errors import Invalid
from backtests.engine.chart import (
    MAX_MARKED_TRADES,
    Candles,
    MarkedTrade,
    candle_size,
    candles_of,
    chart_data,
)
from backtests.engine.feed import Feed
from backtests.engine.outline import Outline
from backtests.models import Backtest, BacktestDetail
from backtests.results import stored_equity
from market.core.times import from_datetime, to_datetime
from market.spans import load_span

CANDLES_IN_VIEW = 4_000
_LEAST_MARGIN = 200


def stored_chart(
    backtest: Backtest,
    symbol: str = "",
    first: int = 0,
    stop: int | None = None,
    trade: int | None = None,
) -> dict[str, Any]:
    """One symbol over the steps from `first` until `stop`, or over a trade, with a margin."""
    symbols, outline = [each.symbol for each in backtest.datasets], _outline(backtest)
    steps = outline.candles.stop
    if trade is not None:
        if (found := backtest.trades.filter(number=trade).first()) is None:
            raise Invalid("trade", f"The backtest has no trade {trade}.")
        symbol = found.symbol
        first, stop = outline.steps_around(*map(from_datetime, (found.entry_time, found.exit_time)))
    symbol, stop = symbol or symbols[0], steps if stop is None else min(stop, steps)
    if symbol not in symbols:
        raise Invalid("symbol", f"The backtest's symbols are {', '.join(symbols)}.")
    if first >= stop:
        raise Invalid("first", f"It must be below stop, and below the run's {steps:,} steps.")

    size = candle_size(stop - first, CANDLES_IN_VIEW)
    margin, unit = max((stop - first) // 2, _LEAST_MARGIN), max(size, outline.candles.size)
    candles = outline.candles.cut(
        (first - margin) // unit * unit, -(-(stop + margin) // unit) * unit
    )
    last_time = outline.time_before(candles.stop)
    if size < candles.size:
        candles = _bar_by_bar(backtest, outline, candles, last_time)
    trades = _trades(backtest, symbol, candles.time.item(0), last_time)
    crowded = len(trades) > MAX_MARKED_TRADES
    data = chart_data(candles.merged(size), symbols, [] if crowded else trades, last_time, symbol)
    return data | {"steps": steps, "candles_in_view": CANDLES_IN_VIEW, "crowded": crowded}


def _outline(backtest: Backtest) -> Outline:
    if packed := BacktestDetail.objects.values_list("outline", flat=True).get(backtest=backtest):
        return Outline.unpack(packed)
    # The backtest is from before outlines were stored.
    feed = Feed(backtest.load_series())
    return Outline.of(feed, stored_equity(backtest), backtest.settings["capital"])


def _bar_by_bar(backtest: Backtest, outline: Outline, coarse: Candles, last_time: int) -> Candles:
    first_time = coarse.time.item(0)
    feed = Feed(
        [
            load_span(dataset, max(first_time, began), max(last_time, began))
            for dataset, began in zip(backtest.datasets, outline.first_times, strict=True)
        ]
    )
    equity, capital = stored_equity(backtest, coarse.stop), backtest.settings["capital"]
    offset = int(feed.times.searchsorted(first_time))
    return candles_of(feed, equity, capital, outline.first_closes, coarse.first, offset)


def _trades(backtest: Backtest, symbol: str, first_time: int, last_time: int) -> list[MarkedTrade]:
    span = to_datetime(first_time), to_datetime(last_time)
    trades = backtest.trades.filter(Q(entry_time__range=span) | Q(exit_time__range=span))
    rows = trades.filter(symbol=symbol).values_list("side", "entry_time", "exit_time")
    return [
        MarkedTrade(symbol, side, from_datetime(entered), from_datetime(exited))
        for side, entered, exited in rows[: MAX_MARKED_TRADES + 1]
    ]
