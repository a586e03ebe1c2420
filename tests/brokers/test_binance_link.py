"""Keys, errors, limits and clocks."""

import logging
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from brokers.core.orders import Status
from brokers.venues.binance import connector
from brokers.venues.errors import Declined, LinkFailed, Revoked, Throttled, VenueError
from tests.brokers import binance_desk
from tests.brokers.binance_desk import both_markets, failure
from tests.brokers.standins import binance, binance_markets
from tests.brokers.standins.base import MemoryVault, Reply
from tests.brokers.standins.floor import now

desks = binance_desk.desks


def offers(fields, live):
    return connector.offers(MemoryVault(connector.from_keys(fields, live)))


def test_an_account_has_the_same_ids_under_any_key(desks):
    stand_in = desks().stand_in
    padded = {name: f" {text}\n" for name, text in stand_in.keys().items()}
    demo, live = offers(stand_in.keys(), False), offers(stand_in.keys(True), True)
    assert offers(padded, False) == demo
    assert demo[0].id == stand_in.account_id
    assert len({each.id for each in demo + live}) == 4
    assert [(each.market, each.currency, each.live) for each in live] == [
        ("spot", "USDT", True),
        ("perpetual", "USDT", True),
    ]


@pytest.mark.parametrize(
    ("fields", "field", "cause"),
    [
        ({"secret": "a" * 64}, "api_key", "64 letters"),
        ({"api_key": "é" * 64, "secret": "a" * 64}, "api_key", "64 letters"),
        ({"api_key": "a" * 64, "secret": "-----BEGIN PRIVATE KEY-----"}, "secret", "HMAC"),
    ],
)
def test_malformed_keys_are_named(fields, field, cause):
    with pytest.raises(LinkFailed, match=cause) as raised:
        connector.from_keys(fields, False)
    assert raised.value.field == field


def test_keys_that_binance_refuses_or_that_may_withdraw(desks):
    stand_in = desks().stand_in
    stand_in.rights["enableWithdrawals"] = True
    for fields, live, field, cause in [
        ({**stand_in.keys(), "secret": "a" * 64}, False, "secret", "not this API key's"),
        (stand_in.keys(), True, "api_key", "a live key"),
        (stand_in.keys(True), False, "api_key", "a demo key"),
        (stand_in.keys(True), True, "api_key", "may withdraw"),
    ]:
        with pytest.raises(LinkFailed, match=cause) as raised:
            offers(fields, live)
        assert raised.value.field == field


def test_a_key_that_may_only_read_is_barred_but_not_revoked(desks):
    desk = desks(live=True)
    desk.stand_in.rights.update(enableFutures=False, enableSpotAndMarginTrading=False)
    assert [each.market for each in connector.offers(desk.vault)] == ["spot"]
    assert "may not trade spot" in desk.standing().abilities.barred
    assert desk.venue.submit(desk.ticket()).status == Status.REJECTED


def test_an_unlisted_address_is_no_revocation(desks):
    desk = desks(live=True)
    for route in ("GET /api/v3/account", "GET /sapi/v1/account/apiRestrictions"):
        desk.stand_in.scripted[route] = [failure(401, -2015, "Invalid API-key, IP")]
    with pytest.raises(Declined, match="IP") as raised:
        desk.standing()
    assert not isinstance(raised.value, Revoked)


@both_markets
@pytest.mark.parametrize("live", [False, True])
def test_a_deleted_key_is_revoked_until_it_is_replaced(desks, market, live):
    desk = desks(market, live)
    desk.floor.revoked = True
    for act in (desk.standing, lambda: desk.venue.submit(desk.ticket())):
        with pytest.raises(Revoked):
            act()
    desk.vault.renew(desk.vault.read(), lambda old: desk.stand_in.grant(live))
    assert desk.standing().balance == 100_000
    assert desk.floor.orders == []


@both_markets
def test_an_order_that_fails_after_it_has_filled_is_unknown_and_sent_once(desks, market):
    desk = desks(market)
    replies = [
        *(failure(408, -1007), failure(400, -1007), failure(400, -1006), failure(400, -9999)),
        *(failure(500, -2010), Reply(502, "<html>"), Reply(200, {"orderId": 1}), None),
        Reply(307, None, {"Location": desk.stand_in.url}),
    ]
    for reply in replies:
        desk.stand_in.scripted[f"POST {desk.api}/order"] = [lambda act, r=reply: act() and r]
        ticket = desk.ticket()
        with pytest.raises(VenueError) as raised:
            desk.venue.submit(ticket)
        assert not isinstance(raised.value, Declined)
        assert desk.report(ticket)[:2] == (Status.FILLED, ticket.quantity)
    assert len(desk.floor.orders) == len(desk.floor.received) == len(replies)


def test_an_order_is_declined_if_the_time_cannot_be_read_first(desks):
    desk = desks()
    desk.floor.unreachable = True
    with pytest.raises(Declined):
        desk.venue.submit(desk.ticket())


@pytest.mark.parametrize("status", [429, 418])
def test_a_pause_holds_every_account_in_the_process(desks, paced, status):
    desk = desks()
    desk.stand_in.scripted["GET /api/v3/account"] = [failure(status, -1003, **{"Retry-After": 120})]
    with pytest.raises(Throttled):
        desk.standing()
    desk.restart()
    desk.stand_in.requests.clear()
    paced.shift(20)
    with pytest.raises(Throttled) as raised:
        desk.venue.submit(desk.ticket())
    assert (raised.value.seconds, list(desk.stand_in.requests)) == (100, [])
    paced.shift(100)
    assert desk.venue.submit(desk.ticket()).status == Status.FILLED


def test_reads_and_orders_stay_within_the_limits(desks):
    desk = desks("perpetual")
    for _ in range(62):
        desk.venue.submit(desk.ticket(quantity="0.002"))
    for _ in range(62):
        desk.floor.pay("funding", 1, desk.symbol)
        desk.venue.history(now(), [desk.symbol])
    assert desk.stand_in.weights.total() > 2_400
    assert desk.stand_in.hasty == 0


def test_weight_that_other_processes_used_stops_reads_but_not_orders(desks):
    desk = desks()
    desk.standing()
    desk.stand_in.weights[next(iter(desk.stand_in.weights))] = 5_500
    desk.standing()
    with pytest.raises(Throttled) as raised:
        desk.standing()
    # The clock stands two seconds into a minute.
    assert raised.value.seconds == pytest.approx(58)
    assert desk.venue.submit(desk.ticket()).status == Status.FILLED


@both_markets
def test_a_clock_that_jumps_repeats_a_read_but_never_an_order(desks, monkeypatch, market):
    desk = desks(market)

    def lead_by(seconds):
        for module in (binance, binance_markets):
            monkeypatch.setattr(module, "now", lambda: int((time.time() + seconds) * 1_000))

    desk.standing()
    lead_by(30)
    assert desk.standing().balance == 100_000
    lead_by(-30)
    with pytest.raises(Declined, match="clock"):
        desk.venue.submit(desk.ticket())
    assert desk.stand_in.requests.count(f"POST {desk.api}/order") == 1
    assert desk.venue.submit(desk.ticket()).status == Status.FILLED


def test_threads_share_a_venue_and_venues_share_the_listings(desks):
    desk = desks()
    tickets = [desk.ticket() for _ in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert {each.status for each in pool.map(desk.venue.submit, tickets)} == {Status.FILLED}
    assert sorted(desk.floor.received) == [each.client_id for each in tickets]
    for _ in range(2):
        desk.venue.instrument(desk.symbol)
        desk.restart()
    assert desk.stand_in.requests.count("GET /api/v3/exchangeInfo") == 1


def test_no_secret_reaches_an_error_or_a_log(desks, caplog):
    caplog.set_level(logging.DEBUG)
    desk = desks()
    echo = f"No {desk.vault.read()['api_key']} at https://example.com/?signature=abc"
    told = []
    for reply in (None, failure(400, -1100, echo), failure(500, -1, echo), Reply(200, echo)):
        desk.stand_in.scripted["GET /api/v3/account"] = [reply]
        with pytest.raises(VenueError) as raised:
            desk.standing()
        assert "http" not in str(raised.value)
        told += traceback.format_exception(raised.value)
    everything = "".join([*told, caplog.text, repr(vars(desk.venue))])
    assert [s for s in (*desk.stand_in.secrets_in_use(), "signature=") if s in everything] == []
