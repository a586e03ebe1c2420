import pytest

from backtests.engine import dry_run
from backtests.workbench import dry_runs
from tests.cast import RISING
from tests.frontend.test_pages import run_form
from tests.prices import FREE

SIZED = """class Agent:
    params = {"units": 2}

    def initialize(self, context):
        self.context = context

    def on_bar(self, bar):
        print("<saw>", bar["close"])
        if bar["close"] == 125:
            return {"action": "buy", "quantity": self.context["params"]["units"]}

    def get_state(self):
        return {"mode": self.context["mode"]}
"""


def test_it_runs_unsaved_code_on_the_last_bars_and_stores_nothing(owner):
    agent, dataset = owner.agent(sizing="percent"), owner.upload().json()
    path = f"/api/agent-studio/{agent['id']}"
    body = {"code": SIZED, "dataset": dataset["id"], "bars": 3, **FREE}
    run = owner.create(f"{path}/dry-run", body)

    assert run["output"] == "<saw> 125.0\n<saw> 135.0\n<saw> 145.0\n"
    assert [(each["time"][:10], each["action"]) for each in run["signals"]] == [
        ("2024-01-03", "buy")
    ]
    assert [each["pnl"] for each in run["trades"]] == [2 * (145 - 130)]
    assert run["final_state"] == {"mode": "dry-run"}
    assert owner.create(f"{path}/dry-run")["bars"] == 500
    assert list(owner.post(f"{path}/dry-run", {"bars": 5_001}).json()) == ["bars"]

    page = f"{path.removeprefix('/api')}/dry-run"
    shown = owner.web.post(page, run_form(owner, agent, code=SIZED, **{"param-units": "7"})).text
    assert "Buy 7.0000 XYZ" in shown
    assert "&lt;saw&gt;" in shown
    refused = owner.web.post(page, run_form(owner, agent, code=SIZED, **{"param-units": "x"}))
    assert (refused.status_code, "must be a whole number" in refused.text) == (400, True)
    assert (owner.get(path)["version"], owner.get("/api/backtests")["results"]) == (1, [])


def test_a_hanging_agent_is_cut_off_and_holds_no_connection(owner, monkeypatch):
    from django.db import connection

    path = f"/api/agent-studio/{owner.agent()['id']}/dry-run"
    code = SIZED.replace("print(", 'while bar["close"] == 135: pass\n        print(')
    held = []

    def watched(job):
        held.append(connection.connection)
        return dry_run.dry_run(job)

    monkeypatch.setattr(dry_runs, "dry_run", watched)
    monkeypatch.setattr(dry_run, "CALL_SECONDS", 1)
    run = owner.create(path, {"code": code, "dataset": owner.upload().json()["id"]})
    assert held == [None]
    assert "time limit of 1 seconds (line 8)" in run["error"]
    assert (len(run["signals"]), run["output"].count("saw")) == (1, 3)

    monkeypatch.setattr(dry_runs, "_under_way", [owner.workspace_id] * 2)
    assert owner.post(path).status_code == 409


@pytest.mark.parametrize(("code", "lines"), [("x = 1\r\ny = (]", [2]), ("\0", [1]), ("", [])])
def test_the_editor_is_told_the_line_of_a_syntax_error(owner, code, lines):
    problems = owner.web.post("/editor/check", {"code": code}).json()["problems"]
    assert [each["line"] for each in problems] == lines


def test_several_symbols_are_fed_over_the_same_days(owner):
    shorter = "".join(RISING.splitlines(keepends=True)[:4])
    ids = [owner.upload().json()["id"], owner.upload(shorter, symbol="ABC").json()["id"]]
    body = {"code": SIZED, "datasets": ids, "bars": 2}
    run = owner.create(f"/api/agent-studio/{owner.agent()['id']}/dry-run", body)
    assert run["output"].split()[1::2] == ["115.0", "115.0", "125.0", "125.0"]
