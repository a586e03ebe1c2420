from decimal import Decimal

import pytest

from brokers.venues.errors import Declined, NoSuchSymbol, Throttled, VenueError
from tests.brokers.standins import alpaca_desk
from tests.brokers.standins.base import Reply

desk = alpaca_desk.desk


def sources(desk):
    return [(deal.client_id, deal.level, deal.quantity) for deal in desk.history()]


def test_instruments_follow_the_assets_flags_and_price(desk):
    ibm, hard, penny, gone = map(desk.venue.instrument, ("IBM", "HARD", "PENNY", "GONE"))
    assert (ibm.step, ibm.whole, ibm.tick) == (Decimal("1e-9"), 1, Decimal("0.01"))
    assert (ibm.min_notional, ibm.can_short, ibm.barred) == (1, True, "")
    assert (hard.step, hard.can_short) == (1, False)
    assert penny.tick == Decimal("0.0001")
    assert "does not trade" in gone.barred
    assert desk.cost(lambda: desk.venue.instrument("IBM")) == 0
    desk.restart(desk.alpaca.grant(["paper"]))
    assert desk.venue.instrument("PENNY").tick == Decimal("0.01")


def test_crypto_and_unknown_symbols_are_refused_with_the_reason(desk):
    with pytest.raises(NoSuchSymbol, match="crypto"):
        desk.venue.instrument("BTC/USD")
    with pytest.raises(NoSuchSymbol, match="crypto"):
        desk.send(symbol="BTCUSD", stop_loss=1)
    assert desk.exchanges == []
    with pytest.raises(NoSuchSymbol, match="no symbol NOPE"):
        desk.venue.instrument("NOPE")


def test_standing_signs_shorts_and_does_not_spend_their_proceeds(desk):
    desk.send("sell", 100)
    standing = desk.venue.standing([])
    assert standing[:3] == (120_000, 100_000, 90_000)
    assert [holding[:3] for holding in standing.holdings] == [("IBM", -100, 200)]
    assert standing.abilities.brackets
    assert standing.abilities.one_side_at_a_time
    assert [deal.side for deal in desk.history()] == ["sell"]
    desk.alpaca.accounts["paper"].settings.update(shorting_enabled=False, trading_blocked=True)
    assert "blocked" in desk.venue.standing([]).abilities.barred
    assert not desk.venue.instrument("IBM").can_short


def test_a_fraction_trades_and_what_alpaca_refuses_has_its_reason(desk):
    assert desk.state(desk.send(quantity="0.123456789")) == ("filled", Decimal("0.123456789"))
    desk.protect(stop_loss=190)
    for ticket, reason in (
        (desk.ticket(quantity="1.5", symbol="HARD"), "not fractionable"),
        (desk.ticket(quantity="1.5", symbol="SPY", stop_loss=400), "simple orders"),
        (desk.ticket("sell", "0.5", symbol="SPY"), "sold short"),
        (desk.ticket("sell", symbol="SPY", reduces=True), "position intent"),
        (desk.ticket(quantity=1_000, symbol="SPY"), "buying power"),
        (desk.ticket(), "wash trade"),
        (desk.ticket("sell", reduces=True), "available: 0.123456789"),
        (desk.ticket("sell", 20), "insufficient qty"),
    ):
        report = desk.venue.submit(ticket)
        assert report.status == "rejected"
        assert reason in report.cause


def test_a_penny_stocks_level_above_a_dollar_is_sent_in_cents(desk):
    desk.send(symbol="PENNY", stop_loss="0.4321", take_profit="1.0234")
    assert [order.price for order in desk.floor.open_orders] == [Decimal("1.03"), Decimal("0.4321")]


def test_an_order_queues_while_the_market_is_closed(desk):
    desk.floor.closed = True
    entry, legs = desk.bracket()
    assert desk.state(entry) == desk.state(legs) == ("working", 0)
    desk.floor.reopen()
    assert desk.state(entry) == ("filled", 10)


@pytest.mark.parametrize("status", ["done_for_day", "suspended", "pending_cancel", "calculated"])
def test_a_status_that_is_not_final_is_working(desk, status):
    ticket = desk.send(kind="limit", price=190)
    desk.floor.orders[0].notes["status"] = status
    assert desk.state(ticket) == ("working", 0)


def test_a_lost_reply_is_not_resent_and_is_found_from_the_ticket(desk):
    desk.send()
    desk.floor.faults.append("lost_reply")
    ticket = desk.ticket("sell", kind="protect", stop_loss=190, take_profit=220)
    with pytest.raises(VenueError) as failure:
        desk.venue.submit(ticket)
    assert not isinstance(failure.value, Declined)
    desk.restart()
    desk.floor.set_price("IBM", 189)
    assert desk.state(ticket) == ("filled", 10)
    assert len(desk.floor.received) == 2


def test_a_duplicate_id_means_that_the_order_exists(desk):
    desk.floor.faults.append("lag")
    ticket = desk.send()._replace(reference="")
    for change in (lambda reply: reply, lambda reply: Reply(429, {"message": "slow"})):
        desk.tamper("by_client_order_id", change)
        with pytest.raises(VenueError, match="already has") as failure:
            desk.venue.submit(ticket)
        assert not isinstance(failure.value, Declined)
    desk.tamper("by_client_order_id", lambda reply: reply)
    desk.floor.settle()
    assert desk.venue.submit(ticket)[:2] == ("filled", 10)
    assert desk.floor.held["IBM"] == 10


@pytest.mark.parametrize("reply", [Reply(504), Reply(200, {"id": 1}), Reply(403, "A page")])
def test_an_unclear_reply_leaves_the_order_unknown(desk, reply):
    desk.tamper("/orders", lambda _: reply)
    with pytest.raises(VenueError) as failure:
        desk.send()
    assert not isinstance(failure.value, Declined)
    assert len(desk.floor.received) == 1


def test_partial_fills_and_late_rejections_are_reported(desk):
    desk.floor.faults.extend(["partial", "reject_later"])
    (partial, legs), doomed = desk.bracket(), desk.send(symbol="SPY")
    assert (desk.state(partial), desk.state(legs)) == (("working", 5), ("working", 0))
    desk.venue.cancel(partial)
    desk.floor.settle()
    assert (desk.state(partial), desk.state(legs)) == (("cancelled", 5), ("cancelled", 0))
    assert desk.state(doomed) == ("rejected", 0)


@pytest.mark.parametrize("way", ["bracket", "protect"])
@pytest.mark.parametrize(
    ("levels", "price", "level"),
    [
        ({"stop_loss": 190, "take_profit": 220}, 189, "stop_loss"),
        ({"stop_loss": 190, "take_profit": 220}, 221, "take_profit"),
        ({"stop_loss": 190}, 189, "stop_loss"),
        ({"take_profit": 220}, 221, "take_profit"),
    ],
)
def test_an_exit_keeps_its_ticket_and_level_days_and_a_restart_later(
    desk, way, levels, price, level
):
    ticket = desk.bracket(**levels)[1] if way == "bracket" else desk.protect(**levels)
    assert desk.state(ticket) == ("working", 0)
    assert {order.notes["time_in_force"] for order in desk.floor.open_orders} == {"gtc"}
    desk.clock.shift(5 * 86_400)
    desk.floor.set_price("IBM", price)
    desk.restart()
    [deal] = desk.venue.history(desk.floor.fills[-1].time, [])
    assert (deal.client_id, deal.level, deal.price) == (ticket.client_id, level, price)
    assert desk.state(ticket._replace(reference="")) == ("filled", 10)
    assert desk.floor.open_orders == []


def test_legs_that_a_filled_entry_does_not_show_are_not_reported_held(desk):
    entry, legs = desk.bracket()
    desk.tamper(entry.reference, lambda reply: reply._replace(body={**reply.body, "legs": None}))
    assert (desk.state(entry), desk.report(legs)) == (("filled", 10), None)


def test_cancelling_a_filled_entry_leaves_its_legs(desk):
    entry, legs = desk.bracket()
    desk.venue.cancel(entry)
    assert desk.floor.protection("IBM") == (10, 190)
    desk.venue.cancel(legs)
    desk.venue.cancel(legs)
    assert (desk.state(legs), desk.floor.open_orders) == (("cancelled", 0), [])


@pytest.mark.parametrize(("gone", "status"), [(0, "cancelled"), (1, "rejected"), (1, "expired")])
def test_a_leg_that_outlives_its_partner_is_cancelled(desk, gone, status):
    ticket = desk.protect()
    desk.floor.end_alone(desk.floor.open_orders[gone], status)
    assert desk.state(ticket) == ("working", 0)
    assert desk.floor.open_orders == []
    assert desk.state(ticket) == (status.replace("expired", "cancelled"), 0)


def test_a_triggered_stop_is_left_to_finish(desk):
    ticket = desk.protect()
    target, stop = desk.floor.open_orders
    desk.floor.end_alone(target, "cancelled")
    desk.floor.fill(stop, Decimal(4))
    assert desk.state(ticket) == ("working", 4)
    assert desk.floor.open_orders == [stop]


def test_both_exits_filling_gives_both_deals(desk):
    ticket = desk.protect()
    for order in list(desk.floor.open_orders):
        order.group = None
        desk.floor.fill(order, order.left)
    assert desk.state(ticket) == ("filled", 20)
    assert sources(desk)[1:] == [("t-2", "take_profit", 10), ("t-2", "stop_loss", 10)]


def test_a_stop_too_near_the_market_is_never_dropped_silently(desk):
    entry = desk.venue.submit(desk.ticket(stop_loss=200))
    assert (entry.status, desk.floor.held["IBM"]) == ("rejected", 0)
    assert "stop_price" in entry.cause
    desk.send()
    for levels in ({"stop_loss": 201}, {"stop_loss": 201, "take_profit": 220}):
        report = desk.venue.submit(desk.ticket("sell", kind="protect", **levels))
        assert report.status == "rejected"
        assert report.cause.startswith("no stop is in force at 201: stop")
    assert desk.floor.open_orders == []


@pytest.mark.parametrize("way", ["bracket", "protect"])
@pytest.mark.parametrize(
    ("leg", "price", "level"), [(0, 210, "take_profit"), (1, 195, "stop_loss")]
)
def test_an_exit_that_a_person_replaced_is_still_ours(desk, way, leg, price, level):
    ticket = desk.bracket()[1] if way == "bracket" else desk.protect()
    desk.floor.replace(desk.floor.open_orders[leg], Decimal(price))
    desk.floor.set_price("IBM", price)
    desk.restart()
    assert sources(desk)[-1] == (ticket.client_id, level, 10)
    assert desk.state(ticket) == ("filled", 10)


@pytest.mark.parametrize("way", ["bracket", "protect"])
@pytest.mark.parametrize("levels", [{"stop_loss": 190}, {"stop_loss": 190, "take_profit": 220}])
def test_a_stop_that_a_person_moved_is_ended_so_that_it_is_put_back(desk, way, levels):
    ticket = desk.bracket(**levels)[1] if way == "bracket" else desk.protect(**levels)
    desk.floor.replace(desk.floor.open_orders[-1], Decimal(100))
    desk.report(ticket)
    assert (desk.state(ticket), desk.floor.open_orders) == (("cancelled", 0), [])


def test_cancelling_follows_replacements(desk):
    ticket = desk.send(kind="limit", price=190)
    desk.floor.fill(desk.floor.open_orders[0], Decimal(3))
    for price in (191, 192):
        desk.floor.replace(desk.floor.open_orders[0], Decimal(price))
    assert [desk.state(ticket), desk.state(ticket)] == [("working", 3)] * 2
    desk.venue.cancel(ticket)
    assert (desk.state(ticket), desk.floor.open_orders) == (("cancelled", 3), [])


def test_many_tickets_cost_one_request_and_show_held_legs(desk):
    tickets = [
        desk.bracket(symbol=s, stop_loss=9, take_profit=900)[1] for s in ("IBM", "SPY", "AAPL")
    ]
    desk.floor.set_price("SPY", 8)
    assert desk.cost(lambda: desk.venue.look_up(tickets)) == 1
    reports = desk.venue.look_up([*tickets, desk.ticket()])
    assert [report.status for report in reports.values()] == ["working", "filled", "working"]


def test_reconciling_and_ordering_flat_out_stays_within_the_limit(desk):
    ticket = desk.send(kind="limit", price=100)
    for _ in range(50):
        desk.report(ticket), desk.history(), desk.venue.standing([]), desk.venue.instrument("IBM")
        desk.send(quantity=1)
    assert len(desk.exchanges) > 250
    assert max(desk.alpaca.used.values()) <= 192


def test_the_rate_limit_headers_are_obeyed(desk):
    desk.floor.faults.append("throttle")
    with pytest.raises(Throttled) as pause:
        desk.send()
    assert pause.value.seconds == 2
    desk.alpaca.limit = 2
    desk.send()
    with pytest.raises(Throttled) as pause:
        desk.send()
    assert (pause.value.seconds, desk.alpaca.throttled) == (58, 0)
    desk.clock.shift(58)
    assert desk.state(desk.send()) == ("filled", 10)
