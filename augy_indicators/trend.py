from collections.abc import Sequence

from augy_indicators.smoothing import (
    Columns,
    Smoother,
    State,
    bars_to_forget,
    bars_to_underflow,
    smoothed,
)
from augy_indicators.windows import checked_period, common_length


def adx(
    highs: Sequence[float], lows: Sequence[float], closes: Sequence[float], period: int = 14
) -> float | None:
    """Wilder's average directional index: a trend's strength in either direction, 0 to 100."""
    common_length(highs=highs, lows=lows, closes=closes)
    # The closes give the true range, which divides both directions alike and so cancels out.
    state = smoothed(_Direction, (checked_period(period),), highs, lows)
    return None if state is None else state[0]


def parabolic_sar(highs: Sequence[float], lows: Sequence[float]) -> float | None:
    """Wilder's stop and reverse. It reads every bar; `RunningSAR` takes one at a time."""
    common_length(highs=highs, lows=lows)
    running = RunningSAR()
    for high, low in zip(highs, lows, strict=True):
        running.update(high, low)
    return running.value


class RunningSAR:
    """`parabolic_sar`, fed each closed bar once."""

    def __init__(self, acceleration: float = 0.02, maximum: float = 0.2) -> None:
        if not 0 < acceleration <= maximum <= 1:
            raise ValueError(
                "acceleration must be above 0, and maximum between it and 1, "
                f"not {acceleration} and {maximum}"
            )
        self.value: float | None = None
        self.rising = True
        self._step, self._maximum = acceleration, maximum
        self._previous: tuple[float, float] | None = None
        self._pace, self._stop, self._extreme = acceleration, 0.0, 0.0

    def update(self, high: float, low: float) -> float | None:
        high, low = float(high), float(low)
        previous, self._previous = self._previous, (high, low)
        if previous is None:
            return None
        if self.value is None:
            self.rising = not previous[1] - low > max(high - previous[0], 0)
            self._stop, self._extreme = (previous[1], high) if self.rising else (previous[0], low)
            previous = high, low
        top, bottom = max(high, previous[0]), min(low, previous[1])
        if low <= self._stop if self.rising else high >= self._stop:
            self.rising, self._pace = not self.rising, self._step
            self._stop = min(self._extreme, bottom) if self.rising else max(self._extreme, top)
            self._extreme = high if self.rising else low
        elif high > self._extreme if self.rising else low < self._extreme:
            self._extreme = high if self.rising else low
            self._pace = min(self._pace + self._step, self._maximum)
        self.value = self._stop
        # The next bar's stop stays outside the last two bars.
        stop = self._stop + self._pace * (self._extreme - self._stop)
        self._stop = min(stop, bottom) if self.rising else max(stop, top)
        return self.value


class _Direction(Smoother):
    """The index, the movement up and down, the last high and low, and when bars last moved.

    The index remembers `lag` bars of the ratio of up to down, and that ratio outlasts any stretch
    of bars that go neither way. So `moved` has a bit for each of the last `lag` bars, and `still`
    is the length of the stretch that ends just before those.
    """

    def __init__(self, period: int) -> None:
        self.period, self.first, self.lag = period, 2 * period, bars_to_forget(1 / period)
        self.memory = self.first + 2 * self.lag
        self.longest_wait = bars_to_underflow(1 / period)

    def seed(self, columns: Columns) -> State:
        (highs, lows), period = columns, self.period
        up = down = total = 0.0
        for bar in range(1, self.first):
            rise, fall = _movement(highs[bar] - highs[bar - 1], lows[bar - 1] - lows[bar])
            if bar < period:
                up, down = up + rise, down + fall
            else:
                up, down = up - up / period + rise, down - down / period + fall
                total += 100 * (abs(up - down) / (up + down)) if up + down else 0
        return total / period, up, down, highs[-1], lows[-1], 0, 0

    def advance(self, state: State, columns: Columns) -> State:
        index, up, down, last_high, last_low, moved, still = state
        period, lag = self.period, self.lag
        for high, low in zip(*columns, strict=True):
            rise, fall = _movement(high - last_high, last_low - low)
            last_high, last_low = high, low
            up, down = up - up / period + rise, down - down / period + fall
            if up + down:
                index = (index * (period - 1) + 100 * (abs(up - down) / (up + down))) / period
            moved = moved << 1 | (rise != fall)
            moved, still = (moved ^ 1 << lag, 0) if moved >> lag else (moved, still + 1)
        return index, up, down, last_high, last_low, moved, still

    def reach(self, state: State) -> int:
        still: int = state[-1]
        return self.memory + min(still, self.longest_wait)


def _movement(rise: float, fall: float) -> tuple[float, float]:
    """Only the greater of a higher high and a lower low counts."""
    return (rise if rise > fall and rise > 0 else 0.0, fall if fall > rise and fall > 0 else 0.0)
