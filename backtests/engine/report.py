"""A result as JSON, in the one shape that the command line and REST share."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from backtests.engine.run import Result
from brokers.core.book import Trade
from market.core.times import iso_time


def plain_trade(trade: Trade, write_time: Callable[[int], Any] = iso_time) -> dict[str, Any]:
    values: dict[str, Any] = {
        name: float(value) if isinstance(value, Decimal) else value
        for name, value in trade._asdict().items()
    }
    times = {"entry_time": write_time(trade.entry_time), "exit_time": write_time(trade.exit_time)}
    return values | times


def result_json(result: Result) -> dict[str, Any]:
    return {
        "bars": result.bars,
        "metrics": result.metrics,
        "by_symbol": result.by_symbol,
        "warnings": result.warnings,
        "ignored": result.ignored,
        "final_state": result.final_state,
        "output": result.output,
        "trades": [plain_trade(trade) for trade in result.trades],
    }
