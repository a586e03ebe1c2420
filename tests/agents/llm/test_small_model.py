"""Optional: a real model behind an OpenAI-compatible server. It shows plumbing, not judgement."""

import os
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from agents.llm.asking import ask
from agents.llm.budgets import Payer
from agents.llm.catalogue import model_for
from tests.personas import PersonaTrader
from tests.prices import random_walk


class View(BaseModel):
    action: Literal["buy", "sell", "hold"]
    reason: str = Field(max_length=120)


@pytest.mark.small_model
@pytest.mark.parametrize("provider", ["openai", "custom"])
def test_a_real_model_answers_within_the_schema(owner, monkeypatch, provider):
    monkeypatch.setenv("TRADEHELM_MODEL", f"{provider}:small")
    monkeypatch.setenv("TRADEHELM_MODEL_MAX_OUTPUT_TOKENS", "300")
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", os.environ["TRADEHELM_SMALL_MODEL_URL"])
    payer, model = Payer(owner.workspace_id, None, "test"), model_for(owner.workspace_id)
    question = ("You are a trader. Reply in JSON.", "IBM rose from 100 to 105. What now?", View)
    first, again = (ask(payer, model, *question, reuse=True) for _ in range(2))
    assert first.value.action in ("buy", "sell", "hold")
    assert 0 < first.output_tokens < 300
    assert (again.value, again.replayed) == (first.value, True)


@pytest.mark.small_model
@pytest.mark.timeout(900)
def test_a_real_model_plays_a_persona_from_its_context_to_the_gate(owner, monkeypatch):
    monkeypatch.setenv("TRADEHELM_MODEL", "custom:small")
    monkeypatch.setenv("TRADEHELM_MODEL_MAX_OUTPUT_TOKENS", "400")
    monkeypatch.setenv("TRADEHELM_MODEL_SECONDS", "200")
    monkeypatch.setenv("CUSTOM_BASE_URL", os.environ["TRADEHELM_SMALL_MODEL_URL"])
    persona = PersonaTrader(owner, series=random_walk(1, 30)).start()
    # It often rambles until it is cut off, which must be an error that places nothing.
    for _ in range(6):
        decisions = persona.play().list("decisions")
        insight = persona.insight(len(decisions))
        print(*((each["action"], each["verdict"], each["reason"]) for each in decisions))
        if "output" in insight["steps"][0]:
            break
        assert (decisions[-1]["verdict"], persona.list("orders")) == ("error", [])
    assert [step["name"] for step in insight["steps"]] == ["decision", "execution"]
    assert len(persona.list("orders")) == sum(each["verdict"] == "cleared" for each in decisions)
    persona.verify()
