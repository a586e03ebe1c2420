import subprocess
import sys

import numpy as np
import pytest

from market.importing import read_prices
from market.samples import SAMPLES
from market.samples.build import split_adjusted_bars, synthetic_bars

# Stored datasets refer to a sample by its key and this hash, so these must never change.
# Different prices need a new key.
PUBLISHED_HASHES = {
    "ibm": "f59eca377813c388e784772e768c168ccad904e8332c06ea9d09be4261f3adf6",
    "goog": "fe643ec19e5e8a74cfe33903fe741bfcff80d64d677fb43b7c416c74fe53ddef",
    "aapl": "820a25a51131a505b3affca04584ec4dcfd6d80444f79db09360c47142ad966c",
    "msft": "0170098132d10c2227d51e961aec12d3dcedca5a2615ff96974c79146a7338d7",
    "btc-usd": "dd0af71ac81b64b6ff5f4ccb4f96d994c3b42ad793dff06c9c00f14762bb7436",
}


def test_published_samples_never_change():
    hashes = [(key, sample.load().sha256) for key, sample in SAMPLES.items()]
    assert hashes == list(PUBLISHED_HASHES.items())


@pytest.mark.parametrize("key", SAMPLES)
def test_the_importer_reads_the_same_bars_and_doubts_only_apples_real_crash(key):
    sample = SAMPLES[key]
    with sample.path.open("rb") as file:
        reading = read_prices(file, symbol=sample.symbol)
    assert reading.series[0].sha256 == sample.load().sha256
    doubts = ["AAPL on 2000-09-29" in warning for warning in reading.warnings]
    assert doubts == ([True] if key == "aapl" else [])


def test_no_split_shows_as_a_crash():
    crashes = [
        (series.symbol, series.bar(row + 1)["timestamp"][:10])
        for series in (sample.load() for sample in SAMPLES.values())
        for row in np.flatnonzero(series.close[1:] < 0.75 * series.close[:-1])
    ]
    assert crashes == [("AAPL", "2000-09-29")]


def test_splits_adjust_all_four_prices_by_one_factor_and_volume_inversely():
    bar = {"Ticker": "AAPL", "Open": "8", "High": "12", "Low": "4", "Close": "10", "Volume": "5"}
    source = [bar | {"Date": day} for day in ("2000-06-20", "2000-06-21", "2005-02-28")]
    assert list(split_adjusted_bars(source, "AAPL")) == [
        ["2000-06-20", "2", "3", "1", "2.5", "20"],
        ["2000-06-21", "4", "6", "2", "5", "10"],
        ["2005-02-28", "8", "12", "4", "10", "5"],
    ]


def test_only_the_generated_sample_is_labelled_synthetic():
    for key, sample in SAMPLES.items():
        texts = (sample.name, sample.path.name, sample.credit)
        labels = {sample.synthetic, *("synthetic" in text.lower() for text in texts)}
        assert labels == {key == "btc-usd"}


def test_the_synthetic_file_is_what_the_generator_makes():
    lines = SAMPLES["btc-usd"].path.read_text().splitlines()[1:]
    assert lines == [",".join(bar) for bar in synthetic_bars()]


def test_synthetic_volatility_comes_in_clusters():
    moves = np.abs(np.diff(np.log(SAMPLES["btc-usd"].load().close)))
    # Independent moves would give about 1 / sqrt(17,544), or 0.008.
    assert np.corrcoef(moves[1:], moves[:-1])[0, 1] > 0.1


def test_a_sample_is_loaded_once_and_cannot_be_changed():
    series = SAMPLES["ibm"].load()
    assert SAMPLES["ibm"].load() is series
    with pytest.raises(ValueError, match="read-only"):
        series.close[0] = 1


def test_loading_samples_and_importing_the_importer_need_neither_pandas_nor_django(pytestconfig):
    program = (
        "import sys, market.importing, market.samples\n"
        "[sample.load() for sample in market.samples.SAMPLES.values()]\n"
        "print([name for name in ('pandas', 'django') if name in sys.modules])"
    )
    output = subprocess.check_output([sys.executable, "-c", program], cwd=pytestconfig.rootpath)
    assert output.strip() == b"[]"
