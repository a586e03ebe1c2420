"""A test on a stretch of bars, as a paper run would meet it: warmed up, flat, and sealed."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any

from backtests.engine.feed import Feed
from backtests.engine.replay import Replay
from backtests.engine.transports import Job, Pass
from brokers.core.terms import Terms

COST_MULTIPLES = (0, 1, 2, 4)
# Each with the most that the simulator accepts.
_COSTS = {
    "fee": Decimal("0.99"),
    "slippage_bps": Decimal(4_999),
    "spread_bps": Decimal(9_999),
    "commission_per_share": Decimal("1e9"),
    "min_commission": Decimal("1e9"),
    "borrow_rate": Decimal(10),
}


def run_unseen(job: Job, steps: range, warmup_bars: int, check_in: Callable[[], None]) -> Pass:
    """On those steps of the job's feed, in a sandbox of its own. Raises AgentError."""
    times, every = job.feed.times, job.feed.timeline.series.values()
    first, last = times[steps.start], times[steps.stop - 1]
    rows = [(s, s.time.searchsorted(first), s.time.searchsorted(last, "right")) for s in every]
    rows = [(series, start, stop) for series, start, stop in rows if start < stop]
    job = replace(
        job,
        feed=Feed([series[start:stop] for series, start, stop in rows]),
        history=Feed([series[max(0, start - warmup_bars) : stop] for series, start, stop in rows]),
        # A symbol without bars here still has its share.
        terms=replace(job.terms, max_positions=job.terms.max_positions or len(every)),
    )
    return Pass(job, len(steps), lambda _: check_in(), sealed=True).run(len(steps))


def growth_by_cost(run: Pass) -> list[float]:
    """What its signals would have made of one unit, at each of the multiples of its costs."""
    feed, terms, growths = run.replay.feed, run.replay.simulator.terms, []
    for multiple in COST_MULTIPLES:
        replay = Replay(feed, _costlier(terms, multiple))
        for signal in run.signals:
            replay.signal(*signal)
        replay.close_before(len(feed))
        growths.append(max(0.0, float(replay.simulator.book.cash / terms.capital)))
    return growths


def has_costs(terms: Terms) -> bool:
    return any(getattr(terms, name) for name in _COSTS)


def _costlier(terms: Terms, multiple: int) -> Terms:
    costs = {name: getattr(terms, name) for name in _COSTS}
    scaled: dict[str, Any] = {
        name: min(cost * multiple, _COSTS[name]) for name, cost in costs.items() if cost
    }
    return replace(terms, **scaled)
