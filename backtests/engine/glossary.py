"""How each metric is named, written and explained to a reader."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

UNDEFINED = "n/a"
# Past this, as when minutes are compounded to a year, digits no longer inform.
_ENORMOUS = 1e13


def amount(value: float) -> str:
    return f"{value:.2e}" if abs(value) >= _ENORMOUS else f"{value:z,.2f}"


def percent(value: float) -> str:
    return amount(value * 100) + "%"


def _count(value: float) -> str:
    return f"{value:,.0f}"


def _days(value: float) -> str:
    return f"{value:,.0f} days" if value >= 10 else f"{value:.2f} days"


class Described(NamedTuple):
    name: str
    label: str
    text: str
    explanation: str
    value: float | None


_METRICS: dict[str, tuple[str, Callable[[float], str], str]] = {
    "total_return": ("Total return", percent, "The change in equity, after fees and slippage."),
    "buy_and_hold_return": (
        "Buy and hold",
        percent,
        "What simply holding would have returned, first close to last, with no costs.",
    ),
    "final_equity": ("Final equity", amount, "The cash at the end, with every position closed."),
    "cagr": ("Yearly growth", percent, "The total return as a steady yearly rate (CAGR)."),
    "max_drawdown": ("Max drawdown", percent, "The deepest fall from a peak in equity."),
    "longest_drawdown_days": (
        "Longest drawdown",
        _days,
        "The longest wait to get back to an earlier peak.",
    ),
    "volatility": ("Volatility", percent, "How much returns vary, scaled to a year."),
    "sharpe": ("Sharpe ratio", amount, "Return above the risk-free rate, per unit of volatility."),
    "sortino": ("Sortino ratio", amount, "Like Sharpe, but only downward moves count as risk."),
    "calmar": ("Calmar ratio", amount, "Yearly growth divided by the max drawdown."),
    "trade_count": ("Trades", _count, "Exits, partial ones included. A few prove little."),
    "win_rate": ("Win rate", percent, "The share of trades that made money after fees."),
    "profit_factor": (
        "Profit factor",
        amount,
        "Money won divided by money lost. Below 1, the losses were larger.",
    ),
    "expectancy": ("Expectancy", amount, "The average profit or loss of one trade."),
    "exposure": (
        "Exposure",
        percent,
        "The share of bars on which a position was held into the close.",
    ),
    "fees": ("Fees", amount, "Paid on all entries and exits. Slippage is in the prices."),
    "periods_per_year": (
        "Bars per year",
        _count,
        "Counted from this data, and used to scale figures to a year.",
    ),
}


def described(metrics: Mapping[str, float | None]) -> list[Described]:
    return [
        Described(name, label, UNDEFINED if value is None else write(value), explanation, value)
        for name, (label, write, explanation) in _METRICS.items()
        for value in [metrics.get(name)]
    ]
