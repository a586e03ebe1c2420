import json
from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace

import pytest
from django.utils import timezone
from pydantic import Field

from accounts.errors import Conflict
from agents.llm.budgets import Payer
from agents.llm.catalogue import model_for
from agents.llm.completion import Exchange
from agents.llm.models import ModelCharge
from agents.models import Agent
from agents.tools.budget import Budget
from agents.tools.calls import MAX_RESULT, Toolbox
from agents.tools.loop import converse
from agents.tools.tool import Arguments, Tool, ToolContext
from agents.tools.transcript import Call
from tests.model_server import (
    API_KEY,
    CUT_OFF,
    SERVER_ERROR,
    TIMEOUT,
    ToolCall,
    call,
    in_turn,
    steps,
)


class Number(Arguments):
    n: int = Field(ge=0)


class Stopped(Exception):
    pass


def context_of(check_in=lambda: None):
    return ToolContext(None, Agent(), SimpleNamespace(check_in=check_in), timezone.now())


def doubler(seen):
    return Tool("double", "Doubles.", Number, lambda _, given: seen.append(given.n) or given.n * 2)


def talk(owner, seen, context=None, **options):
    payer, model = Payer(owner.workspace_id, None, "test"), model_for(owner.workspace_id)
    tools = [doubler(seen)]
    return converse(context or context_of(), payer, model, "Be brief.", "Go.", tools, **options)


def carried_out(box, arguments, step=1, name="double"):
    made = Call(name, arguments)
    box.carry_out(made, step)
    return made


@pytest.mark.parametrize("path", ["/v1/messages", "/v1/chat/completions", "/v1/responses"])
def test_calls_and_results_cross_each_providers_format(owner, model, monkeypatch, path):
    from agents.llm.providers import PROVIDERS

    model.become_default(monkeypatch, "anthropic" if path == "/v1/messages" else "openai")
    if path == "/v1/responses":
        monkeypatch.delenv("OPENAI_BASE_URL")
        here = replace(PROVIDERS["openai"], address=model.address("openai"))
        monkeypatch.setitem(PROVIDERS, "openai", here)
    monkeypatch.setenv("TRADEHELM_MODEL_PRICES", "2,10")
    first = [call("double", n=4), call("erase", key=API_KEY)]
    model.script, seen = steps(first, call("double", n=8), "It is 16."), []

    said = talk(owner, seen, history=[Exchange("Hello.", "Good day.")])

    last = model.requests[-1]
    assert (said.text, said.failure, seen) == ("It is 16.", "", [4, 8])
    assert (last.path, last.tools, last.prompt) == (path, ["double"], "Hello.\nGo.")
    assert last.system.startswith("Be brief.")
    assert last.results[::2] == ["8", "16"]
    assert "no tool named 'erase'" in last.results[1]
    # Three requests, each of 1,000 tokens at $2 a million and 100 at $10.
    assert said.cost == Decimal("0.009")
    with owner.scope():
        assert sum(ModelCharge.objects.values_list("cost", flat=True)) == said.cost
    assert API_KEY not in json.dumps(said.to_json())


def test_each_budget_and_failure_ends_the_loop(owner, model, monkeypatch):
    monkeypatch.setenv("TRADEHELM_MODEL_PRICES", "0,100")
    monkeypatch.setenv("TRADEHELM_MODEL_MAX_OUTPUT_TOKENS", "200")
    again = call("double", n=1)
    for script, budget, ending, calls in [
        (steps(again), Budget(steps=2), "steps", 2),
        (steps([again, call("double", n=2)]), Budget(calls=1), "calls", 1),
        # A request costs a cent and may cost two, so a third could pass 3.5 cents.
        (steps(again), Budget(cost=0.035), "cost", 2),
        (steps(TIMEOUT), Budget(seconds=0.3), "seconds", 0),
        (steps(again, SERVER_ERROR), Budget(), "unavailable", 1),
        (steps(CUT_OFF), Budget(), "malformed", 0),
        (in_turn(again, SERVER_ERROR, "Done."), Budget(), "answered", 1),
    ]:
        model.script, seen = script, []
        said = talk(owner, seen, budget=budget)
        assert (said.ending, len(seen)) == (ending, calls)
        assert bool(said.failure) != bool(said.text)
    monkeypatch.setenv("TRADEHELM_MODEL_ALLOWANCE", "0.01")
    assert talk(owner, []).ending == "monthly_budget"


def test_no_call_follows_a_stop(owner, model):
    model.script, seen, kept = steps([call("double", n=1), ToolCall("double", '{"n": 2}')]), [], []

    def check_in():
        if seen:
            raise Stopped

    with pytest.raises(Stopped):
        talk(owner, seen, context_of(check_in), progress=kept.append)
    assert seen == [1]
    assert [each.result for each in kept[0].calls] == ["2"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ('{"n": -1}', "n: Input should be greater than or equal to 0"),
        ('{"n": 1, "m": 2}', "m: Extra inputs"),
        ("{}", "n: Field required"),
        ('{"n": ', "arguments: They are not valid JSON"),
        ("[1]", "arguments: Give a JSON object"),
        ('{"n": NaN}', "arguments: Every number must be finite"),
        ('{"n": "\\u0000"}', "arguments: Remove the NUL"),
        pytest.param("[" * 50_000, "arguments: They are not valid JSON", id="deep"),
    ],
)
def test_a_bad_call_names_its_field(arguments, words):
    seen = []
    made = carried_out(Toolbox(context_of(), [doubler(seen)]), arguments)
    assert (made.outcome, seen) == ("invalid", [])
    assert words in made.result


def test_a_bad_call_can_be_corrected_once():
    seen = []
    box = Toolbox(context_of(), [doubler(seen)])
    calls = [(-1, 1), (-2, 1), (3, 2), (-4, 3), (5, 4)]
    outcomes = [carried_out(box, f'{{"n": {n}}}', step).outcome for n, step in calls]
    assert outcomes == ["invalid", "invalid", "done", "invalid", "refused"]
    assert seen == [3]


def test_results_are_bounded_and_failures_say_nothing():
    def run(context, given):
        if given.n < 2:
            raise [Conflict("Stop it first."), OSError("password=hunter2")][given.n]
        return ['"\\'] * 50_000

    box = Toolbox(context_of(), [Tool("double", "", Number, run)])
    refused, failed, long = (carried_out(box, f'{{"n": {n}}}') for n in range(3))
    assert (refused.outcome, refused.result) == ("refused", "Stop it first.")
    assert failed.outcome == "failed"
    assert "hunter2" not in failed.result
    assert len(long.result) <= MAX_RESULT
    assert "Ask for less" in json.loads(long.result)["truncated"]
