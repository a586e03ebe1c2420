"""Closed trades, summed up for each symbol."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from brokers.core.book import Trade


class Totals(NamedTuple):
    trades: int = 0
    wins: int = 0
    won: float | Decimal = 0
    lost: float | Decimal = 0
    fees: float | Decimal = 0


def totals_of(trades: Iterable[Trade]) -> dict[str, Totals]:
    by_symbol: dict[str, list[Trade]] = {}
    for trade in trades:
        by_symbol.setdefault(trade.symbol, []).append(trade)
    totals = {}
    for symbol, own in by_symbol.items():
        wins = [trade.pnl for trade in own if trade.pnl > 0]
        lost = -sum(trade.pnl for trade in own if trade.pnl < 0)
        totals[symbol] = Totals(len(own), len(wins), sum(wins), lost, sum(t.fees for t in own))
    return totals


def symbol_results(
    symbols: Iterable[str], totals: Mapping[str, Totals], capital: float | Decimal
) -> list[dict[str, Any]]:
    """One for each of these symbols, traded or not, and then for any other that was traded."""
    results = []
    for symbol in dict.fromkeys([*symbols, *totals]):
        count, wins, won, lost, fees = map(float, totals.get(symbol, Totals()))
        results.append(
            {
                "symbol": symbol,
                "trade_count": int(count),
                "win_rate": wins / count if count else None,
                "profit_factor": won / lost if lost else None,
                "fees": fees,
                "pnl": won - lost,
                "contribution": (won - lost) / float(capital),
            }
        )
    return results
