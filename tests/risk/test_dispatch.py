"""A broker that, unlike the paper one, can fail between receiving an order and replying."""

from datetime import timedelta
from decimal import Decimal

import pytest

from brokers import interface
from brokers.core.intents import Intent
from brokers.paper import PaperBroker
from risk import dispatch
from risk.admission import propose
from risk.settlement import reconcile
from tests.trading import Trader, open_account


class WorkerKilled(BaseException):
    pass


@pytest.fixture
def remote(monkeypatch):
    class Remote(PaperBroker):
        shares_database = False
        sent = []
        failure = None
        arrives = True
        look_up_lags = False

        def submit(self, request):
            self.sent.append(request.client_id)
            report = super().submit(request) if self.arrives else None
            if self.failure:
                raise self.failure
            return report

        def look_up(self, client_id):
            return None if self.look_up_lags else super().look_up(client_id)

    monkeypatch.setitem(interface.adapters, "paper", Remote)
    return Remote


def send(trader):
    dispatch.dispatch_account(trader.person.workspace_id, trader.book.account_id)


def test_a_lost_reply_is_unknown_blocks_new_risk_and_is_looked_up_not_resent(owner, remote):
    account = open_account(owner)
    first, second = (Trader(owner, account=account, capital=1_000).start() for _ in range(2))
    first.play()
    remote.failure, remote.look_up_lags = TimeoutError, True
    propose(first.book, "X", Intent("buy"))
    send(first)
    send(first)
    assert first.list("orders", "status") == ["unknown"]
    assert propose(second.book, "X", Intent("buy")).reason.startswith("unknown_order")

    remote.look_up_lags = False
    send(first)
    second.play()
    first.tick()
    assert (first.list("orders", "status"), len(remote.sent)) == (["filled"], 1)
    first.verify()


@pytest.mark.parametrize(("arrives", "status"), [(True, "working"), (False, "unknown")])
def test_an_order_whose_sender_died_is_never_sent_again(
    owner, remote, monkeypatch, arrives, status
):
    trader = Trader(owner).start(1)
    remote.failure, remote.arrives = WorkerKilled, arrives
    propose(trader.book, "X", Intent("buy"))
    with pytest.raises(WorkerKilled):
        send(trader)
    assert trader.list("orders", "status") == ["sending"]

    monkeypatch.setattr(dispatch, "ABANDONED_AFTER", timedelta(0))
    send(trader)
    send(trader)
    assert (trader.list("orders", "status"), len(remote.sent)) == ([status], 1)


def test_a_fill_that_is_reported_twice_counts_once(owner, remote, monkeypatch):
    trader = Trader(owner, "buy").start(2)
    monkeypatch.setattr(remote, "executions", lambda self, after: PaperBroker.executions(self, ""))
    reconcile(trader.book.account, remote(trader.book.account))
    assert trader.list("positions", "quantity") == [95]


def test_a_person_resolves_an_unknown_order_and_a_late_fill_still_counts(owner, remote):
    trader = Trader(owner).start(1)
    remote.failure, remote.look_up_lags = TimeoutError, True
    propose(trader.book, "X", Intent("buy"))
    send(trader)
    resolve = f"/api/orders/{trader.list('orders', 'id')[0]}/resolve"
    assert [owner.post(resolve).status_code for _ in range(2)] == [204, 409]
    assert trader.list("orders", "status") == ["cancelled"]
    assert trader.play().list("positions", "quantity") == [95]
    trader.verify()


def test_a_quantity_limit_is_in_lots_where_the_broker_trades_lots(owner, remote):
    remote.lot_size = lambda self, symbol: Decimal(10)
    trader = Trader(owner, sizing="signal", limits={"max_quantity": {"X": 2}}).start(1)
    verdicts = [propose(trader.book, "X", Intent("buy", Decimal(n))).verdict for n in (21, 20)]
    assert verdicts == ["refused", "cleared"]
    trader.verify()
