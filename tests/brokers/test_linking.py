"""Linking, through the pages and REST, against stand-in brokers."""

import json
import logging
from base64 import b64decode
from html import unescape
from io import StringIO
from urllib.parse import urlsplit
from uuid import UUID

import httpx2
import pytest
import redis
from django.core.management import call_command
from django.db import connection
from django.test import Client

from brokers.models import Link, LinkAttempt
from market.models import Stream, StreamBar
from risk.linked.tending import tend
from tests.brokers.standins.alpaca import CODE_SECONDS, AlpacaStandIn
from tests.brokers.standins.ctrader import CTraderStandIn
from tests.brokers.standins.ibkr import IbkrStandIn
from tests.linked import LinkedTrader, link, standing_in

NOT_YOURS = "was not begun here by you, or it has been used"


@pytest.fixture
def alpaca(clock):
    with standing_in(AlpacaStandIn(), clock) as stand_in:
        yield stand_in


def text_of(response):
    return unescape(response.content.decode())


def consent(person, choice="allow", mode="demo"):
    """Gives the address to which the broker sends the person back."""
    there = person.web.post("/brokers/alpaca/connect", {"live": mode})["Location"]
    back = urlsplit(
        httpx2.post(there, data={"choice": choice}, trust_env=False).headers["Location"]
    )
    return f"{back.path}?{back.query}"


def come_back(person, address):
    return text_of(person.web.get(address, follow=True))


def links(person):
    return person.get("/api/broker-links")["results"]


def choose(person, grant):
    keys = [offer["key"] for offer in grant["accounts"]]
    reply = person.create(f"/api/broker-links/{grant['id']}/accounts", {"accounts": keys})
    return reply["results"][0]


def link_keys(person, stand_in):
    return person.create("/api/broker-links", {"broker": "alpaca", "keys": stand_in.keys()})


def count(person, model):
    with person.scope():
        return model.objects.count()


def test_a_consent_leads_through_the_choice_to_a_connected_account(owner, alpaca):
    choice = owner.web.get(consent(owner))["Location"]
    assert "Choose at least one account" in text_of(owner.web.post(choice))
    page = owner.web.post(choice, {"accounts": f"demo-{alpaca.account_id}"})["Location"]
    assert "Connecting to Alpaca paper" in text_of(owner.web.get(page))
    tend(owner.workspace_id, UUID(page.rpartition("/")[2]))

    account = owner.get(f"/api{page}")
    assert (account["health"], account["live"]) == ("connected", False)
    assert account["at_broker"] == dict.fromkeys(("balance", "equity", "available"), 100_000)
    assert "100,000.00" in text_of(owner.web.get(page))
    assert "Already linked" in text_of(owner.web.get(choice))


def test_a_consent_for_live_offers_the_live_account(owner, alpaca):
    assert "REAL MONEY" in come_back(owner, consent(owner, mode="live"))
    assert [offer["live"] for offer in links(owner)[0]["accounts"]] == [True]


def test_a_state_is_used_once(owner, alpaca):
    address = consent(owner)
    assert "Choose accounts" in come_back(owner, address)
    assert NOT_YOURS in come_back(owner, address)
    assert len(links(owner)) == 1


def test_a_state_is_bound_to_its_user_and_session(owner, outsider, alpaca):
    address, partner = consent(owner), owner.invite("partner@example.com", "owner")
    consent(outsider)
    session = partner.web.session
    session["link_attempt:alpaca"] = owner.web.session["link_attempt:alpaca"]
    session.save()
    elsewhere = Client()
    elsewhere.force_login(owner.user)
    for client in (outsider.web, partner.web, elsewhere):
        assert NOT_YOURS in text_of(client.get(address, follow=True))
    assert NOT_YOURS in come_back(owner, address.replace("state=", "state=0"))
    assert links(owner) == links(outsider) == []
    assert "Choose accounts" in come_back(owner, address)


@pytest.mark.parametrize(
    ("choice", "seconds", "cause"),
    [
        ("deny", 0, "Access was denied at Alpaca"),
        ("allow", CODE_SECONDS + 1, "Alpaca refused the code. It may have expired"),
        ("allow", 15 * 60 + 1, "The consent took too long"),
    ],
)
def test_a_refusal_says_why_and_uses_the_attempt_up(owner, alpaca, clock, choice, seconds, cause):
    address = consent(owner, choice)
    clock.shift(seconds)
    page = come_back(owner, address)
    assert cause in page
    assert "Connect to Alpaca" in page
    assert (count(owner, LinkAttempt), count(owner, Link)) == (0, 0)
    assert NOT_YOURS in come_back(owner, address)


def test_a_broker_that_is_not_set_up_says_how(owner, alpaca, monkeypatch):
    monkeypatch.delenv("TRADEHELM_ALPACA_CLIENT_SECRET")
    page = text_of(owner.web.get("/brokers/alpaca"))
    assert "TRADEHELM_ALPACA_CLIENT_SECRET" in page
    assert "TRADEHELM_ALPACA_CLIENT_ID" not in page
    assert "Register an OAuth app" in page
    assert "http://127.0.0.1:8000/brokers/alpaca/callback" in page
    refusal = owner.web.post("/brokers/alpaca/connect", follow=True)
    assert "must first set TRADEHELM_ALPACA_CLIENT_SECRET" in text_of(refusal)
    assert owner.web.get("/brokers/nobody").status_code == 404

    brokers = owner.get("/api/brokers")["results"]
    assert [(each["slug"], each["ways"], each["set_up"]) for each in brokers] == [
        ("paper", [], True),
        ("ctrader", ["oauth"], False),
        ("alpaca", ["oauth", "keys"], True),
        ("ibkr", ["oauth", "keys"], True),
        ("binance", ["keys"], True),
    ]
    assert brokers[2]["missing_settings"] == ["TRADEHELM_ALPACA_CLIENT_SECRET"]


def test_refused_keys_name_the_cause_and_are_not_shown_again(owner, alpaca):
    keys = alpaca.keys()
    refusal = owner.web.post("/brokers/alpaca", {**keys, "live": "live"})
    assert refusal.status_code == 400
    assert "no live account with these keys" in text_of(refusal)
    assert not any(value in text_of(refusal) for value in keys.values())
    assert refusal.wsgi_request.sensitive_post_parameters == "__ALL__"
    for body, field in [
        ({"broker": "paper", "keys": keys}, "broker"),
        ({"broker": "alpaca", "keys": {**keys, "secret": "misspelt"}}, "keys"),
        ({"broker": "alpaca", "keys": {"key_id": keys["key_id"]}}, "secret_key"),
        ({"broker": "alpaca", "keys": keys, "live": True}, "key_id"),
    ]:
        reply = owner.post("/api/broker-links", body)
        assert (reply.status_code, list(reply.json())) == (400, [field])
    assert links(owner) == []


def test_keys_of_many_lines_survive_a_browser_and_are_not_shown_again(owner, clock):
    with standing_in(IbkrStandIn(), clock) as ibkr:
        typed = {name: value.replace("\n", "\r\n") for name, value in ibkr.keys().items()}
        refusal = text_of(owner.web.post("/brokers/ibkr", typed))
        assert "This field is required" in refusal
        assert not any(secret in refusal for secret in ibkr.secrets_in_use())
        taken = owner.web.post("/brokers/ibkr", {**typed, "live": "demo"}, follow=True)
        assert "Choose accounts at Interactive Brokers" in text_of(taken)


def test_an_account_links_to_one_workspace_at_a_time(owner, outsider, alpaca):
    account, theirs = link(owner, alpaca), link_keys(outsider, alpaca)
    chosen = {"accounts": [theirs["accounts"][0]["key"]]}
    assert outsider.post(f"/api/broker-links/{theirs['id']}/accounts", chosen).status_code == 409
    refusal = outsider.web.post(f"/broker-links/{theirs['id']}", chosen)
    assert "is linked to another workspace" in text_of(refusal)
    assert outsider.get("/api/broker-accounts")["results"] == []
    owner.create(f"/api/broker-accounts/{account['id']}/unlink")
    assert choose(outsider, theirs)["health"] == "connecting"


def test_relinking_keeps_the_books_and_unlinking_erases_the_credentials(owner, alpaca, clock):
    buy = {"action": "buy", "quantity": 10, "stop_loss": 1}
    trader = LinkedTrader(owner, clock, alpaca, buy).start(1)
    before, page = trader.list("positions"), trader.account_path.removeprefix("/api")
    assert before[0]["stop_at_broker"] == 1
    alpaca.floor.revoked = True
    assert trader.wait().stored_account.health == "revoked"

    assert "Re-linked Alpaca paper" in come_back(owner, consent(owner))
    assert trader.wait().stored_account.health == "connected"
    assert (trader.list("positions"), count(owner, Link)) == (before, 1)

    warning = text_of(owner.web.get(f"{page}/unlink"))
    assert "Long 10.0000 IBM" in warning
    assert "Protect IBM" in warning
    assert "is unlinked" in text_of(owner.web.post(f"{page}/unlink", follow=True))
    assert count(owner, Link) == 0
    assert alpaca.floor.protection("IBM") == (10, 1)
    assert owner.post(f"{trader.account_path}/unlink").status_code == 409

    assert choose(owner, link_keys(owner, alpaca))["id"] == trader.account["id"]
    assert trader.wait().list("positions") == before
    trader.verify()


@pytest.mark.parametrize("role", ["trader", "risk_officer"])
def test_only_owners_link_and_allow_but_others_may_switch_off(owner, alpaca, settings, role):
    settings.LIVE_TRADING = True
    account, member = link(owner, alpaca, live=True), owner.invite("member@example.com", role)
    page, grant = f"/broker-accounts/{account['id']}", f"/broker-links/{account['link']}"
    owner.create(f"/api{page}/allow-real-money", {"confirmation": "trade real money"})
    theirs = (f"{page}/unlink", f"{page}/allow-real-money")
    replies = [
        *map(member.web.get, ("/brokers", "/brokers/alpaca/callback", grant, *theirs)),
        *map(member.web.post, ("/brokers/alpaca", "/brokers/alpaca/connect", grant, *theirs)),
        *(member.post(f"/api{each}") for each in ("/broker-links", f"{grant}/accounts", *theirs)),
        member.api.get("/api/broker-links"),
    ]
    assert {reply.status_code for reply in replies} == {403}
    assert member.create(f"/api{page}/forbid-real-money")["real_money_allowed"] is False


@pytest.fixture(params=[AlpacaStandIn, CTraderStandIn])
def consented(request, owner, clock):
    """A stand-in, and the address to which it sent the owner back."""
    with standing_in(request.param(), clock) as stand_in:
        if stand_in.slug == "alpaca":
            yield stand_in, consent(owner)
        else:
            there = owner.web.post("/brokers/ctrader/connect")["Location"]
            answer = f"{there.replace('/consent', '/decide')}&answer=Allow"
            yield stand_in, httpx2.get(answer, trust_env=False).headers["Location"]


def test_no_secret_is_anywhere_in_the_clear(database, owner, consented, clock, caplog, settings):
    stand_in, address = consented
    caplog.set_level(logging.DEBUG)
    seen = [come_back(owner, address)]
    account = choose(owner, links(owner)[0])
    if stand_in.slug == "alpaca":
        typed = {**stand_in.keys(live=True), "live": "live"}
        seen.append(text_of(owner.web.post("/brokers/alpaca", typed, follow=True)))
        seen.append(str(link_keys(owner, stand_in)))
    tend(owner.workspace_id, UUID(account["id"]))
    buy = {"action": "buy", "quantity": float(stand_in.quantity)}
    trader = LinkedTrader(owner, clock, stand_in, buy, account=account).start(1)
    stand_in.floor.revoked = True
    assert trader.wait().stored_account.health == "revoked"

    page = f"/broker-accounts/{account['id']}"
    pages = ["/brokers", "/brokers/alpaca", "/agent-studio", "/risk/ledger", "/workspace/activity"]
    pages += [page, f"{page}/unlink", f"/broker-links/{trader.stored_account.link_id}"]
    seen += [text_of(owner.web.get(each)) for each in pages]
    routes = ("/brokers", "/broker-links", "/ledger", page, f"{page}/orders")
    seen += [str(owner.get(f"/api{each}")) for each in routes]
    seen += [caplog.text, str(dict(owner.web.session))]
    for table in connection.introspection.table_names():
        seen += [row for (row,) in database.execute(f"SELECT t::text FROM {table} t")]
    messages = queued_messages(settings)
    assert any(account["id"] in message for message in messages)
    assert any("broker.connect" in each for each in seen)

    everything = "\n".join([*seen, *messages])
    assert [secret for secret in stand_in.secrets_in_use() if secret in everything] == []


def queued_messages(settings):
    with redis.from_url(settings.REDIS_URL) as client:
        queues = client.scan_iter(_type="list")
        messages = [json.loads(each) for queue in queues for each in client.lrange(queue, 0, -1)]
    return [f"{each} {b64decode(each['body'])}" for each in messages]


def test_a_link_works_after_its_encryption_key_is_rotated(owner, alpaca, settings):
    settings.ENCRYPTION_KEYS = ["old"]
    grant, address = link_keys(owner, alpaca), consent(owner, mode="live")
    settings.ENCRYPTION_KEYS = ["new", "old"]
    call_command("reencrypt", stdout=StringIO())
    settings.ENCRYPTION_KEYS = ["new"]
    account = choose(owner, grant)
    tend(owner.workspace_id, UUID(account["id"]))
    assert owner.get(f"/api/broker-accounts/{account['id']}")["health"] == "connected"
    assert "Choose accounts" in come_back(owner, address)


def test_a_linked_accounts_prices_are_its_workspaces_alone(owner, outsider, alpaca, clock):
    LinkedTrader(owner, clock, alpaca).start(1)
    for model in (Stream, StreamBar):
        assert count(owner, model)
        assert count(outsider, model) == model.objects.count() == 0
