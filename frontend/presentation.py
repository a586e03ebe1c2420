"""What the result page and the stand-alone report both show."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from backtests.engine.glossary import amount, described

_HEADLINES = ("total_return", "buy_and_hold_return", "max_drawdown", "sharpe", "trade_count")
SIGNED = ("total_return", "buy_and_hold_return", "cagr", "expectancy")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_COSTS = (
    ("commission_per_share", "Fee per share", "{:g}", 1),
    ("min_commission", "Minimum fee", "{:g}", 1),
    ("spread_bps", "Spread", "{:g} basis points", 1),
    ("borrow_rate", "Borrow rate", "{:g}% a year", 100),
    ("funding_rate", "Funding rate", "{:g}% a year", 100),
    ("max_volume_share", "Volume cap", "{:g}% of a bar", 100),
)

# Each column's field, heading, and whether it holds figures.
TRADE_COLUMNS = (
    ("number", "#", True),
    ("symbol", "Symbol", False),
    ("side", "Side", False),
    ("entry_time", "Entered", False),
    ("exit_time", "Exited", False),
    ("quantity", "Quantity", True),
    ("entry_price", "Entry price", True),
    ("exit_price", "Exit price", True),
    ("fees", "Fees", True),
    ("pnl", "P&L", True),
    ("best_excursion", "Best", True),
    ("worst_excursion", "Worst", True),
    ("exit_reason", "Exit reason", False),
    ("entry_reason", "Entry reason", False),
)


def result_context(metrics: Mapping[str, Any], breakdown: Mapping[str, Any]) -> dict[str, Any]:
    figures = {each.name: each for each in described(metrics)}
    return {
        "metrics": figures.values(),
        "headlines": [figures[name] for name in _HEADLINES],
        "signed": SIGNED,
        "months": _MONTHS,
        "years": _years(breakdown["monthly_returns"]),
        "bins": _bins(breakdown["trade_distribution"]),
    }


def _years(monthly_returns: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    years: dict[str, list[float | None]] = {}
    for each in monthly_returns:
        year, month = each["month"].split("-")
        years.setdefault(year, [None] * len(_MONTHS))[int(month) - 1] = each["return"]
    return [
        {"year": year, "months": months, "total": math.prod(1 + (m or 0) for m in months) - 1}
        for year, months in years.items()
    ]


def _bins(distribution: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    most = max((each["trades"] for each in distribution), default=0)
    return [
        {
            "label": f"{each['above'] * 100:,g}% to {each['up_to'] * 100:,g}%",
            "trades": each["trades"],
            "length": math.ceil(100 * each["trades"] / most),
            "tone": "gain" if each["up_to"] > 0 else "loss",
        }
        for each in distribution
    ]


def settings_in_words(settings: Mapping[str, Any]) -> list[tuple[str, str]]:
    size = f"{settings['size'] * 100:g}% of available capital"
    step = settings["quantity_step"]
    return [
        ("Capital", amount(settings["capital"])),
        ("Fee", f"{settings['fee'] * 100:g}% of each fill"),
        ("Slippage", f"{settings['slippage_bps']:g} basis points"),
        *(
            (label, words.format(settings[name] * scale))
            for name, label, words, scale in _COSTS
            if settings.get(name)
        ),
        ("Entry size", size if settings["sizing"] == "percent" else f"The signal's, or {size}"),
        ("Positions", f"At most {settings['max_positions'] or 'one for each symbol'}"),
        ("Quantities", f"Multiples of {step:g}" if step else "Fractional"),
        ("Fills at", "The next open" if settings["fill"] == "next_open" else "The signal's close"),
        ("Risk-free rate", f"{settings['risk_free'] * 100:g}% a year"),
    ]
