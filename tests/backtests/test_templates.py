"""Each template's trades, against backtesting.py or a calculation in pandas."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from backtesting import Backtest, Strategy

from agents.parameters import read_declaration
from agents.starters import STARTERS
from brokers.core.terms import Terms
from market.samples import SAMPLES
from tests.backtests.test_against_backtesting_py import Breakout, Crossover
from tests.prices import FREE, bars, day_of, random_walk, run_template

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
GOOG = SAMPLES["goog"].load()[:1_200]


class LongOnly(Strategy):
    def init(self):
        self.average = self.I(pd.Series(self.data.Close).rolling(50).mean)

    def next(self):
        if not self.position and self.data.Close[-1] > self.average[-1]:
            self.buy(size=0.95)
        elif self.data.Close[-1] < self.average[-1]:
            self.position.close()


class ShortOnly(LongOnly):
    def next(self):
        if not self.position and self.data.Close[-1] < self.average[-1]:
            self.sell(size=0.95, sl=self.data.Close[-1] * 1.03)
        elif self.data.Close[-1] > self.average[-1]:
            self.position.close()


class Trailing(LongOnly):
    def next(self):
        close, stop = self.data.Close[-1], self.data.Close[-1] * 0.92
        if not self.position:
            if close > self.average[-1] and self.data.Close[-2] <= self.average[-2]:
                self.buy(size=0.95, sl=stop)
                self.gains = [1.05, 1.10]
        elif self.gains and close >= self.trades[0].entry_price * self.gains[0]:
            self.gains.pop(0)
            # It rounds a part to the nearest unit, and we round down.
            self.trades[0].close(self.position.size // 2 / self.position.size)
        else:
            self.trades[0].sl = max(self.trades[0].sl, stop)


def on_each_bar(strategy):
    """backtesting.py skips the first bar on which its indicators have a value, unless plain."""

    class Eager(strategy):
        def I(self, function, *arguments):  # noqa: E743
            self.whole = function(*arguments).to_numpy()

        def next(self):
            self.average = self.whole[: len(self.data)]
            super().next()

    return Eager


@cache
def reference(strategy):
    frame = pd.DataFrame(
        dict(zip(("Open", "High", "Low", "Close"), GOOG.columns[1:5], strict=True)),
        index=pd.to_datetime(GOOG.time, unit="us"),
    )
    strategy = on_each_bar(strategy) if issubclass(strategy, LongOnly) else strategy
    return Backtest(frame, strategy, cash=1_000_000).run()


def closed(result):
    return [trade for trade in result.trades if trade.exit_reason != "end_of_data"]


@pytest.mark.parametrize("key", STARTERS)
def test_each_declares_its_parameters_with_help(key):
    declaration = read_declaration(STARTERS[key].code)
    assert declaration.parameters
    assert declaration.unread_lines == []
    assert all(parameter.help for parameter in declaration.parameters.values())


@pytest.mark.parametrize(
    ("key", "strategy", "params", "exits"),
    [
        ("long_only_ma", LongOnly, {}, {"signal"}),
        ("short_only_ma", ShortOnly, {"stop_pct": 3}, {"signal", "stop_loss"}),
        ("trailing_stop", Trailing, {}, {"partial", "stop_loss"}),
    ],
)
def test_the_trades_are_those_of_backtesting_py(key, strategy, params, exits):
    terms = Terms.parse({"capital": 1_000_000, "quantity_step": 1, **FREE})
    result, theirs = run_template(key, [GOOG], terms, params), reference(strategy)._trades
    ours = closed(result)
    assert len(ours) == len(theirs) > 15
    assert {trade.exit_reason for trade in ours} == exits
    assert result.warnings == []
    for our, their in zip(ours, theirs.itertuples(), strict=True):
        assert [our.entry_time, our.exit_time] == list(GOOG.time[[their.EntryBar, their.ExitBar]])
        assert our.quantity * (1 if our.side == "long" else -1) == their.Size
        assert float(our.exit_price) == pytest.approx(their.ExitPrice)
        assert float(our.pnl) == pytest.approx(their.PnL)


def spells(wanted, times):
    """The fills of a position that is wanted from one close, and so held from the next open."""
    turns = times[1:][np.diff(wanted[:-1].astype(int), prepend=0) != 0].tolist()
    return list(zip(turns[::2], turns[1::2], strict=False))


def wanted_by(strategy):
    """After each close. A stop or target is known in its own bar, and a signal's exit before."""
    stats, wanted = reference(strategy), np.zeros(len(GOOG), int)
    for trade in stats._trades.itertuples():
        wanted[trade.EntryBar - 1 : trade.ExitBar - (strategy is not Breakout)] = 1
    for trade in stats._strategy.trades:
        wanted[trade.entry_bar - 1 :] = 1
    return wanted


def test_the_ensemble_is_long_while_two_of_its_three_members_would_be():
    votes = sum(map(wanted_by, (Crossover, LongOnly, Breakout)))
    result = run_template("ensemble", [GOOG], Terms())
    expected = spells(votes >= 2, GOOG.time)
    assert [(trade.entry_time, trade.exit_time) for trade in closed(result)] == expected
    assert len(expected) > 15


def test_the_rotation_holds_the_leaders_over_differing_calendars():
    every_day = random_walk(1, 700, "A")
    late, delisted = random_walk(2, 700, "B", keep=0.7)[100:], random_walk(3, 400, "C", keep=0.7)
    all_series = [every_day, late, delisted, random_walk(4, 700, "D", keep=0.5)]
    closes = pd.DataFrame({s.symbol: pd.Series(s.close, day_of(s.time)) for s in all_series})
    known, alive = closes.ffill(), closes.rolling(30, min_periods=0).count().shift() > 0
    rises = (known.shift() / known.shift(90) - 1).where(alive).iloc[::30]
    leaders = (rises.rank(axis=1, ascending=False) <= 2) & (rises > 0)
    wanted = leaders.reindex(closes.index, method="ffill")

    trades = closed(run_template("momentum_rotation", all_series, Terms(), {"top": 2}))
    for series in all_series:
        expected = spells(wanted[series.symbol][day_of(series.time)].to_numpy(), series.time)
        assert expected
        own = [trade for trade in trades if trade.symbol == series.symbol]
        assert [(trade.entry_time, trade.exit_time) for trade in own] == expected


def test_the_trailing_stop_by_hand():
    """In at 100 with 95 units; half out at gains of 5% and 10%; the stop is 8% below 125."""
    series = bars(99, 98, 100, 100, 105, 105, 111, 111, 125, (120, 120, 100, 100), 90)
    result = run_template("trailing_stop", [series], Terms.parse(FREE), {"period": 2})
    exits = [(float(trade.quantity), float(trade.exit_price)) for trade in result.trades]
    assert exits == [(47.5, 105), (23.75, 111), (23.75, 115)]


@pytest.mark.parametrize("key", ["sma_crossover", "rsi_mean_reversion", "breakout"])
def test_each_symbol_is_traded_as_it_would_be_alone(key):
    def spells_in(*all_series):
        trades = run_template(key, all_series, Terms.parse({"size": 0.5})).trades
        return [(each.entry_time, each.exit_time) for each in trades if each.symbol == "A"]

    first = random_walk(1, 700, "A")
    assert spells_in(first, random_walk(2, 700, "B")) == spells_in(first) != []
