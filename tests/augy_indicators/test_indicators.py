"""TA-Lib is the reference."""

from collections import deque

import numpy as np
import pandas as pd
import pytest
import talib

from augy_indicators import rsi, sma
from tests.prices import random_walk

PRICES = random_walk(1, 1_500).close.tolist()
PAIRS = [(sma, talib.SMA), (rsi, talib.RSI)]


def expected(reference, prices, period):
    value = reference(np.array(prices, float), period)[-1]
    return None if np.isnan(value) else pytest.approx(value, abs=1e-8)


@pytest.mark.parametrize("period", [2, 14, 50])
@pytest.mark.parametrize(("ours", "reference"), PAIRS)
def test_a_growing_list(ours, reference, period):
    history = []
    for price in PRICES:
        history.append(price)
        assert ours(history, period) == expected(reference, history, period)


@pytest.mark.parametrize(("ours", "reference"), PAIRS)
def test_a_history_that_is_trimmed_or_edited(ours, reference):
    chance, history, recent = np.random.default_rng(2), PRICES[:30], deque(maxlen=40)
    for price in PRICES[30:]:
        history.append(price)
        recent.append(price)
        roll = chance.random()
        if roll < 0.02:
            del history[: min(5, len(history) - 20)]
        elif roll < 0.1:
            history[-int(chance.integers(1, 10))] *= 1.05
        for prices in (history, history[-25:], recent):
            assert ours(prices, 14) == expected(reference, prices, 14)


@pytest.mark.parametrize("container", [tuple, np.array, pd.Series])
@pytest.mark.parametrize(("ours", "reference"), PAIRS)
def test_other_containers(ours, reference, container):
    assert ours(container(PRICES), np.int64(14)) == expected(reference, PRICES, 14)


@pytest.mark.parametrize("prices", [[5] * 20, list(range(1, 21)), list(range(20, 0, -1))])
def test_rsi_of_prices_that_never_turn(prices):
    assert rsi(prices) == expected(talib.RSI, prices, 14)


@pytest.mark.parametrize("indicator", [sma, rsi])
def test_a_bad_period_is_named(indicator):
    assert indicator([]) is None
    with pytest.raises(ValueError, match="period must be at least 1"):
        indicator(PRICES, 0)
    with pytest.raises(TypeError, match="period must be a whole number"):
        indicator(PRICES, 2.5)
