"""Runs a backtest: the pass that counts, then one by the other transport to check it."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.sandbox.errors import AgentError
from agents.sandbox.limits import Limits
from backtests.engine.breakdown import breakdown
from backtests.engine.cross_check import CrossCheck
from backtests.engine.excursions import excursions_of
from backtests.engine.feed import Feed
from backtests.engine.gating import BacktestGate, RiskRules
from backtests.engine.metrics import Metrics, measure
from backtests.engine.replay import Replay
from backtests.engine.transports import Job, Pass, Snapshot
from brokers.core.book import Trade
from brokers.core.by_symbol import symbol_results, totals_of
from brokers.core.simulator import IGNORED
from brokers.core.terms import Terms
from market.core.series import Series
from market.core.times import iso_time


@dataclass(frozen=True)
class Result:
    bars: int
    metrics: Metrics
    trades: list[Trade]
    warnings: list[str]
    ignored: dict[str, int]
    times: NDArray[np.int64]
    equity: NDArray[np.float64]
    feed: Feed
    # A row for each trade.
    excursions: NDArray[np.float64]
    breakdown: dict[str, Any]
    final_state: dict[str, Any] = field(default_factory=dict)
    snapshots: list[Snapshot] = field(default_factory=list)
    output: str = ""
    by_symbol: list[dict[str, Any]] = field(default_factory=list)
    repeatable: bool = True


def run_backtest(
    code: str,
    all_series: Sequence[Series],
    terms: Terms,
    params: dict[str, Any] | None = None,
    *,
    sealed: bool = False,
    rules: RiskRules | None = None,
    limits: Limits | None = None,
    library: dict[str, Any] | None = None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> Result:
    """Raises AgentError if the agent fails. `on_progress` is called often, and may raise."""
    feed = Feed(all_series)
    job = Job(code, feed, terms, params or {}, limits or Limits.from_environment(), rules, library)
    sealed = sealed or rules is not None
    done = 0.0

    def report(steps: int) -> None:
        nonlocal done
        done = steps / len(feed)
        on_progress(done)
        check.keep_up(done)

    check = CrossCheck(job, of_sealed_run=sealed, check_in=lambda: on_progress(done))
    with closing(check):
        main = Pass(job, check.steps, report, sealed=sealed).run(len(feed))
        if main.ran_ahead:
            # Again, stopping at the liquidation, so that output and state are those of that bar.
            again = Pass(job, check.steps, report, sealed=sealed).run(main.replay.step)
            if again.replay.simulator.liquidated:
                main = again
        disagreement = check.disagreement(main)

    result = result_of(main.replay, main.gate or None)
    return replace(
        result,
        warnings=[*filter(None, [disagreement]), *result.warnings, *warnings_of_code(main)],
        final_state=main.final_state or {},
        snapshots=main.snapshots,
        output=main.output,
        repeatable=disagreement is None,
    )


def figures_of(replay: Replay) -> tuple[NDArray[np.float64], Metrics]:
    """The equity at each step that has closed, and the metrics."""
    feed, steps, simulator = replay.feed, replay.step, replay.simulator
    times, equity = feed.times[:steps], replay.holdings.equity(feed, steps)
    if not np.isfinite(equity).all():
        raise AgentError("The equity grew too large to measure. Check the prices.")
    held = float(np.mean([track.mark[steps - 1] / track.mark[0] for track in feed.tracks.values()]))
    exposed = replay.exposed[:steps]
    return equity, measure(times, equity, exposed, simulator.trades, held - 1, simulator.terms)


def result_of(replay: Replay, gate: BacktestGate | None) -> Result:
    """Of the steps that have closed, whoever decided."""
    feed, steps, simulator = replay.feed, replay.step, replay.simulator
    times, (equity, metrics) = feed.times[:steps], figures_of(replay)
    warnings = [
        f"{count:,} signal{'s were' if count > 1 else ' was'} ignored: {IGNORED[cause]}."
        for cause, count in simulator.ignored.most_common()
    ]
    if simulator.liquidated:
        moment = iso_time(times.item(-1))
        warnings.insert(0, f"Liquidated: equity fell to zero at {moment}, and the run ended there.")
    return Result(
        bars=feed.bar_count(steps),
        metrics=metrics,
        trades=simulator.trades,
        warnings=warnings + _warnings_of_prices(replay) + (gate.warnings() if gate else []),
        ignored=dict(simulator.ignored),
        times=times,
        equity=equity,
        by_symbol=symbol_results(
            feed.symbols, totals_of(simulator.trades), simulator.terms.capital
        ),
        feed=feed,
        excursions=excursions_of(
            simulator.trades,
            feed,
            steps,
            simulator.additions,
            fills_at_close=simulator.terms.fill == "close",
        ),
        breakdown=breakdown(times, equity, float(simulator.terms.capital), simulator.trades),
    )


def _warnings_of_prices(replay: Replay) -> list[str]:
    timeline, simulator, warnings = replay.feed.timeline, replay.simulator, []
    if symbol := timeline.overlapping():
        warnings.append(
            f"Other symbols' bars begin while one of {symbol} is still open, so the agent knew its "
            "close too early. Use bars of one length, in one time zone."
        )
    if simulator.terms.max_volume_share:
        warnings += [
            f"{symbol} has no volume, so max_volume_share lets none of it be traded."
            for symbol, series in timeline.series.items()
            if not series.volume.any()
        ]
    if simulator.cut_entries:
        warnings.append(f"Entries cut short by max_volume_share: {simulator.cut_entries:,}.")
    return warnings


def _entered_beyond_a_level(trade: Trade) -> bool:
    if trade.entry_time != trade.exit_time:
        return False
    side, price = 1 if trade.side == "long" else -1, trade.entry_price
    return (trade.stop_loss is not None and side * trade.stop_loss >= side * price) or (
        trade.take_profit is not None and side * trade.take_profit <= side * price
    )


def warnings_of_code(main: Pass) -> list[str]:
    simulator, warnings = main.replay.simulator, []
    if misplaced := sum(map(_entered_beyond_a_level, simulator.trades)):
        warnings.append(
            f"{misplaced:,} of the trades closed as they opened, because the price was already "
            "beyond their stop or target. Levels are prices, not distances or fractions."
        )
    if main.unknown_keys:
        names = ", ".join(sorted(main.unknown_keys)[:10])
        warnings.append(f"Signals carried keys that have no effect: {names}.")
    if main.snapshots_dropped:
        warnings.append(
            "get_state returned too much, so some snapshots were not kept. The limit is 1 MB "
            "each and 2 MB in all."
        )
    return warnings
