import json
import math
import statistics

import numpy as np
import pandas as pd
import pytest

from backtests.engine.glossary import described
from backtests.engine.metrics import measure
from backtests.engine.report import result_json
from brokers.core.terms import Terms
from tests.prices import FREE, bars, play


def test_every_figure_of_a_small_run():
    # 100 units at 100, sold at 120 (+2,000); then 100 units at 120, sold at 108 (-1,200).
    series = bars(80, 100, 90, 120, 120, 108, 108, days=[0, 1, 2, 3, 4, 5, 730])
    result = play(series, "buy", None, "sell", "buy", "sell", size=1, **FREE)

    equity = [10_000, 10_000, 9_000, 12_000, 12_000, 10_800, 10_800]
    years = 730 / 365.25
    periods = 6 / years
    excess = [b / a - 1 - 0.02 / periods for a, b in zip(equity, equity[1:], strict=False)]  # noqa: RUF007
    downside = math.sqrt(sum(min(each, 0) ** 2 for each in excess) / 6)
    assert result.equity.tolist() == equity
    assert result.metrics == pytest.approx(
        {
            "final_equity": 10_800,
            "total_return": 0.08,
            "buy_and_hold_return": 0.35,
            "cagr": 1.08 ** (1 / years) - 1,
            "max_drawdown": 0.1,
            "longest_drawdown_days": 726,
            "sharpe": statistics.mean(excess) / statistics.stdev(excess) * math.sqrt(periods),
            "sortino": statistics.mean(excess) / downside * math.sqrt(periods),
            "volatility": statistics.stdev(excess) * math.sqrt(periods),
            "periods_per_year": periods,
            "calmar": (1.08 ** (1 / years) - 1) / 0.1,
            "exposure": 3 / 7,
            "trade_count": 2,
            "win_rate": 0.5,
            "profit_factor": 2_000 / 1_200,
            "expectancy": 400,
            "fees": 0,
        }
    )
    assert {each.name for each in described(result.metrics)} == set(result.metrics)


def _quarter_hours_of_stock_sessions():
    days = pd.bdate_range("2020-01-01", "2023-12-31")
    return pd.DatetimeIndex([d + pd.Timedelta(minutes=15 * i) for d in days for i in range(26)])


@pytest.mark.parametrize(
    ("times", "periods"),
    [
        (pd.date_range("2020-01-01", "2024-01-01"), 365.25),
        (pd.bdate_range("2020-01-01", "2024-01-01"), 365.25 * 5 / 7),
        (_quarter_hours_of_stock_sessions(), 365.25 * 5 / 7 * 26),
    ],
    ids=["round the clock", "weekdays", "intraday sessions"],
)
def test_each_calendar_annualises_by_its_own_bars_and_growth_by_time(times, periods):
    equity = np.linspace(10_000, 20_000, len(times))
    metrics = measure(times.as_unit("us").asi8, equity, equity > 0, [], 0, Terms())
    assert metrics["periods_per_year"] == pytest.approx(periods, rel=0.003)
    assert metrics["cagr"] == pytest.approx(2**0.25 - 1, rel=0.003)


@pytest.mark.parametrize("prices", [(100,), (100, 101), (100, 101, 102, 103)])
def test_undefined_figures_are_null(prices):
    result = play(bars(*prices))
    json.dumps(result_json(result), allow_nan=False)
    for name in ("sharpe", "sortino", "calmar", "win_rate", "profit_factor", "expectancy"):
        assert result.metrics[name] is None


def test_growth_too_large_for_a_float_is_null():
    minutes = np.array([0, 60_000_000, 120_000_000])
    equity = np.array([10_000, 20_000, 30_000.0])
    assert measure(minutes, equity, equity > 0, [], 0, Terms())["cagr"] is None
