"""Times the importer against `pandas.read_csv` on a clean CSV of synthetic one-minute bars."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from market.core.series import Series
from market.importing import read_prices


def write_prices(path: Path, rows: int) -> None:
    generator = np.random.default_rng(1)
    walk = (100 * np.exp(generator.normal(0, 0.0005, rows + 1).cumsum())).round(2)
    opens, closes = walk[:-1], walk[1:]
    columns = {
        "Date": pd.date_range("2020-01-01", periods=rows, freq="min"),
        "Open": opens,
        "High": (np.maximum(opens, closes) + 0.01).round(2),
        "Low": (np.minimum(opens, closes) - 0.01).round(2),
        "Close": closes,
        "Volume": generator.integers(1, 10_000, rows),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def read_ours(path: Path) -> Series:
    with path.open("rb") as file:
        return read_prices(file, symbol="X").series[0]


def read_theirs(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, parse_dates=["Date"])


def seconds_for(read: Callable[[Path], object], path: Path) -> tuple[float, float]:
    """By the wall clock, and of processor time."""
    wall, processor = time.perf_counter(), time.process_time()
    read(path)
    return time.perf_counter() - wall, time.process_time() - processor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "prices.csv")
        write_prices(path, options.rows)
        # This also loads the modules and the file before anything is timed.
        series, frame = read_ours(path), read_theirs(path)
        assert np.array_equal(series.close, frame["Close"])
        assert np.array_equal(series.time, frame["Date"].to_numpy("M8[us]").view(np.int64))
        rounds = [
            [seconds_for(read, path) for read in (read_ours, read_theirs)]
            for _ in range(options.rounds)
        ]
    print(f"{options.rows:,} rows, median seconds (target: a ratio of at most 3)")
    medians = np.median(rounds, axis=0).T
    for clock, (ours, theirs) in zip(("Wall clock", "Processor"), medians, strict=True):
        print(f"{clock}: Tradehelm {ours:.2f}, pandas {theirs:.2f}, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
