"""A result as JSON, in the one shape that the command line and REST share."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from backtests.engine.excursions import EXCURSIONS
from backtests.engine.run import Result
from brokers.core.book import Trade
from market.core.times import iso_time

TRADE_FIELDS = (*Trade._fields, *EXCURSIONS)


def plain_trade(trade: Trade, write_time: Callable[[int], Any] = iso_time) -> dict[str, Any]:
    values: dict[str, Any] = {
        name: float(value) if isinstance(value, Decimal) else value
        for name, value in trade._asdict().items()
    }
    times = {"entry_time": write_time(trade.entry_time), "exit_time": write_time(trade.exit_time)}
    return values | times


def plain_trades(
    result: Result, write_time: Callable[[int], Any] = iso_time
) -> Iterator[dict[str, Any]]:
    for trade, row in zip(result.trades, result.excursions, strict=True):
        yield plain_trade(trade, write_time) | dict(zip(EXCURSIONS, row.tolist(), strict=True))


def result_json(result: Result) -> dict[str, Any]:
    return {
        "bars": result.bars,
        "metrics": result.metrics,
        "by_symbol": result.by_symbol,
        "warnings": result.warnings,
        "ignored": result.ignored,
        "final_state": result.final_state,
        "output": result.output,
        "monthly_returns": result.breakdown["monthly_returns"],
        "trade_distribution": result.breakdown["trade_distribution"],
        "trades": list(plain_trades(result)),
    }
