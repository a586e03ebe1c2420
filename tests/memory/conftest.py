import math

import pytest

from memory import encoder


@pytest.fixture
def unloaded(monkeypatch):
    """As in a process that has just started."""
    monkeypatch.setattr(encoder, "_model", None)
    monkeypatch.setattr(encoder, "_failed_at", -math.inf)


@pytest.fixture
def no_model(unloaded, settings, tmp_path):
    settings.EMBEDDING_FOLDER = str(tmp_path)
