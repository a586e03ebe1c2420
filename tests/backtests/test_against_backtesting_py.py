"""backtesting.py is an independent implementation of the same fills."""

import pandas as pd
import pytest
from backtesting import Backtest, Strategy

from agents.starters import STARTERS
from backtests.engine.run import run_backtest
from brokers.core.terms import Terms
from market.samples import SAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


class Crossover(Strategy):
    def init(self):
        # Rounded, because IBM's averages tie once, and a running sum's error would break the tie.
        means = (pd.Series(self.data.Close).rolling(period).mean() for period in (10, 30))
        self.fast, self.slow = (self.I(mean.round, 9) for mean in means)

    def next(self):
        if self.fast[-2] <= self.slow[-2] and self.fast[-1] > self.slow[-1]:
            self.buy(size=0.95)
        elif self.position and self.fast[-1] <= self.slow[-1]:
            self.position.close()


class Breakout(Strategy):
    def init(self):
        pass

    def next(self):
        close = self.data.Close[-1]
        if self.position or len(self.data) < 50:
            return
        if close > self.data.High[-21:-1].max() and close > self.data.Close[-50:].mean():
            self.buy(size=0.95, sl=close * 0.95, tp=close * 1.1)


@pytest.mark.parametrize("sample", ["ibm", "goog", "aapl", "msft"])
@pytest.mark.parametrize(
    ("key", "strategy"), [("sma_crossover", Crossover), ("breakout", Breakout)]
)
def test_the_trades_are_the_same(sample, key, strategy):
    series = SAMPLES[sample].load()
    frame = pd.DataFrame(
        dict(zip(("Open", "High", "Low", "Close"), series.columns[1:5], strict=True)),
        index=pd.to_datetime(series.time, unit="us"),
    )
    theirs = Backtest(frame, strategy, cash=1_000_000, commission=0.001).run()._trades
    terms = Terms.parse({"capital": 1_000_000, "slippage_bps": 0, "quantity_step": 1})
    result = run_backtest(STARTERS[key].code, [series], terms)
    ours = [trade for trade in result.trades if trade.exit_reason != "end_of_data"]

    assert len(ours) == len(theirs) > 20
    for our, their in zip(ours, theirs.itertuples(), strict=True):
        assert our.entry_time == series.time[their.EntryBar]
        assert our.exit_time == series.time[their.ExitBar]
        assert our.quantity == their.Size
        assert float(our.entry_price) == pytest.approx(their.EntryPrice)
        assert float(our.exit_price) == pytest.approx(their.ExitPrice)
        assert float(our.pnl) == pytest.approx(their.PnL)
