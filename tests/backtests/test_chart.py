import numpy as np

from backtests.engine import chart
from tests.prices import DAY, START, bars


def test_merged_candles_keep_every_extreme_and_every_marker(monkeypatch):
    monkeypatch.setattr(chart, "MAX_CANDLES", 2)
    series = bars(
        (10, 12, 9, 11), (11, 30, 10, 12), (12, 13, 2, 13), (13, 15, 12, 14), (14, 23, 13, 22)
    )
    trade = chart.MarkedTrade("X", "long", START + DAY, START + 4 * DAY)

    data = chart.chart_data([series], np.array([100, 50, 100, 120, 90.0]), 100, [trade])

    assert data["prices"] == [
        {
            "open": [10, 13],
            "high": [30, 23],
            "low": [2, 12],
            "close": [13, 22],
            "markers": [(0, "long"), (1, "long_exit")],
        }
    ]
    assert (data["equity"], data["drawdown"]) == ([100, 90], [-50, -25])
    assert data["buy_and_hold"][-1] == 200
