"""A result as JSON, in the one shape that the command line and REST share."""

from decimal import Decimal
from typing import Any

from backtests.engine.run import Result
from brokers.core.book import Trade
from market.core.times import iso_time


def trade_json(trade: Trade) -> dict[str, Any]:
    values = {
        name: float(value) if isinstance(value, Decimal) else value
        for name, value in trade._asdict().items()
    }
    return values | {name: iso_time(values[name]) for name in ("entry_time", "exit_time")}


def result_json(result: Result) -> dict[str, Any]:
    return {
        "bars": result.bars,
        "metrics": result.metrics,
        "warnings": result.warnings,
        "ignored": result.ignored,
        "final_state": result.final_state,
        "output": result.output,
        "trades": [trade_json(trade) for trade in result.trades],
    }
