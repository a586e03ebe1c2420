"""A stored result, as a chart's data and as a spreadsheet."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from backtests.engine.chart import MAX_MARKED_TRADES, MarkedTrade, chart_data
from backtests.models import Backtest
from brokers.core.book import Trade
from market.core.times import from_datetime


def stored_chart(backtest: Backtest, symbol: str) -> dict[str, Any]:
    """With the candles of one of its symbols."""
    equity = np.frombuffer(zlib.decompress(backtest.detail.equity), "<f8")
    trades = (
        backtest.trades.filter(symbol=symbol).order_by("number").values_list(*MarkedTrade._fields)
    )
    marked = (
        MarkedTrade(symbol, side, from_datetime(entered), from_datetime(exited))
        for _, side, entered, exited in trades[:MAX_MARKED_TRADES]
    )
    return chart_data(backtest.load_series(), equity, backtest.settings["capital"], marked, symbol)


def trade_rows(backtest: Backtest) -> Iterator[tuple[Any, ...]]:
    yield Trade._fields
    yield from backtest.trades.order_by("number").values_list(*Trade._fields).iterator()
