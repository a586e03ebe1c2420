"""Seeded orders with seeded faults. Set TRADEHELM_SOAK_ORDERS for a longer run."""

import os
import random
from collections import Counter

import pytest

from tests.brokers.desks import STAND_INS, desk_at
from tests.brokers.standins.floor import FAULTS
from tests.linked import link

ORDERS = int(os.environ.get("TRADEHELM_SOAK_ORDERS") or 100)
MISHAPS = ("manual trade", "revocation", "outage", "kill")


@pytest.mark.timeout(2 * ORDERS)
@pytest.mark.parametrize("name", ["paper", *STAND_INS])
def test_no_order_is_duplicated_no_fill_lost_and_the_books_equal_the_brokers(
    name, owner, clock, monkeypatch
):
    chance, met = random.Random(name), Counter()
    with desk_at(name, owner, clock, monkeypatch) as desk:
        troubles = ["kill"] if name == "paper" else [*FAULTS, *MISHAPS]
        while len(desk.client_ids_received()) < ORDERS or len(met) < len(troubles):
            # Each in turn, so that a short run meets them all.
            trouble = troubles[met.total() % len(troubles)] if chance.random() < 0.4 else ""
            desk.pass_time(10)
            decision = order_something(desk, chance)
            assert decision.order or "sold short" in decision.reason, decision.reason
            if decision.order:
                met.update([trouble] if trouble else [])
                suffer(desk, trouble)
            recover(desk)
            desk.check_books(thoroughly=False)
            assert desk.stop_at_the_broker() == desk.stop_wanted()
            if chance.random() < 0.2:
                desk.move_price(chance.uniform(0.93, 1.07))
        recover(desk)
        desk.check_books()
        assert desk.fills_at_the_broker() > ORDERS / 3
        print(name, len(desk.client_ids_received()), desk.fills_at_the_broker(), dict(met))


def order_something(desk, chance):
    held = desk.held()
    if held:
        action, share = "sell" if held > 0 else "cover", chance.choice([None, None, 0.5])
        return desk.propose(action, share if abs(held) >= desk.quantity else None)
    action = chance.choice(["buy", "buy", "short"])
    side = 1 if action == "buy" else -1
    levels = {"stop_loss": 1 - side * 0.05, "take_profit": 1 + side * 0.05}
    kept = chance.choice([[], [], ["stop_loss"], [*levels]])
    return desk.propose(action, 1, **{name: desk.level(levels[name]) for name in kept})


def suffer(desk, trouble):
    if trouble in FAULTS:
        desk.floor.faults.append(trouble)
    elif trouble == "kill":
        desk.kill_mid_send()
    elif trouble in ("revocation", "outage"):
        desk.floor.revoked, desk.floor.unreachable = trouble == "revocation", trouble == "outage"
        desk.send()
        desk.floor.unreachable = False
        desk.clock.shift(60)
        if trouble == "revocation":
            link(desk.person, desk.stand_in)
    desk.send()
    if trouble == "manual trade":
        recover(desk)
        desk.floor.manual_trade(desk.symbol, desk.quantity)
        desk.pass_time()
        # Or else, where the broker nets, the symbol would stay the external book's.
        if left := desk.held(external=True) // desk.floor.step * desk.floor.step:
            desk.floor.manual_trade(desk.symbol, -left)
        desk.pass_time()


def recover(desk):
    for seconds in (10, 20, 60, 600, 600, 600):
        if desk.is_at_rest():
            return
        desk.settle(seconds)
    assert desk.is_at_rest(), desk.list("orders")[-4:]
