"""What every broker must do under the kernel.

The paper simulator joins our transactions, so it has no wire on which a reply could be lost.
"""

import pytest

from risk import manual
from risk.linked.differences import resolve_difference
from tests.brokers.desks import STAND_INS, desk_at
from tests.linked import link


@pytest.fixture(params=["paper", *STAND_INS])
def desk(request, owner, clock, monkeypatch):
    with desk_at(request.param, owner, clock, monkeypatch) as opened:
        yield opened
        opened.check_books()


@pytest.fixture(params=STAND_INS)
def remote(request, owner, clock, monkeypatch):
    with desk_at(request.param, owner, clock, monkeypatch) as opened:
        yield opened
        opened.check_books()


def test_a_stop_is_held_at_the_broker_follows_the_position_and_closes_it(desk):
    desk.trade("buy", stop_loss=desk.level(0.9), take_profit=desk.level(1.2))
    desk.settle()
    bought = desk.held()
    assert desk.quantity * 98 / 100 <= bought <= desk.quantity
    assert desk.stop_at_the_broker() == (bought, desk.level(0.9))

    desk.trade("sell", 0.5)
    desk.settle()
    desk.trade("hold", stop_loss=desk.level(0.95))
    desk.settle()
    assert desk.stop_at_the_broker() == (bought - desk.quantity / 2, desk.level(0.95))

    desk.move_price(0.94)
    desk.settle()
    assert desk.list("trades", "exit_reason") == ["signal", "stop_loss"]
    assert (desk.held(), desk.stop_at_the_broker()) == (0, None)
    assert "working" not in desk.list("orders", "status")


def test_a_resting_entry_is_amended_cancelled_or_filled_and_a_target_closes_it(desk):
    def place(**numbers):
        fields = (desk.account["id"], desk.id, desk.symbol, "buy", "limit")
        order = desk.person.do(manual.place_entry, *fields, quantity=desk.quantity, **numbers)
        desk.settle()
        return order

    first = place(price=desk.level(0.9))
    desk.person.do(manual.cancel_order, first.id)
    desk.settle()
    second = place(price=desk.level(0.9), take_profit=desk.level(1.05))
    desk.person.do(manual.amend_order, second.id, price=desk.level(0.97))
    desk.settle()
    assert desk.list("orders", "price", "status") == [
        (float(desk.level(0.9)), "cancelled"),
        (float(desk.level(0.9)), "cancelled"),
        (float(desk.level(0.97)), "working"),
    ]
    desk.move_price(0.96)
    assert desk.held() > 0
    desk.move_price(1.06)
    desk.settle()
    assert desk.list("trades", "exit_reason") == ["take_profit"]


def test_a_worker_killed_mid_send_sends_nothing_twice(desk):
    order = desk.propose("buy", stop_loss=desk.level(0.9)).order
    desk.kill_mid_send()
    desk.settle()
    desk.settle()
    assert (desk.status_of(order), desk.fills_at_the_broker()) == ("filled", 1)
    assert desk.stop_at_the_broker() == (desk.held(), desk.level(0.9))


def test_a_lost_reply_a_lagging_look_up_and_a_late_fill_are_waited_for(remote):
    remote.floor.faults.append("lost_reply")
    order = remote.trade("buy")
    remote.pass_time()
    assert (remote.status_of(order), remote.fills_at_the_broker()) == ("filled", 1)
    for fault in ("lag", "late"):
        remote.floor.faults.append(fault)
        before, order = remote.held(), remote.trade("sell", 0.25)
        remote.pass_time()
        assert remote.status_of(order) in ("working", "filled")
        # Until its fill has been booked, an order goes on counting.
        assert (remote.status_of(order) == "filled") == (remote.held() < before)
        remote.settle()
        assert (remote.status_of(order), remote.held()) == ("filled", before - order.quantity)


def test_an_order_that_never_arrived_blocks_its_symbol_until_that_is_certain(remote):
    remote.floor.faults.append("lost_request")
    order = remote.trade("buy")
    remote.pass_time(120)
    assert remote.status_of(order) == "unknown"
    assert remote.propose("buy").order is None
    remote.pass_time(600)
    assert (remote.status_of(order), len(remote.floor.received)) == ("cancelled", 1)


def test_a_partial_fill_is_protected_at_its_size(remote):
    remote.floor.faults.append("partial")
    remote.trade("buy", stop_loss=remote.level(0.9))
    remote.pass_time()
    assert remote.quantity * 48 / 100 <= remote.held() <= remote.quantity / 2
    assert remote.stop_at_the_broker() == (remote.held(), remote.level(0.9))
    remote.settle()
    assert remote.stop_at_the_broker() == (remote.held(), remote.level(0.9))


def test_an_exit_that_is_rejected_after_acceptance_gives_the_stop_back(remote):
    remote.trade("buy", stop_loss=remote.level(0.9))
    remote.floor.faults.append("reject_later")
    order = remote.trade("sell")
    assert remote.status_of(order) == "working"
    remote.settle()
    assert remote.status_of(order) == "rejected"
    assert remote.stop_at_the_broker() == (remote.held(), remote.level(0.9))


def test_throttling_loses_an_entry_but_not_an_exit(remote):
    remote.floor.faults.append("throttle")
    assert remote.status_of(remote.trade("buy")) == "cancelled"
    remote.pass_time(1_000)
    remote.pass_time()
    remote.trade("buy")
    remote.floor.faults.append("throttle")
    remote.trade("sell")
    remote.pass_time(1_000)
    assert (remote.held(), remote.fills_at_the_broker()) == (0, 2)


def test_revocation_and_an_outage_hold_the_agent_and_its_exit_goes_afterwards(remote):
    remote.floor.unreachable = True
    remote.pass_time()
    assert "is unreachable" in remote.propose("buy").reason
    remote.floor.unreachable = False
    remote.pass_time(60)
    remote.trade("buy", stop_loss=remote.level(0.9))
    remote.floor.revoked = True
    order = remote.trade("sell")
    assert (remote.stored_account.health, remote.status_of(order)) == ("revoked", "queued")
    assert remote.stop_at_the_broker() == (remote.held(), remote.level(0.9))
    remote.clock.shift(60)
    link(remote.person, remote.stand_in)
    remote.pass_time()
    assert (remote.status_of(order), remote.held()) == ("filled", 0)


def test_a_manual_trade_is_external_and_an_unexplained_one_blocks_the_symbol(remote):
    remote.floor.manual_trade(remote.symbol, remote.quantity)
    remote.pass_time()
    bought = remote.held_at_the_broker()
    assert (remote.held(), remote.held(external=True)) == (0, bought)

    remote.floor.slip(remote.symbol, -bought)
    remote.pass_time()
    assert remote.propose("buy").reason.startswith("reconciliation")
    remote.pass_time(60)
    with remote.person.scope():
        [difference] = remote.stored_account.differences.all()
    assert (difference.ours, difference.theirs) == (bought, 0)
    remote.person.do(resolve_difference, difference.id, "transfer")
    remote.pass_time()
    assert remote.status_of(remote.trade("buy")) == "filled"
