from typing import Literal

import pytest
from pydantic import BaseModel, Field

from agents.llm.actions import add_model
from agents.llm.asking import ask
from agents.llm.budgets import Payer
from agents.llm.catalogue import model_for

SYSTEM = "You trade with care."
PROMPT = "IBM closed at 105."
TENANT_KEY = "sk-tenant-fedcba9876543210"
BUY = {"orders": [{"action": "buy", "size": 0.5, "stop": None}], "reasoning": "It rose."}


class Order(BaseModel):
    action: Literal["buy", "sell"]
    size: float = Field(ge=0, le=1)
    stop: float | None = None


class Decision(BaseModel):
    orders: list[Order]
    reasoning: str


def add(owner, server, provider="custom", **fields):
    usual = {"name": "stand-in", "address": server.address(provider), "api_key": TENANT_KEY}
    return owner.do(add_model, provider=provider, **(usual | fields))


def put(person, model=None, prompt=PROMPT, *, agent=None, backtest=None, **options):
    payer = Payer(person.workspace_id, agent, "decision", backtest)
    return ask(payer, model or model_for(person.workspace_id), SYSTEM, prompt, Decision, **options)


def failure(kind, *arguments, **options):
    with pytest.raises(kind) as caught:
        put(*arguments, **options)
    return caught.value
