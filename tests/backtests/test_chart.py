import numpy as np

from backtests.engine.chart import MarkedTrade, candles_of, chart_data
from backtests.engine.feed import Feed
from tests.prices import DAY, START, bars


def test_merged_candles_keep_every_extreme_and_every_marker():
    series = bars(
        (10, 12, 9, 11), (11, 30, 10, 22), (12, 13, 2, 11), (13, 15, 12, 14), (14, 23, 13, 22)
    )
    trade = MarkedTrade("X", "long", START + DAY, START + 4 * DAY)
    candles = candles_of(Feed([series]), np.array([100, 50, 100, 120, 90.0]), 100, [11])

    data = chart_data(candles.merged(3), ["X"], [trade], START + 4 * DAY)

    assert data["prices"] == [
        {
            "symbol": "X",
            "open": [10, 13],
            "high": [30, 23],
            "low": [2, 12],
            "close": [11, 22],
            "markers": [(0, "long"), (1, "long_exit")],
        }
    ]
    assert (data["equity"], data["drawdown"]) == ([100, 90], [-50, -25])
    assert (data["equity_low"], data["equity_high"]) == ([50, 90], [100, 120])
    assert (data["buy_and_hold"], data["buy_and_hold_high"]) == ([100, 200], [200, 200])
