import csv
import html
import io
import re

import pytest

from tests.cast import BUYER
from tests.prices import FREE

FLIPPER = """class Agent:
    def on_bar(self, bar):
        if bar["close"] in (105, 125):
            return {"action": "buy" if bar["close"] == 125 else "short"}
        return {"action": "cover", "exit_reason": "=1+1"}
"""


def run_form(owner, agent, **changes):
    return {
        "code": agent["code"],
        "base_version": 1,
        "params": "",
        "dataset": owner.upload().json()["id"],
        **{"capital": 10_000, "size": 95, "fee": 0.07, "slippage_bps": 5, "risk_free": 2},
        **{"sizing": "percent", "fill": "next_open", "run": ""},
        **changes,
    }


def test_running_saves_the_code_and_turns_percentages_into_fractions(owner):
    agent = owner.agent()
    page = f"/agent-studio/{agent['id']}"
    response = owner.web.post(page, run_form(owner, agent, code=BUYER + "#\r\n", params='{"n": 1}'))

    backtest = owner.get(f"/api{response.url}")
    assert (backtest["agent_version"], backtest["params"]) == (2, {"n": 1})
    assert (backtest["settings"]["fee"], backtest["settings"]["size"]) == (0.0007, 0.95)
    assert re.search(r'name="fee" value="0.07"', owner.web.get(page).text)


def test_a_bad_setting_is_shown_and_the_code_is_still_saved(owner):
    agent = owner.agent()
    page = f"/agent-studio/{agent['id']}"
    response = owner.web.post(page, run_form(owner, agent, code=BUYER + "#", capital=0))
    assert response.status_code == 400
    assert "capital must be above 0" in response.text
    assert 'name="base_version" value="2"' in response.text
    assert owner.get(f"/api{page}")["code"] == BUYER + "#"


def test_two_tabs_that_save_over_each_other_lose_nothing(owner):
    page = f"/agent-studio/{owner.agent()['id']}"
    owner.web.post(page, {"code": "first = 1", "base_version": 1, "save": ""})
    refused = owner.web.post(page, {"code": "second = '2'", "base_version": 1, "save": ""})

    assert "Version 2 was saved while you edited version 1" in refused.text
    assert "second = '2'</textarea>" in html.unescape(refused.text)
    assert 'name="base_version" value="2"' in refused.text
    assert owner.get(f"/api{page}")["code"] == "first = 1"


def test_trades_sort_and_export_with_users_text_kept_as_text(owner):
    page = f"/backtests/{owner.backtest(owner.agent(FLIPPER), **FREE)['id']}"

    def sides(sort):
        return re.findall("<td>(Long|Short)</td>", owner.web.get(page, {"sort": sort}).text)

    assert sides("pnl") == sides("workspace__name") == ["Short", "Long"]
    assert sides("-pnl") == ["Long", "Short"]
    short, _ = csv.DictReader(io.StringIO(owner.web.get(f"{page}/trades.csv").text))
    assert (short["exit_reason"], short["entry_time"]) == ("'=1+1", "2024-01-02T00:00:00+00:00")
    assert short["pnl"].startswith("-863.63")


def test_synthetic_prices_are_labelled_wherever_they_show(owner):
    backtest = owner.backtest(dataset=owner.upload(name="Made up", synthetic=True).json())
    pages = ["/datasets", "/backtests", "/agent-studio", f"/backtests/{backtest['id']}"]
    for page in (*pages, f"/agent-studio/{backtest['agent']}"):
        text = re.sub("<title>.*</title>", "", owner.web.get(page).text)
        mentions = re.findall(r"(?<!Delete )Made up(.{0,60})", text)
        assert mentions
        assert all("synthetic" in after for after in mentions), page


def test_the_form_keeps_its_users_choices_in_view_but_not_other_peoples(owner):
    agent = owner.agent()
    page = f"/agent-studio/{agent['id']}"
    owner.backtest(agent, fill="close")
    assert "<details open>" not in owner.web.get(page).text

    saving = run_form(owner, agent, capital=555, fill="close")
    del saving["run"]
    shown = owner.web.post(page, saving, follow=True).text
    assert 'name="capital" value="555"' in shown
    assert "<details open>" in shown
    owner.patch(f"/api{page}", {"capital": 777})
    assert 'name="capital" value="777"' in owner.web.get(page).text


def test_a_stale_tab_keeps_the_parameters_that_another_saved(owner):
    agent = owner.agent(params={"fast": 5})
    page = f"/agent-studio/{agent['id']}"
    owner.web.post(page, run_form(owner, agent, params="{}", **{"initial-params": "{}"}))
    assert owner.get(f"/api{page}")["params"] == {"fast": 5}


@pytest.mark.parametrize("params", ["[" * 3_000, "9" * 5_000, "[1]", "{fast: 5}"], ids=len)
def test_bad_parameters_are_explained_and_the_code_is_kept(owner, params):
    agent = owner.agent()
    form = run_form(owner, agent, params=params, code="kept = 1")
    response = owner.web.post(f"/agent-studio/{agent['id']}", form)
    assert (response.status_code, "id_params_error" in response.text) == (400, True)
    assert "kept = 1" in response.text
