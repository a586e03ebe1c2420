"""Rebuilds the sample files: `python -m market.samples.build PATH/TO/stocks.csv.gz`."""

import argparse
import csv
import gzip
import hashlib
import math
import random
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from market.samples.catalogue import SAMPLES

SOURCE_SHA256 = "5abadf99b2d394f920120a27de6f0df129859d71d4cfb0bf661bcc99446ab1fd"

# The first day of trading after each split, and the new shares for one old share. The source's
# adjusted close cannot serve as the factor, because it also holds dividends and later splits.
SPLITS = {
    "AAPL": {"2000-06-21": 2, "2005-02-28": 2},
    "MSFT": {"2003-02-18": 2},
}

SEED = 21
FIRST_HOUR = datetime(2023, 1, 1, tzinfo=UTC)
HOURS = 731 * 24
FIRST_PRICE = 30_000.0
TYPICAL_HOURLY_VOLATILITY = 0.0045
TYPICAL_HOURLY_VOLUME = 900
# The logarithm of volatility drifts back to typical with a half-life of about three days.
VOLATILITY_PERSISTENCE = 0.99
VOLATILITY_SHOCK = 0.065
TRADES_PER_HOUR = 12


def split_adjusted_bars(source: Iterable[dict[str, str]], symbol: str) -> Iterator[list[str]]:
    splits = SPLITS.get(symbol, {})
    for row in source:
        if row["Ticker"] == symbol:
            factor = math.prod(shares for day, shares in splits.items() if row["Date"] < day)
            prices = (Decimal(row[name]) / factor for name in ("Open", "High", "Low", "Close"))
            yield [row["Date"], *map(str, prices), str(int(row["Volume"]) * factor)]


def synthetic_bars() -> Iterator[list[str]]:
    """A random walk without drift, whose volatility and volume come in clusters."""
    generator = random.Random(SEED)
    price, log_activity = FIRST_PRICE, 0.0
    for hour in range(HOURS):
        log_activity = VOLATILITY_PERSISTENCE * log_activity + generator.gauss(0, VOLATILITY_SHOCK)
        activity = math.exp(log_activity)
        step = TYPICAL_HOURLY_VOLATILITY * activity / math.sqrt(TRADES_PER_HOUR)
        path = [price]
        for _ in range(TRADES_PER_HOUR):
            price *= math.exp(generator.gauss(0, step))
            path.append(price)
        volume = TYPICAL_HOURLY_VOLUME * activity * generator.lognormvariate(0, 0.35)
        yield [
            f"{FIRST_HOUR + timedelta(hours=hour):%Y-%m-%d %H:%M}",
            *(f"{value:.2f}" for value in (path[0], max(path), min(path), price, volume)),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stocks", type=Path, help="stocks.csv.gz from bokeh_sampledata 2026.3")
    packed = parser.parse_args().stocks.read_bytes()
    if hashlib.sha256(packed).hexdigest() != SOURCE_SHA256:
        parser.error("this is not the stocks.csv.gz of bokeh_sampledata 2026.3")
    source = list(csv.DictReader(gzip.decompress(packed).decode().splitlines()))
    for sample in SAMPLES.values():
        bars = synthetic_bars() if sample.synthetic else split_adjusted_bars(source, sample.symbol)
        with sample.path.open("w", encoding="ascii", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["Date", "Open", "High", "Low", "Close", "Volume"])
            writer.writerows(bars)


if __name__ == "__main__":
    main()
