"""Times the importer against `pandas.read_csv` on a clean CSV of synthetic one-minute bars."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "prices.csv")
        write_prices(path, options.rows)
        for _ in range(options.rounds):
            start = time.process_time()
            frame = pd.read_csv(path, parse_dates=["Date"])
            middle = time.process_time()
            with path.open("rb") as file:
                [series] = read_prices(file, symbol="X").series
            theirs.append(middle - start)
            ours.append(time.process_time() - middle)
    assert np.array_equal(series.close, frame["Close"])
    assert np.array_equal(series.time, frame["Date"].to_numpy("M8[us]").view(np.int64))
    our_time, their_time = statistics.median(ours), statistics.median(theirs)
    print(f"{options.rows:,} rows, in seconds of processor time")
    print(f"Tradehelm {our_time:.2f}, pandas.read_csv {their_time:.2f}")
    print(f"Ratio {our_time / their_time:.2f} (target: at most 3)")


if __name__ == "__main__":
    main()
