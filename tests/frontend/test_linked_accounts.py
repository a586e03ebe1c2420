"""What the pages and REST say of an account at a stand-in broker, and what they let people do."""

import re
from decimal import Decimal
from html import unescape

import pytest
from django.utils.html import strip_tags

from accounts.models import User
from brokers.models import Listing
from frontend.templatetags.broker_accounts import price
from tests.brokers.standins.alpaca import AlpacaStandIn
from tests.linked import LinkedTrader, link, standing_in
from tests.trading import WIDE, Trader

BUY = {"action": "buy", "quantity": 10, "stop_loss": 50}


@pytest.fixture
def alpaca(clock):
    with standing_in(AlpacaStandIn(), clock) as stand_in:
        stand_in.floor.set_price("IBM", 100)
        yield stand_in


def words_of(response):
    return " ".join(unescape(strip_tags(response.content.decode().replace("<", " <"))).split())


def read(person, path):
    response = person.web.get(path.removeprefix("/api"))
    assert response.status_code == 200
    return words_of(response)


def console_of(person):
    User.objects.filter(pk=person.user.pk).update(is_staff=True)
    return f"/admin/workspaces/{person.workspace_id}"


def place(trader, **terms):
    entry = {"agent": str(trader.id), "action": "buy", "quantity": 4, "kind": "limit", "price": 90}
    return trader.person.create(f"{trader.account_path}/entries", entry | terms)


def test_the_account_shows_stops_lots_payments_and_what_was_traded_by_hand(owner, alpaca, clock):
    trader = LinkedTrader(owner, clock, alpaca, BUY).start(1)
    alpaca.floor.manual_trade("IBM", 3)
    alpaca.floor.pay("dividend", "6.5", "IBM")
    trader.wait()
    with owner.scope():
        listing = Listing.objects.get()
        listing.rules["lot_size"] = "100"
        listing.save()

    ours, by_hand = trader.list("positions")
    assert (ours["agent"], ours["lots"], ours["stop_at_broker"]) == (str(trader.id), 0.1, 50)
    assert (by_hand["agent"], by_hand["lots"], by_hand["stop_at_broker"]) == (None, 0.03, None)
    assert trader.list("events", "kind", "symbol", "amount") == [("dividend", "IBM", 6.5)]
    page = read(owner, trader.account_path)
    for words in (
        "The broker holds its stop at 50.0000 10.0000 0.1 lots",
        "Change it at the broker",
        "Protect IBM · stop 50.0000",
        "Dividend IBM 6.50",
        "Netted: one book at a time",
    ):
        assert words in page
    html = owner.web.get(trader.account_path.removeprefix("/api")).content.decode()
    assert re.findall(r'id="(?:close|cancel)-([^"]+)"', html) == [ours["id"]]
    assert f"/agent-studio/{trader.account['id']}" not in html
    assert "External" not in read(owner, f"{trader.account_path}/entries/new")
    assert "External Demo" in read(owner, "/risk")
    assert read(owner, console_of(owner)).count("Kill agent") == 1
    assert ",happening," in owner.web.get("/risk/ledger?as=csv").getvalue().decode()


@pytest.mark.parametrize(
    ("value", "shown"), [("1.08235", "1.08235"), ("1.10", "1.1000"), ("1.082351234567", "1.0824")]
)
def test_a_price_keeps_the_fifth_decimal_of_a_currency_pair(value, shown):
    assert price(Decimal(value)) == shown


def test_a_partial_fill_shows_and_cannot_be_amended(owner, alpaca, clock):
    trader = LinkedTrader(owner, clock, alpaca).start(1)
    alpaca.floor.faults.append("partial")
    order = place(trader, symbol="IBM", price=100)
    assert trader.wait().list("orders", "filled", "status") == [(2, "working")]
    page = read(owner, trader.account_path)
    assert "4.0000 2.0000 filled" in page
    assert "Amend" not in page
    assert owner.post(f"/api/orders/{order['id']}/amend", {"price": 99}).status_code == 409


def test_a_resting_entry_is_amended_on_paper(owner):
    trader = Trader(owner).start(1)
    order = place(trader, symbol="X")
    assert "Amend" in read(owner, trader.account_path)
    refusal = owner.web.post(f"/orders/{order['id']}/amend", {"quantity": 4, "price": -1})
    assert "The price must be above 0" in words_of(refusal)
    owner.web.post(f"/orders/{order['id']}/amend", {"quantity": 5, "price": 91})
    path = f"/api/orders/{trader.list('orders', 'id')[-1]}/amend"
    assert owner.post(path).status_code == 400
    assert owner.post(path, {"price": 92}).status_code == 204
    assert trader.list("orders", "quantity", "price", "status") == [
        (4, 90, "cancelled"),
        (5, 91, "cancelled"),
        (5, 92, "working"),
    ]


def test_a_waiting_order_shows_when_it_was_placed_and_when_it_goes(owner, alpaca, clock):
    trader = LinkedTrader(owner, clock, alpaca).start(1).at("2026-03-04T22:00:02Z")
    entry = {"agent": str(trader.id), "symbol": "IBM", "action": "buy", "quantity": 4}
    owner.create(f"{trader.account_path}/entries", entry)
    page = read(owner, trader.account_path)
    assert "2026-03-04 22:00 Buy IBM" in page
    assert "Waiting for the open, 2026-03-05 14:30 UTC" in page


def test_a_difference_is_resolved_on_its_page_or_over_rest(owner, alpaca, clock):
    trader = LinkedTrader(owner, clock, alpaca, {"action": "buy", "quantity": 10}).start(1)
    alpaca.floor.slip("IBM", -4)
    [found] = trader.wait().list("differences")
    path = f"/differences/{found['id']}"
    assert owner.post(f"/api{path}/resolve", {"explanation": "split"}).status_code == 409
    assert trader.wait(61).list("differences", "ours", "theirs", "confirmed") == [(10, 6, True)]
    for page in (trader.account_path, f"{trader.path}/trading"):
        assert "The books hold 10.0000, and the broker 6.0000" in read(owner, page)
    assert "Differs from the broker IBM" in read(owner, "/risk")

    assert "Give the price of the trade" in words_of(owner.web.post(path, {"explanation": "trade"}))
    stale = owner.web.post(path, {"explanation": "transfer", "figures": "10 7"})
    assert "The figures have changed" in words_of(stale)
    figures = owner.web.get(path).context["figures"]
    owner.web.post(path, {"explanation": "trade", "price": 105, "figures": figures})
    assert trader.list("trades", "quantity", "pnl") == [(4, 4 * (105 - 100))]

    alpaca.floor.slip("IBM", 6)
    [second] = trader.wait().wait(61).list("differences", "id")
    resolved = owner.post(f"/api/differences/{second}/resolve", {"explanation": "split"})
    assert resolved.status_code == 204
    assert trader.list("positions", "quantity", "entry_price") == [(12, 50)]
    assert trader.wait().list("differences") == []


def test_an_agent_says_why_its_account_is_away(owner, alpaca, clock):
    trader = LinkedTrader(owner, clock, alpaca).start()
    pages = ("/agent-studio", f"{trader.path}/trading", trader.account_path, "/risk")
    for health in ("unreachable", "revoked"):
        alpaca.floor.unreachable, alpaca.floor.revoked = (health == "unreachable", True)
        cause = trader.wait(60).stored_account.trouble
        assert cause
        assert (trader.standing["health"], trader.standing["trouble"]) == (health, cause)
        for page in (read(owner, each) for each in pages):
            assert health in page.lower()
            assert cause in page
    owner.create(f"{trader.account_path}/unlink")
    for each in pages[:3]:
        assert "until an owner links it again" in read(owner, each)


def test_real_money_says_what_is_missing_and_needs_the_phrase(owner, alpaca, settings):
    path = f"/broker-accounts/{link(owner, alpaca, live=True)['id']}"
    allow, phrase = f"{path}/allow-real-money", {"confirmation": "trade real money"}
    page = read(owner, allow)
    assert all(name in page for name in ("TRADEHELM_LIVE_TRADING", *WIDE))
    assert owner.post(f"/api{allow}", phrase).status_code == 409

    settings.LIVE_TRADING = True
    owner.api.put(f"/api{path}/envelope", {"envelope": WIDE}, "application/json")
    assert "The server Ready" in read(owner, allow)
    assert "An envelope Ready" in read(owner, allow)
    assert "Type the words" in words_of(owner.web.post(allow, {"confirmation": "yes"}))
    assert "Real money is on" in words_of(owner.web.post(allow, phrase, follow=True))
    assert "Real money is off" in words_of(owner.web.post(f"{path}/forbid-real-money", follow=True))


@pytest.mark.parametrize("live", [True, False])
def test_live_is_told_from_demo_in_words_everywhere(owner, alpaca, clock, settings, live):
    settings.LIVE_TRADING = True
    account = link(owner, alpaca, live=live)
    path = f"/api/broker-accounts/{account['id']}"
    owner.post(f"{path}/allow-real-money", {"confirmation": "trade real money"})
    trader = LinkedTrader(owner, clock, alpaca, BUY, account=account, autonomy="approval")
    trader.do("start", {"confirmation": "trade real money"})
    trader.work().play()
    pages = ["/broker-accounts", path, f"{path}/entries/new", "/agent-studio", "/approvals"]
    pages += [f"{trader.path}/trading", f"{trader.path}/limits", "/risk", console_of(owner)]
    for each in [*pages, "/admin/"]:
        page = read(owner, each)
        assert ("REAL MONEY" in page, "Demo" in page) == (live, not live), each
    mandate = owner.web.get(f"/agent-studio/{owner.agent()['id']}/limits")
    assert bool(mandate.context["form"].initial["accounts"]) != live
