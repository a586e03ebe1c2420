"""Runs a backtest: the pass that counts, then one by the other transport to check it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.sandbox.errors import AgentError
from agents.sandbox.limits import Limits
from backtests.engine.feed import Feed
from backtests.engine.metrics import Metrics, measure
from backtests.engine.transports import Job, Pass, Snapshot
from brokers.core.book import Trade
from brokers.core.simulator import IGNORED
from brokers.core.terms import Terms
from market.core.series import Series
from market.core.times import iso_time

# A fast run is repeated sealed over this many timestamps. A sealed run is repeated in full.
CHECKED_STEPS = 500


@dataclass(frozen=True)
class Result:
    bars: int
    metrics: Metrics
    trades: list[Trade]
    warnings: list[str]
    ignored: dict[str, int]
    final_state: dict[str, Any]
    snapshots: list[Snapshot]
    output: str
    times: NDArray[np.int64]
    equity: NDArray[np.float64]


def run_backtest(
    code: str,
    all_series: Sequence[Series],
    terms: Terms,
    params: dict[str, Any] | None = None,
    *,
    sealed: bool = False,
    limits: Limits | None = None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> Result:
    """Raises AgentError if the agent fails. `on_progress` is called often, and may raise."""
    feed = Feed(all_series)
    job = Job(code, feed, terms, params or {}, limits or Limits.from_environment())
    checked = len(feed) if sealed else min(len(feed), CHECKED_STEPS)
    work = len(feed) + checked

    def report(steps: int) -> None:
        on_progress(steps / work)

    main = Pass(job, len(feed), checked, report).run(sealed=sealed)
    if main.ran_ahead:
        # Again, stopping at the liquidation, so that output and state are those of that bar.
        again = Pass(job, main.replay.step, checked, report).run(sealed=sealed)
        if again.replay.simulator.liquidated:
            main = again
    steps = main.replay.step
    check = Pass(job, min(checked, steps), checked, lambda done: report(len(feed) + done))
    disagreement = _disagreement(main, check, sealed=not sealed)

    simulator = main.replay.simulator
    times, equity = feed.times[:steps], main.replay.equity[:steps]
    held = [track.mark[steps - 1] / track.mark[0] for track in feed.tracks.values()]
    exposed = main.replay.exposed[:steps]
    return Result(
        bars=feed.bar_count(steps),
        metrics=measure(times, equity, exposed, simulator.trades, float(np.mean(held)) - 1, terms),
        trades=simulator.trades,
        warnings=[*filter(None, [disagreement]), *_warnings(main)],
        ignored=dict(simulator.ignored),
        final_state=main.final_state or {},
        snapshots=main.snapshots,
        output=main.output,
        times=times,
        equity=equity,
    )


def _disagreement(main: Pass, check: Pass, *, sealed: bool) -> str | None:
    advice = (
        "The agent is non-deterministic (unseeded random numbers, the clock) or peeks at later "
        "bars, so do not trust this result."
    )
    try:
        check.run(sealed=sealed)
    except AgentError as error:
        return f"The fast and sealed transports disagree: only one failed. {advice} {error}"
    counted = (signal for signal in main.signals if signal.step < main.replay.step)
    for pair in zip_longest(counted, check.signals):
        # The wording of a reason changes no trade.
        acts = [s and (s.step, s.symbol, s.intent._replace(reason="")) for s in pair]
        if acts[0] != acts[1]:
            first = min(signal.step for signal in pair if signal)
            moment = iso_time(main.replay.feed.times.item(first))
            return f"The fast and sealed transports disagree from {moment}. {advice}"
    return None


def _warnings(main: Pass) -> list[str]:
    simulator = main.replay.simulator
    warnings = [
        f"{count:,} signal{'s were' if count > 1 else ' was'} ignored: {IGNORED[cause]}."
        for cause, count in simulator.ignored.most_common()
    ]
    if simulator.liquidated:
        moment = iso_time(main.replay.feed.times.item(main.replay.step - 1))
        warnings.insert(0, f"Liquidated: equity fell to zero at {moment}, and the run ended there.")
    if main.unknown_keys:
        names = ", ".join(sorted(main.unknown_keys)[:10])
        warnings.append(f"Signals carried keys that have no effect: {names}.")
    if main.snapshots_dropped:
        warnings.append(
            "get_state returned too much, so some snapshots were not kept. The limit is 1 MB "
            "each and 2 MB in all."
        )
    return warnings
