"""How often the verdict is `robust`, on synthetic prices with and without an edge.

Run `python -m benchmarks.verdict_calibration [FIRST_SEED [SERIES]]`. Seeds below 1,000 are for
trying changes out. The default ones are for the figure that is reported.
"""

import math
import os
import statistics
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from backtests.engine.validation.local import optimise
from backtests.engine.validation.plan import Plan
from backtests.engine.validation.study import Study
from brokers.core.terms import Terms
from market.core.series import Series

DAYS_A_YEAR = 252
DAYS = 10 * DAYS_A_YEAR
VOLATILITY = 0.01
LOOKBACK = 20
SPACE = {"lookback": "4:100:4", "band": "0:0.015:0.005"}
CODE = """
class Agent:
    def initialize(self, context):
        self.lookback, self.band = context["params"]["lookback"], context["params"]["band"]
        self.closes, self.side = [], 0

    def on_bar(self, bar):
        self.closes.append(bar["close"])
        if len(self.closes) <= self.lookback:
            return None
        move = bar["close"] / self.closes[-1 - self.lookback] - 1
        wanted = 1 if move > self.band else -1 if move < -self.band else self.side
        if wanted != self.side:
            entry = "buy" if wanted > 0 else "short"
            return {"action": {1: "sell", -1: "cover", 0: entry}[self.side]}

    def on_fill(self, fill):
        self.side = (fill["position"] > 0) - (fill["position"] < 0)
"""


def prices(seed: int, sharpe: float) -> tuple[Series, float]:
    """Each day drifts the way of the last 20, so neither direction is favoured.

    Also gives the Sharpe ratio, before costs, of always being on that side.
    """
    drift = sharpe / math.sqrt(DAYS_A_YEAR) * VOLATILITY
    noise = np.random.default_rng([seed, round(sharpe)]).normal(0, VOLATILITY, DAYS)
    close, earned = [100.0], []
    for shock in noise:
        side = np.sign(close[-1] - close[-1 - LOOKBACK]) if len(close) > LOOKBACK else 0
        close.append(close[-1] * (1 + side * drift + shock))
        earned.append(side * (side * drift + shock))
    opens, closes = np.array(close[:-1]), np.array(close[1:])
    times = np.busday_offset("2010-01-04", np.arange(DAYS)).astype("M8[us]").astype(np.int64)
    high, low = np.maximum(opens, closes), np.minimum(opens, closes)
    series = Series("SYNTHETIC", times, opens, high, low, closes, np.ones(DAYS))
    return series, float(np.mean(earned) / np.std(earned)) * math.sqrt(DAYS_A_YEAR)


def verdict(sharpe: float, seed: int) -> tuple[str, list[str], float]:
    series, planted = prices(seed, sharpe)
    report, _ = optimise(Study(CODE, [series], Terms(), {}, Plan.parse(CODE, SPACE)), workers=1)
    assert (report["trials"], report["failed_trials"]) == (100, 0)
    return report["verdict"], [r["check"] for r in report["reasons"] if not r["passed"]], planted


def main(first: int = 10_000, count: int = 100) -> None:
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for name, sharpe, target in (("Random walks", 0, "most 5"), ("An edge", 2, "least 80")):
            results = list(pool.map(partial(verdict, sharpe), range(first, first + count)))
            verdicts, failures, planted = zip(*results, strict=True)
            print(f"{name}, of Sharpe {statistics.mean(planted):.2f}: {dict(Counter(verdicts))}")
            print(f"  Target: at {target} of 100 are robust")
            print(f"  Checks failed: {dict(Counter(check for each in failures for check in each))}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
