"""The results that the same returns might have given in another order and mix."""

import numpy as np
from numpy.typing import NDArray

from backtests.engine.metrics import Floats

SAMPLES = 1_000

Ranges = dict[str, dict[str, float]]


def bootstrap(returns: Floats, periods: int | None = None, seed: int = 0, tail: int = 5) -> Ranges:
    """For a stretch of so many periods. Circular blocks keep streaks and calm spells together.

    `tail` is the percentage of the samples that lies beyond each end of a range.
    """
    shares = {"low": tail, "median": 50, "high": 100 - tail}
    periods = periods or len(returns)
    block = max(1, round(len(returns) ** (1 / 3)))
    starts = np.random.default_rng(seed).integers(
        len(returns), size=(SAMPLES, -(-periods // block))
    )
    rows = (starts[:, :, None] + np.arange(block)).reshape(SAMPLES, -1)[:, :periods]
    growth = np.cumprod(1 + returns.take(rows, mode="wrap"), axis=1)
    figures = {"total_return": growth[:, -1] - 1, "max_drawdown": deepest_fall(growth)}
    return {
        name: {end: float(np.percentile(values, share)) for end, share in shares.items()}
        for name, values in figures.items()
    }


def deepest_fall(growth: NDArray[np.floating]) -> Floats:
    """Of each row, which starts from 1."""
    peaks = np.maximum(1, np.maximum.accumulate(growth, axis=-1))
    falls: Floats = (1 - growth / peaks).max(axis=-1)
    return falls
