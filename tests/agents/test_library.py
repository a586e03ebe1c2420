"""Custom indicators and members: from files and the sandbox first, then from a workspace."""

import json

import pytest

from agents.library.evaluation import evaluate
from agents.library.files import Folder, library_beside
from agents.library.signatures import described
from agents.runtime import warm
from agents.sandbox.errors import AgentError
from backtests.engine.run import run_backtest
from brokers.core.terms import Terms
from config.commands.backtest import main
from tests.cast import RISING
from tests.prices import bars
from tests.trading import Trader

INDICATORS = "/api/custom-indicators"
TIMES = "def scaled(prices, by={}):\n    return prices[-1] * by\n"
USER = """from custom_indicators import scaled
class Agent:
    params = {"level": 200}
    def initialize(self, context):
        self.level = context["params"]["level"]
    def on_bar(self, bar):
        self.value = scaled([bar["close"]])
        return {"action": "buy" if self.value >= self.level else "sell"}
    def get_state(self):
        return {"value": self.value}
"""


def loader(*names):
    return f"""from workspace_agents import load_agent
class Agent:
    def initialize(self, context):
        self.members = [{", ".join(f"load_agent({name})" for name in names)}]
    def on_bar(self, bar):
        return [member.on_bar(bar) for member in self.members][0]
    def get_state(self):
        return {{each.name: [each.agent.level, each.agent.value] for each in self.members}}
"""


@pytest.fixture
def files(tmp_path):
    def write(indicators, **agents):
        (tmp_path / "custom_indicators").mkdir(exist_ok=True)
        named = {f"custom_indicators/{name}": code for name, code in indicators.items()}
        for name, code in (named | agents).items():
            (tmp_path / f"{name}.py").write_text(code)
        return tmp_path

    return write


def failure(folder, code):
    with pytest.raises(AgentError) as raised:
        run_backtest(code, [bars(1, 2)], Terms(), library=library_beside(folder / "top.py", code))
    return raised.value


def test_the_command_finds_members_and_indicators_beside_the_agent(files, capsys):
    indicators = {
        "scaled": "import custom_indicators\ndef scaled(p): return custom_indicators.two() * p[-1]",
        "two": "def two(): return 2",
    }
    folder = files(indicators, top=loader("'A'", "'B', level=7"), A=USER, B=USER)
    (folder / "X.csv").write_text(RISING)
    main([str(folder / "top.py"), str(folder / "X.csv"), "--json"])
    assert json.loads(capsys.readouterr().out)["final_state"] == {"A": [200, 290], "B": [7, 290]}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def scaled(p):\n    return 1 / 0", "division by zero (line 2 of the indicator scaled)"),
        ("\n\nNone.size", "no attribute 'size' (line 3 of the indicator scaled)"),
        ("\ndef scaled(:", "(line 2 of the indicator scaled)"),
        ("import socket\nsocket.socket()", "use the network (line 2 of the indicator scaled)"),
        ("def other(): pass", "must define a function named scaled (line 1)"),
        ("from custom_indicators import scaled", "in a circle: scaled imports scaled"),
        ("from custom_indicators import gone", "directory. (line 1 of the indicator scaled)"),
    ],
)
def test_a_fault_names_the_indicator_and_its_line(files, source, message):
    assert message in failure(files({"scaled": source}), USER).message


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("'Round'", "top loads Round loads top. (line 4 of the agent Round)"),
        ("'Gone'", "Cannot read the agent Gone"),
        ("'../Broken'", "in the same folder"),
        ("'Notes'", "defines a class named Agent"),
        ("'template:gone'", "The templates are sma_crossover"),
        ("'Bro' + 'ken'", "in quotes inside the call"),
        ("'Broken'", "KeyError: 'x' (line 3 of the agent Broken)"),
        ("'Odd'", "from the agent Odd: unknown action 'x'"),
        ("'Many'", "may load 25 agents"),
    ],
)
def test_a_member_that_cannot_run_is_named(files, name, message):
    start, few = "class Agent:\n  def on_bar(self, bar):\n    return ", "abcde"
    folder = files(
        {},
        top=loader(name),
        Round=loader("'top'"),
        Notes="secret = 1",
        Broken=start + "bar['x']",
        Odd=start + "{'action': 'x'}",
        Many=loader(*map(repr, few)),
        **dict.fromkeys(few, loader(*map(repr, "vwxyz"))),
        **dict.fromkeys("vwxyz", start),
    )
    assert message in failure(folder, loader(name)).message


def drawn(files, body, arguments="prices, by=2"):
    code = f"def f({arguments}):\n    {body}"
    return evaluate(described("f", code), {"by": 3}, bars(1, 2), Folder(files({"f": code})))


def test_a_preview_has_a_line_for_each_value(files):
    body = "return {'sum': sum(prices) * by, 'late': prices[1] if prices[1:] else float('nan')}"
    assert drawn(files, body) == {"sum": [3, 9], "late": [None, 2]}


@pytest.mark.parametrize(
    ("body", "arguments", "message"),
    [
        ("return '<b>'", "prices, by=2", "f returned '<b>'"),
        ("return list(range(9))", "prices, by=2", "more than 8 values"),
        ("return prices[1]", "prices, by=2", r"range \(line 2 of the indicator f\)"),
        ("return 1", "data, by=2", "cannot supply the argument data"),
    ],
)
def test_a_preview_believes_only_numbers(files, body, arguments, message):
    with pytest.raises(AgentError, match=message):
        drawn(files, body, arguments)


@pytest.fixture
def scaled(owner):
    created = owner.create(INDICATORS, {"name": "scaled", "code": TIMES.format(2)})
    return f"{INDICATORS}/{created['id']}"


def test_versions_are_kept_restored_and_not_overwritten(owner, scaled):
    assert owner.patch(scaled, {"code": TIMES.format(3), "base_version": 1}).json()["version"] == 2
    assert owner.patch(scaled, {"code": TIMES.format(4), "base_version": 1}).status_code == 409
    assert owner.create(f"{scaled}/versions/1/restore")["version"] == 3
    page = scaled.removeprefix("/api")
    stale = owner.web.post(page, {"code": TIMES.format(5), "base_version": 1})
    assert TIMES.format(5) in stale.text
    assert 'name="base_version" value="3"' in stale.text
    owner.web.post(page, {"code": TIMES.format(5), "base_version": 3})
    codes = [each["code"] for each in owner.get(f"{scaled}/versions")["results"]]
    assert codes == [TIMES.format(by) for by in (5, 2, 3, 2)]
    assert owner.api.get(f"{scaled}/versions/9").status_code == 404

    for name, code, field, cause in [
        ("scaled", TIMES.format(1), "name", "already has"),
        ("sma", "def sma(): pass", "name", "built-in"),
        ("My one", "pass", "name", "lower-case"),
        ("one", "\ndef one(:", "code", "line 2"),
        ("one", "def two(): pass", "code", "def one("),
    ]:
        assert cause in owner.post(INDICATORS, {"name": name, "code": code}).json()[field][0]


def test_the_preview_draws_a_workspaces_own(owner, outsider, scaled):
    path = "/api/indicators/preview?indicator=scaled(by=3)"
    reply = owner.get(path)
    tripled = [close * 3 for close in reply["close"]]
    assert reply["indicators"][0]["lines"] == [{"name": "scaled", "values": tripled}]
    assert "There is no scaled" in outsider.api.get(path).text


def test_a_result_outlives_what_it_loaded(owner, scaled):
    member = owner.agent(USER, "Member", params={"level": 250})
    first = owner.backtest(owner.agent(loader("'Member'"), "Top"))
    assert first["final_state"] == {"Member": [250, 290]}
    assert [(each["name"], each["version"]) for each in first["pinned"]] == [
        ("Member", 1),
        ("scaled", 1),
    ]
    owner.patch(scaled, {"code": TIMES.format(3)})
    owner.patch(f"/api/agent-studio/{member['id']}", {"params": {"level": 9}})
    top, dataset = {"id": first["agent"]}, {"id": first["dataset"]}
    assert owner.backtest(top, dataset)["final_state"] == {"Member": [9, 435]}

    owner.api.delete(scaled)
    owner.api.delete(f"/api/agent-studio/{member['id']}")
    again = owner.work_on(owner.create(f"/api/backtests/{first['id']}/repeat"))
    assert (again["final_state"], again["metrics"]) == (first["final_state"], first["metrics"])
    assert "prices[-1] * by" in owner.web.get(f"/backtests/{first['id']}").text


def test_a_fork_of_a_result_loads_what_ran_until_it_is_unpinned(owner, scaled):
    agent = owner.agent(USER)
    result = owner.backtest(agent, start="2024-01-02")
    owner.patch(scaled, {"code": TIMES.format(3)})

    def dry_run(agent, **body):
        path = f"/api/agent-studio/{agent['id']}/dry-run"
        return owner.post(path, {"dataset": result["dataset"], **body}).json()

    fork = owner.create(f"/api/backtests/{result['id']}/fork")
    second = owner.create(f"/api/agent-studio/{fork['id']}/fork")
    values = [dry_run(each)["final_state"]["value"] for each in (agent, fork, second)]
    assert values == [145 * 3, 145 * 2, 145 * 2]
    form = owner.web.get(f"/agent-studio/{fork['id']}").context["run_form"]
    assert [str(form[name].value()) for name in ("dataset", "start")] == [
        result["dataset"],
        "2024-01-02",
    ]
    owner.create(f"/api/agent-studio/{fork['id']}/unpin")
    assert dry_run(fork)["final_state"] == {"value": 145 * 3}
    missing = dry_run(agent, code=USER.replace("import scaled", "import gone"))
    assert "no custom indicator named gone" in missing["detail"]


def test_a_run_is_rebuilt_with_the_version_that_it_started_with(owner, scaled):
    trader = Trader(owner, series=bars(90, 100, 100, 90, 90, 90), code=USER, params={}).start(3)
    owner.patch(scaled, {"code": TIMES.format(3)})
    owner.api.delete(scaled)
    for run_id in list(warm._idle):
        warm.discard(run_id)
    assert trader.play_to_the_end().status == "stopped"
    assert trader.list("trades", "entry_price", "exit_price") == [(100, 90)]


def test_only_the_workspaces_own_can_be_loaded(owner, outsider, scaled):
    theirs, dataset = owner.agent(USER, "Theirs"), outsider.upload().json()
    for _ in range(2):
        outsider.agent(name="Twin")
    for code, cause in [
        (USER, "no custom indicator named scaled"),
        (loader("'Theirs'"), "no agent 'Theirs'"),
        (loader(repr(theirs["id"])), "This workspace has no agent"),
        (loader("'Twin'"), "Several agents are named 'Twin'"),
        (loader("'\\0'"), "This workspace has no agent"),
        (loader("'Self'"), "Self loads Self"),
    ]:
        agent = outsider.agent(code, "Self" if "Self" in code else "Top")
        refused = outsider.post("/api/backtests", {"agent": agent["id"], "dataset": dataset["id"]})
        assert refused.status_code == 409
        assert cause in refused.json()["detail"]


def test_a_comparison_names_the_indicator_that_changed(owner):
    indicator = owner.create(INDICATORS, {"name": "scaled", "code": TIMES.format(2)})
    agent, dataset = owner.agent(USER), owner.upload().json()
    first = owner.backtest(agent, dataset)["id"]
    owner.patch(f"{INDICATORS}/{indicator['id']}", {"code": TIMES.format(1)})
    second = owner.backtest(agent, dataset)["id"]
    compared = owner.get(f"/api/backtests/{first}/compare?with={second}")
    assert compared["differences"] == [{"kind": "loaded", "name": "scaled", "values": [1, 2]}]
