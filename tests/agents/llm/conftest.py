import pytest

from agents.llm import asking
from tests.agents.llm.questions import BUY
from tests.model_server import ModelServer, in_turn


@pytest.fixture
def server(monkeypatch):
    """Workspaces may reach it, and retries do not pause."""
    monkeypatch.setattr(asking, "RETRY_PAUSES", (0, 0))
    monkeypatch.setenv("TRADEHELM_MODEL_PRIVATE_NETWORKS", "127.0.0.1")
    with ModelServer(in_turn(BUY)) as running:
        yield running
