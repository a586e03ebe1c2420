"""Orders, and the stops that rest at Binance."""

from datetime import timedelta
from decimal import Decimal

import pytest

from brokers.core.orders import Status
from brokers.venues.errors import NoSuchSymbol, Throttled, VenueError
from tests.brokers import binance_desk
from tests.brokers.binance_desk import both_markets

desks = binance_desk.desks

ALL, HALF = Decimal("0.04"), Decimal("0.02")


def test_spot_filters_are_exact(desks):
    venue = desks().venue
    bitcoin, pepe = venue.instrument("BTC/USDT"), venue.instrument("PEPE/USDT")
    assert [str(each) for each in (bitcoin.step, bitcoin.tick, bitcoin.max_quantity)] == [
        *("0.00001", "0.01", "120.5")
    ]
    assert (bitcoin.min_notional, bitcoin.min_notional_binds_exits) == (5, True)
    assert (bitcoin.can_short, bitcoin.barred) == (False, "")
    assert (pepe.step, pepe.tick) == (1, Decimal("0.00000001"))
    assert "BREAK" in venue.instrument("OLD/USDT").barred
    for symbol in ("NOPE/USDT", "BTC/EUR", "BTC/USDT:USDT"):
        with pytest.raises(NoSuchSymbol):
            venue.instrument(symbol)


def test_a_perpetual_has_the_stricter_lot_and_frees_exits_from_the_minimum(desks):
    desk = desks("perpetual")
    ether, bitcoin = desk.venue.instrument("ETH/USDT:USDT"), desk.venue.instrument(desk.symbol)
    assert (ether.step, ether.min_quantity) == (Decimal("0.01"), Decimal("0.01"))
    assert (bitcoin.min_notional, bitcoin.min_notional_binds_exits) == (100, False)
    assert (bitcoin.can_short, bitcoin.barred) == (True, "")
    desk.floor.slip(desk.symbol, "0.001")
    small = desk.venue.submit(desk.ticket("sell", "0.001"))
    assert (small.status, "-4164" in small.cause) == (Status.REJECTED, True)
    assert desk.venue.submit(desk.ticket("sell", "0.001", reduces=True)).status == Status.FILLED
    assert "ReduceOnly" in desk.venue.submit(desk.ticket("sell", reduces=True)).cause


def test_amounts_go_without_exponents_and_are_never_rounded(desks):
    desk = desks()
    ticket = desk.ticket(quantity="1E+6", kind="limit", price="1.2E-5")._replace(symbol="PEPE/USDT")
    assert desk.venue.submit(ticket).status == Status.WORKING
    assert desk.floor.orders[0].price == Decimal("0.000012")
    assert "LOT_SIZE" in desk.venue.submit(desk.ticket(quantity="0.001009")).cause
    assert "insufficient balance" in desk.venue.submit(desk.ticket(quantity=3)).cause


@both_markets
@pytest.mark.parametrize(("kind", "price"), [("limit", 49_000), ("stop", 51_000)])
def test_a_resting_entry_fills_or_is_cancelled(desks, market, kind, price):
    desk = desks(market)
    kept, dropped = (desk.ticket(kind=kind, price=price) for _ in range(2))
    for ticket in (kept, dropped, kept):
        assert desk.venue.submit(ticket).status == Status.WORKING
    for _ in range(2):
        desk.venue.cancel(dropped)
    desk.floor.set_price(desk.symbol, price)
    desk.restart()
    assert [(deal.client_id, deal.level) for deal in desk.deals()] == [(kept.client_id, "")]
    assert desk.report(kept)[:2] == (Status.FILLED, ALL)
    assert desk.report(dropped)[:2] == (Status.CANCELLED, 0)


@both_markets
def test_partial_rejected_lagging_and_throttled_orders(desks, market):
    desk = desks(market)
    desk.floor.faults += ["partial", "reject_later", "lag", "throttle"]
    tickets = [desk.send(desk.ticket()) for _ in range(3)]
    with pytest.raises(Throttled):
        desk.venue.submit(desk.ticket())
    found = desk.venue.look_up(tickets).values()
    assert [each[:2] for each in found] == [(Status.WORKING, HALF), (Status.WORKING, 0)]
    desk.floor.settle()
    found = desk.venue.look_up(tickets).values()
    assert [each.status for each in found] == [Status.FILLED, Status.REJECTED, Status.FILLED]
    assert desk.stand_in.hasty == 0


@both_markets
@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize(("level", "price"), [("stop_loss", 49_000), ("take_profit", 52_000)])
def test_a_level_that_is_hit_ends_the_ticket_and_leaves_nothing(desks, market, alone, level, price):
    desk = desks(market)
    ticket = desk.protection(**{level: price} if alone else {})
    desk.venue.submit(ticket)
    assert desk.floor.protection(desk.symbol) == ((ALL, 49_000) if ticket.stop_loss else None)
    assert desk.report(ticket).status == Status.WORKING
    desk.floor.set_price(desk.symbol, price)
    desk.restart()
    assert [(deal.client_id, deal.level) for deal in desk.deals()] == [(ticket.client_id, level)]
    assert desk.report(ticket)[:2] == (Status.FILLED, ALL)
    assert (desk.floor.open_orders, desk.floor.held[desk.symbol]) == ([], 0)


@both_markets
def test_a_cancelled_pair_is_found_without_its_reference(desks, market):
    desk = desks(market)
    ticket = desk.protection()
    desk.venue.submit(ticket)
    desk.venue.cancel(ticket)
    desk.restart()
    assert desk.report(ticket).status == Status.CANCELLED
    assert desk.floor.open_orders == []


@both_markets
def test_a_stop_past_the_price_is_rejected_whole(desks, market):
    desk = desks(market)
    report = desk.venue.submit(desk.protection(stop_loss=50_500, take_profit=52_000))
    assert (report.status, "trigger" in report.cause) == (Status.REJECTED, True)
    assert desk.floor.orders == []


def test_a_partly_filled_target_has_lost_its_stop_and_so_is_cancelled(desks):
    desk = desks()
    ticket = desk.send(desk.protection())
    desk.floor.fill(desk.floor.orders[1], HALF)
    assert desk.report(ticket)[:2] == (Status.CANCELLED, HALF)
    desk.restart()
    assert [(d.client_id, d.level) for d in desk.deals()] == [(ticket.client_id, "take_profit")]


def test_many_spot_stops_cost_one_request(desks):
    desk = desks()
    tickets = [desk.send(desk.protection()) for _ in range(5)]
    desk.stand_in.requests.clear()
    assert [each.status for each in desk.venue.look_up(tickets).values()] == [Status.WORKING] * 5
    assert list(desk.stand_in.requests) == ["GET /api/v3/openOrders"]


def test_a_short_is_protected_and_a_stop_never_reverses_it(desks):
    desk = desks("perpetual")
    desk.venue.submit(desk.ticket("sell"))
    levels = {"stop_loss": 51_000, "take_profit": 48_000}
    ticket = desk.send(desk.ticket("buy", kind="protect", reduces=True, **levels))
    assert [each.kind for each in desk.floor.open_orders] == ["stop", "limit"]
    desk.floor.manual_trade(desk.symbol, HALF)
    desk.floor.set_price(desk.symbol, 51_000)
    assert desk.report(ticket)[:2] == (Status.CANCELLED, HALF)
    assert (desk.floor.open_orders, desk.floor.held[desk.symbol]) == ([], 0)


@pytest.mark.parametrize(
    ("target", "fault", "status"),
    [(49_500, "", Status.REJECTED), (52_000, "throttle", Status.CANCELLED)],
)
def test_a_target_that_is_turned_away_takes_its_stop_with_it(desks, target, fault, status):
    desk = desks("perpetual")
    desk.floor.faults += ["", fault]
    report = desk.venue.submit(desk.protection(stop_loss=49_000, take_profit=target))
    assert (report.status, "target was not placed" in report.cause) == (status, True)
    assert [each.status for each in desk.floor.orders] == ["cancelled"]


@pytest.mark.parametrize(
    ("faults", "at_once", "later", "resting"),
    [
        (["lost_reply"], Status.CANCELLED, Status.CANCELLED, 0),
        (["", "lost_request"], Status.WORKING, Status.CANCELLED, 0),
        (["", "lost_reply"], Status.WORKING, Status.WORKING, 2),
    ],
)
def test_a_pair_cut_off_halfway(desks, paced, faults, at_once, later, resting):
    desk = desks("perpetual")
    desk.floor.faults += faults
    ticket = desk.protection()
    with pytest.raises(VenueError):
        desk.venue.submit(ticket)
    report = desk.report(ticket)
    assert report.status == at_once
    desk.restart()
    paced.shift(31)
    assert desk.report(ticket._replace(reference=report.reference)).status == later
    assert (len(desk.floor.open_orders), len(desk.floor.received)) == (resting, len(faults))


def test_a_target_that_lags_keeps_its_stop(desks, paced):
    desk = desks("perpetual")
    desk.floor.faults += ["", "lag"]
    ticket = desk.send(desk.protection())
    paced.shift(600)
    assert desk.report(ticket).status == Status.WORKING
    assert len(desk.floor.open_orders) == 2


def test_an_old_stop_that_fires_after_the_look_up_is_not_taken_for_manual(desks, paced):
    desk = desks("perpetual")
    ticket = desk.send(desk.protection())
    paced.shift(timedelta(days=10))
    desk.restart()
    desk.report(ticket)
    desk.floor.set_price(desk.symbol, 48_000)
    desk.floor.orders[0].notes["firing"] = True
    assert desk.deals(recent=True) == []
    desk.floor.orders[0].notes["firing"] = False
    paced.shift(600)
    [deal] = desk.deals(recent=True)
    assert (deal.client_id, deal.level, deal.price) == (ticket.client_id, "stop_loss", 48_000)


@both_markets
@pytest.mark.parametrize("days", [4, 91])
def test_an_old_stop_can_be_cancelled_though_binance_then_forgets_it(desks, paced, market, days):
    desk = desks(market)
    ticket = desk.send(desk.protection())
    paced.shift(timedelta(days=days))
    assert desk.report(ticket).status == Status.WORKING
    desk.venue.cancel(ticket)
    assert desk.report(ticket).status == Status.CANCELLED
