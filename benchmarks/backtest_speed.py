"""A 10/30 SMA crossover on synthetic one-minute bars, beside backtesting.py.

Run `python -m benchmarks.backtest_speed` with the development environment's Python.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from backtesting import Backtest, Strategy
from backtesting.lib import crossover

from agents.sandbox.isolation import host_isolation
from agents.starters import STARTERS
from backtests.engine.run import run_backtest
from brokers.core.terms import Terms
from market.core.series import PRICE_COLUMNS, Series

BARS = 300_000
MANY_BARS = 5_000_000
ROUNDS = 7
CODE = STARTERS["sma_crossover"].code
# With costs, thousands of trades would leave backtesting.py too poor to buy a whole unit.
CAPITAL = 1e12


class Crossover(Strategy):
    def init(self) -> None:
        close = pd.Series(self.data.Close)
        self.fast, self.slow = (self.I(close.rolling(period).mean) for period in (10, 30))

    def next(self) -> None:
        if crossover(self.fast, self.slow):
            self.buy(size=0.95)
        elif crossover(self.slow, self.fast):
            self.position.close()


def synthetic_bars(count: int) -> Series:
    close = np.round(100 * np.exp(np.random.default_rng(1).normal(0, 0.0005, count).cumsum()), 6)
    open_ = np.concatenate([[100], close[:-1]])
    high, low = np.maximum(open_, close) + 0.001, np.minimum(open_, close) - 0.001
    times = 1_577_836_800_000_000 + 60_000_000 * np.arange(count)
    return Series("SYNTHETIC", times, open_, high.round(6), low.round(6), close, np.ones(count))


def as_frame(series: Series) -> pd.DataFrame:
    columns = {name.title(): getattr(series, name) for name in PRICE_COLUMNS}
    return pd.DataFrame(columns, index=pd.to_datetime(series.time, unit="us").rename("Time"))


def ours(series: Series) -> int:
    return len(run_backtest(CODE, [series], Terms.parse({"capital": CAPITAL})).trades)


def theirs(frame: pd.DataFrame) -> int:
    test = Backtest(frame, Crossover, cash=CAPITAL, commission=0.001, finalize_trades=True)
    return int(test.run()["# Trades"])


def race(rounds: int, *runs: Callable[[], Any]) -> list[tuple[float, Any]]:
    """Each one's median seconds and its result. They take turns, so that noise hits all alike."""
    seconds: list[list[float]] = [[] for _ in runs]
    results = [None] * len(runs)
    for _ in range(rounds):
        for index, run in enumerate(runs):
            start = time.perf_counter()
            results[index] = run()
            seconds[index].append(time.perf_counter() - start)
    return list(zip(map(statistics.median, seconds), results, strict=True))


def peak_megabytes(series: Series) -> float:
    """Of the whole `backtest` command and its sandbox together, reading the CSV included."""
    with tempfile.TemporaryDirectory() as folder:
        agent, prices = Path(folder, "agent.py"), Path(folder, "synthetic.csv")
        agent.write_text(CODE)
        as_frame(series).to_csv(prices)
        command = [sys.executable, "-m", "config.cli", "backtest", agent, prices, "--json"]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL)
        peak = 0
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.02)
        assert process.returncode == 0
    return peak / 1e6


def compare(series: Series) -> None:
    frame = as_frame(series)
    results = race(ROUNDS, lambda: ours(series), lambda: theirs(frame))
    for name, (seconds, trades) in zip(("Tradehelm", "backtesting.py"), results, strict=True):
        print(f"  {name:<16}{seconds / BARS * 1e6:6.2f} microseconds a bar, {trades:,} trades")
    print(f"  {results[1][0] / results[0][0]:.1f} times backtesting.py's bars a second (target: 4)")


def main() -> None:
    warnings.simplefilter("ignore")
    print(host_isolation())
    series, tenfold = synthetic_bars(BARS), synthetic_bars(10 * BARS)
    cores = os.sched_getaffinity(0)
    # The agent and the simulator are two processes, so a second core helps us and not the rival.
    for allowed in ({min(cores)}, cores):
        os.sched_setaffinity(0, allowed)
        print(f"\nOn {len(allowed)} of {len(cores)} cores")
        compare(series)
    (short, _), (long, _) = race(3, lambda: ours(series), lambda: ours(tenfold))
    print(f"\nTen times the bars: {long / short:.1f} times as long (target: at most 12)")
    peak = peak_megabytes(synthetic_bars(MANY_BARS))
    print(f"{MANY_BARS:,} bars: {peak:,.0f} MB at the peak (target: under 1,500)")


if __name__ == "__main__":
    main()
