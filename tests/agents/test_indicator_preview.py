import numpy as np
import pytest
import talib

from accounts.errors import Invalid
from agents.indicator_preview import preview as previews
from agents.indicator_preview.sources import BuiltIn
from augy_indicators.catalogue import CATALOGUE, Indicator
from market.samples import SAMPLES


class Levels:
    label = "Ours"

    def indicators(self, actor):
        return [Indicator("level", ("prices",), {"at": 1.0}, ("at", "broken"), False, "")]

    def compute(self, actor, choices, bars):
        return [[(choice.parameters["at"], np.inf)] * len(bars) for choice in choices]


@pytest.fixture
def preview(monkeypatch):
    monkeypatch.setattr(previews, "SOURCES", [BuiltIn(), Levels()])
    return lambda *calls, sample=None: previews.preview(None, sample, list(calls))


def test_a_viewer_previews_on_the_page_and_over_rest(viewer):
    query = "preview?sample=goog&indicator=macd(fast=5, slow=35)&indicator=sma"
    reply = viewer.get(f"/api/indicators/{query}")
    assert viewer.web.get(f"/indicators/{query}").json() == reply
    closes = SAMPLES["goog"].load().close[-500:]
    assert reply["close"] == closes.tolist()
    macd, sma = reply["indicators"]
    assert (macd["oscillator"], sma["oscillator"]) == (True, False)
    assert macd["parameters"] == {"fast": 5, "slow": 35, "signal": 9}
    drawn = np.array([line["values"] for line in macd["lines"] + sma["lines"]], float)
    expected = [*talib.MACD(closes, 5, 35, 9), talib.SMA(closes, 20)]
    np.testing.assert_allclose(drawn, expected, rtol=0, atol=1e-8)

    offered = viewer.get("/api/indicators")["results"]
    assert offered == viewer.web.get("/indicators").json()["indicators"]
    assert set(CATALOGUE) <= {each["name"] for each in offered}
    refused = viewer.web.get("/indicators/preview?indicator=sma(period=0)")
    assert refused.status_code == 400
    assert refused.json() == {"refusal": "sma: period must be at least 1, not 0."}


def test_every_indicator_can_be_drawn(preview):
    for name, indicator in CATALOGUE.items():
        lines = preview(name)["indicators"][0]["lines"]
        assert tuple(line["name"] for line in lines) == indicator.outputs
        assert all(type(line["values"][-1]) is float for line in lines)


def test_another_source_keeps_its_place_among_the_choices(preview):
    found = preview("level(at=2.5)", "sma(period=501)", "level", sample="btc-usd")
    last = [[line["values"][-1] for line in each["lines"]] for each in found["indicators"]]
    assert last == [[2.5, None], [None], [1.0, None]]
    assert found["synthetic"]


@pytest.mark.parametrize(
    ("calls", "cause"),
    [
        (["sma"] * 6, "at most 5"),
        (["smaa"], "There is no smaa"),
        (["sma("], "such as sma"),
        (["sma(50)"], "sma takes period=NUMBER"),
        (["obv(period=3)"], "obv takes no parameters"),
        (["sma(period=)"], "period must be a whole number"),
        (["ema(period=2.5)"], "period must be a whole number"),
        (["adx(period=1e300)"], "up to a billion"),
        (["bollinger_bands(std_dev=nan)"], "std_dev must be a number"),
        (["macd(signal=-1)"], "macd: signal must be at least 1"),
    ],
)
def test_a_bad_choice_is_named(preview, calls, cause):
    with pytest.raises(Invalid, match=cause):
        preview(*calls)


def test_an_unknown_sample_is_refused(preview):
    with pytest.raises(Invalid, match="ibm, goog"):
        preview(sample="ibn")
