"""Personas that a scripted model plays."""

import re
from uuid import UUID

import pytest

from tests.feeds import FeedTrader
from tests.model_server import ModelServer
from tests.trading import Trader

VIEW = {"summary": "Calm.", "outlooks": [], "concerns": [], "ruled_out": []}


def order(action="buy", size=0.1, symbol="X", **fields):
    evidence = [{"fact": "symbols", "value": None}]
    usual = {"reasoning": "Why not.", "evidence": evidence}
    levels = {"stop_loss_pct": None, "take_profit_pct": None}
    return {"symbol": symbol, "action": action, "size": size, **usual | levels | fields}


def proposal(*orders, reasoning="All considered."):
    return {"reasoning": reasoning, "orders": list(orders)}


def by_schema(decision, analysis=VIEW):
    return lambda system, prompt, schema: decision if "orders" in schema["properties"] else analysis


def facts_in(prompt):
    return dict(re.findall(r"^(\S+) = (.*)$", prompt, re.MULTILINE))


@pytest.fixture
def model(monkeypatch):
    """The operator's model. It holds until its `script` is changed."""
    monkeypatch.setattr("agents.llm.asking.RETRY_PAUSES", (0,))
    with ModelServer(by_schema(proposal())) as server:
        server.become_default(monkeypatch)
        yield server


class _Persona:
    def create(self, code, params, **fields):
        usual = {"kind": "persona", "name": "Sage", "archetype": "swing_trader"}
        return self.person.create("/api/agent-studio", usual | fields)

    def debate(self, **body):
        from agents.personas.debates import hold_debate

        debate = self.do("debate", body)
        hold_debate(self.person.workspace_id, UUID(debate["id"]))
        return self.person.get(f"{self.path}/debate/{debate['id']}")

    def insight(self, seq=1):
        source = self.list("decisions", "evidence")[seq - 1][-1]
        return self.person.get(f"{self.path}/insights/{source['insight']}")


class PersonaTrader(_Persona, Trader):
    pass


class FeedPersona(_Persona, FeedTrader):
    pass
