"""A restored database sends nothing that the original may have sent since the backup."""

from contextlib import contextmanager

import pytest
from django.db import transaction

from agents.runtime.restored import disconnect_restored
from brokers.linked.linking import store_grant
from brokers.venues.profiles import profile_of
from risk import manual


@contextmanager
def after_the_backup():
    """The broker remembers what happens in here, and the database does not."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def link_again(desk):
    desk.person.do(store_grant, profile_of(desk.stand_in.slug), desk.stand_in.grant())
    desk.pass_time()
    desk.pass_time()


@pytest.mark.parametrize("name", ["alpaca", "ctrader", "ibkr", "binance-perpetual"])
def test_an_entry_that_the_original_sent_is_booked_and_not_sent_again(at, name):
    desk = at(name)
    order = desk.propose("buy").order
    with after_the_backup():
        desk.send()
    assert (desk.status_of(order), desk.held_at_the_broker()) == ("queued", desk.quantity)
    desk.clock.shift(3_600)

    assert disconnect_restored() == 1

    desk.pass_time()
    assert (desk.status, desk.status_of(order), desk.held()) == ("stopped", "unknown", 0)
    titles = [each["title"] for each in desk.person.get("/api/notifications")["results"]]
    assert any("must be linked again" in title for title in titles)
    link_again(desk)
    assert (desk.status_of(order), desk.held()) == ("filled", desk.quantity)
    assert len(desk.floor.received) == 1
    desk.check_books()


@pytest.mark.parametrize("was_sent", [True, False])
def test_a_persons_partial_exit_is_never_sent_by_the_copy(at, was_sent):
    desk = at("alpaca")
    desk.trade("buy")
    [position_id] = desk.list("positions", "id")
    desk.person.post(f"/api/positions/{position_id}/close", {"quantity": 1})
    assert "queued" in desk.list("orders", "status")
    if was_sent:
        with after_the_backup():
            desk.send()

    disconnect_restored()
    link_again(desk)
    desk.pass_time(700)
    desk.pass_time()

    assert desk.held() == desk.quantity - was_sent
    assert desk.is_at_rest()
    desk.check_books()


def test_an_amendment_is_not_completed_twice(at):
    desk = at("alpaca")
    fields = (desk.account["id"], desk.id, desk.symbol, "buy", "limit")
    order = desk.person.do(
        manual.place_entry, *fields, quantity=desk.quantity, price=desk.level(0.9)
    )
    desk.settle()
    desk.person.do(manual.amend_order, order.id, price=desk.level(0.95))
    with after_the_backup():
        desk.settle()
    assert len(desk.floor.received) == 2

    disconnect_restored()
    link_again(desk)

    assert len(desk.floor.received) == 2


def test_a_paper_agent_carries_on(at):
    desk = at("paper")
    desk.propose("buy")

    assert disconnect_restored() == 0

    desk.send()
    desk.pass_time()
    assert (desk.status, desk.held()) == ("running", desk.quantity)
