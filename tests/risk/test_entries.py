"""Orders that a person places."""

import pytest

from risk.breakers import trip_breaker
from tests.prices import bars
from tests.trading import Trader


def place(trader, **fields):
    body = {"agent": str(trader.id), "symbol": "X", "action": "buy", "quantity": 10, **fields}
    return trader.person.post(f"{trader.account_path}/entries", body)


@pytest.mark.parametrize(
    ("order", "price"),
    [({}, 100), ({"kind": "limit", "price": 95}, 95), ({"kind": "stop", "price": 104}, 104)],
)
def test_each_kind_fills_where_it_should_with_its_stop_attached(owner, order, price):
    trader = Trader(owner, series=bars(100, 100, (100, 105, 94, 100), 100)).start(1)
    assert place(trader, stop_loss=50, **order).status_code == 201
    assert trader.play(2).list("positions", "entry_price", "stop_loss") == [(price, 50)]
    trader.verify()


def test_it_passes_the_envelope_at_its_own_price_and_is_checked(owner):
    trader = Trader(owner, limits={"max_position_size": 1_050}).start(1)
    assert "max_position_size" in place(trader, kind="stop", price=106).json()["detail"]
    for fields in ({"quantity": 0}, {"price": 5}, {"symbol": "Y"}, {"stop_loss": -1}):
        assert list(place(trader, **fields).json()) == list(fields)
    assert trader.list("orders") == []


def test_a_resting_entry_is_cancelled_by_a_kill_or_the_breaker(owner):
    killed, tripped = (Trader(owner, series=bars(100, 90, 90, 90)).start(1) for _ in range(2))
    for trader in (killed, tripped):
        place(trader, kind="limit", price=95)
    killed.do("kill")
    with owner.scope():
        trip_breaker(tripped.book.guard, "a cause")
    assert (
        killed.list("orders", "status") == tripped.play(2).list("orders", "status") == ["cancelled"]
    )


def test_an_agents_exit_withdraws_its_entry_that_nobody_has_approved(owner):
    trader = Trader(owner, "buy", "cover", "sell", autonomy="approval").start(2)
    assert trader.list("decisions", "verdict") == ["pending", "held"]
    assert trader.play().list("decisions", "verdict") == ["expired", "held", "held"]
