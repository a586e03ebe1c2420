import math
from collections.abc import Sequence
from typing import NamedTuple

from augy_indicators.windows import checked_period, tail

# Wilder's average forgets by (period - 1) / period a bar. A change whose weight has fallen
# below this no longer shows in a float, so older prices need not be read.
_FORGOTTEN = 1e-18
_REMEMBERED_HISTORIES = 64


class _Averages(NamedTuple):
    prices: list[float]
    gain: float
    loss: float


# The latest result for each history, kept with the prices that gave it. It is used only when
# those prices are still there, so trimming, slicing or editing a list cannot give a stale value.
_latest: dict[tuple[int, int], _Averages] = {}


def rsi(prices: Sequence[float], period: int = 14) -> float | None:
    """Wilder's relative strength index, from 0 to 100. Prices that never moved give 50."""
    period = checked_period(period)
    if len(prices) <= period:
        return None
    memory = period + 1 + _bars_to_forget(period)
    window = tail(prices, memory + 1)
    key = (id(prices), period)
    known = _latest.pop(key, None)
    if known is not None and known.prices == window[:-1]:
        gain, loss = _smooth(known.gain, known.loss, window[-2:], period)
    else:
        changes = [window[i + 1] - window[i] for i in range(period)]
        gain = sum(change for change in changes if change > 0) / period
        loss = -sum(change for change in changes if not change > 0) / period
        gain, loss = _smooth(gain, loss, window[period:], period)
    if len(window) > memory:
        del window[0]
    if len(_latest) >= _REMEMBERED_HISTORIES:
        del _latest[next(iter(_latest))]
    if math.isfinite(gain + loss):
        _latest[key] = _Averages(window, gain, loss)
    return 100 * gain / (gain + loss) if gain + loss else 50.0


def _bars_to_forget(period: int) -> int:
    return math.ceil(math.log(_FORGOTTEN) / math.log1p(-1 / period)) if period > 1 else 1


def _smooth(gain: float, loss: float, prices: list[float], period: int) -> tuple[float, float]:
    previous = prices[0]
    keep = period - 1
    for price in prices[1:]:
        change = price - previous
        previous = price
        if change > 0:
            gain, loss = (gain * keep + change) / period, loss * keep / period
        else:
            gain, loss = gain * keep / period, (loss * keep - change) / period
    return gain, loss
