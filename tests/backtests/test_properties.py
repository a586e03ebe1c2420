"""Rules that hold for any prices and any signals, on seeded random ones."""

import random
from dataclasses import replace

import numpy as np
import pytest

from agents.starters import STARTERS
from brokers.core.terms import Terms
from market.samples import SAMPLES
from tests.prices import (
    DAY,
    EVERY_COST,
    LISTENING,
    START,
    bars,
    play,
    play_many,
    random_signal,
    random_walk,
    run_template,
)

BARS = 240


def scenario(seed):
    chance = random.Random(seed)
    symbols = "ABC"[: chance.choice([1, 1, 2, 3])]
    volatility = chance.choice([0.01, 0.03, 0.12])
    all_series = [
        random_walk(seed * 10 + i, BARS, symbol, volatility, keep=1 if i == 0 else 0.8)
        for i, symbol in enumerate(symbols)
    ]
    scripts = {s.symbol: [random_signal(chance, close) for close in s.close] for s in all_series}
    settings = {
        "fee": chance.choice([0, 0.001, 0.01]),
        "slippage_bps": chance.choice([0, 5, 50]),
        "fill": chance.choice(["next_open", "close"]),
        "sizing": chance.choice(["percent", "signal"]),
        "size": chance.choice([0.5, 0.95, 1]),
    }
    return all_series, scripts, settings


@pytest.mark.parametrize("seed", range(12))
def test_the_books_balance_and_both_transports_agree(seed):
    all_series, scripts, settings = scenario(seed)
    fast = play_many(all_series, scripts, code=LISTENING, **settings)
    sealed = play_many(all_series, scripts, code=LISTENING, sealed=True, **settings)

    assert fast.trades
    assert float(sum(t.pnl for t in fast.trades)) == pytest.approx(
        fast.equity[-1] - 10_000, abs=1e-7
    )
    assert [t.exit_time for t in fast.trades] == sorted(t.exit_time for t in fast.trades)
    assert all(trade.entry_time <= trade.exit_time for trade in fast.trades)
    assert (fast.trades, fast.snapshots, fast.warnings) == (
        sealed.trades,
        sealed.snapshots,
        sealed.warnings,
    )
    np.testing.assert_allclose(fast.equity, _equity_from(fast, all_series, settings), atol=1e-6)

    slip = settings["slippage_bps"] / 10_000
    by_symbol = {series.symbol: series for series in all_series}
    for trade in fast.trades:
        series = by_symbol[trade.symbol]
        for time, price in (
            (trade.entry_time, trade.entry_price),
            (trade.exit_time, trade.exit_price),
        ):
            row = np.searchsorted(series.time, time, side="right") - 1
            assert (
                series.low[row] * (1 - slip - 1e-12)
                <= price
                <= series.high[row] * (1 + slip + 1e-12)
            )


@pytest.mark.parametrize("seed", range(40, 44))
def test_with_every_cost_the_books_balance_and_no_bar_trades_beyond_its_cap(seed):
    all_series, scripts, settings = scenario(seed)
    volumes = np.random.default_rng(seed)
    all_series = [replace(s, volume=volumes.choice([0.0, 70, 400], len(s))) for s in all_series]
    fast, sealed = (
        play_many(all_series, scripts, code=LISTENING, sealed=each, **settings | EVERY_COST)
        for each in (False, True)
    )
    assert len(fast.trades) > 5
    assert (fast.trades, fast.snapshots) == (sealed.trades, sealed.snapshots)
    np.testing.assert_array_equal(fast.equity, sealed.equity)
    assert sum(each["pnl"] for each in fast.by_symbol) == pytest.approx(fast.equity[-1] - 10_000)
    for series in all_series:
        traded = np.zeros(len(series))
        for trade in (each for each in fast.trades if each.symbol == series.symbol):
            traded[series.time == trade.entry_time] += float(trade.quantity)
            if trade.exit_reason not in ("end_of_data", "liquidated"):
                traded[series.time == trade.exit_time] += float(trade.quantity)
        assert (traded <= series.volume * 0.1 + 1e-9).all()


@pytest.mark.parametrize("seed", range(6))
def test_quiet_bars_hide_no_fill_from_an_agent_that_listens(seed):
    all_series = [
        random_walk(seed * 10 + i, 150 - 40 * i, symbol, keep=1 - 0.2 * i)
        for i, symbol in enumerate("ABC")
    ]
    scripts = {
        series.symbol: [
            None
            if row % 11
            else {"action": "buy", "stop_loss": close * 0.92, "take_profit": close * 1.08}
            for row, close in enumerate(series.close)
        ]
        for series in all_series
    }
    fast, sealed = (
        play_many(all_series, scripts, code=LISTENING, sealed=each) for each in (False, True)
    )
    assert {"stop_loss", "take_profit"} <= {trade.exit_reason for trade in fast.trades}
    assert fast.snapshots == sealed.snapshots


def _equity_from(result, all_series, settings):
    """Capital, plus closed trades, plus open ones at the close less their entry fee."""
    by_symbol = {series.symbol: series for series in all_series}
    equity = np.full(len(result.times), 10_000.0)
    for trade in result.trades:
        series = by_symbol[trade.symbol]
        closes = series.close[np.searchsorted(series.time, result.times, side="right") - 1]
        quantity, entry = float(trade.quantity), float(trade.entry_price)
        unrealised = quantity * (closes - entry) * (1 if trade.side == "long" else -1)
        is_open = (result.times >= trade.entry_time) & (result.times < trade.exit_time)
        equity += np.where(is_open, unrealised - quantity * entry * settings["fee"], 0)
        equity += np.where(result.times >= trade.exit_time, float(trade.pnl), 0)
    return equity


@pytest.mark.parametrize("seed", range(20, 28))
def test_cutting_off_later_bars_changes_no_earlier_trade(seed):
    all_series, scripts, settings = scenario(seed)
    cut = START + DAY * random.Random(seed).randrange(60, BARS)
    shorter = [series[: np.searchsorted(series.time, cut)] for series in all_series]
    first_end = min(series.time[-1] for series in shorter)

    whole, part = (play_many(each, scripts, **settings).trades for each in (all_series, shorter))

    earlier = [trade for trade in whole if trade.exit_time < first_end]
    assert earlier
    assert [trade for trade in part if trade.exit_time < first_end] == earlier


@pytest.mark.parametrize("key", [key for key in STARTERS if key != "blank"])
def test_each_template_trades_ibm_cleanly_and_without_seeing_ahead(key):
    ibm = SAMPLES["ibm"].load()
    whole, part = (run_template(key, [series], Terms()) for series in (ibm, ibm[:1_500]))
    closed = [trade for trade in part.trades if trade.exit_reason != "end_of_data"]
    assert len(closed) >= 3
    assert whole.trades[: len(closed)] == closed
    assert whole.warnings == []


PEEKER = """import sys
class Agent:
    def on_bar(self, bar):
        closes = sys._getframe(2).f_locals.get("prices", [[0]] * 4)[3]
        return {"action": "buy"} if max(closes) > bar["close"] else None
"""
GAMBLER = """import random
class Agent:
    def on_bar(self, bar): return {"action": random.choice(["buy", "sell"])}
"""


@pytest.mark.parametrize("sealed", [False, True])
@pytest.mark.parametrize("code", [PEEKER, GAMBLER], ids=["peeks", "gambles"])
def test_the_user_is_told_when_the_transports_disagree(code, sealed):
    result = play(bars(*range(100, 400)), code=code, sealed=sealed)
    assert "transports disagree" in result.warnings[0]


def test_a_sealed_run_has_no_later_bar_to_peek_at():
    series = bars(*range(100, 400))
    assert play(series, code=PEEKER).trades
    assert play(series, code=PEEKER, sealed=True).trades == []
