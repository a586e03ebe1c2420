"""The engine, set up for a persona: what it may see at a step, and where its moves go."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial

import numpy as np

from accounts.errors import Invalid
from agents.personas.execution import Move
from agents.personas.situation import HISTORY_BARS, Situation, news_horizon
from backtests.engine.feed import Feed
from backtests.engine.gating import BacktestGate, RiskRules
from backtests.engine.replay import Replay
from backtests.engine.window import between
from backtests.models import Backtest
from brokers.core.money import to_decimal
from brokers.core.simulator import IGNORED
from brokers.core.terms import Terms
from market.core.series import Series
from market.core.times import to_datetime
from risk.core.gate import Ruling, Verdict
from risk.decisions import reason_in_words


class Stage:
    """Make it in the workspace's scope. For each step: `open`, `submit` any moves, and `close`."""

    def __init__(self, backtest: Backtest, cut: Callable[[Series], Series] | None = None) -> None:
        """`cut` picks the bars to play, in place of the backtest's dates."""
        cut = cut or partial(between, start=backtest.start, end=backtest.end)
        self._backtest = backtest
        self._whole = [dataset.load() for dataset in backtest.datasets]
        self.feed = _feed([cut(each) for each in self._whole])
        self.replay = Replay(self.feed, Terms.parse(backtest.settings))
        self.simulator = self.replay.simulator
        rules = RiskRules(backtest.envelope, backtest.goals)
        self.gate = BacktestGate(rules, self.simulator, len(self._whole))

    def decision_steps(self, every: int) -> range:
        """Never the last, on which nothing could fill."""
        return range(0, len(self.feed) - 1, every)

    @property
    def is_over(self) -> bool:
        return self.replay.is_over

    def open(self) -> None:
        self.time = self.feed.times.item(self.replay.step)
        self._bars = self.replay.open()
        self.gate.mark(self.time, self._bars)

    def close(self) -> None:
        self.replay.close_before(self.replay.step + 1)
        if self.gate.is_behind and not self.is_over:
            self.gate.mark(self.time, self._bars)

    def situation(self, time: int) -> Situation:
        backtest, simulator = self._backtest, self.simulator
        history = {each.symbol: _known_at(each, time) for each in self._whole}
        prices = {
            symbol: to_decimal(bars.close.item(-1))
            for symbol, bars in history.items()
            if len(bars) and time <= self.feed.last_times[symbol]
        }
        clock, interval = to_datetime(time), backtest.dataset.interval
        return Situation(
            clock=clock,
            as_of=news_horizon(clock, interval, simulator.terms),
            interval=interval,
            history=history,
            prices=prices,
            book=simulator.book,
            terms=simulator.terms,
            watch=self.gate.watch,
            envelopes=[backtest.envelope],
            goals=backtest.goals,
            breaker=self.gate.breaker,
            unfilled=[(symbol, intent.action) for symbol, intent in simulator.pending.items()],
        )

    def submit(self, move: Move) -> tuple[Ruling, Decimal | None]:
        """Gives its ruling, and the quantity that the gate judged."""
        symbol, intent, _, foregone = move
        if foregone:
            return foregone, None
        if not intent.changes_nothing and (obstacle := self._obstacle(symbol)):
            return Ruling(Verdict.HELD, obstacle), None
        plan, ruling = self.gate.hear(symbol, intent)
        if ruling.verdict == Verdict.CLEARED:
            self.simulator.submit(self.time, symbol, intent)
        elif plan.idle in IGNORED:
            self.simulator.ignored[plan.idle] += 1
        return Ruling(ruling.verdict, reason_in_words(ruling)), plan.quantity or None

    def _obstacle(self, symbol: str) -> str:
        """These arise only where the symbols' calendars differ."""
        if self.time == self.feed.last_times[symbol]:
            return "The data ended before it could fill"
        if symbol in self.simulator.pending:
            return "An earlier order still waits for this symbol's next bar"
        if symbol not in self.gate.marks:
            return "This symbol has had no bar since the start"
        return ""


def _known_at(series: Series, time: int) -> Series:
    stop = int(np.searchsorted(series.time, time, side="right"))
    return series[max(0, stop - HISTORY_BARS) : stop]


def _feed(all_series: list[Series]) -> Feed:
    for series in all_series:
        if not len(series):
            raise Invalid("start", f"{series.symbol} has no bars between these dates.")
    feed = Feed(all_series)
    gaps = [np.diff(series.time).min() for series in all_series if len(series) > 1]
    if gaps and np.diff(feed.times).min() < min(gaps):
        raise Invalid(
            "datasets",
            "These datasets' bars start at different times, so one's close would be known "
            "while another's bar could still be traded. Import them in the same time zone.",
        )
    return feed
