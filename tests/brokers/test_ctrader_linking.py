"""OAuth, tokens and the shared connection."""

import logging
import os
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest

from brokers.venues.ctrader import connection, connector, link, tokens
from brokers.venues.errors import Declined, LinkFailed, Revoked, Throttled, VenueError
from brokers.venues.http import trusted_authorities
from brokers.venues.messages import Offer
from tests.brokers.standins.base import MemoryVault, Reply
from tests.brokers.standins.ctrader import CTraderStandIn
from tests.brokers.standins.ctrader_account import Error
from tests.brokers.standins.ctrader_desk import eventually, opened, ticket

BACK = "http://127.0.0.1/brokers/ctrader/callback"
SECOND, LIVE = CTraderStandIn.second_account_id, CTraderStandIn.live_account_id


@pytest.fixture
def desk(paced, monkeypatch):
    with opened(monkeypatch) as desk:
        yield desk


def answer_consent(answer):
    url = connector.consent(BACK, "the-state", live=False).url
    with httpx2.Client(verify=trusted_authorities(), trust_env=False) as browser:
        assert f">{answer}</button>" in browser.get(url).text
        back = browser.get(f"{url.replace('/consent', '/decide')}&answer={answer}")
    return dict(parse_qsl(urlsplit(back.headers["Location"]).query))


def test_consent_leads_to_all_the_accounts_and_leaves_no_connection(desk):
    query = answer_consent("Allow")
    assert "state" not in query
    assert connector.offers(MemoryVault(connector.finish(query, BACK, {}))) == [
        Offer("41000001", "Stand-in 5001", "USD", live=False),
        Offer("41000002", "Stand-in 5002", "EUR", live=False),
        Offer("42000001", "Stand-in 7001", "USD", live=True),
    ]
    assert desk.standin.counts["connections"] == 2
    eventually(lambda: not desk.standin.clients)


def test_a_closed_account_does_not_hide_the_others(desk):
    desk.fail_once("AccountAuthReq", Error("RET_ACCOUNT_DISABLED"))
    assert [each.id for each in connector.offers(desk.vault)] == [SECOND, LIVE]


def test_a_denial_and_a_used_or_old_code_fail_clearly(desk, paced):
    with pytest.raises(LinkFailed, match="denied"):
        connector.finish(answer_consent("Deny"), BACK, {})
    used, old = answer_consent("Allow"), answer_consent("Allow")
    connector.finish(used, BACK, {})
    with pytest.raises(LinkFailed, match="works once"):
        connector.finish(used, BACK, {})
    paced.shift(61)
    with pytest.raises(LinkFailed, match="expired"):
        connector.finish(old, BACK, {})


def test_a_certificate_for_another_host_is_refused(paced, monkeypatch):
    with opened(monkeypatch, certified_for="127.0.0.2") as desk:
        with pytest.raises(Declined, match=r"not trusted.*mismatch"):
            desk.held()
        assert desk.standin.requests == []


def test_an_unknown_authority_is_refused(desk, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(Declined, match="not trusted"):
        desk.held()
    assert desk.standin.requests == []


def test_bad_settings_are_named(desk, monkeypatch):
    monkeypatch.setenv("TRADEHELM_CTRADER_LIVE_ADDRESS", desk.standin.demo.address)
    with pytest.raises(Declined, match="CANT_ROUTE_REQUEST"):
        desk.connect(LIVE).standing([])
    monkeypatch.setenv("TRADEHELM_CTRADER_DEMO_ADDRESS", "127.0.0.1")
    with pytest.raises(Declined, match="DEMO_ADDRESS must be a host and a port"):
        desk.held()
    monkeypatch.setenv("TRADEHELM_CTRADER_CLIENT_ID", "")
    with pytest.raises(Declined, match="TRADEHELM_CTRADER_CLIENT_ID"):
        connector.consent(BACK, "state", live=False)


def test_accounts_share_one_connection_to_each_host(desk):
    venues = [desk.venue, desk.connect(SECOND), desk.connect(LIVE)]
    assert desk.standin.counts["connections"] == 0
    with ThreadPoolExecutor(6) as threads:
        balances = list(threads.map(lambda venue: venue.standing([]).balance, venues * 4))
    assert balances == [100_000] * 12
    assert desk.standin.counts["connections"] == 2
    venues[1].close()
    assert desk.held() == {}
    assert [*next(c for c in desk.standin.clients if not c.live).logins] == [41000001]


def test_another_process_dials_for_itself(desk, monkeypatch):
    desk.held()
    with monkeypatch.context() as child:
        child.setattr(os, "getpid", lambda: -1)
        venue = desk.connect()
        venue.standing([])
        venue.close()
    assert desk.standin.counts["connections"] == 2


def test_heartbeats_keep_an_idle_connection(desk, monkeypatch):
    monkeypatch.setattr(link, "HEARTBEAT_SECONDS", 0.005)
    desk.held()
    eventually(lambda: desk.standin.counts["ProtoHeartbeatEvent"] >= 3)
    assert desk.standin.counts["connections"] == 1


def test_after_an_idle_disconnect_it_logs_in_again_unasked(paced, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_RETRY_SECONDS", 0.005)
    with opened(monkeypatch) as desk:
        desk.standin.before["TraderReq"] = lambda: setattr(
            desk.standin.clients[0].peer, "idle_seconds", 0.01
        )
        desk.held()
        assert desk.woken.wait(5)
        desk.woken.clear()
        desk.floor.manual_trade("EURUSD", 1000)
        assert desk.woken.wait(5)
        assert desk.standin.counts["connections"] == 2


def test_reconnects_back_off(desk, monkeypatch):
    desk.held()
    shared = desk.venue._session._connection
    delays = []

    def wait(seconds):
        delays.append(seconds)
        desk.floor.unreachable = len(delays) < 8

    monkeypatch.setattr(shared._closed, "wait", wait)
    desk.standin.drop_connections()
    assert desk.woken.wait(5)
    assert delays[:8] == [1, 2, 4, 8, 16, 32, 60, 60]


def test_an_outage_declines_orders_and_ends_by_itself(desk):
    desk.held()
    desk.floor.unreachable = True
    for _ in range(2):
        with pytest.raises(Declined) as raised:
            desk.venue.submit(ticket())
        assert not isinstance(raised.value, Revoked)
    desk.floor.unreachable = False
    assert desk.held() == {}


def test_a_failing_wake_does_not_break_the_connection(desk):
    venue = desk.connect(wake=lambda: 1 / 0)
    assert venue.submit(ticket()).status == "working"
    assert venue.standing([]).holdings[0].quantity == 4000
    assert desk.standin.counts["connections"] == 1


def test_requests_keep_within_both_limits(desk):
    for _ in range(60):
        desk.held()
    for _ in range(12):
        desk.history()
    assert desk.standin.counts["REQUEST_FREQUENCY_EXCEEDED"] == 0


def test_blocked_history_does_not_hold_up_an_order(desk):
    desk.fail_once("DealListReq", Error("BLOCKED_PAYLOAD_TYPE", retryAfter=90))
    for _ in range(2):
        with pytest.raises(Throttled) as raised:
            desk.history()
        assert raised.value.seconds == 90
    assert desk.standin.counts["DealListReq"] == 1
    desk.send()


@pytest.mark.parametrize("days", [28, 31], ids=["before expiry", "expired"])
def test_one_refresh_serves_every_account_of_the_grant(desk, paced, days):
    venues = [desk.venue, desk.connect(SECOND), desk.connect(LIVE)]
    for venue in venues:
        venue.standing([])
    spent = desk.vault.read()
    paced.shift(timedelta(days=days))
    together = threading.Barrier(3)

    def balance(venue):
        together.wait()
        return venue.standing([]).balance

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(balance, venues)) == [100_000] * 3
    assert desk.standin.identity.refreshes == 1
    assert desk.vault.read()["refresh_token"] != spent["refresh_token"]


def test_a_rotation_elsewhere_is_followed_without_a_second_refresh(desk):
    desk.send()
    desk.held()
    desk.woken.clear()
    desk.vault.renew(desk.vault.read(), tokens.refresh)
    assert desk.woken.wait(5)
    desk.floor.set_price("EURUSD", "1.2")
    assert float(desk.venue.standing([]).holdings[0].price) == 1.2
    assert desk.standin.identity.refreshes == 1


def test_a_token_endpoint_that_is_down_revokes_nothing(desk, paced):
    desk.standin.identity.token_reply = Reply(503)
    paced.shift(timedelta(days=28))
    assert desk.held() == {}
    paced.shift(timedelta(days=3))
    for reply in (Reply(503), Reply(429), Reply(200, []), Reply(200, {"errorCode": "BUSY"})):
        desk.standin.identity.token_reply = reply
        with pytest.raises(Declined) as raised:
            desk.held()
        assert not isinstance(raised.value, Revoked)
    desk.standin.identity.token_reply = None
    assert desk.held() == {}


def test_revocation_and_linking_again(desk):
    desk.held()
    desk.floor.revoked = True
    with pytest.raises(Revoked):
        desk.venue.submit(ticket())
    desk.vault.renew(desk.vault.read(), lambda spent: desk.standin.grant())
    assert desk.held() == {}
    with pytest.raises(Revoked, match="no longer covers"):
        desk.connect("999").standing([])


def test_no_secret_reaches_an_error_or_a_log(desk, paced, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    said = []

    def fails(action):
        with pytest.raises(VenueError) as raised:
            action()
        said.extend(traceback.format_exception(raised.value))

    query = answer_consent("Allow")
    caplog.clear()
    fails(lambda: connector.finish(query, "http://127.0.0.1/elsewhere", {}))
    token = desk.vault.read()["access_token"]
    desk.fail_once("AccountAuthReq", Error("RET_ACCOUNT_DISABLED", f"Not for {token}"))
    fails(desk.held)
    desk.held()
    monkeypatch.setenv("TRADEHELM_CTRADER_CLIENT_ID", "wrong")
    fails(lambda: desk.connect(LIVE).standing([]))
    paced.shift(timedelta(days=28))
    desk.held()
    desk.floor.unreachable = True
    fails(lambda: connector.finish(query, BACK, {}))
    text = "".join(said) + caplog.text + repr(desk.venue)
    assert "INVALID_CLIENT" in caplog.text
    assert [each for each in (*desk.standin.secrets_in_use(), "/token?") if each in text] == []
