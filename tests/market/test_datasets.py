import pytest

from market import actions
from market.models import Dataset
from tests.cast import RISING


def test_every_workspace_has_the_samples_and_the_synthetic_one_says_so(owner):
    samples = owner.get("/api/datasets")["results"]
    assert [(each["symbol"], each["synthetic"]) for each in samples] == [
        ("IBM", False),
        ("GOOG", False),
        ("AAPL", False),
        ("MSFT", False),
        ("BTC-USD", True),
    ]
    assert "Quandl" in samples[0]["credit"]
    assert owner.api.delete(f"/api/datasets/{samples[0]['id']}").status_code == 409


def test_an_upload_comes_back_whole_from_several_chunks(owner, monkeypatch):
    monkeypatch.setattr(actions, "_CHUNK_BARS", 2)
    dataset = owner.upload(name="Rising").json()

    assert (dataset["bars"], dataset["interval"]) == (5, "1d")
    assert dataset["last_time"] == "2024-01-05T00:00:00+00:00"
    with owner.scope():
        series = Dataset.objects.get(pk=dataset["id"]).load()
    assert series.close.tolist() == [105, 115, 125, 135, 145]
    assert (series.symbol, series.sha256) == ("XYZ", dataset["sha256"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "empty"), (RISING.replace("120", "twelve"), "twelve"), (RISING[:64], "at least two")],
)
def test_a_bad_file_is_refused_with_its_cause(owner, text, cause):
    response = owner.upload(text)
    assert response.status_code == 400
    assert cause in response.json()["file"][0]


def test_of_several_symbols_the_named_one_is_imported(owner):
    header, *rows = RISING.splitlines()
    text = "\n".join(
        [f"symbol,{header}", *(f"{s},{row}" for s, row in zip("AABBB", rows, strict=True))]
    )
    assert "A, B" in owner.upload(text).json()["symbol"][0]
    assert owner.upload(text, symbol="B").json()["bars"] == 3


def test_a_dataset_stays_while_a_backtest_used_it(owner):
    backtest = owner.backtest()
    path = f"/api/datasets/{backtest['dataset']}"
    assert owner.api.delete(path).status_code == 409
    owner.api.delete(f"/api/backtests/{backtest['id']}")
    assert owner.api.delete(path).status_code == 204
