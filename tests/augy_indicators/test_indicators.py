"""TA-Lib is the reference."""

import inspect
from collections import deque
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import talib

import augy_indicators as library
from augy_indicators import RunningSMA, smoothing
from augy_indicators.catalogue import BAR_FIELDS, CATALOGUE
from market.samples import SAMPLES
from tests.prices import random_walk

REFERENCES = {
    **{name: getattr(talib, name.upper()) for name in CATALOGUE if hasattr(talib, name.upper())},
    "std_dev": talib.STDDEV,
    "bollinger_bands": lambda prices, period, width: talib.BBANDS(prices, period, width, width),
    "stochastic": talib.STOCHF,
    "williams_r": talib.WILLR,
    "parabolic_sar": talib.SAR,
    "keltner_channels": talib.KC,
    "donchian_channels": talib.DONCHIAN,
}
NEVER_FORGET = ["obv", "vwap", "parabolic_sar"]
FORGET = [name for name in CATALOGUE if name not in NEVER_FORGET]
SMOOTHED = ["ema", "dema", "tema", "rsi", "macd", "atr", "adx", "keltner_channels"]
FIELDS = ("high", "low", "close", "volume")


def walk(count, scale=1.0, volatility=0.01):
    """A row for each of FIELDS."""
    bars = random_walk(1, count, volatility=volatility)
    volumes = np.random.default_rng(1).integers(1, 10_000, count)
    return np.array([bars.high * scale, bars.low * scale, bars.close * scale, volumes])


def inputs(name, table):
    return [table[FIELDS.index(BAR_FIELDS[each])] for each in CATALOGUE[name].inputs]


def lists(name, table):
    return [column.tolist() for column in inputs(name, table)]


def periods(name, period):
    if name == "macd":
        return (period, 2 * period, period + 1)
    return tuple(period if type(each) is int else 1.5 for each in defaults(name))


def defaults(name):
    return tuple(CATALOGUE[name].parameters.values())


def expected(name, columns, parameters=()):
    """A row for each bar, with a value for each output."""
    arrays = [np.array(column, float) for column in columns]
    return np.atleast_2d(REFERENCES[name](*arrays, *(parameters or defaults(name)))).T


def check(name, columns, parameters=(), row=None):
    row = expected(name, columns, parameters)[-1] if row is None else row
    found = getattr(library, name)(*columns, *parameters)
    for ours, theirs in zip(found if len(row) > 1 else [found], row.tolist(), strict=True):
        is_right = ours is None if theirs != theirs else abs(ours - theirs) <= 1e-8
        assert is_right, (name, len(columns[0]), ours, theirs)


def check_growing(name, table, parameters=(), start=0):
    columns = lists(name, table)
    histories = [column[:start] for column in columns]
    for bar, row in enumerate(expected(name, columns, parameters)[start:], start):
        for history, column in zip(histories, columns, strict=True):
            history.append(column[bar])
        check(name, histories, parameters, row)


@pytest.fixture(autouse=True)
def forget():
    smoothing._results.known.clear()
    return smoothing._results.known.clear


def test_the_catalogue_describes_all_21():
    assert len(CATALOGUE) == 21
    assert set(CATALOGUE) == {name for name in library.__all__ if name.islower()}
    for name, indicator in CATALOGUE.items():
        parameters = inspect.signature(getattr(library, name)).parameters.values()
        bare = [each.replace(annotation=each.empty) for each in parameters]
        assert indicator.signature == f"{name}{inspect.Signature(bare)}"


@pytest.mark.parametrize("name", CATALOGUE)
def test_a_growing_list_of_real_prices(name):
    bars = SAMPLES["ibm"].load()[: 300 if name in NEVER_FORGET else 1_300]
    check_growing(name, np.array([getattr(bars, field) for field in FIELDS]))


@pytest.mark.parametrize("period", [2, 5, 200])
@pytest.mark.parametrize("name", [name for name in FORGET if defaults(name)])
def test_other_periods(name, period):
    check_growing(name, walk(3 * period + 100), periods(name, period), start=period - 2)
    check(name, lists(name, walk(20_000, volatility=0.002)), periods(name, period))


@pytest.mark.parametrize("scale", [1e-9, 1e3])
@pytest.mark.parametrize("name", CATALOGUE)
def test_tiny_and_large_prices(name, scale):
    check_growing(name, walk(3_000, scale), start=2_990)


@pytest.mark.parametrize("name", CATALOGUE)
def test_prices_that_move_in_coarse_ticks(name):
    """They tie, and typical prices that are equal differ in their last bit."""
    check_growing(name, walk(300, 0.1, volatility=0.002).round(1))


@pytest.mark.parametrize("name", FORGET)
def test_a_flat_stretch_longer_than_the_memory(name, forget):
    moving = walk(700)
    flat = np.repeat(moving[[2, 2, 2, 3], 599:600], 1_500, axis=1)
    table = np.hstack([moving[:, :600], flat, moving[:, 600:]])
    if name in SMOOTHED:
        check_growing(name, table, start=590)
    for count in (620, 1_200, 2_100, 2_101, 2_130, 2_200):
        forget()
        check(name, lists(name, table[:, :count]))


@pytest.mark.parametrize("step", [0, 1, -1])
@pytest.mark.parametrize("name", CATALOGUE)
def test_whole_prices_that_never_turn(name, step):
    check(name, [[100 + step * bar for bar in range(70)] for _ in CATALOGUE[name].inputs])


@pytest.mark.parametrize("name", CATALOGUE)
def test_a_history_that_is_trimmed_or_edited(name):
    chance, columns = np.random.default_rng(2), lists(name, walk(250))
    histories, recent = [each[:70] for each in columns], [deque(maxlen=65) for _ in columns]
    for bar in range(70, 250):
        roll, back = chance.random(), int(chance.integers(1, 60))
        for column, history, queue in zip(columns, histories, recent, strict=True):
            history.append(column[bar])
            queue.append(column[bar])
            if roll < 0.05:
                del history[:5]
            elif roll < 0.15:
                history[-back] *= 1.05
        check(name, histories)
        for history in histories:
            history[-1] *= 1.01
        check(name, histories)
        check(name, recent)
        check(name, [history[:-1] for history in histories])
        check(name, [history[-62:] for history in histories])


@pytest.mark.parametrize("name", ["atr", "adx", "keltner_channels"])
def test_an_edit_of_the_lows_alone_is_noticed(name):
    highs, lows, closes = lists(name, walk(2_000))
    check(name, [highs, lows, closes])
    lows[-30] *= 0.5
    check(name, [highs, lows, closes])


@pytest.mark.parametrize("container", [tuple, deque, np.array, pd.Series])
@pytest.mark.parametrize("name", CATALOGUE)
def test_other_containers(name, container):
    parameters = [np.int64(each) if type(each) is int else each for each in defaults(name)]
    columns = lists(name, walk(1_300))
    for count in (1_299, 1_300):
        check(name, [container(column[:count]) for column in columns], parameters)


@pytest.mark.parametrize("name", [name for name in CATALOGUE if name != "sma"])
def test_decimals(name):
    check(name, [list(map(Decimal, column)) for column in lists(name, walk(70))])


@pytest.mark.parametrize("name", SMOOTHED)
def test_leading_nans_are_skipped(name):
    check_growing(name, np.hstack([np.full((4, 9), np.nan), walk(70)]), start=9)


class Counting(list):
    """Knows the most values that were read at once."""

    most = 0

    def __getitem__(self, rows):
        found = super().__getitem__(rows)
        self.most = max(self.most, len(found))
        return found

    __iter__ = None


@pytest.mark.parametrize("name", FORGET)
def test_only_the_end_of_a_long_history_is_read(name):
    histories = [Counting(column) for column in lists(name, walk(10_000))]
    getattr(library, name)(*histories)
    assert 0 < max(history.most for history in histories) < 1_300


def test_a_new_bar_is_not_smoothed_from_scratch(monkeypatch):
    histories = [walk(2_000, scale)[2].tolist() for scale in (1, 2)]
    for prices in histories:
        library.ema(prices[:1_000])
    monkeypatch.setattr(smoothing, "_start", None)
    for count in range(1_001, 1_010):
        for prices in histories:
            check("ema", [prices[:count]])


def test_what_is_kept_is_bounded(monkeypatch):
    monkeypatch.setattr(smoothing, "_MOST_PRICES_KEPT", 5_000)
    prices = walk(1_500)[2].tolist()
    for count in range(1_000, 1_500, 10):
        check("ema", [prices[:count]])
        assert sum(len(columns[0]) for _, columns in smoothing._results.known.values()) <= 5_000


@pytest.mark.parametrize(
    ("name", "running", "parameters"),
    [
        ("obv", library.RunningOBV, ()),
        ("vwap", library.RunningVWAP, ()),
        ("parabolic_sar", library.RunningSAR, ()),
        ("parabolic_sar", library.RunningSAR, (0.05, 0.3)),
    ],
)
def test_the_streaming_forms(name, running, parameters):
    columns, stream = lists(name, walk(3_000)), running(*parameters)
    values = [stream.update(*bar) for bar in zip(*columns, strict=True)]
    reference = expected(name, columns, parameters)[:, 0]
    np.testing.assert_allclose(np.array(values, float), reference, rtol=0, atol=1e-8)
    assert stream.value == values[-1]


def test_there_is_no_vwap_without_volume():
    assert library.vwap([11, 14], [8, 10], [11, 12], [0, 0]) is None
    assert library.vwap([11, 14], [8, 10], [11, 12], [1, 3]) == (10 + 3 * 12) / 4


@pytest.mark.parametrize("name", CATALOGUE)
def test_no_data_and_bad_arguments(name):
    indicator, function = CATALOGUE[name], getattr(library, name)
    empty, outputs = [[] for _ in indicator.inputs], len(indicator.outputs)
    assert function(*empty) == (None if outputs == 1 else (None,) * outputs)
    for parameter, default in indicator.parameters.items():
        with pytest.raises(ValueError, match=f"^{parameter} must be .*at least"):
            function(*empty, **{parameter: -1})
        with pytest.raises(TypeError, match=f"^{parameter} must be a"):
            function(*empty, **{parameter: 2.5 if type(default) is int else "2"})
    if len(empty) > 1:
        with pytest.raises(ValueError, match=f"equally long.* 1 {indicator.inputs[-1]}$"):
            function(*empty[:-1], [1.0])


def test_a_sar_that_cannot_accelerate_is_refused():
    with pytest.raises(ValueError, match="acceleration must be above 0"):
        library.RunningSAR(0.3, 0.2)


@pytest.mark.parametrize("period", [1, 2, 7, 50])
def test_the_running_average_is_talibs_and_forgets_an_outlier(period):
    prices, running = np.random.default_rng(period).uniform(1, 2, 300), RunningSMA(period)
    values = [running.update(price) for price in prices.tolist()]
    expected = talib.SMA(prices, period) if period > 1 else prices
    assert values[: period - 1] == [None] * (period - 1)
    assert values[period - 1 :] == pytest.approx(expected[period - 1 :], rel=1e-12)
    assert [running.update(price) for price in [1e20] + [3.0] * period][-1] == 3
