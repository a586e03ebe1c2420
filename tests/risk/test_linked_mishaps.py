"""Where a broker misleads or fails at a bad moment, a position keeps its stop and its way out."""

from datetime import datetime
from decimal import Decimal as D
from unittest import mock

import pytest

from accounts.encryption import Undecryptable
from accounts.errors import Conflict
from brokers.core.intents import Intent
from brokers.core.orders import Report, Status
from brokers.linked import connections, vault
from brokers.linked.broker import LinkedBroker
from brokers.venues.errors import Declined
from market.models import Stream
from risk import manual
from risk.admission import propose
from risk.approvals import approve
from risk.linked.actions import allow_real_money, unlink_account
from risk.linked.differences import resolve_difference
from tests.brokers.desks import another, ask
from tests.brokers.standins.ctrader import CTraderStandIn, Error
from tests.linked import LinkedTrader, link, standing_in

TOO_FAST = Error("REQUEST_FREQUENCY_EXCEEDED")


def orders(desk):
    return desk.list("orders", "action", "kind", "status")


def differences(desk):
    with desk.person.scope():
        return list(desk.stored_account.differences.all())


def test_coins_of_the_external_book_that_go_missing_leave_an_agents_stop_and_exit(at, owner):
    desk = at("binance-spot")
    desk.floor.manual_trade(desk.symbol, 10 * desk.quantity)
    desk.pass_time()
    desk.trade("buy", stop_loss=desk.level(0.9))
    stop = desk.stop_at_the_broker()
    assert stop
    desk.floor.slip(desk.symbol, -5 * desk.quantity)  # Into Earn.
    desk.pass_time()
    after = desk.stop_at_the_broker()
    owner.create(f"{desk.path}/kill", {"flatten": True})
    for _ in range(4):
        desk.pass_time(60)
    assert (after, desk.held()) == (stop, 0), (desk.held_at_the_broker(), orders(desk))


def test_an_external_difference_on_a_hedged_account_leaves_an_agents_exit(at):
    desk = at("ctrader")
    desk.floor.manual_trade(desk.symbol, desk.quantity)
    desk.pass_time()
    desk.trade("buy")
    desk.floor.slip(desk.symbol, -desk.quantity)
    desk.pass_time()
    assert [row.book_id for row in differences(desk)] == [None]
    desk.trade("sell")
    desk.pass_time()
    assert desk.held() == 0, orders(desk)


def test_one_stale_list_of_positions_loses_neither_stop_nor_exit(at):
    desk = at("ibkr")
    desk.trade("buy", stop_loss=desk.level(0.9))
    desk.floor.slip(desk.symbol, -desk.quantity)
    desk.trade("sell")
    desk.floor.slip(desk.symbol, desk.quantity)
    for _ in range(3):
        desk.pass_time()
    assert desk.held_at_the_broker() == 0, orders(desk)


@pytest.mark.parametrize("name", ["ibkr", "binance-perpetual"])
def test_a_partial_exit_whose_fill_is_late_leaves_the_rest_its_stop(at, name):
    desk = at(name)
    desk.trade("buy", stop_loss=desk.level(0.9))
    desk.floor.faults.append("late")
    desk.trade("sell", 0.5)
    desk.pass_time()
    stop = desk.stop_at_the_broker()
    desk.trade("sell")
    desk.settle()
    desk.settle()
    assert (stop, desk.held_at_the_broker()) == ((desk.quantity / 2, desk.level(0.9)), 0), orders(
        desk
    )


def test_the_live_switch_going_off_never_takes_a_stop_away(at, owner, settings):
    desk = at("alpaca")
    account, floor = link(owner, desk.stand_in, live=True), desk.stand_in.accounts["live"].floor
    settings.LIVE_TRADING = True
    owner.do(allow_real_money, account["id"], "trade real money")
    trader = another(desk, account=account)
    ask(trader, "IBM", "buy", 10, stop_loss=D(180))
    assert floor.protection("IBM") == (10, 180)
    propose(trader.book, "IBM", Intent("sell"))
    settings.LIVE_TRADING = False
    trader.wait(1).wait(20)
    assert (floor.held["IBM"], floor.protection("IBM")) == (10, (10, 180)), orders(trader)


@pytest.mark.parametrize("name", ["ibkr", "binance-perpetual"])
def test_a_stop_whose_request_was_lost_does_not_block_flattening(at, owner, name):
    desk = at(name)
    desk.floor.faults.extend(["", "lost_request"])
    desk.trade("buy", stop_loss=desk.level(0.9))
    desk.move_price(0.8)
    desk.pass_time(60)
    owner.create(f"{desk.path}/kill", {"flatten": True})
    for _ in range(7):
        desk.pass_time(60)
    assert desk.held_at_the_broker() == 0, (desk.standing["breaker"], orders(desk))


def test_a_rejected_stop_after_a_split_does_not_bring_back_the_old_level(at):
    desk = at("alpaca")
    desk.trade("buy", stop_loss=D(180))
    desk.floor.split("IBM", 4)
    desk.floor.faults.append("reject_later")
    desk.pass_time(80)
    desk.settle()
    desk.settle()
    assert (desk.held_at_the_broker(), desk.stop_at_the_broker()) == (40, (40, 45)), desk.list(
        "trades", "exit_reason", "exit_price"
    )


def test_a_split_that_a_person_explained_is_not_applied_again(at):
    desk = at("alpaca")
    desk.trade("buy", stop_loss=D(180))
    desk.floor.split("IBM", 4)
    posted_later = desk.floor.events.pop()
    desk.pass_time()
    desk.pass_time(70)
    [row] = differences(desk)
    desk.person.do(resolve_difference, row.id, "split")
    desk.pass_time()
    assert desk.stop_at_the_broker() == (40, 45)
    desk.floor.events.append(posted_later)
    desk.pass_time(1000)
    desk.pass_time()
    assert (desk.held(), desk.stop_at_the_broker()) == (40, (40, 45))


def test_a_late_fill_that_a_person_explained_is_not_booked_again(at):
    desk = at("ibkr")
    desk.floor.faults.append("late")
    desk.trade("buy", stop_loss=desk.level(0.9))
    desk.pass_time()
    desk.pass_time(70)
    [row] = differences(desk)
    with pytest.raises(Conflict, match="not settled"):
        desk.person.do(resolve_difference, row.id, "trade", 100)
    desk.settle()
    desk.settle()
    assert (desk.held(), desk.held(external=True), desk.stop_at_the_broker()) == (
        desk.quantity,
        0,
        (desk.quantity, desk.level(0.9)),
    )


def test_a_flattening_exit_that_the_broker_cancels_is_not_repeated_without_end(
    at, owner, monkeypatch
):
    desk = at("ctrader")
    desk.trade("buy")
    sent = []
    monkeypatch.setattr(
        LinkedBroker, "submit", lambda self, request: sent.append(1) or Report(Status.CANCELLED)
    )
    owner.create(f"{desk.path}/kill", {"flatten": True})
    for _ in range(10):
        desk.wait(2)
    assert len(sent) == 2


def test_one_cancellation_that_fails_holds_up_no_other_symbols_exit(at, monkeypatch):
    desk = at("alpaca")
    second = another(desk, symbols=["AAPL"])
    ask(second, "AAPL", "buy", 5)
    fields = (desk.account["id"], desk.id, "IBM", "buy", "limit")
    order = desk.person.do(manual.place_entry, *fields, quantity=1, price=150)
    desk.settle()
    desk.person.do(manual.cancel_order, order.id)

    def refuse(self, request):
        raise Declined("This order cannot be cancelled now")

    monkeypatch.setattr(LinkedBroker, "cancel", refuse)
    ask(second, "AAPL", "sell")
    for _ in range(5):
        desk.pass_time(60)
    assert desk.floor.held["AAPL"] == 0, (desk.stored_account.health, orders(desk))


def test_a_cancellation_that_is_pending_is_not_hammered(at, monkeypatch):
    desk = at("alpaca")
    desk.trade("buy", stop_loss=D(180))
    asked = []
    monkeypatch.setattr(LinkedBroker, "cancel", lambda self, request: asked.append(1))
    desk.propose("sell")
    for _ in range(5):
        desk.wait(2)
    assert len(asked) <= 5


def test_an_exit_that_outlasts_the_session_leaves_the_stop_until_the_open(at, clock):
    desk = at("alpaca")
    desk.trade("buy", stop_loss=D(180))
    desk.floor.unreachable = True
    desk.trade("sell")
    clock.move_to(datetime.fromisoformat("2026-03-04T23:00:00Z"))
    desk.floor.unreachable = False
    desk.wait(1)
    assert (len(desk.floor.received), desk.stop_at_the_broker()) == (1, (10, 180))


def test_an_approved_exit_that_is_throttled_needs_no_second_approval(at, owner):
    desk = at("alpaca")
    desk.trade("buy", stop_loss=D(180))
    owner.patch(desk.path, {"autonomy": "approval"})
    decision = desk.propose("sell")
    assert decision.verdict == "pending"
    owner.do(approve, desk.id, decision.seq)
    desk.floor.faults.append("throttle")
    desk.send()
    desk.pass_time(100)
    desk.pass_time(100)
    assert desk.held() == 0, desk.list("decisions", "action", "verdict")


def test_throttled_prices_are_asked_for_again_as_soon_as_the_broker_allows(owner, clock):
    with standing_in(CTraderStandIn(), clock) as broker:
        trader = LinkedTrader(owner, clock, broker)
        trader.do("start")

        def errors_after(seconds):
            clock.shift(seconds)
            trader.poll()
            with owner.scope():
                return set(Stream.objects.values_list("error", flat=True))

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(broker, "_check_pace", mock.Mock(side_effect=TOO_FAST))
            assert errors_after(0) == {"cTrader is limiting requests"}
        assert errors_after(2) == {""}


@pytest.mark.parametrize("is_instant", [False, True])
def test_a_netted_account_never_keeps_opposite_books(at, is_instant):
    desk = at("binance-perpetual")
    fields = (desk.account["id"], desk.id, desk.symbol, "buy", "limit")
    desk.person.do(manual.place_entry, *fields, quantity=desk.quantity, price=desk.level(0.97))
    desk.settle()
    desk.floor.manual_trade(desk.symbol, -desk.quantity)
    if not is_instant:
        desk.pass_time()
    desk.move_price(0.96)
    assert desk.list("orders", "status")[0] == ("filled" if is_instant else "cancelled")
    assert desk.held() == 0
    desk.check_books()


def test_resuming_ends_a_flattening(at, owner, clock):
    desk = at("alpaca")
    desk.trade("buy", stop_loss=D(180))
    owner.do(unlink_account, desk.account["id"])
    owner.post("/api/workspace/kill", {"flatten": True})
    assert owner.post("/api/workspace/resume").status_code < 300
    desk.clock.shift(600)
    link(owner, desk.stand_in)
    desk.pass_time()
    assert desk.held_at_the_broker() == 10, desk.list("trades", "exit_reason")


def test_a_wrong_encryption_key_for_a_moment_needs_no_new_link(at, monkeypatch):
    desk = at("alpaca")

    def wrong_key(text):
        raise Undecryptable("no key")

    connections.disconnect(desk.stored_account.id)
    with monkeypatch.context() as patch:
        patch.setattr(vault, "decrypt", wrong_key)
        desk.wait(60)
    desk.wait(600)
    assert desk.stored_account.health == "connected"


def test_a_manual_trade_that_is_listed_late_clears_its_difference(at):
    desk = at("ibkr")
    desk.floor.place("", desk.symbol, 1, desk.quantity, fault="late")
    for _ in range(8):
        desk.pass_time(60)
    desk.settle()
    desk.settle()
    assert differences(desk) == []
