"""The real provider clients, against the stand-in."""

import json
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal
from uuid import uuid4

import pytest
from pydantic import BaseModel

from agents.llm import asking
from agents.llm.budgets import Payer
from agents.llm.catalogue import model_for
from agents.llm.errors import MalformedReply, ProviderUnavailable
from agents.llm.providers import PROVIDERS
from agents.llm.replies import Unreadable, read
from agents.llm.spending import Spend, backtest_spend, workspace_spend
from tests.agents.llm.questions import BUY, PROMPT, SYSTEM, Decision, add, failure, put
from tests.model_server import (
    API_KEY,
    BAD_KEY,
    CUT_OFF,
    HANG_UP,
    PROSE,
    RATE_LIMITED,
    SERVER_ERROR,
    TIMEOUT,
    CutOff,
    ModelServer,
    Status,
    in_turn,
)
from tests.races import at_once

# 1,000 tokens in and 100 out, at the providers' list prices of $3 and $15, and $0.15 and $0.60.
COSTS = {"messages": Decimal("0.0045"), "completions": Decimal("0.00021")}
COSTS["responses"] = COSTS["completions"]


@pytest.fixture(params=COSTS)
def route(request, server, monkeypatch):
    server.become_default(monkeypatch, "anthropic" if request.param == "messages" else "openai")
    if request.param == "responses":
        monkeypatch.delenv("OPENAI_BASE_URL")
        openai = replace(PROVIDERS["openai"], address=server.address("openai"))
        monkeypatch.setitem(PROVIDERS, "openai", openai)
    return request.param


def test_a_reply_is_validated_and_charged_even_when_malformed(owner, server, route):
    answer = put(owner)
    assert answer.value == Decision(**BUY)
    assert (answer.input_tokens, answer.output_tokens, answer.cost) == (1_000, 100, COSTS[route])
    assert (answer.model_key, answer.replayed) == ("operator", False)
    (sent,) = server.requests
    assert sent.path.endswith(route)
    assert (sent.system, sent.prompt) == (SYSTEM, PROMPT)
    assert set(sent.schema["properties"]) == {"orders", "reasoning"}
    assert not sent.body.get("tools")
    assert sent.headers["authorization"] == f"Bearer {API_KEY}"

    absurd = json.dumps(BUY).replace("0.5", "5000")
    for reply, raw, words in [
        (CUT_OFF, CUT_OFF.text, "cut off"),
        (CutOff(""), "", "cut off"),
        (PROSE, PROSE, "prose"),
        (absurd, absurd, "orders.0.size: Input should be less than or equal to 1"),
        ("", "", "empty"),
    ]:
        server.script = in_turn(reply)
        malformed = failure(MalformedReply, owner)
        assert words in str(malformed)
        assert (malformed.raw, malformed.cost) == (raw, COSTS[route])
    assert workspace_spend(owner.workspace_id) == Spend(6 * COSTS[route], 6_000, 600, 6)


def test_a_failing_provider_is_retried_twice_and_costs_nothing(owner, server, route):
    for fault, attempts, words in [
        (RATE_LIMITED, 3, "rate limit"),
        (SERVER_ERROR, 3, "HTTP 500"),
        (BAD_KEY, 1, "did not accept the key"),
        (Status(404), 1, "was not found"),
    ]:
        server.script, server.requests = in_turn(fault), []
        assert words in str(failure(ProviderUnavailable, owner))
        assert len(server.requests) == attempts
    assert workspace_spend(owner.workspace_id) == Spend()
    server.script = in_turn(RATE_LIMITED, SERVER_ERROR, BUY)
    assert put(owner).cost == workspace_spend(owner.workspace_id).cost == COSTS[route]


def test_a_request_of_unknown_outcome_stays_charged(owner, server, route, monkeypatch):
    for fault, words in [
        (HANG_UP, "broke"),
        (Status(200, body=b"<html>"), "did not follow its provider's API"),
        (TIMEOUT, "within 0.2 seconds"),
    ]:
        if fault is TIMEOUT:
            monkeypatch.setenv("TRADEHELM_MODEL_SECONDS", "0.2")
        server.script = in_turn(fault)
        assert words in str(failure(ProviderUnavailable, owner, retry=False))
    assert workspace_spend(owner.workspace_id).cost > 3 * COSTS[route]


def test_retry_after_is_heeded_up_to_a_limit(owner, server, monkeypatch):
    pauses = []
    monkeypatch.setattr(asking.time, "sleep", pauses.append)
    server.script = in_turn(*(Status(429, headers={"retry-after": n}) for n in (3, 50)), BUY)
    put(owner, add(owner, server))
    assert pauses == [3, 10]


def test_a_stopped_server_or_a_missing_key_is_unavailable(owner, server, monkeypatch):
    with ModelServer() as stopped:
        model = add(owner, stopped)
    assert "Could not connect" in str(failure(ProviderUnavailable, owner, model))
    monkeypatch.setitem(PROVIDERS, "openai", replace(PROVIDERS["openai"], address=server.url))
    monkeypatch.setenv("TRADEHELM_MODEL", "openai:gpt-4o-mini")
    assert "has not set OPENAI_API_KEY" in str(failure(ProviderUnavailable, owner))
    assert workspace_spend(owner.workspace_id) == Spend()


def test_each_provider_gets_an_output_mode_that_it_supports(owner, server):
    for provider, fields, expected, limit in [
        ("deepseek", {}, "json_object", "max_tokens"),
        ("groq", {}, "json_object", "max_completion_tokens"),
        ("openrouter", {"name": "openai/gpt-4o-mini"}, "json_object", "max_tokens"),
        ("groq", {"output_mode": "native"}, "json_schema", "max_completion_tokens"),
        ("ollama", {}, "json_schema", "max_tokens"),
        ("lmstudio", {}, "json_schema", "max_tokens"),
        ("custom", {}, "json_schema", "max_tokens"),
        ("custom", {"output_mode": "prompted"}, None, "max_tokens"),
        ("anthropic", {"name": "a-model-without-schemas"}, None, "max_tokens"),
    ]:
        assert put(owner, add(owner, server, provider, **fields)).value == Decision(**BUY)
        sent = server.requests[-1]
        assert sent.body.get("response_format", {}).get("type") == expected, provider
        assert sent.body[limit] == 4_096
        assert sent.system.startswith(SYSTEM)
        assert "orders" in sent.schema["properties"]


def test_a_server_that_reports_no_usage_is_charged_by_length(owner, server):
    model = add(owner, server, input_price=1, output_price=1)
    server.usage = (0, 0)
    answer = put(owner, model)
    # Three characters a token: 38 were sent, and 83 came back.
    assert (answer.input_tokens, answer.output_tokens) == (13, 28)


def test_no_transaction_is_open_while_the_model_thinks(database, owner, server):
    busy = "SELECT count(*) FROM pg_stat_activity WHERE state LIKE 'idle in transaction%'"
    server.script = lambda *_: BUY | {"reasoning": str(database.execute(busy).fetchone()[0])}
    model = add(owner, server)
    assert put(owner, model).value.reasoning == "0"
    with owner.scope():
        assert "outside any transaction" in str(failure(RuntimeError, owner, model))


def test_a_recorded_reply_returns_identically_and_free(owner, outsider, server, monkeypatch):
    server.become_default(monkeypatch)
    server.script = in_turn(BUY, CUT_OFF, BUY | {"reasoning": "Changed my mind."})
    first, cut = put(owner, reuse=True), failure(MalformedReply, owner, prompt="Next", reuse=True)
    assert put(owner).value.reasoning == "Changed my mind."

    rerun = uuid4()
    assert put(owner, backtest=rerun, reuse=True) == replace(first, cost=0, replayed=True)
    again = failure(MalformedReply, owner, prompt="Next", backtest=rerun, reuse=True)
    assert (str(again), again.raw, again.cost, again.replayed) == (str(cut), cut.raw, 0, True)
    assert backtest_spend(owner.workspace_id, rerun) == Spend(replayed=2)
    assert len(server.requests) == 3

    class Shorter(BaseModel):
        reasoning: str

    payer, model = Payer(owner.workspace_id, None, "decision"), model_for(owner.workspace_id)
    others = [
        put(outsider, reuse=True),
        put(owner, replace(model, name="gpt-4o"), reuse=True),
        asking.ask(payer, model, "Be bold.", PROMPT, Decision, reuse=True),
        asking.ask(payer, model, SYSTEM, PROMPT, Shorter, reuse=True),
    ]
    assert [answer.replayed for answer in others] == [False] * 4


def test_identical_requests_at_once_agree_with_their_rerun(owner, server):
    model = add(owner, server)
    server.script = lambda *_: BUY | {"reasoning": str(uuid4())}
    answers = at_once(*[lambda: put(owner, model, reuse=True)] * 4)
    assert {each.raw for each in answers} == {put(owner, model, reuse=True).raw}


def test_json_in_a_code_fence_is_read():
    assert read(f"```json\n{json.dumps(BUY)}\n```", False, Decision) == Decision(**BUY)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (json.dumps(BUY)[:-9], "broken JSON"),
        (f"Here you are: {json.dumps(BUY)}", "prose"),
        (json.dumps(BUY).replace("null", "NaN"), "not finite"),
        (json.dumps(BUY).replace("null", "1e999"), "not finite"),
        (json.dumps(BUY).replace("rose", "\\u0000"), "NUL"),
        ("[]", "does not fit"),
    ],
)
def test_nothing_is_repaired(text, words):
    with pytest.raises(Unreadable, match=words):
        read(text, False, Decision)


def test_no_sdk_is_imported_at_start_up():
    code = (
        "import sys, django; django.setup(); import config.urls, agents.llm.asking; "
        "print({'anthropic', 'openai', 'pydantic_ai', 'genai_prices'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
