"""A stored result's equity, breakdown and spreadsheets."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from accounts.access import Actor
from accounts.errors import Conflict
from backtests.engine.breakdown import breakdown
from backtests.engine.feed import Feed
from backtests.engine.metrics import Floats
from backtests.engine.report import TRADE_FIELDS
from backtests.models import Backtest, BacktestDetail, BacktestStatus

Rows = Iterator[tuple[Any, ...]]


def done_backtest(actor: Actor, backtest_id: object) -> Backtest:
    backtests = Backtest.objects.select_related("version__agent", "dataset", "persona")
    backtest: Backtest = backtests.fetch(actor.workspace_id, backtest_id)
    if backtest.status != BacktestStatus.DONE:
        raise Conflict(f"The backtest has no result: it is {backtest.status}.")
    return backtest


def stored_equity(backtest: Backtest, steps: int = 0) -> Floats:
    """At each of the first `steps`, or at all of them."""
    packed = BacktestDetail.objects.values_list("equity", flat=True).get(backtest=backtest)
    return np.frombuffer(zlib.decompressobj().decompress(packed, 8 * steps), "<f8")


def stored_breakdown(backtest: Backtest) -> dict[str, Any]:
    if stored := BacktestDetail.objects.values_list("breakdown", flat=True).get(backtest=backtest):
        return dict(stored)
    # The backtest is from before breakdowns were stored.
    equity = stored_equity(backtest)
    times = Feed(backtest.load_series()).times[: len(equity)]
    trades = backtest.trades.values_list("pnl", "quantity", "entry_price", named=True)
    return breakdown(times, equity, backtest.settings["capital"], trades.iterator())


def trade_rows(backtest: Backtest) -> Rows:
    yield TRADE_FIELDS
    yield from backtest.trades.order_by("number").values_list(*TRADE_FIELDS).iterator()


def month_rows(backtest: Backtest) -> Rows:
    yield "month", "return"
    for each in stored_breakdown(backtest)["monthly_returns"]:
        yield each["month"], each["return"]


def distribution_rows(backtest: Backtest) -> Rows:
    yield "above", "up_to", "trades"
    for each in stored_breakdown(backtest)["trade_distribution"]:
        yield each["above"], each["up_to"], each["trades"]
