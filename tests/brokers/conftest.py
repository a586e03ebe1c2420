import pytest

from brokers.venues import pacing


@pytest.fixture
def paced(clock, monkeypatch):
    """An adapter's waits move the clock instead. Stand-ins read the same clock."""
    monkeypatch.setattr(pacing, "sleep", clock.shift)
    return clock
