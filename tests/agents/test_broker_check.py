"""`check-broker`, with the workers' part played whenever the command waits."""

import io
import re
from decimal import Decimal
from pkgutil import resolve_name
from uuid import UUID

import pytest
from celery import current_app
from django.core.management import CommandError, call_command
from django.urls import reverse

from agents.broker_check.sizes import sizes_for
from agents.memories import sweep as memories
from agents.runtime import feeds
from brokers.core.instruments import Instrument
from brokers.models import Book, BrokerAccount, Order
from risk import tasks
from risk.linked.tending import tend
from risk.verification import Verification
from tests.brokers.desks import STAND_INS
from tests.linked import link, standing_in


class Check:
    """The broker is called only for a message that the command or a sweep has sent."""

    def __init__(self, owner, clock, stand_in, monkeypatch):
        self.owner, self.clock, self.floor = owner, clock, stand_in.floor
        self.account, self.symbol = link(owner, stand_in), stand_in.symbol
        self.messages, self.meanwhile, self.pace = [], lambda: None, 1
        monkeypatch.setattr(
            current_app, "send_task", lambda task, ids, **_: self.messages.append((task, *ids))
        )

    def run(self, *options):
        self.out = io.StringIO()
        arguments = (self.account["name"], *options)
        call_command("check_broker", *arguments, stdout=self.out, pause=self.pause)
        return self.out.getvalue()

    def fail(self, *options):
        with pytest.raises(CommandError) as failure:
            self.run(*options)
        return str(failure.value)

    def pause(self, seconds):
        self.clock.shift(seconds * self.pace)
        self.meanwhile()
        tasks.sweep()
        feeds.request_polls()
        due, self.messages = dict.fromkeys(self.messages), []
        for task, *ids in due:
            if task == "risk.tend":
                tend(*map(UUID, ids))
            elif task == "agents.poll_broker":
                feeds.poll_and_wake(int(ids[0]), UUID(ids[1]))

    def once_past(self, step, act):
        def meanwhile():
            if step in self.out.getvalue():
                self.meanwhile = lambda: None
                act()

        self.meanwhile = meanwhile

    @property
    def open_books(self):
        with self.owner.scope():
            return Book.objects.filter(closed=False, is_external=False).count()

    def assert_nothing_is_left(self):
        assert (self.floor.open_orders, self.open_books) == ([], 0)
        assert abs(self.floor.held[self.symbol]) < self.floor.step
        assert Verification(self.owner.workspace_id).run().problems == []


@pytest.fixture
def check(request, owner, clock, monkeypatch):
    path, options = STAND_INS[getattr(request, "param", "alpaca")]
    with standing_in(resolve_name(f"tests.brokers.standins.{path}")(**options), clock) as stand_in:
        made = Check(owner, clock, stand_in, monkeypatch)
        made.stand_in = stand_in
        yield made


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("check", STAND_INS, indirect=True)
def test_one_order_goes_through_its_whole_life(check):
    floor, symbol, stops = check.floor, check.symbol, []
    price = floor.prices[symbol]
    check.meanwhile = lambda: stops.append(floor.protection(symbol))
    printed = check.run("--symbol", symbol)
    assert len(re.findall(r"^ok +\d+\.\d s  ", printed, re.MULTILINE)) == 12
    assert printed.endswith("The check's book has no order or position left.\nEvery step passed.\n")

    def percent_below(level):
        return round((1 - level / price) * 100, 1)

    limits = [each for each in floor.orders if each.kind == "limit"]
    assert [(percent_below(each.price), each.status) for each in limits] == [
        (2, "cancelled"),
        (2.5, "cancelled"),
    ]
    bought, sold = floor.fills
    assert (bought.order.direction, sold.order.direction) == (1, -1)
    held = [(size, percent_below(level)) for size, level in dict.fromkeys(filter(None, stops))]
    assert held == [(sold.quantity, 2.5), (sold.quantity, 2)]
    check.assert_nothing_is_left()


def test_a_rejection_fails_its_step_with_the_cause(check):
    check.floor.faults.append("reject_later")
    check.meanwhile = check.floor.settle
    assert check.fail().startswith('Failed at "A limit order rests". The order was rejected.')
    assert re.search(r"^FAILED .* A limit order rests$", check.out.getvalue(), re.MULTILINE)
    assert len(check.floor.orders) == 1
    check.assert_nothing_is_left()


@pytest.mark.parametrize("step", ["A limit order rests", "The broker holds the stop"])
def test_ctrl_c_cleans_up(check, step):
    check.once_past(step, interrupt)
    with pytest.raises(KeyboardInterrupt):
        check.run()
    assert check.out.getvalue().endswith("The check's book has no order or position left.\n")
    check.assert_nothing_is_left()


def test_what_is_left_is_listed_troubles_nothing_and_is_cleared_by_the_next_check(check, owner):
    def cut_off():
        check.floor.unreachable, check.pace = True, 60

    check.once_past("The broker holds the stop", cut_off)
    assert "The account is unreachable" in check.fail()
    size, level = check.floor.protection("IBM")
    left = check.out.getvalue().partition("Left, as last seen at the broker:\n")[2]
    assert (size, check.floor.held["IBM"], check.open_books) == (1, 1, 1)
    assert "a long position of 1 IBM\n" in left
    assert f"a stop order to sell 1 IBM at {level.normalize():f} (th-" in left
    assert "a market order to sell 1 IBM" in left

    # All that walks books, while one has no agent.
    feeds.monitor(owner.workspace_id)
    memories.sweep()
    account = f"broker-accounts/{check.account['id']}"
    assert [each["quantity"] for each in owner.get(f"/api/{account}/positions")["results"]] == [1]
    for page in ("/", "/approvals", "/risk", "/broker-accounts", f"/{account}"):
        assert owner.web.get(page, follow=True).status_code == 200, page

    check.floor.unreachable, check.pace = False, 1
    check.clock.shift(60)
    check.once_past("An earlier check is cleared away", interrupt)
    with pytest.raises(KeyboardInterrupt):
        check.run()
    check.assert_nothing_is_left()


def test_it_sends_nothing_where_it_should_not_or_cannot(check, owner):
    demo = check.account
    assert "is not spelt" in check.fail("--symbol", "ibm!")
    assert "The broker has no NOPE" in check.fail("--symbol", "NOPE")
    check.clock.shift(8 * 3_600)
    assert "The market is closed until 2026-03-05 14:30 UTC" in check.fail()

    paper = owner.create("/api/broker-accounts", {"broker": "paper", "name": "P", "feed": "yahoo"})
    live = link(owner, check.stand_in, live=True)
    for name, cause in [
        (paper["id"], "simulator"),
        (live["id"], "real money"),
        ("X", "No account"),
    ]:
        check.account = {"name": name}
        assert cause in check.fail()
    check.account = demo
    with owner.scope():
        BrokerAccount.objects.filter(pk=paper["id"]).update(name=demo["name"])
        assert not Order.objects.exists()
    assert re.search(f"Several accounts .*{demo['id']}", check.fail())
    assert check.open_books == 0


def test_it_says_when_no_worker_answers(check):
    check.pause = lambda seconds: check.clock.shift(50)
    assert check.fail().endswith("Is `up` running?")


@pytest.mark.parametrize(
    ("rules", "price", "withheld", "expected"),
    [
        # A fraction would do for the minimum, but could have no stop.
        ({"step": "1e-9", "min_notional": 1, "whole": 1}, 200, 0, (1, 196, 195)),
        ({"step": 1000, "min_quantity": 3000}, 200, 0, (3000, 196, 195)),
        # 10 / (97.5 * 0.98) is 0.1047, so 0.11 must be left: 0.12 * 0.999 floors to that.
        ({"step": "0.01", "min_notional": 10}, 100, "0.001", ("0.12", 98, "97.5")),
        ({"step": 1}, "0.1", 0, (1, "0.09", "0.08")),
        ({"step": 1}, "0.02", 0, None),
    ],
)
def test_the_order_is_the_least_that_its_stop_could_sell(rules, price, withheld, expected):
    amounts = {name: Decimal(value) for name, value in rules.items()}
    instrument = Instrument("X", "USD", tick=Decimal("0.01"), **amounts)
    sizes = sizes_for(instrument, Decimal(price), Decimal(withheld))
    assert sizes == (expected and tuple(map(Decimal, expected)))


def test_the_checks_book_is_no_dead_end_in_the_pages(check):
    account, seen = reverse("account", args=[check.account["id"]]), {}

    def look():
        with check.owner.scope():
            book = Book.objects.get(name="Broker check")
        seen["link"] = check.owner.web.get(reverse("trading", args=[book.agent_id]))
        seen["choices"] = check.owner.web.get(reverse("new-entry", args=[book.account_id])).text

    check.once_past("ok", look)
    check.run("--symbol", check.symbol)
    assert seen["link"].url == account
    assert "Broker check</option>" not in seen["choices"]
