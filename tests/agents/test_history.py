from agents.runtime import warm
from tests.agents.test_parameters import DEFAULTS, TUNED
from tests.cast import BUYER
from tests.frontend.test_pages import run_form
from tests.personas import PersonaTrader
from tests.prices import bars
from tests.trading import Trader

AGENTS = "/api/agent-studio"
TELLER = """class Agent:
    params = {"n": 1}
    def initialize(self, context):
        self.n = context["params"]["n"]
    def on_bar(self, bar):
        return {"action": "buy", "quantity": 1, "reason": f"old {self.n}"}
"""


def test_versions_are_compared_and_restored_while_the_run_keeps_its_own(owner):
    trader = Trader(owner, code=BUYER).start()
    path, page = trader.path, trader.path.removeprefix("/api")
    owner.patch(path, {"code": BUYER.replace("105", "115")})
    assert "The running agent keeps version 1" in owner.web.get(page).text
    changed = [
        (line[0], line.split("== ")[1][:3])
        for line in owner.get(f"{path}/versions/2/diff")["diff"].split("\n")
        if line[0] in "+-"
    ]
    assert changed == [("-", "105"), ("+", "115")]
    assert owner.web.get(f"{page}/versions").text.count('<span class="added">') == 1

    owner.web.post(f"{page}/versions/1/restore")
    assert owner.get(f"{path}/versions/3/diff?against=1")["diff"] == ""
    restored = owner.create(f"{path}/versions/2/restore")
    assert (restored["version"], restored["running_version"]) == (4, 1)
    for missing in ("5", "9" * 30, "1/diff?against=x"):
        assert owner.api.get(f"{path}/versions/{missing}").status_code == 404


def test_a_run_keeps_its_code_and_parameters_through_a_rebuild_until_it_is_restarted(owner):
    trader = Trader(owner, code=TELLER, params={}, series=bars(*[100] * 9)).start(1)
    owner.patch(trader.path, {"code": TELLER.replace("old", "new"), "params": {"n": 2}})
    for run_id in list(warm._idle):
        warm.discard(run_id)
    trader.play().do("stop")
    trader.start(1)
    assert trader.list("decisions", "reasoning") == ["old 1", "old 1", "new 2"]


def test_clients_that_save_over_each_other_unguarded_each_leave_a_version(owner):
    path = f"{AGENTS}/{owner.agent('a = 0')['id']}"
    for code in ("a = 1", "a = 2"):
        owner.patch(path, {"code": code})
    kept = owner.get(f"{path}/versions")["results"]
    assert [each["code"] for each in kept] == ["a = 0", "a = 1", "a = 2"]


def test_a_result_forks_what_ran_and_lineage_outlives_the_parent(owner):
    trader = Trader(owner, code=TUNED, params={"fast": 5}, name="Parent")
    backtest = owner.backtest(trader.agent, params={"trail": True}, fee=0.002)
    owner.patch(trader.path, {"code": BUYER, "params": {"fast": 7}})
    fork = owner.create(f"/api/backtests/{backtest['id']}/fork")
    assert (fork["code"], fork["params"]) == (TUNED, DEFAULTS | {"fast": 5, "trail": True})
    assert (fork["fee"], fork["autonomy"], fork["accounts"]) == (0.002, "advisory", [])
    assert owner.get(trader.path)["forks"] == [fork["id"]]
    assert owner.create(f"{trader.path}/fork")["name"] == "Parent (fork 2)"

    edits = {"code": TUNED + "#", "base_version": 1, "param-fast": "9", "fork": ""}
    page = owner.web.post(f"/agent-studio/{fork['id']}", edits).url
    assert owner.get(f"{AGENTS}/{fork['id']}")["code"] == TUNED
    owner.api.delete(trader.path)
    last = owner.get(f"/api{page}")
    assert (last["code"], last["params"]["fast"]) == (TUNED + "#", 9)
    assert [(each["name"], each["backtest"], each["deleted"]) for each in last["lineage"]] == [
        ("Parent (fork)", None, False),
        ("Parent", backtest["id"], True),
    ]
    assert "Parent (deleted), version 1" in owner.web.get(f"{page}/versions").text


def test_a_fork_of_a_portfolio_keeps_the_order_of_its_symbols(owner):
    ids = {name: owner.upload(symbol=name).json()["id"] for name in "ABC"}
    body = {"agent": owner.agent()["id"], "datasets": [ids[name] for name in "CBA"]}
    origin = owner.work_on(owner.create("/api/backtests", body))
    fork = owner.create(f"/api/backtests/{origin['id']}/fork")
    assert fork["symbols"] == ["C", "B", "A"]
    form = run_form(owner, fork, dataset=ids["C"], datasets=[ids["A"], ids["B"]])
    again = owner.get("/api" + owner.web.post(f"/agent-studio/{fork['id']}", form).url)
    assert again["datasets"] == origin["datasets"]


def test_a_persona_is_forked_as_it_ran_and_restored_without_its_old_limits(owner, model):
    persona = PersonaTrader(owner, policy="Buy dips.")
    backtest = owner.queue_backtest(persona.agent, decide_every=3)
    owner.patch(persona.path, {"policy": "Sell rallies.", "envelope": {"max_leverage": 1}})

    fork = owner.get("/api" + owner.web.post(f"/backtests/{backtest['id']}/fork").url)
    assert (fork["policy"], fork["decide_every"]) == ("Buy dips.", 3)
    assert (fork["autonomy"], fork["accounts"]) == ("advisory", [persona.account["id"]])
    assert fork["envelope"] == persona.agent["envelope"]
    restored = persona.do("versions/1/restore")
    assert (restored["policy"], float(restored["envelope"]["max_leverage"])) == ("Buy dips.", 1)
