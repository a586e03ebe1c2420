"""Equity as returns over a bounded number of periods, so that thousands of trials fit in memory."""

import math

import numpy as np
from numpy.typing import NDArray

from backtests.engine.metrics import MICROSECONDS_PER_YEAR, Floats, Metrics
from backtests.engine.validation.bootstrap import deepest_fall
from backtests.engine.validation.statistics import sharpes

MOST_PERIODS = 4_000
_MOST_GROWTH = 1e6


class Periods:
    """Period `n` covers the steps from `edges[n]` to before `edges[n + 1]`."""

    def __init__(self, times: NDArray[np.int64], risk_free: float) -> None:
        self.stride = -(-len(times) // MOST_PERIODS)
        self.edges = np.append(np.arange(0, len(times), self.stride), len(times))
        years = int(times[-1] - times[0]) / MICROSECONDS_PER_YEAR
        self.per_year = (len(times) - 1) / self.stride / years if years else 1.0
        self._free_return = risk_free / self.per_year

    def __len__(self) -> int:
        return len(self.edges) - 1

    def returns(self, equity: Floats, capital: float, span: range | None = None) -> Floats:
        """Of a run that began with the span. One that was ruined stays at nothing."""
        span = span or range(len(self))
        ends = self.edges[span.start + 1 : span.stop + 1] - self.edges[span.start] - 1
        worth = np.append(capital, np.maximum(0, equity.take(ends, mode="clip")))
        growth = np.divide(worth[1:], worth[:-1], out=np.ones(len(ends)), where=worth[:-1] > 0)
        return np.asarray(np.minimum(growth, _MOST_GROWTH) - 1)

    def excess(self, returns: Floats) -> Floats:
        return returns - self._free_return

    def annual(self, sharpe: float) -> float | None:
        return float(sharpe) * math.sqrt(self.per_year) if math.isfinite(sharpe) else None

    def figures(self, returns: Floats) -> Metrics:
        growth = np.cumprod(1 + returns)
        return {
            "total_return": float(growth[-1]) - 1,
            "sharpe": self.annual(sharpes(self.excess(returns), math.nan).item()),
            "max_drawdown": deepest_fall(growth).item(),
        }


def packed(returns: Floats) -> bytes:
    return returns.astype("<f4").tobytes()


def unpacked(data: bytes) -> Floats:
    return np.frombuffer(data, "<f4").astype(np.float64)
