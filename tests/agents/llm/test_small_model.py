"""Optional: a real model behind an OpenAI-compatible server. It shows plumbing, not judgement."""

import os
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from agents.llm.asking import ask
from agents.llm.budgets import Payer
from agents.llm.catalogue import model_for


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
