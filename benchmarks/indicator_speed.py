"""An agent that calls four smoothed indicators on every bar, with lists that it never trims.

Run `python -m benchmarks.indicator_speed` with the development environment's Python.
"""

import resource
import statistics
import time

from backtests.engine.run import run_backtest
from benchmarks.backtest_speed import synthetic_bars
from brokers.core.terms import Terms
from market.core.series import Series

BARS = 10_000
ROUNDS = 3
CODE = """
from augy_indicators import atr, ema, macd, rsi


class Agent:
    def initialize(self, context):
        self.highs, self.lows, self.closes = [], [], []
        self.bought = False

    def on_bar(self, bar):
        self.highs.append(bar["high"])
        self.lows.append(bar["low"])
        self.closes.append(bar["close"])
        average, strength = ema(self.closes), rsi(self.closes)
        histogram, spread = macd(self.closes)[2], atr(self.highs, self.lows, self.closes)
        if histogram is None:
            return None
        wanted = histogram > 0 and strength < 80 and bar["close"] > average - spread
        if wanted != self.bought:
            self.bought = wanted
            return {"action": "buy" if wanted else "sell"}
"""


def processor_seconds() -> float:
    """Of this process and the sandboxes that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds_for(series: Series) -> tuple[float, float]:
    clock, processor = time.perf_counter(), processor_seconds()
    assert run_backtest(CODE, [series], Terms.parse({"capital": 1e12})).trades
    return time.perf_counter() - clock, processor_seconds() - processor


def main() -> None:
    few, many = synthetic_bars(BARS), synthetic_bars(10 * BARS)
    seconds_for(few[:500])  # The first run also finds out how this host can isolate.
    rounds = [(seconds_for(few), seconds_for(many)) for _ in range(ROUNDS)]
    for index, name in enumerate(("By the clock", "In processor time")):
        short, long = (statistics.median(each[size][index] for each in rounds) for size in (0, 1))
        print(
            f"{name}: {long / len(many) * 1e6:.1f} microseconds a bar, and ten times the bars "
            f"take {long / short:.1f} times as long (target: at most 12)"
        )


if __name__ == "__main__":
    main()
