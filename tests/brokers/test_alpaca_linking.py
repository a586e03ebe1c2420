import logging
import traceback
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest

from brokers.venues.alpaca import connector
from brokers.venues.errors import Declined, LinkFailed, Revoked, VenueError
from brokers.venues.http import trusted_authorities
from tests.brokers.standins import alpaca_desk
from tests.brokers.standins.base import MemoryVault, Reply

desk = alpaca_desk.desk
BACK = "https://site.example/brokers/alpaca/callback"


def come_back(choice="allow", live=False):
    url = connector.consent(BACK, "some state", live).url
    with httpx2.Client(verify=trusted_authorities()) as browser:
        assert ">Allow</button>" in browser.get(url).text
        location = browser.post(url, data={"choice": choice}).headers["Location"]
    return dict(parse_qsl(urlsplit(location).query))


def modes(secrets):
    return [offer.live for offer in connector.offers(MemoryVault(secrets))]


@pytest.mark.parametrize(("live", "cash"), [(False, 100_000), (True, 25_000)])
def test_consent_opens_the_account_of_the_chosen_mode(desk, live, cash):
    query = come_back(live=live)
    vault = MemoryVault(connector.finish(query, BACK, {}))
    [offer] = connector.offers(vault)
    assert (query["state"], offer.live, offer.currency) == ("some state", live, "USD")
    venue = connector.connect(vault, offer, lambda: None)
    assert venue.standing([]).balance == cash
    venue.close()


def test_one_token_offers_whichever_hosts_answer(desk):
    assert modes(desk.alpaca.grant()) == [False, True]
    with pytest.raises(LinkFailed, match="no account"):
        modes(desk.alpaca.grant(["data"]))
    desk.tamper("/live/v2/account", lambda reply: Reply(503))
    assert modes(desk.alpaca.grant()) == [False]
    with pytest.raises(VenueError, match="503"):
        modes(desk.alpaca.grant(["live"]))


def test_a_denied_expired_spent_or_read_only_consent_fails(desk):
    with pytest.raises(LinkFailed, match="denied"):
        connector.finish(come_back("deny"), BACK, {})
    spent, expired = come_back(), come_back()
    connector.finish(spent, BACK, {})
    with pytest.raises(LinkFailed, match="refused the code"):
        connector.finish(spent, BACK, {})
    desk.clock.shift(601)
    with pytest.raises(LinkFailed, match="expired"):
        connector.finish(expired, BACK, {})
    desk.tamper("/token", lambda reply: Reply(200, {**reply.body, "scope": "data"}))
    with pytest.raises(LinkFailed, match="permission to trade"):
        connector.finish(come_back(), BACK, {})


def test_consent_names_a_missing_setting(desk, monkeypatch):
    monkeypatch.setenv("TRADEHELM_ALPACA_CLIENT_SECRET", "")
    with pytest.raises(LinkFailed, match="TRADEHELM_ALPACA_CLIENT_SECRET"):
        connector.consent(BACK, "state", False)


def test_keys_are_tried_only_on_their_modes_host(desk):
    keys = desk.alpaca.keys()
    assert modes(connector.from_keys({k: f" {v}\n" for k, v in keys.items()}, False)) == [False]
    assert [request.path for request, _ in desk.exchanges] == ["/paper/v2/account"]
    with pytest.raises(LinkFailed, match="no live account"):
        modes(connector.from_keys(keys, True))
    for bad in ("", "two words here", "sécret-sécret"):
        with pytest.raises(LinkFailed) as failure:
            connector.from_keys({**keys, "secret_key": bad}, False)
        assert failure.value.field == "secret_key"


def test_revocation_is_raised_only_when_certain(desk):
    desk.restart(desk.alpaca.grant(["paper"]))
    with pytest.raises(Declined, match="market data") as failure:
        desk.venue.bars("IBM", "1m", desk.began, desk.began)
    assert not isinstance(failure.value, Revoked)
    desk.tamper("/positions", lambda reply: Reply(401, "<p>A proxy's page</p>"))
    with pytest.raises(VenueError, match="without JSON"):
        desk.venue.standing([])
    desk.floor.revoked = True
    with pytest.raises(Revoked):
        desk.send()
    assert desk.floor.received == []


def test_dead_keys_that_get_a_403_are_revoked_at_the_first_read(desk):
    ticket = desk.send(kind="limit", price=190)
    reads = (lambda: desk.report(ticket), desk.history, lambda: desk.venue.instrument("IBM"))
    for path in (ticket.reference, "/activities", "/assets/IBM"):
        desk.tamper(path, lambda reply: Reply(403, {"message": "forbidden."}))
    for read in reads:
        with pytest.raises(Declined, match="forbidden") as failure:
            read()
        assert not isinstance(failure.value, Revoked)
    desk.tamper("/v2/account", lambda reply: Reply(403, {"message": "forbidden."}))
    for read in reads:
        with pytest.raises(Revoked):
            read()


def test_credentials_that_open_another_account_need_linking_again(desk):
    desk.alpaca.accounts["paper"].id = "another"
    with pytest.raises(Revoked, match="different"):
        desk.venue.standing([])


def test_no_secret_reaches_an_error_or_a_log(desk, caplog):
    query, keys = come_back(), desk.alpaca.keys()
    caplog.set_level(logging.DEBUG)
    desk.restart(connector.from_keys(keys, False))
    echo = {"message": f"bad {keys['key_id']} {keys['secret_key']} at {desk.alpaca.url}"}
    desk.tamper("/orders", lambda reply: Reply(422, echo))
    desk.tamper("/token", lambda reply: Reply(200, {"access_token": [reply.body["access_token"]]}))
    desk.tamper("/account", lambda reply: None)
    shown = [desk.venue.submit(desk.ticket()).cause]
    assert shown == ["bad … … at …"]
    for call in (lambda: connector.finish(query, BACK, {}), lambda: desk.venue.standing([])):
        with pytest.raises(VenueError) as failure:
            call()
        shown += traceback.format_exception(failure.value)
    text = "".join(shown) + caplog.text
    assert [secret for secret in desk.alpaca.secrets_in_use() if secret in text] == []
