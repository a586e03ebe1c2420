"""A 200-trial grid on 100,000 synthetic bars: beside backtesting.py, and on one and two workers.

Run `python -m benchmarks.optimise_speed` with the development environment's Python.
"""

import os
import statistics
import tempfile
import time
import warnings
from datetime import datetime

import psutil
from backtesting import Backtest, Strategy
from backtesting.lib import crossover
from django.conf import settings

from backtests.engine.validation.local import optimise
from backtests.engine.validation.plan import Plan
from backtests.engine.validation.study import Study
from benchmarks.backtest_speed import CAPITAL, CODE, as_frame, race, synthetic_bars
from brokers.core.terms import Terms
from market.core.series import Series
from tests.remote import Remote
from tests.stack import Stack

BARS = 100_000
SPACE = {"fast": list(range(5, 55, 5)), "slow": list(range(60, 260, 10))}
WORKER_TURNS = 5
CORES = sorted(os.sched_getaffinity(0))

# The template, but summing each whole window again on every bar.
SUMMING = CODE.replace(
    "from augy_indicators import RunningSMA",
    """from augy_indicators import sma
class RunningSMA:
    def __init__(self, period):
        self.period, self.prices, self.value = period, [], None
    def update(self, price):
        self.prices.append(price)
        return sma(self.prices, self.period)
""",
)


class Crossover(Strategy):
    fast = slow = 0

    def init(self) -> None:
        self.lines = [self.I(self.data.Close.s.rolling(n).mean) for n in (self.fast, self.slow)]
        self.short_line, self.long_line = self.lines

    def next(self) -> None:
        if crossover(self.short_line, self.long_line):
            self.buy(size=0.95)
        elif crossover(self.long_line, self.short_line):
            self.position.close()


def ours(series: Series, code: str = CODE) -> int:
    """With the walk-forward and the verdict, which the rival does not make."""
    study = Study(code, [series], Terms.parse({"capital": CAPITAL}), {}, Plan.parse(CODE, SPACE))
    return int(optimise(study, len(CORES))[0]["trials"])


def theirs(series: Series) -> int:
    test = Backtest(
        as_frame(series), Crossover, cash=CAPITAL, commission=0.001, finalize_trades=True
    )
    return len(test.optimize(**SPACE, maximize="Sharpe Ratio", return_heatmap=True)[1])


def on_workers(series: Series) -> list[tuple[float, float]]:
    """Each turn's seconds under `up` with one worker and with two, each pinned to its own core."""
    with tempfile.TemporaryDirectory() as home, Stack(home) as stack:
        remote = Remote(stack)
        dataset = remote.upload(as_frame(series).to_csv())
        agent = remote.create("/api/agent-studio", {"kind": "code", "name": "SMA", "code": CODE})
        body = {"agent": agent["id"], "dataset": dataset["id"], "capital": CAPITAL}

        def seconds(workers: int, space: dict[str, list[int]]) -> float:
            started = remote.create(
                "/api/optimisations", body | {"space": space, "workers": workers}
            )
            while (done := remote.get(f"/api/optimisations/{started['id']}"))[
                "finished_at"
            ] is None:
                time.sleep(2)
            assert done["status"] == "done", done["error"]
            begin, end = (datetime.fromisoformat(done[n]) for n in ("created_at", "finished_at"))
            return (end - begin).total_seconds()

        seconds(2, {"fast": [5, 10]})
        # A sandbox inherits its worker's core.
        for core, child in zip(
            CORES, psutil.Process(stack.pid_of("backtests")).children(), strict=False
        ):
            child.cpu_affinity([core])
        return [(seconds(1, SPACE), seconds(2, SPACE)) for _ in range(WORKER_TURNS)]


def main() -> None:
    warnings.simplefilter("ignore")
    series = synthetic_bars(BARS)
    (own, trials), (rival, tried) = race(3, lambda: ours(series), lambda: theirs(series))
    assert trials == tried == 200
    print(f"On {len(CORES)} cores: Tradehelm {own:.1f} s, backtesting.py {rival:.1f} s")
    print(f"  {rival / own:.1f} times as fast (target: 4)")
    [(summing, _)] = race(1, lambda: ours(series, SUMMING))
    print(f"  With sma() on every bar: {summing:.1f} s, {rival / summing:.1f} times")
    settings.configure()  # The REST client encodes its upload with Django.
    turns = on_workers(series)
    one, two = map(statistics.median, zip(*turns, strict=True))
    print(f"One worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times (target: 1.7)")
    print(f"  By turn: {', '.join(f'{alone / both:.2f}' for alone, both in turns)}")


if __name__ == "__main__":
    main()
