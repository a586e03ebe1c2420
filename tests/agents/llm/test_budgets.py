import threading
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID, uuid4

import time_machine

from agents.llm.actions import set_agent_budget, set_workspace_budget, update_model
from agents.llm.chat_model import ChatModel
from agents.llm.errors import BudgetExhausted, PriceUnknown
from agents.llm.pricing import estimate
from agents.llm.spending import AgentSpend, Spend, agent_spend, backtest_spend, workspace_spend
from tests.agents.llm.questions import BUY, add, failure, put
from tests.races import at_once

# A reply of 100 tokens costs $1, and the worst case of 200 costs $2.
PRICED = {"input_price": 0, "output_price": 10_000, "max_output_tokens": 200}


def test_an_agent_stops_before_its_worst_case_would_pass_its_budget(owner, server):
    model, agent = add(owner, server, **PRICED), UUID(owner.agent()["id"])
    owner.do(set_agent_budget, agent, Decimal(4))
    backtest = uuid4()
    put(owner, model, agent=agent)
    put(owner, model, agent=agent, backtest=backtest)
    put(owner, model, agent=agent, backtest=backtest)
    refusal = str(failure(BudgetExhausted, owner, model, agent=agent))
    assert "agent's model budget of $4.00" in refusal
    assert "$3.00 is spent" in refusal
    assert len(server.requests) == 3
    in_backtests = Spend(2, 2_000, 200, 2)
    assert agent_spend(owner.workspace_id, agent) == AgentSpend(
        Spend(1, 1_000, 100, 1), in_backtests
    )
    assert backtest_spend(owner.workspace_id, backtest) == in_backtests

    assert put(owner, model, agent=agent, reuse=True).replayed
    assert put(owner, model, agent=uuid4()).cost == 1
    owner.do(set_agent_budget, agent, None)
    assert put(owner, model, agent=agent).cost == 1


def test_a_workspace_budget_outlives_agents_and_ends_with_the_month(owner, server):
    model, agent = add(owner, server, **PRICED), owner.agent()["id"]
    owner.do(set_workspace_budget, Decimal(2))
    with time_machine.travel(datetime(2030, 1, 31, 23, 59, tzinfo=UTC)):
        put(owner, model, agent=agent)
        assert owner.api.delete(f"/api/agent-studio/{agent}").status_code == 204
        assert "workspace's model budget" in str(failure(BudgetExhausted, owner, model))
    with time_machine.travel(datetime(2030, 2, 1, tzinfo=UTC)):
        assert put(owner, model).cost == 1


def test_the_stop_holds_under_concurrent_requests(owner, server):
    model = add(owner, server, **PRICED)
    owner.do(set_workspace_budget, Decimal(7))
    # Nothing is answered until each of the eight is either refused or waiting at the server.
    everyone = threading.Barrier(8, timeout=30)
    server.script, server.usage = lambda *_: (everyone.wait(), BUY)[1], (1_000, 200)

    def attempt():
        try:
            return put(owner, model).cost
        except BudgetExhausted:
            everyone.wait()
            return 0

    assert sorted(at_once(*[attempt] * 8)) == [0] * 5 + [2] * 3
    assert workspace_spend(owner.workspace_id).cost == 6


def test_an_unknown_price_runs_only_without_a_budget(owner, server):
    model = add(owner, server, max_output_tokens=200)
    put(owner, model)
    assert workspace_spend(owner.workspace_id) == Spend(0, 1_000, 100, 1, unpriced=1)
    owner.do(set_workspace_budget, Decimal(100))
    assert "price of stand-in is unknown" in str(failure(PriceUnknown, owner, model))
    assert put(owner, owner.do(update_model, model.key, **PRICED)).cost == 1
    owner.do(set_workspace_budget, Decimal(0))
    assert put(owner, add(owner, server, "ollama")).cost == 0


def test_the_allowance_binds_each_workspace_on_the_operators_model_only(
    owner, outsider, server, monkeypatch
):
    server.become_default(monkeypatch)
    monkeypatch.setenv("TRADEHELM_MODEL_PRICES", "0,10000")
    monkeypatch.setenv("TRADEHELM_MODEL_MAX_OUTPUT_TOKENS", "200")
    monkeypatch.setenv("TRADEHELM_MODEL_ALLOWANCE", "2")
    own = add(owner, server, **PRICED)
    assert [put(owner, own).cost, put(owner).cost] == [1, 1]
    assert "operator's allowance" in str(failure(BudgetExhausted, owner))
    assert [put(owner, own).cost, put(outsider).cost] == [1, 1]


def test_an_estimate_takes_three_characters_for_a_token():
    listed = ChatModel("key", "label", "anthropic", "claude-sonnet-4-6")
    assert estimate(listed, 6_000, 200) == Decimal(2_000 * 3 + 200 * 15) / 1_000_000
    assert estimate(ChatModel("key", "label", "openai", "unheard-of"), 6_000, 200) is None
