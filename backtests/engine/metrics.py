"""The figures of a result. Ratios are fractions, and an undefined figure is None."""

import math
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from brokers.core.book import Trade
from brokers.core.money import ZERO
from brokers.core.terms import Terms
from market.core.times import MICROSECONDS_PER_DAY

MICROSECONDS_PER_YEAR = 365.25 * MICROSECONDS_PER_DAY
# Returns that differ by less than this differ only by rounding.
_NO_VARIATION = 1e-14

Metrics = dict[str, float | int | None]
Floats = NDArray[np.float64]


def measure(
    times: NDArray[np.int64],
    equity: Floats,
    exposed: NDArray[np.bool_],
    trades: Sequence[Trade],
    buy_and_hold_return: float,
    terms: Terms,
) -> Metrics:
    years = int(times[-1] - times[0]) / MICROSECONDS_PER_YEAR
    growth = float(equity[-1]) / float(terms.capital)
    depth = drawdown(equity)
    max_drawdown = float(depth.max())
    cagr = _cagr(growth, years)
    figures: Metrics = {
        "final_equity": float(equity[-1]),
        "total_return": growth - 1,
        "buy_and_hold_return": buy_and_hold_return,
        "cagr": cagr,
        "max_drawdown": max_drawdown,
        "longest_drawdown_days": _longest_drawdown_days(times, depth),
        **_return_figures(equity, years, float(terms.risk_free)),
        "calmar": _ratio(cagr, max_drawdown),
        "exposure": float(exposed.mean()),
        **_trade_figures(trades),
    }
    return {
        name: value if value is not None and math.isfinite(value) else None
        for name, value in figures.items()
    }


def drawdown(equity: Floats) -> Floats:
    """How far each point lies below the highest one before it, as a fraction of that one."""
    peaks = np.maximum.accumulate(equity)
    with np.errstate(all="ignore"):
        depth: Floats = np.divide(equity, peaks, out=peaks)
    return np.subtract(1, depth, out=depth)


def _cagr(growth: float, years: float) -> float | None:
    if not years or growth < 0:
        return None
    try:
        return math.pow(growth, 1 / years) - 1
    except OverflowError:
        return None


def _longest_drawdown_days(times: NDArray[np.int64], depth: Floats) -> float:
    """From a peak until it is reached again, or until the data ends."""
    peaks = np.flatnonzero(depth <= 0)
    ends = np.append(peaks[1:], len(depth))[: len(peaks)]
    fell = ends - peaks > 1
    spans = times[np.minimum(ends[fell], len(depth) - 1)] - times[peaks[fell]]
    return int(spans.max(initial=0)) / MICROSECONDS_PER_DAY


def _return_figures(equity: Floats, years: float, risk_free: float) -> Metrics:
    periods = (len(equity) - 1) / years if years else None
    figures: Metrics = dict.fromkeys(("sharpe", "sortino", "volatility"))
    if periods is not None and len(equity) > 2:
        with np.errstate(all="ignore"):
            excess = equity[1:] / equity[:-1] - 1 - risk_free / periods
            mean, deviation = float(excess.mean()), float(excess.std(ddof=1))
            downside = math.sqrt(np.square(np.minimum(excess, 0, out=excess)).mean())
        varies = deviation > _NO_VARIATION
        figures["volatility"] = deviation * math.sqrt(periods) if varies else 0.0
        if varies:
            figures["sharpe"] = mean / deviation * math.sqrt(periods)
            figures["sortino"] = _ratio(mean * math.sqrt(periods), downside)
    return {**figures, "periods_per_year": periods}


def _trade_figures(trades: Sequence[Trade]) -> Metrics:
    wins = [trade.pnl for trade in trades if trade.pnl > 0]
    won = sum(wins, ZERO)
    lost = -sum((trade.pnl for trade in trades if trade.pnl < 0), ZERO)
    return {
        "trade_count": len(trades),
        "win_rate": _ratio(len(wins), len(trades)),
        "profit_factor": _ratio(won, lost),
        "expectancy": _ratio(won - lost, len(trades)),
        "fees": float(sum((trade.fees for trade in trades), ZERO)),
    }


def _ratio(top: float | Decimal | None, bottom: float | Decimal) -> float | None:
    return float(top) / float(bottom) if top is not None and float(bottom) else None
