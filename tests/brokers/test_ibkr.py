import logging
import threading
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest

from brokers.core.orders import Status
from brokers.venues.errors import (
    Declined,
    LinkFailed,
    NoSuchSymbol,
    Revoked,
    Throttled,
    VenueError,
)
from brokers.venues.ibkr import connector
from brokers.venues.messages import Holding, Offer, Ticket
from risk.linked.differences import PATIENCE
from tests.brokers.standins.base import MemoryVault, Reply
from tests.brokers.standins.floor import FloorEvent
from tests.brokers.standins.ibkr import IbkrStandIn
from tests.brokers.standins.ibkr_oauth import PRIME, pem

START = datetime(2026, 3, 4, 15, tzinfo=UTC)
CALLBACK = "http://127.0.0.1:1/brokers/ibkr/callback"
DEMO = Offer("DU1000001", "DU1000001", "USD", False)
LIVE = Offer("U2000002", "U2000002", "EUR", True)
ORDERS = "iserver/account/DU1000001/orders"
INIT = "iserver/auth/ssodh/init"
DAY = timedelta(days=1)


@pytest.fixture
def broker(paced, monkeypatch, caplog):
    paced.move_to(START)
    caplog.set_level(logging.DEBUG, "brokers")
    with IbkrStandIn() as standin:
        for name, value in standin.environment().items():
            monkeypatch.setenv(name, value)
        yield standin
    assert standin.violations == []
    assert_no_secret(standin, " ".join(each.getMessage() for each in caplog.get_records("call")))


@pytest.fixture
def vault(broker):
    return MemoryVault(broker.grant())


@pytest.fixture
def connect(vault):
    venues = []

    def connect(offer=DEMO, vault=vault, wake=lambda: None):
        venues.append(connector.connect(vault, offer, wake))
        return venues[-1]

    yield connect
    for venue in venues:
        venue.close()


@pytest.fixture
def venue(connect):
    return connect()


def assert_no_secret(broker, text):
    assert [secret for secret in broker.secrets_in_use() if secret in text] == []


def ticket(name="a", side="buy", quantity=10, kind="market", symbol="IBM", reduces=False, **prices):
    prices = {name: Decimal(price) for name, price in prices.items()}
    now, size = datetime.now(UTC), Decimal(quantity)
    return Ticket(name, "0" * 32, symbol, side, size, kind, reduces, now, Decimal(100), **prices)


def protect(**levels):
    return ticket("p", "sell", kind="protect", reduces=True, **levels)


def sent(venue, ticket):
    return ticket._replace(reference=venue.submit(ticket).reference)


def report(venue, ticket):
    return venue.look_up([ticket]).get(ticket.client_id)


def consented(choice):
    consent = connector.consent(CALLBACK, "state", False)
    assert "Allow</button>" in httpx2.get(consent.url, verify=False).text
    back = httpx2.post(consent.url, data={"choice": choice}, verify=False).headers["Location"]
    assert back.startswith(CALLBACK + "?")
    return dict(parse_qsl(urlsplit(back).query)), consent.pending


class TestLinking:
    def test_consent_opens_the_accounts_without_a_brokerage_session(self, broker):
        query, pending = consented("allow")
        vault = MemoryVault(connector.finish(query, CALLBACK, pending))
        assert connector.offers(vault) == [DEMO, LIVE]
        assert INIT not in broker.calls
        assert "PRIVATE KEY" not in str(vault.read())
        with pytest.raises(LinkFailed, match="expired or has been used"):
            connector.finish(query, CALLBACK, pending)

    def test_a_denial_and_another_attempts_reply_are_refused(self, broker):
        denied, pending = consented("deny")
        with pytest.raises(LinkFailed, match="not allowed"):
            connector.finish(denied, CALLBACK, pending)
        with pytest.raises(LinkFailed, match="another attempt"):
            connector.finish(consented("allow")[0], CALLBACK, pending)
        assert "oauth/access_token" not in broker.calls

    def test_the_operators_bad_file_is_named_by_its_setting(self, broker):
        setting = "TRADEHELM_IBKR_ENCRYPTION_KEY_FILE"
        file = Path(broker.environment()[setting])
        for spoil in (lambda: file.write_text("nonsense"), file.unlink):
            spoil()
            with pytest.raises(LinkFailed, match=setting):
                connector.consent(CALLBACK, "state", False)

    def test_own_keys_need_no_operator_and_open_only_the_chosen_mode(self, broker, monkeypatch):
        monkeypatch.delenv("TRADEHELM_IBKR_CONSUMER_KEY")
        pasted = {name: f" {text}\n".replace("\n", "\r\n") for name, text in broker.keys().items()}
        assert connector.offers(MemoryVault(connector.from_keys(pasted, True))) == [LIVE]
        del broker.desks[DEMO.id]
        with pytest.raises(LinkFailed, match="open a live account, not a demo one"):
            connector.offers(MemoryVault(connector.from_keys(pasted, False)))

    def test_the_wrong_field_is_named(self, broker):
        keys = broker.keys()
        for field, text in [
            *((name, " ") for name in keys),
            ("consumer_key", 'a"b'),
            ("consumer_key", "UNKNOWNXX"),
            ("access_token", "0123456789"),
            ("access_token_secret", keys["access_token_secret"][:40]),
            ("signature_key", keys["signature_key"][:300]),
            ("signature_key", keys["encryption_key"]),
            ("encryption_key", keys["dh_parameters"]),
            ("dh_parameters", keys["signature_key"]),
            ("dh_parameters", keys["dh_parameters"].replace("MIIB", "AAAA")),
            ("dh_parameters", keys["dh_parameters"].replace("87VX", "87VY")),
        ]:
            with pytest.raises(LinkFailed) as failure:
                connector.offers(MemoryVault(connector.from_keys({**keys, field: text}, False)))
            assert failure.value.field == field
            assert_no_secret(broker, str(failure.value))


def test_an_independent_client_signs_in_and_orders(broker, paced, monkeypatch):
    import ibind
    from ibind.oauth.oauth1a import OAuth1aConfig

    monkeypatch.setattr(ibind.IbkrClient, "_make_logger", lambda client: None)
    monkeypatch.setattr(ibind.IbkrClient, "logger", logging.getLogger("ibind"))
    config = OAuth1aConfig(
        oauth_rest_url=broker.url,
        consumer_key="TRADEHELM",
        dh_prime=f"{PRIME:x}",
        signature_key=pem("signature"),
        encryption_key=pem("encryption"),
        maintain_oauth=False,
        shutdown_oauth=False,
        **broker.grant(),
    )
    client = ibind.IbkrClient(
        DEMO.id, use_oauth=True, oauth_config=config, max_retries=0, auto_register_shutdown=False
    )
    assert client.check_health()
    client.receive_brokerage_accounts()
    conid = client.stock_conid_by_symbol("IBM").data["IBM"]
    order = ibind.OrderRequest(conid, "SELL", 10, "STP", DEMO.id, price=90, coid="theirs")
    answers = {"Percentage constraint": True, "may fill far": True}
    assert client.place_order(order, answers).data["local_order_id"] == "theirs"
    assert broker.answers == [("o163", True), ("o10331", True)]
    assert broker.floor.protection("IBM") == (10, 90)
    with pytest.raises(ibind.ExternalBrokerError, match="already registered"):
        client.place_order(order, answers)
    paced.shift(1)
    client.live_session_token = "AAAA"
    with pytest.raises(ibind.ExternalBrokerError, match="invalid signature"):
        client.tickle()
    client.close()


class TestSession:
    def test_accounts_share_one_and_see_only_their_own(self, broker, connect):
        woken = []
        demo = connect(DEMO, wake=lambda: woken.append("demo"))
        live = connect(LIVE, wake=lambda: woken.append("live"))
        assert broker.calls == []
        demo.submit(ticket("demo"))
        live.submit(ticket("live"))
        for venue, name in ((demo, "demo"), (live, "live"), (demo, "demo")):
            assert list(venue.look_up([ticket("demo"), ticket("live")])) == [name]
            assert [deal.client_id for deal in venue.history(START, [])] == [name]
        assert (broker.authority.handshakes, broker.calls.count(INIT), woken) == (1, 1, ["demo"])

    def test_it_is_kept_alive_and_comes_back_after_idling_or_a_night(self, broker, connect, paced):
        woken = []
        venue = connect(wake=lambda: woken.append(1))
        for _ in range(7):
            venue.standing([])
            paced.shift(60)
        assert (broker.calls.count("tickle"), len(woken)) == (7, 1)
        paced.shift(400)
        venue.standing([])
        assert (broker.authority.handshakes, len(woken)) == (1, 2)
        paced.shift(DAY)
        assert venue.standing([]).balance == 100_000
        assert (broker.authority.handshakes, len(woken)) == (2, 3)

    def test_an_order_survives_a_token_and_a_session_that_ended_unseen(self, broker, venue):
        venue.standing([])
        venue.instrument("IBM")
        (grant,), (login,) = broker.authority.grants.values(), broker.logins.values()
        grant.live_token, login.started = b"another", None
        assert venue.submit(ticket()).status == Status.WORKING
        assert broker.floor.received == ["a"]

    def test_it_gives_way_to_the_persons_own_app(self, broker, venue, paced):
        venue.standing([])
        broker.compete()
        for _ in range(5):
            with pytest.raises(Declined, match="signed in to trade somewhere else"):
                venue.submit(ticket())
        assert (broker.competing, broker.calls.count(INIT)) == (True, 2)
        broker.competing = False
        paced.shift(60)
        assert venue.submit(ticket()).status == Status.WORKING

    def test_a_key_that_must_compete_does_not_fight(self, broker, venue, paced):
        broker.must_compete = True
        venue.standing([])
        broker.compete()
        for _ in range(3):
            paced.shift(3600)
            with pytest.raises(Declined, match="somewhere else"):
                venue.standing([])
        assert broker.competing
        broker.competing = False
        paced.shift(1800)
        assert venue.standing([]).balance == 100_000

    def test_only_a_dead_token_is_a_revocation(self, broker, venue, vault):
        for said in ("invalid consumer", "invalid timestamp", "unheard of"):
            broker.scripted["oauth/live_session_token"] = [Reply(401, {"error": said})]
            with pytest.raises(Declined) as failure:
                venue.standing([])
            assert not isinstance(failure.value, Revoked)
        venue.standing([])
        broker.floor.revoked = True
        with pytest.raises(Revoked) as failure:
            venue.submit(ticket())
        assert_no_secret(broker, str(failure.value))
        vault.renew(vault.read(), lambda spent: broker.grant())
        assert venue.submit(ticket()).status == Status.WORKING


class TestPacing:
    def test_lists_wait_for_their_turn_and_are_fresh(self, broker, venue):
        order = sent(venue, ticket(kind="limit", price=99))
        assert report(venue, order).status == Status.WORKING
        broker.floor.set_price("IBM", 99)
        before = time.time()
        assert report(venue, order).status == Status.FILLED
        assert 5 <= time.time() - before < 6

    def test_a_429_stops_every_tenant_and_a_second_stops_them_longer(self, broker, connect, paced):
        first, other = connect(), connect(vault=MemoryVault(broker.grant()))
        broker.scripted["tickle"] = [Reply(429), Reply(429)]
        for seconds in (60, 900):
            with pytest.raises(Throttled) as failure:
                first.standing([])
            assert failure.value.seconds == seconds
            calls = len(broker.calls)
            with pytest.raises(Throttled):
                other.submit(ticket())
            assert len(broker.calls) == calls
            paced.shift(seconds)
        assert other.submit(ticket()).status == Status.WORKING


class TestContracts:
    def test_only_a_single_us_listing_is_traded(self, broker, venue):
        venue.submit(ticket("a", symbol="BRK.B"))
        venue.submit(ticket("b", symbol="IBM"))
        assert broker.floor.held == {"BRK.B": 10, "IBM": 10}
        for symbol, cause in [
            ("TWIN", r"ambiguous.*on NYSE.*on PINK"),
            ("NONE", "no US stock"),
            ("IBM,SPY", "not the ticker"),
        ]:
            with pytest.raises(NoSuchSymbol, match=cause):
                venue.instrument(symbol)

    def test_other_holdings_have_other_names_and_all_is_in_the_base_currency(self, broker, connect):
        venue = connect(LIVE)
        for symbol, quantity in [("BRK.B", 10), ("IBM.MEXI", 3), ("IBM.CALL", -1), ("SPY", 1)]:
            broker.live_floor.manual_trade(symbol, quantity)
        broker.live_floor.manual_trade("SPY", -1)
        dollar, peso = Decimal("0.8"), Decimal("0.04")
        assert venue.instrument("IBM").rate == dollar
        assert venue.standing([]).holdings == [
            Holding("BRK.B", 10, 400, dollar),
            Holding("STK:105", 3, 1800, peso),
            Holding("OPT:106", -1, 200, dollar),
        ]
        assert [(d.symbol, d.price, d.fee, d.client_id) for d in venue.history(START, [])[:3]] == [
            ("BRK.B", 400, dollar, ""),
            ("STK:105", 1800, peso, ""),
            ("OPT:106", 200, dollar, ""),
        ]

    def test_what_is_available_leaves_out_margin(self, broker, venue):
        broker.floor.manual_trade("IBM", 400)
        assert venue.standing([])[:3] == (59_998, 99_998, 59_998)
        broker.floor.manual_trade("IBM", 800)
        assert venue.standing([])[:3] == (-20_006, 99_994, 0)


class TestPlacing:
    def test_a_question_off_the_list_is_declined_with_its_text(self, broker, venue):
        broker.questions = [("o354", "No market data."), ("o2137", "<b>Cross</b>\n side?")]
        refusal = venue.submit(ticket())
        assert refusal.status == Status.REJECTED
        assert refusal.cause.endswith("declined: Cross side?")
        assert (broker.answers, broker.floor.orders) == ([("o354", True), ("o2137", False)], [])

    def test_a_question_without_an_id_or_an_end_is_declined(self, broker, venue):
        broker.scripted[ORDERS] = [[{"id": "1", "message": ["Sure?"]}]]
        assert venue.submit(ticket("a")).status == Status.REJECTED
        broker.questions = [("o354", "No market data.")] * 30
        assert venue.submit(ticket("b")).status == Status.REJECTED
        assert broker.floor.orders == []

    def test_precautions_stop_entries_and_not_exits(self, venue):
        for order, status in [
            (ticket("a", quantity=600), Status.REJECTED),
            (ticket("b", "sell", 600, reduces=True), Status.WORKING),
            (ticket("c", kind="limit", price=110), Status.REJECTED),
            (ticket("d", kind="limit", price=90), Status.WORKING),
            (ticket("e", "sell", kind="stop", price=110), Status.REJECTED),
            (ticket("f", "sell", kind="stop", price=90), Status.WORKING),
        ]:
            assert venue.submit(order).status == status, order

    def test_threads_do_not_lose_each_others_questions(self, broker, connect):
        venues = [connect(DEMO), connect(LIVE)] * 2
        threads = [
            threading.Thread(target=v.submit, args=[ticket(f"t{n}", kind="stop", price=110)])
            for n, v in enumerate(venues)
        ]
        # Threads that shift one clock would bunch up.
        broker._recent = type(broker._recent)(maxlen=0)
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert sorted(order["cOID"] for order in broker.placed) == ["t0", "t1", "t2", "t3"]

    def test_an_error_is_a_refusal_but_a_used_id_means_that_the_order_exists(self, broker, venue):
        refusal = venue.submit(ticket(kind="limit", price="99.999"))
        assert (refusal.status, "minimum price" in refusal.cause) == (Status.REJECTED, True)
        venue.submit(ticket())
        assert venue.submit(ticket()).status == Status.WORKING
        assert broker.floor.held["IBM"] == 10

    def test_an_unclear_reply_leaves_the_order_unknown(self, broker, venue):
        for reply in (Reply(503), Reply(200, "<p>"), [], {}, [1], {"error": "Timeout"}, None):
            broker.scripted[ORDERS] = [reply]
            with pytest.raises(VenueError) as failure:
                venue.submit(ticket())
            assert not isinstance(failure.value, Declined)
        assert broker.calls.count(ORDERS) == 7

    def test_a_failure_before_the_order_leaves_is_certain(self, broker, venue):
        for path in ("oauth/live_session_token", "trsrv/stocks", "tickle"):
            broker.scripted[path] = [None]
            with pytest.raises(Declined):
                venue.submit(ticket())
        assert broker.floor.received == []


class TestFollowing:
    def test_an_order_whose_reply_was_lost_is_found_even_the_next_day(self, broker, connect, paced):
        venue, order = connect(), ticket()
        broker.floor.faults.append("lost_reply")
        with pytest.raises(VenueError):
            venue.submit(order)
        assert report(venue, order)[:2] == (Status.FILLED, 10)
        paced.shift(DAY)
        venue = connect()
        assert [deal.client_id for deal in venue.history(START, [])] == ["a"]
        assert report(venue, order)[:2] == (Status.FILLED, 10)
        assert broker.floor.received == ["a"]

    def test_lagging_partial_and_rejected_orders(self, broker, venue):
        broker.floor.faults.extend(["lag", "partial", "reject_later"])
        orders = [sent(venue, ticket(name)) for name in "abc"]

        def states():
            return {name: each[:2] for name, each in venue.look_up(orders).items()}

        assert states() == {"b": (Status.WORKING, 5), "c": (Status.WORKING, 0)}
        venue.cancel(orders[1])
        venue.cancel(orders[1])
        broker.floor.settle()
        assert list(states().values()) == [("filled", 10), ("cancelled", 5), ("rejected", 0)]

    def test_a_pair_rests_until_one_fills(self, broker, venue):
        order = sent(venue, protect(stop_loss=90, take_profit=120))
        assert [(o["orderType"], o["tif"], o["price"]) for o in broker.placed] == [
            ("STP", "GTC", 90),
            ("LMT", "GTC", 120),
        ]
        assert report(venue, order).status == Status.WORKING
        broker.floor.set_price("IBM", 121)
        assert report(venue, order)[:2] == (Status.FILLED, 10)
        (deal,) = venue.history(START, [])
        assert (deal.client_id, deal.level, deal.price) == ("p", "take_profit", 121)
        assert broker.floor.open_orders == []

    def test_a_pair_is_cancelled_from_the_ticket_alone(self, broker, venue):
        order = protect(stop_loss=90, take_profit=120)
        venue.submit(order)
        venue.cancel(order)
        assert broker.floor.open_orders == []
        assert report(venue, order).status == Status.CANCELLED

    def test_the_survivor_of_a_pair_is_cancelled(self, broker, venue):
        order = sent(venue, protect(stop_loss=90, take_profit=120))
        broker.floor.cancel_alone(broker.floor.orders[0])
        assert report(venue, order).status == Status.WORKING
        assert broker.floor.open_orders == []
        assert report(venue, order).status == Status.CANCELLED

    @pytest.mark.parametrize("levels", [{}, {"take_profit": "1200.5"}])
    def test_a_stop_that_a_person_moved_is_ended_so_that_it_is_put_back(
        self, broker, venue, levels
    ):
        order = sent(venue, protect(stop_loss="90.1", **levels))
        report(venue, order)
        assert len(broker.floor.open_orders) == 1 + len(levels)
        broker.floor.orders[0].price = Decimal(50)
        report(venue, order)
        assert (report(venue, order).status, broker.floor.open_orders) == (Status.CANCELLED, [])

    def test_half_a_pair_is_not_left_resting(self, broker, venue):
        broker.refuse_second_leg = True
        order = sent(venue, protect(stop_loss=90, take_profit=120))
        assert [each.status for each in broker.floor.orders] == ["cancelled"]
        assert report(venue, order).status == Status.REJECTED

    @pytest.mark.parametrize("has_tickets", [True, False])
    def test_half_a_pair_that_is_listed_late_is_still_cancelled(
        self, broker, venue, paced, has_tickets
    ):
        broker.refuse_second_leg = True
        broker.floor.faults.append("lag")
        assert venue.submit(protect(stop_loss=90, take_profit=120)).status == Status.REJECTED
        assert broker.floor.protection("IBM") == (10, 90)
        paced.shift(15)
        broker.floor.settle()
        venue.look_up([ticket("other")]) if has_tickets else venue.standing([])
        assert broker.floor.open_orders == []
        paced.shift(180)
        venue.standing([])
        lists = broker.calls.count("iserver/account/orders")
        paced.shift(60)
        venue.standing([])
        assert broker.calls.count("iserver/account/orders") == lists

    def test_a_pair_whose_stop_has_vanished_does_not_go_on_working(self, broker, venue, paced):
        order = sent(venue, protect(stop_loss=90, take_profit=120))
        broker.floor.cancel_alone(broker.floor.orders[0])
        broker.desks[DEMO.id].forget_ended()
        paced.shift(121)
        report(venue, order)
        assert broker.floor.open_orders == []
        assert report(venue, order).status == Status.CANCELLED

    def test_a_stop_outlives_the_night_and_one_forgotten_has_ended(self, broker, venue, paced):
        order = sent(venue, protect(stop_loss=90))
        paced.shift(DAY)
        assert report(venue, order).status == Status.WORKING
        broker.floor.fill(broker.floor.orders[0], Decimal(4))
        broker.floor.split("IBM", 2)
        paced.shift(DAY)
        assert report(venue, order)[:2] == (Status.CANCELLED, 4)


class TestHistory:
    def test_a_deal_waits_for_its_commission_and_keeps_its_id(self, broker, venue):
        venue.submit(ticket(quantity=300))
        (fill,) = broker.floor.fills
        row = broker.desks[DEMO.id].trade(fill)
        row["commission"] = ""
        assert venue.history(START, []) == []
        row["commission"] = "1.50"
        (deal,) = venue.history(START, [])
        assert (deal.side, deal.quantity, deal.price, deal.fee) == ("buy", 300, 100, Decimal("1.5"))
        assert str(fill.id) in deal.id
        row["execution_id"] = row["execution_id"][:-1] + "2"
        assert venue.history(START, []) == [deal]
        assert venue.history(deal.time + timedelta(seconds=1), []) == []

    def test_a_deal_without_a_commission_comes_before_it_is_a_difference(
        self, broker, venue, paced
    ):
        venue.submit(ticket())
        broker.desks[DEMO.id].trade(broker.floor.fills[0])["commission"] = ""
        paced.shift(PATIENCE / 2)
        assert [(deal.quantity, deal.fee) for deal in venue.history(START, [])] == [(10, 0)]

    def test_symbols_take_turns_for_dividends_and_transfers(self, broker, connect, paced):
        venue, symbols = connect(), ["IBM", "AAPL", "OPT:106"]
        for _ in range(2):
            broker.floor.pay("dividend", "12.5", "AAPL")
        broker.floor.events.append(FloorEvent(1, "transfer", Decimal(0), "IBM", Decimal(-7)))
        dividends = venue.history(START, symbols)
        assert [each[2:5] for each in dividends] == [("dividend", Decimal("12.5"), "AAPL")] * 2
        connect().history(START, symbols)
        assert broker.calls.count("pa/transactions") == 1
        paced.shift(905)
        (transfer,) = venue.history(datetime.now(UTC), symbols)
        assert transfer[2:6] == ("transfer", 0, "IBM", -7)
        paced.shift(DAY)
        again = venue.history(datetime.now(UTC), symbols)
        assert len({each.id for each in (*dividends, *again)}) == len(again) == 2

    def test_deals_do_not_depend_on_the_statement(self, broker, venue, caplog):
        broker.floor.manual_trade("IBM", 5)
        broker.scripted["pa/transactions"] = [Reply(500)]
        assert [deal.quantity for deal in venue.history(START, ["IBM"])] == [5]
        assert "were not read" in caplog.text


class TestBars:
    def test_minutes_are_paged_across_a_weekend_without_a_gap(self, broker, venue):
        opens = datetime(2026, 2, 26, 14, 30, tzinfo=UTC)
        sessions = [opens + days * DAY for days in (0, 1, 4, 5, 6)]
        minutes = [each + timedelta(minutes=n) for each in sessions for n in range(390)]
        bars = venue.bars("IBM", "1m", opens, START)
        assert [bar.start for bar in bars] == [each for each in minutes if each <= START]
        assert broker.calls.count("iserver/marketdata/history") > 2
        assert [bar.start for bar in venue.bars("IBM", "1m", opens, minutes[9])] == minutes[:10]

    def test_hours_start_with_the_session_on_both_sides_of_a_clock_change(
        self, broker, venue, paced
    ):
        for minutes, price in ((1, 105), (10, 95), (10, 101)):
            paced.shift(60 * minutes)
            broker.floor.set_price("IBM", price)
        paced.shift(6 * DAY)
        bars = venue.bars("IBM", "1h", START.replace(hour=0), datetime.now(UTC))
        assert bars[0] == (START - timedelta(minutes=30), 100, 105, 95, 101, 6000)
        assert (bars[6].start, bars[6].volume) == (START + timedelta(hours=5.5), 3000)
        assert bars[21].start == datetime(2026, 3, 9, 13, 30, tzinfo=UTC)
        assert {bar.start.minute for bar in bars} == {30}

    def test_days_start_at_midnight(self, venue):
        bars = venue.bars("IBM", "1d", datetime(2026, 3, 2, tzinfo=UTC), START)
        assert [bar.start for bar in bars] == [datetime(2026, 3, d, tzinfo=UTC) for d in (2, 3, 4)]
