from decimal import Decimal as D

import pytest

from brokers.core.fills import Bar
from brokers.core.orders import OrderRequest
from brokers.core.terms import Terms
from brokers.models import BrokerAccount
from brokers.paper import PaperBroker
from tests.trading import open_account

TERMS = Terms.parse({"fee": 0, "slippage_bps": 100})


@pytest.fixture
def broker(owner):
    account_id = open_account(owner)["id"]
    with owner.scope():
        yield PaperBroker(BrokerAccount.objects.get(pk=account_id))


def place(broker, action, kind, price, **levels):
    request = OrderRequest(
        "a", "book", "X", action, TERMS, D(1), D(1_000), kind, D(price), **levels
    )
    broker.submit(request)
    return request


def prices(broker, *bars):
    for bar in bars:
        broker.play(0, [Bar("X", *bar)], {})
    return [execution.price for execution in broker.executions("")]


@pytest.mark.parametrize(
    ("action", "kind", "level", "fills"),
    [
        ("buy", "limit", 96, ["96"]),
        ("buy", "limit", 95, []),
        ("buy", "limit", 102, ["100"]),
        ("short", "limit", 104, ["104"]),
        ("short", "limit", 105, []),
        ("buy", "stop", 105, ["106.05"]),
        ("buy", "stop", 106, []),
        ("buy", "stop", 98, ["101"]),
        ("short", "stop", 95, ["94.05"]),
    ],
)
def test_a_limit_must_be_traded_through_and_a_stop_only_touched(broker, action, kind, level, fills):
    place(broker, action, kind, level)
    assert prices(broker, (100, 105, 95, 100)) == [D(each) for each in fills]


def test_after_an_entry_inside_a_bar_its_high_is_not_credited(broker):
    place(broker, "buy", "limit", 96, take_profit=D(104))
    assert prices(broker, (100, 105, 95, 97)) == [96]
    assert prices(broker, (97, 105, 97, 100)) == [96, 104]


def test_after_an_entry_inside_a_bar_its_low_still_counts(broker):
    place(broker, "buy", "limit", 96, stop_loss=D(90), take_profit=D(104))
    assert prices(broker, (100, 105, 85, 97)) == [96, D("89.1")]


def test_a_cancelled_order_never_fills(broker):
    request = place(broker, "buy", "limit", 96)
    broker.cancel(request)
    assert (prices(broker, (90, 90, 90, 90)), broker.look_up([request])["a"].status) == (
        [],
        "cancelled",
    )
