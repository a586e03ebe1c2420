from datetime import timedelta
from decimal import Decimal

import pytest

from brokers.venues.errors import VenueError
from tests.brokers.standins import alpaca_desk
from tests.brokers.standins.base import Reply
from tests.brokers.standins.floor import FloorEvent

desk = alpaca_desk.desk


def test_fills_are_paged_and_named_with_few_requests(desk):
    for number in range(520):
        desk.floor.place(f"t-{number}", "PENNY", 1, Decimal(1))
    desk.floor.manual_trade("IBM", 3)
    # Six pages of activities, one sweep, and two pages of orders that all share a timestamp.
    assert desk.cost(desk.history) == 9
    assert desk.cost(desk.history) == 6
    deals = desk.history()
    assert [deal.client_id for deal in deals] == [*(f"t-{n}" for n in range(520)), ""]
    assert all(str(f.id) in deal.id for f, deal in zip(desk.floor.fills, deals, strict=True))


def test_a_fill_waits_until_its_order_can_be_found(desk):
    desk.floor.place("t-1", "IBM", 1, Decimal(1)).hidden = True
    assert desk.history() == []
    desk.floor.settle()
    assert [deal.client_id for deal in desk.history()] == ["t-1"]


def test_payments_have_their_kinds_and_signs(desk):
    paid = [
        ("CSD", "transfer", 500, ""),
        ("CSW", "transfer", -200, ""),
        ("JNLC", "transfer", 7, ""),
        ("DIV", "dividend", Decimal("16.80"), "IBM"),
        ("DIVNRA", "dividend", Decimal("-2.52"), "IBM"),
        ("FEE", "fee", Decimal("-0.03"), ""),
        ("INT", "interest", -4, ""),
    ]
    for name, _, amount, symbol in paid:
        desk.floor.pay(name, amount, symbol)
    desk.floor.events.append(FloorEvent(desk.floor.next_id(), "ACATS", 0, "SPY", Decimal(4)))
    *payments, shares = desk.history()
    assert [each[2:5] for each in payments] == [each[1:] for each in paid]
    assert shares[2:6] == ("transfer", 0, "SPY", 4)


@pytest.mark.parametrize(("held", "ratio", "added"), [(10, 3, 20), (10, "0.5", -5), (-10, 2, -10)])
def test_a_splits_two_rows_are_one_happening(desk, held, ratio, added):
    desk.floor.slip("IBM", held)
    desk.floor.split("IBM", ratio)
    assert [each[2:6] for each in desk.history()] == [("split", 0, "IBM", added)]
    for half in (slice(1), slice(1, 2)):
        desk.tamper("/activities", lambda reply, half=half: Reply(200, reply.body[half]))
        assert desk.history() == []


def test_an_entry_that_shows_late_is_swept_up(desk):
    assert desk.history() == []
    desk.floor.pay("fee", -1)
    desk.floor.events[0].time -= timedelta(hours=20)
    desk.clock.shift(15 * 60)
    assert [each.amount for each in desk.history()] == [-1]


def test_cancelled_entries_and_other_asset_classes_are_left_out(desk):
    for symbol in ("BTC/USD", "IBM260320C00200000"):
        desk.floor.prices[symbol] = Decimal(5)
        desk.floor.manual_trade(symbol, 1)
    desk.floor.pay("transfer", 100)
    desk.tamper("/activities", lambda r: Reply(200, [{**x, "status": "canceled"} for x in r.body]))
    assert desk.history() == desk.venue.standing([]).holdings == []


def test_a_fill_without_a_price_is_an_error(desk):
    desk.send()
    desk.tamper("/activities", lambda r: Reply(200, [{**x, "price": "NaN"} for x in r.body]))
    with pytest.raises(VenueError, match="unexpected shape at price"):
        desk.history()
