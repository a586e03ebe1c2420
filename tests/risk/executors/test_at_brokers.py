"""Executors against each broker's stand-in."""

import pytest

from tests.brokers.desks import STAND_INS, desk_at
from tests.executors import Working


@pytest.fixture(params=STAND_INS)
def desk(request, owner, clock, monkeypatch):
    with desk_at(request.param, owner, clock, monkeypatch) as opened:
        opened.pass_time(60)
        yield opened


def start(desk, kind, orders, **config):
    amount = float(desk.quantity * desk.first_price) * 1.02 * orders
    return Working(desk, kind, symbol=desk.symbol, total_amount_quote=amount, **config)


def move(desk, factor):
    desk.move_price(factor)
    for _ in range(3):
        desk.settle(60)


def test_a_trailing_stop_is_held_and_moved_at_the_broker(desk):
    position = start(desk, "position", 1, stop_loss_pct=10, trailing_stop_pct=10)
    for factor in (1, 1.1):
        move(desk, factor)
        quantity, stop = desk.stop_at_the_broker()
        assert quantity == desk.held() > 0
        assert float(stop) == pytest.approx(float(desk.level(factor * 0.9)), rel=0.005)
    move(desk, 0.98)
    assert (position["status"], position["reason"]) == ("completed", "The stop was hit")
    assert desk.held() == 0
    desk.check_books()


def test_a_grid_trades_its_lines_under_one_stop_and_a_kill_leaves_only_that(desk):
    ends = {"start_price": float(desk.level(0.91)), "end_price": float(desk.level(1.03))}
    grid = start(desk, "grid", 4, levels=3, stop_loss=float(desk.level(0.8)), **ends)
    for factor in (1, 0.98, 0.94, 0.995):
        move(desk, factor)
        assert desk.stop_at_the_broker() == desk.stop_wanted()
    assert [action for action, _, _ in grid.fills] == ["buy", "buy", "sell"]
    desk.do("kill")
    desk.settle()
    move(desk, 0.9)
    assert (grid["status"], len(grid.fills)) == ("stopped", 3)
    assert desk.stop_at_the_broker() == (desk.held(), desk.level(0.8))
    desk.check_books()
