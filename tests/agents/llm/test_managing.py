"""The Models page and its REST routes."""

from datetime import date
from uuid import uuid4

import pytest
from django.core.management import call_command
from django.core.management.base import SystemCheckError

from agents.llm.catalogue import model_choices, model_for
from tests.agents.llm.questions import TENANT_KEY, add, put
from tests.model_server import BAD_KEY, in_turn


def test_the_default_is_the_choice_or_the_operators_or_the_oldest(owner, server, monkeypatch):
    workspace = owner.workspace_id
    assert model_for(workspace) is None
    assert "No model is configured" in owner.web.get("/models").text
    first, second = add(owner, server, label="First"), add(owner, server, label="Second")
    assert model_for(workspace) == first

    server.become_default(monkeypatch, "ollama", "small:1b")
    monkeypatch.setenv("TRADEHELM_MODEL_CUTOFF", "2001-02-03")
    default = model_for(workspace)
    assert (default.name, default.training_cutoff) == ("small:1b", date(2001, 2, 3))
    assert owner.get("/api/models/operator")["address"] == ""
    assert owner.api.delete("/api/models/operator").status_code == 409

    assert owner.create(f"/api/models/{second.key}/default")["is_default"]
    assert model_choices(workspace) == [
        ("", "Default (Second)"),
        (second.key, "Second"),
        ("operator", "ollama:small:1b"),
        (first.key, "First"),
    ]
    assert owner.api.delete(f"/api/models/{second.key}").status_code == 204
    assert (model_for(workspace), model_for(workspace, second.key)) == (default, None)


def test_rest_adds_edits_and_tests_a_model(owner, server):
    body = {"provider": "openai", "name": "gpt-4o-mini", "api_key": TENANT_KEY}
    model = owner.create("/api/models", body | {"address": server.address("openai")})
    shown = [model[field] for field in ("input_price", "output_price", "training_cutoff")]
    assert shown == [0.15, 0.6, None]
    path = f"/api/models/{model['key']}"
    changes = {"input_price": 1, "output_price": 20, "training_cutoff": "2001-02-03"}
    assert owner.patch(path, changes).json() == model | changes | {"has_own_prices": True}

    server.script = in_turn({"ready": True}, BAD_KEY)
    passed, failed = owner.create(f"{path}/test"), owner.create(f"{path}/test")
    assert (passed["ok"], failed["ok"]) == (True, False)
    assert "1,100 tokens ($0.0030)" in passed["message"]
    assert "did not accept the key" in failed["message"]
    trader = owner.invite("trader@example.com", "trader")
    assert trader.post(f"{path}/test").status_code == trader.patch(path, {}).status_code == 403


def test_bad_input_names_its_field(owner):
    good = {"provider": "openai", "name": "gpt-4o-mini", "api_key": TENANT_KEY}
    for change, field in [
        ({"provider": "other"}, "provider"),
        ({"name": "two\nlines"}, "name"),
        ({"api_key": ""}, "api_key"),
        ({"api_key": "two words"}, "api_key"),
        ({"provider": "custom"}, "address"),
        ({"provider": "ollama"}, "address"),
        ({"input_price": 1}, "output_price"),
        ({"input_price": -1, "output_price": 1}, "input_price"),
        ({"input_price": 1e-300, "output_price": 1}, "input_price"),
        ({"max_output_tokens": 10**12}, "max_output_tokens"),
        ({"training_cutoff": "last year"}, "training_cutoff"),
    ]:
        response = owner.post("/api/models", good | change)
        assert (response.status_code, list(response.json())) == (400, [field])
    assert owner.get("/api/models")["results"] == []


def test_the_page_adds_and_tests_a_model_and_sets_budgets(owner, server):
    def submit(path, **fields):
        response = owner.web.post(path, fields, follow=True)
        assert response.status_code == 200, response.text
        return response.text

    fields = {"provider": "custom", "name": "mine", "address": server.address("custom")}
    fields |= {"max_output_tokens": 200, "output_mode": "auto"}
    assert "Refused under a budget" in submit("/models/new", **fields)
    key, agent = model_for(owner.workspace_id).key, owner.agent()["id"]
    submit(f"/models/{key}/edit", **fields, input_price="0", output_price="10000")
    put(owner, agent=agent, backtest=uuid4())
    server.script = in_turn({"ready": True})
    assert "mine works" in submit(f"/models/{key}/test")
    assert "$50.00" in submit("/models", monthly_budget="50")
    assert owner.web.post("/models", {"monthly_budget": "-1"}).status_code == 400
    assert "as a number" in submit(f"/agent-studio/{agent}/model-budget", monthly_budget="lots")
    submit(f"/agent-studio/{agent}/model-budget", monthly_budget="7.5")

    month = owner.get("/api/workspace/model-budget")
    assert (month["monthly_budget"], month["spend"]["cost"]) == (50, 2)
    (row,) = owner.get("/api/workspace/model-spend")["results"]
    assert (row["monthly_budget"], row["paper"]["cost"], row["backtests"]["cost"]) == (7.5, 0, 1)
    for path in ("/api/workspace/model-budget", f"/api/agent-studio/{agent}/model-budget"):
        cleared = owner.api.put(path, {"monthly_budget": None}, "application/json")
        assert cleared.json()["monthly_budget"] is None
    assert "No model is configured" in submit(f"/models/{key}/delete")


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("TRADEHELM_MODEL", "gpt-4o-mini"),
        ("TRADEHELM_MODEL", "custom:mine"),
        ("TRADEHELM_MODEL_ALLOWANCE", "lots"),
        ("TRADEHELM_MODEL_PRIVATE_NETWORKS", "1"),
    ],
)
def test_a_wrong_setting_stops_the_start(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(SystemCheckError, match=variable):
        call_command("check")
