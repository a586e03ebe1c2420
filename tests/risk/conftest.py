import pytest

from tests.brokers.desks import desk_at


@pytest.fixture
def at(owner, clock, monkeypatch, request):
    def open_desk(name):
        opening = desk_at(name, owner, clock, monkeypatch)
        request.addfinalizer(lambda: opening.__exit__(None, None, None))
        return opening.__enter__()

    return open_desk
