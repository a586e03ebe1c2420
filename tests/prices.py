"""Synthetic bars and scripted agents."""

from pathlib import Path

import numpy as np

from agents.library.files import library_beside
from agents.starters import STARTERS
from backtests.engine.run import run_backtest
from brokers.core.terms import Terms
from market.core.series import Series
from market.core.times import MICROSECONDS_PER_DAY as DAY

START = 19_723 * DAY  # 2024-01-01
FREE = {"fee": 0, "slippage_bps": 0}
EVERY_COST = {
    "commission_per_share": 0.02,
    "min_commission": 3,
    "spread_bps": 8,
    "borrow_rate": 0.3,
    "funding_rate": 0.1,
    "max_volume_share": 0.1,
}

SCRIPTED = """
class Agent:
    def initialize(self, context):
        self.script = {symbol: iter(each) for symbol, each in context["params"].items()}

    def on_bar(self, bar):
        return next(self.script[bar["symbol"]], None)
"""
LISTENING = (
    SCRIPTED
    + """
    heard = []

    def on_fill(self, fill):
        self.heard.append(fill)

    on_refusal = on_fill

    def get_state(self):
        return {"heard": self.heard[-40:]}
"""
)


def bars(*rows, symbol="X", days=None):
    """Daily bars. A row is (open, high, low, close), or one price for all four."""
    table = np.array([row if isinstance(row, tuple) else (row,) * 4 for row in rows], float)
    times = START + DAY * np.array(range(len(rows)) if days is None else days)
    return Series(symbol, times, *table.T, np.ones(len(rows)))


def random_walk(seed, count, symbol="X", volatility=0.02, keep=1.0):
    """With gaps between bars. `keep` below 1 leaves days out."""
    random = np.random.default_rng(seed)
    gaps, moves = random.normal(0, volatility, (2, count))
    close = 100 * np.exp(np.cumsum(gaps / 2 + moves))
    open_ = close / np.exp(moves)
    reach = np.exp(np.abs(random.normal(0, volatility / 2, (2, count))))
    high, low = np.maximum(open_, close) * reach[0], np.minimum(open_, close) / reach[1]
    kept = random.random(count) < keep
    columns = (START + DAY * np.arange(count), open_, high, low, close, np.ones(count))
    return Series(symbol, *(column[kept] for column in columns))


def play(series, *signals, sealed=False, code=SCRIPTED, **settings):
    """Backtest one series with a signal for each bar. A bare word is an action."""
    return play_many([series], {series.symbol: signals}, sealed=sealed, code=code, **settings)


def play_many(all_series, scripts, *, sealed=False, code=SCRIPTED, **settings):
    params = {
        symbol: [{"action": each} if isinstance(each, str) else each for each in script]
        for symbol, script in scripts.items()
    }
    return run_backtest(code, all_series, Terms.parse(settings), params, sealed=sealed)


def run_template(key, all_series, terms, params=None):
    code = STARTERS[key].code
    return run_backtest(code, all_series, terms, params, library=library_beside(Path(key), code))


def day_of(time):
    return (time - START) // DAY


def random_signal(chance, close):
    if chance.random() < 0.7:
        return None
    signal = {"action": chance.choice(["buy", "sell", "short", "cover", "hold"])}
    options = {
        "quantity": chance.uniform(0, 60),
        "fraction": chance.random(),
        "stop_loss": close * chance.uniform(0.85, 1.15),
        "take_profit": close * chance.uniform(0.85, 1.15),
    }
    return signal | {key: value for key, value in options.items() if chance.random() < 0.3}
