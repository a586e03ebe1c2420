import random
from decimal import Decimal
from functools import partial

import pytest
from django.db.models import Sum

from accounts.errors import Conflict
from agents.runtime.control import kill_agent
from brokers.core.intents import Intent
from brokers.models import Order
from risk.admission import propose
from risk.approvals import approve
from risk.dispatch import dispatch_paper
from risk.models import LedgerEntry
from tests.prices import random_walk
from tests.races import at_once
from tests.trading import Trader, open_account


def test_eight_concurrent_orders_of_40_do_not_pass_a_limit_of_100(owner):
    account = open_account(owner)
    traders = [Trader(owner, account=account, capital=40, size=1).start() for _ in range(8)]
    traders[0].play()
    limit = {"envelope": {"max_open_exposure": 100}}
    owner.api.put(f"{traders[0].account_path}/envelope", limit, "application/json")

    decisions = at_once(*(partial(propose, each.book, "X", Intent("buy")) for each in traders))

    assert sorted(each.verdict for each in decisions) == ["cleared"] * 2 + ["refused"] * 6
    traders[0].verify()


def test_a_double_approval_sends_one_order(owner):
    trader = Trader(owner, "buy", autonomy="approval").start(1)
    outcomes = at_once(*[partial(approve, owner.actor, trader.id, 1)] * 4)
    assert sum(isinstance(each, Conflict) for each in outcomes) == 3
    assert len(trader.list("fills")) == 1


def test_two_dispatchers_send_one_order(owner):
    trader = Trader(owner).start(1)
    propose(trader.book, "X", Intent("buy"))
    send = partial(dispatch_paper, owner.workspace_id, trader.book.account_id)
    assert at_once(send, send, send) == [None] * 3
    assert len(trader.play().list("fills")) == 1


def test_no_order_starts_sending_after_a_kill_that_races_its_approval(owner):
    for _ in range(6):
        trader = Trader(owner, "buy", autonomy="approval").start(1)
        with owner.scope():
            before = LedgerEntry.objects.count()
        at_once(
            partial(approve, owner.actor, trader.id, 1), partial(owner.do, kill_agent, trader.id)
        )
        with owner.scope():
            entries = LedgerEntry.objects.filter(number__gt=before)
            halt = entries.get(kind="halt").number
            assert not entries.filter(number__gt=halt, body__contains='"sending"').exists()
        assert set(trader.list("orders", "status")) <= {"filled", "voided"}
        assert trader.list("decisions", "verdict") != ["pending"]


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_events_admits_an_order_that_breaches_its_envelope(owner, seed):
    """After each event, any new entry is held against state that the test reads for itself."""
    chance, series = random.Random(seed), random_walk(seed, 200)
    account = open_account(owner, series)
    limits = {"max_position_size": 2_500, "max_consecutive_losses": 3}
    traders = [
        Trader(
            owner, account=account, capital=5_000, sizing="signal", autonomy=autonomy, limits=limits
        ).start()
        for autonomy in ("full_auto", "approval")
    ]
    shared = {"envelope": {"max_open_exposure": 3_000}}
    owner.api.put(f"{traders[0].account_path}/envelope", shared, "application/json")
    traders[0].play()
    seen, killed = set(), set()

    for _ in range(70):
        trader, roll = chance.choice(traders), chance.random()
        losing = [pnl < 0 for pnl in trader.list("trades", "pnl")[-3:]] == [True] * 3
        if roll < 0.45:
            action = chance.choice(["buy", "short", "buy", "sell", "cover"])
            propose(trader.book, "X", Intent(action, Decimal(chance.randint(5, 35))))
            dispatch_paper(owner.workspace_id, trader.book.account_id)
        elif roll < 0.65:
            waiting = [
                seq for seq, v in trader.list("decisions", "seq", "verdict") if v == "pending"
            ]
            if waiting:
                trader.do(f"decisions/{chance.choice(waiting)}/approve")
        elif roll < 0.9:
            for each in traders:
                each.play()
        elif trader in killed:
            killed.remove(trader)
            trader.do("resume")
            trader.start()
        else:
            killed.add(trader)
            trader.do("kill", {"flatten": chance.random() < 0.5})

        with owner.scope():
            price = trader.book.account.quotes.get().price
            entries = Order.objects.filter(action__in=["buy", "short"])
            resting = (
                entries.filter(status="working").aggregate(total=Sum("quantity"))["total"] or 0
            )
            fresh = list(entries.exclude(id__in=seen))
        for order in fresh:
            seen.add(order.id)
            held = sum(trader.list("positions", "quantity"))
            assert order.quantity * price <= 2_500
            assert (held + float(resting)) * float(price) <= 3_000 + 1e-6
            assert trader not in killed
            assert not losing
    assert len(seen) >= 2
    traders[0].verify()
