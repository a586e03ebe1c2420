from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from backtests.engine.feed import BLOCK_BARS, Feed
from market.core.series import Series

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize("odd_microseconds", [0, 250])
def test_a_sealed_step_has_its_own_bars_and_time_in_any_order(odd_microseconds):
    steps = np.arange(BLOCK_BARS + 50)
    times = (steps - 100) * 61_000_000
    times[BLOCK_BARS + 7] += odd_microseconds
    prices = [steps + offset for offset in (2.0, 4.0, 1.0, 3.0, 9.0)]
    feed = Feed([Series("A", times, *prices), Series("B", times[::3], *(p[::3] for p in prices))])

    for step in [*steps.tolist(), 5, 5, 0]:
        moment = (EPOCH + timedelta(microseconds=times.item(step))).isoformat()
        bar = (moment, step + 2, step + 4, step + 1, step + 3, step + 9)
        assert feed.agent_bars(step) == [(*bar, symbol) for symbol in ("A" if step % 3 else "AB")]
