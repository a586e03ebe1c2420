"""With TRADEHELM_REQUIRE_TWO_FACTOR=live. The accounts are paper ones, marked as real money."""

import pytest

from accounts.two_factor import SecondFactorNeeded
from agents.models import Agent
from agents.remote.confirming import confirm_call, reject_call, request_call
from agents.remote.models import RemoteServer, ToolRequest
from agents.runtime.control import start_agent
from backtests.evolution.promotion import promote, roll_back
from brokers.core.intents import Intent
from brokers.models import BrokerAccount, Link
from risk.admission import propose
from risk.models import Guard
from risk.second_person import require_second_person
from tests.evolving import RIDER, evolve, waves
from tests.frontend.test_mcp import Program
from tests.personas import PersonaTrader, by_schema, proposal
from tests.personas import order as move
from tests.security.signing_in import turn_on
from tests.signals import Listener
from tests.trading import FLAT, WIDE, Trader, as_csv, open_account

NEEDED = "real money needs two-factor login"
PLAN = {"kind": "position", "config": {"symbol": "X", "total_amount_quote": 100, "stop_loss": 1}}


@pytest.fixture(autouse=True)
def required(settings):
    settings.TWO_FACTOR_REQUIRED_FOR, settings.LIVE_TRADING = {"live"}, True


def ask(person, method, path, body):
    return getattr(person.api, method)(path, body, "application/json")


def make_real(person):
    with person.scope():
        BrokerAccount.objects.update(is_live=True, live_confirmed=True)


def holding(owner):
    """With a position, and an entry that rests."""
    trader = Trader(owner, {"action": "buy", "quantity": 2}, sizing="signal", capital=5_000).start(
        2
    )
    entry = {"agent": trader.id, "symbol": "X", "action": "buy", "quantity": 1}
    resting = Trader(owner, account=trader.account, capital=1_000).start()
    order = entry | {"agent": resting.id, "kind": "limit", "price": 50}
    return trader, entry, owner.create(f"{trader.account_path}/entries", order)


def test_each_way_to_add_risk_needs_it_and_a_token_made_since(owner):
    trader, entry, order = holding(owner)
    account = {"account": trader.account}
    idle = Trader(owner, **account, capital=100, sizing="signal")
    listener = Listener(owner, **account)
    asking = Trader(owner, **account, capital=1_000, autonomy="approval").start()
    pending = propose(asking.book, "X", Intent("buy"))
    for scope in ("/api/workspace", trader.account_path):
        assert ask(owner, "put", f"{scope}/envelope", {"envelope": WIDE}).status_code == 200
    with owner.scope():
        Guard.objects.filter(book__agent_id=trader.id).update(breaker="A loss")
    make_real(owner)
    looser = {"envelope": {"max_leverage": 200}}
    ways = [
        ("post", f"{idle.path}/start", {"confirmation": "trade real money"}),
        ("post", f"{asking.path}/decisions/{pending.seq}/approve", {}),
        ("post", f"{trader.account_path}/entries", entry),
        ("post", f"/api/orders/{order['id']}/amend", {"price": 51}),
        ("post", "/api/executors", {"agent": asking.id, **PLAN}),
        ("post", f"{trader.path}/reset-breaker", {}),
        ("post", f"{listener.path}/alerts/address", {}),
        ("patch", asking.path, {"autonomy": "full_auto"}),
        ("patch", trader.path, looser),
        ("put", f"{trader.account_path}/envelope", looser),
        ("put", "/api/workspace/envelope", looser),
    ]

    def answers():
        return [(path, ask(owner, method, path, body)) for method, path, body in ways]

    for path, answer in answers():
        assert (answer.status_code, NEEDED in answer.text) == (403, True), path
    on_a_page = owner.web.post(f"/agent-studio/{asking.id}/decisions/{pending.seq}/approve")
    assert (on_a_page.status_code, "Set up two-factor login" in on_a_page.text) == (403, True)
    program = Program(owner)
    assert NEEDED in program("manage_trading_agent", "start_agent", agent=str(idle.id))
    assert NEEDED in program("manage_executors", "create", agent=str(asking.id), **PLAN)

    turn_on(owner)
    for path, answer in answers():
        assert "this token is older" in answer.text, path
    assert "token is older" in program("manage_trading_agent", "start_agent", agent=str(idle.id))
    del owner.api
    for path, answer in answers():
        # The gate has its own say.
        assert answer.status_code in (200, 201, 204, 409), (path, answer.text)
    assert idle.status == "running"


def test_allowing_real_money_and_agreeing_to_looser_limits_need_it(owner):
    trader, officer = Trader(owner), owner.invite("officer@example.com", "risk_officer")
    ask(owner, "put", "/api/workspace/envelope", {"envelope": WIDE})
    owner.do(require_second_person, True)
    for method, path in (("patch", trader.path), ("put", "/api/workspace/envelope")):
        ask(owner, method, path, {"envelope": {"max_leverage": 200}})
    make_real(owner)
    changes = owner.get("/api/limit-changes")["results"]
    assert len(changes) == 2
    for change in changes:
        assert NEEDED in officer.post(f"/api/limit-changes/{change['id']}/approve").text
    assert owner.get("/api/limit-changes")["results"] == changes
    with owner.scope():
        own = {"workspace_id": owner.workspace_id, "user": owner.user, "offers": []}
        link = Link.objects.create(**own, broker="alpaca")
        BrokerAccount.objects.update(link=link)
    words = {"confirmation": "trade real money"}
    assert NEEDED in owner.post(f"{trader.account_path}/allow-real-money", words).text


def test_promoting_and_rolling_back_need_it(owner):
    trader = Trader(owner, code=RIDER, params={})
    owner.backtest(trader.agent, owner.upload(as_csv(waves(150))).json())
    owner.patch(f"{trader.path}/evolution", {"folds": 1})
    cycle = evolve(owner, trader.path)
    make_real(owner)
    with pytest.raises(SecondFactorNeeded):
        owner.do(promote, cycle["id"])
    turn_on(owner)
    assert "Promoted" in owner.do(promote, cycle["id"])
    promotion = owner.get(f"/api/cycles/{cycle['id']}")["promotion"]["id"]
    with pytest.raises(SecondFactorNeeded):
        owner.invite("trader@example.com", "trader").do(roll_back, promotion)


def test_nothing_that_halts_or_reduces_needs_it_and_nor_does_paper(owner):
    trader, _, order = holding(owner)
    [position] = trader.list("positions", "id")
    make_real(owner)
    for answer in (
        owner.patch(trader.path, {"envelope": {"max_leverage": 50}}),
        ask(owner, "put", "/api/workspace/envelope", {"envelope": WIDE}),
        owner.patch(trader.path, {"autonomy": "approval"}),
        owner.post(f"/api/orders/{order['id']}/cancel"),
        owner.post(f"/api/positions/{position}/stop", {"stop_loss": 90}),
        owner.post(f"/api/positions/{position}/close", {"quantity": 1}),
        owner.post(f"{trader.path}/stop"),
        owner.post(f"{trader.path}/kill", {"flatten": True}),
        owner.post(f"{trader.account_path}/forbid-real-money"),
        owner.post(f"{trader.account_path}/kill", {"flatten": True}),
    ):
        assert answer.status_code in (200, 204), (answer.request["PATH_INFO"], answer.text)
    assert trader.status == "halted"
    on_paper = Trader(owner)
    assert owner.do(start_agent, on_paper.id).status == "running"
    assert owner.web.post("/risk/kill", {"flatten": "1"}).status_code == 302
    assert on_paper.status == "halted"


def test_a_debates_proposal_needs_it_only_for_an_entry(owner, model):
    model.script = by_schema(proposal(move()))
    persona = PersonaTrader(owner).start(2)
    persona.do("stop")
    entry = persona.debate()
    model.script = by_schema(proposal(move("sell", 1)))
    exit = persona.debate()
    make_real(owner)
    before = persona.list("decisions", "action")
    assert NEEDED in owner.post(f"{persona.path}/debate/{entry['id']}/send").text
    assert persona.list("decisions", "action") == before
    assert owner.post(f"{persona.path}/debate/{exit['id']}/send").status_code < 300
    turn_on(owner)
    del owner.api
    assert owner.post(f"{persona.path}/debate/{entry['id']}/send").status_code < 300
    assert sorted(persona.list("decisions", "action")) == sorted([*before, "sell", "buy"])


def test_giving_an_agent_a_real_money_account_needs_it(owner):
    trader = Trader(owner)
    make_real(owner)
    paper = open_account(owner, FLAT)
    listener = Listener(owner, account=paper)
    real = {"accounts": [trader.account["id"]]}
    assert owner.patch(trader.path, real | {"name": "Still there"}).status_code == 200
    assert owner.patch(trader.path, {"accounts": [paper["id"]]}).status_code == 200
    assert owner.patch(trader.path, {"envelope": {"max_leverage": 200}}).status_code == 200
    for agent in (trader, listener):
        assert NEEDED in owner.patch(agent.path, real).text
        assert owner.get(agent.path)["accounts"] == [paper["id"]]
    new = {"name": "New", "template": "blank"}
    assert NEEDED in owner.post("/api/agent-studio", new | real).text
    turn_on(owner)
    del owner.api
    assert owner.patch(trader.path, real).status_code == 200


def test_approving_an_exit_needs_none_but_a_plan_does(owner):
    trader = Trader(owner, "buy", capital=5_000).start(2)
    planner = Trader(owner, account=trader.account, capital=1_000, autonomy="approval").start()
    owner.create("/api/executors", {"agent": planner.id, **PLAN})
    owner.patch(trader.path, {"autonomy": "approval"})
    exit = propose(trader.book, "X", Intent("sell"))
    make_real(owner)
    assert owner.post(f"{trader.path}/decisions/{exit.seq}/approve").status_code == 200
    assert NEEDED in owner.post(f"{planner.path}/decisions/1/approve").text


def test_confirming_a_remote_call_needs_it(owner):
    Trader(owner)
    with owner.scope():
        server = RemoteServer.objects.create(workspace_id=owner.workspace_id, name="desk")
        request_call(Agent.objects.get(), server, "order", {})
        call = ToolRequest.objects.get()
    make_real(owner)
    with pytest.raises(SecondFactorNeeded):
        owner.do(confirm_call, call.id)
    assert owner.do(reject_call, call.id).status == "rejected"
