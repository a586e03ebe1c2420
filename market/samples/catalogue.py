"""Names the sample files and loads them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from market.core.series import PRICE_COLUMNS, Series

_ROW = np.dtype([("time", "datetime64[us]"), *((name, np.float64) for name in PRICE_COLUMNS)])
_QUANDL_CREDIT = "Public-domain Quandl WIKI prices, adjusted for splits but not for dividends."


@dataclass(frozen=True)
class Sample:
    key: str
    name: str
    symbol: str
    credit: str
    synthetic: bool = False

    @property
    def path(self) -> Path:
        stem = f"{self.symbol}-synthetic" if self.synthetic else self.symbol
        return Path(__file__).with_name(f"{stem}.csv")

    def load(self) -> Series:
        return _load(self)


@cache
def _load(sample: Sample) -> Series:
    # Not the importer: every sign-up loads the samples, and pandas is slow to import.
    rows = np.loadtxt(sample.path, dtype=_ROW, delimiter=",", skiprows=1, encoding="ascii")
    series = Series(
        sample.symbol, rows["time"].astype(np.int64), *(rows[name].copy() for name in PRICE_COLUMNS)
    )
    # Every caller in the process shares these arrays.
    for column in series.columns:
        column.setflags(write=False)
    return series


SAMPLES: dict[str, Sample] = {
    sample.key: sample
    for sample in (
        Sample("ibm", "IBM daily", "IBM", _QUANDL_CREDIT),
        Sample("goog", "Google daily", "GOOG", _QUANDL_CREDIT),
        Sample("aapl", "Apple daily", "AAPL", _QUANDL_CREDIT),
        Sample("msft", "Microsoft daily", "MSFT", _QUANDL_CREDIT),
        Sample(
            "btc-usd",
            "BTC-USD hourly (synthetic)",
            "BTC-USD",
            "Synthetic prices from a random number generator, not real Bitcoin history.",
            synthetic=True,
        ),
    )
}
