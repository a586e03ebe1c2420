import json
import subprocess
import sys

import pytest

from agents import starters
from config.environment import SOURCE_ROOT
from market.samples import SAMPLES
from tests.cast import BUYER, RISING
from tests.frontend.browsing import colours_in
from tests.stack import eventually


@pytest.fixture
def backtest(tmp_path):
    (tmp_path / "XYZ.csv").write_text(RISING)

    def run(*arguments, code=BUYER):
        (tmp_path / "mine.py").write_text(code)
        command = [sys.executable, SOURCE_ROOT / "manage.py", "backtest", "mine.py", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_json_is_alone_on_standard_output_and_flags_are_the_settings(backtest):
    flags = ["--capital", "1100", "--size", "1", "--fee", "0", "--slippage-bps", "0"]
    result = json.loads(backtest("XYZ.csv", "--json", "--sealed", *flags).stdout)
    assert (result["bars"], result["warnings"], result["final_state"]) == (5, [], {"alive": True})
    assert result["metrics"]["final_equity"] == 1_450
    assert [(t["symbol"], t["entry_time"], t["pnl"]) for t in result["trades"]] == [
        ("XYZ", "2024-01-02T00:00:00+00:00", 350)
    ]


def test_parameters_are_json_or_else_text_and_each_file_is_a_symbol(backtest):
    code = BUYER + "    def initialize(self, context): self.get_state = lambda: context\n"
    params = [f"--param={each}" for each in ("n=20", "x=.5", "on=True", "s=a=b", "l=[1]")]
    run = backtest("XYZ.csv", SAMPLES["btc-usd"].path, "--json", *params, code=code)
    result = json.loads(run.stdout)
    assert result["final_state"]["params"] == {"n": 20, "x": 0.5, "on": True, "s": "a=b", "l": [1]}
    assert len(result["final_state"]["symbols"]) == 2
    assert "synthetic" in result["warnings"][0]


def test_the_plain_summary(backtest):
    run = backtest("XYZ.csv")
    assert f"{145 / 105 - 1:.2%}" in run.stdout
    assert "saw 105.0" in run.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["missing.csv"], BUYER, "Cannot read missing.csv"),
        (["XYZ.csv", "XYZ.csv"], BUYER, "XYZ is given twice"),
        (["XYZ.csv", "--slippage-bps", "x"], BUYER, "--slippage-bps must be a number"),
        (["XYZ.csv", "--start", "2030-01-01"], BUYER, "no bars"),
        (["XYZ.csv", "--report", "no/such.html"], BUYER, "Cannot write"),
        (["XYZ.csv"], BUYER.replace('"saw"', "1 / 0"), 'File "mine.py", line 3, in on_bar'),
    ],
)
def test_a_failure_is_one_message(backtest, arguments, code, message):
    run = backtest(*arguments, "--json", code=code)
    assert (run.returncode, run.stdout) == (1, "")
    assert message in run.stderr
    assert "Traceback" not in run.stderr


def test_the_report_draws_by_itself(backtest, tmp_path, page):
    code = starters.STARTERS["breakout"].code + "print('</script><b>loud</b>')\n"
    prices = [SAMPLES[key].path for key in ("ibm", "goog")]
    assert backtest(*prices, "--report", "report.html", code=code).returncode == 0

    page.goto((tmp_path / "report.html").as_uri())
    charts = page.locator("[data-state=drawn] [data-chart]").all()
    assert len(charts) == 3
    eventually(lambda: all(len(colours_in(chart)) > 5 for chart in charts), 10)
    assert page.get_by_label("Output").inner_text().strip() == "</script><b>loud</b>"

    trade = page.locator("[data-trade][data-symbol=GOOG]").first
    entered = trade.get_attribute("data-entered")[:4]
    trade.get_by_role("button").press("Enter")
    page.wait_for_selector("#charts[data-symbol=GOOG][data-state=drawn]")
    assert page.get_by_label("Symbol of the price chart").input_value() == "GOOG"
    assert int(page.locator("[data-readout=price]").inner_text()[:4]) - int(entered) in (0, 1)
