"""Units, positions, levels, history and bars. All prices are synthetic."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal as D

import pytest

from brokers.core.instruments import Abilities, Instrument, Netting
from brokers.venues.ctrader import link
from brokers.venues.ctrader.schema import make, name_of, pack
from brokers.venues.errors import Declined, NoSuchSymbol, Throttled, VenueError
from brokers.venues.messages import Candle, Holding
from tests.brokers.standins.base import MemoryVault
from tests.brokers.standins.ctrader_account import Error, ms
from tests.brokers.standins.ctrader_desk import BOOK, OTHER_BOOK, eventually, opened, ticket


@pytest.fixture
def desk(paced, monkeypatch, request):
    with opened(monkeypatch, netted=getattr(request, "param", False)) as desk:
        yield desk


netted = pytest.mark.parametrize("desk", [True], indirect=True, ids=["netted"])
both_kinds = pytest.mark.parametrize("desk", [False, True], indirect=True, ids=["hedged", "netted"])


def test_each_symbol_has_its_own_lot_step_and_tick(desk):
    assert desk.venue.instrument("XAUUSD") == Instrument(
        *("XAUUSD", "USD", D(1), D("0.01")),
        min_quantity=D(1),
        max_quantity=D(10_000),
        lot_size=D(100),
        hours=((61_200, 493_200),),
        zone="America/New_York",
    )
    for symbol, lots, volume in (("EURUSD", "0.01", 100_000), ("XAUUSD", "0.01", 100)):
        desk.send(quantity=D(lots) * desk.venue.instrument(symbol).lot_size, symbol=symbol)
        assert desk.last("NewOrderReq").volume == volume
    desk.send(quantity="0.3", symbol="DE40")
    assert desk.floor.held == {"EURUSD": 1000, "XAUUSD": 1, "DE40": D("0.3")}
    assert "steps of 1000 units" in desk.venue.submit(ticket(quantity=1500)).cause
    with pytest.raises(NoSuchSymbol, match="nearest is EURUSD"):
        desk.venue.instrument("eur/usd")


def test_rates_follow_the_chain_in_either_direction(desk):
    rates = {name: desk.venue.instrument(name).rate for name in ("DE40", "GBPJPY", "GBPNOK")}
    assert rates == pytest.approx({"DE40": D("1.1"), "GBPJPY": D("0.00625"), "GBPNOK": D("0.1")})
    desk.floor.spread = D(2)
    desk.floor.set_price("USDJPY", 199)
    desk.held()
    assert desk.venue.instrument("GBPJPY").rate == D("0.005")


def test_a_currency_that_cannot_be_converted_costs_only_its_own_symbol(desk):
    desk.floor.chain = lambda source, target: []
    with pytest.raises(NoSuchSymbol, match="convert NOK into USD"):
        desk.venue.instrument("EURNOK")
    assert desk.venue.instrument("EURUSD").rate == 1


def test_standing_is_in_the_accounts_currency(desk):
    desk.send("sell", 3000, symbol="GBPJPY")
    desk.floor.set_price("GBPJPY", 192)
    standing = desk.venue.standing([])
    # 3,000 x 8 yen at 160 a dollar. The margin is a thirtieth of 3,000 x 192 yen.
    assert standing[:3] == (100_000, 100_150, 100_030)
    assert standing.holdings == [Holding("GBPJPY", -3000, 192, D("0.00625"), BOOK, 100_000)]
    assert standing.abilities == Abilities(Netting.HEDGED, levels_on_position=True)
    in_euros = desk.connect(desk.standin.second_account_id)
    desk.standin.second_floor.pay("transfer", "0.12345678")
    assert in_euros.standing([]).balance == D("100000.12345678")
    assert in_euros.instrument("XAUUSD").rate == 1 / D("1.1")


def test_equity_keeps_a_position_that_closes_while_it_is_read(desk):
    desk.send()
    desk.floor.set_price("EURUSD", "1.2")
    [position] = desk.floor.open_positions
    desk.standin.before["GetPositionUnrealizedPnLReq"] = lambda: desk.floor.close(position)
    assert desk.venue.standing([])[:4] == (100_400, 100_400, 100_400, [])


def test_what_cannot_trade_says_why(desk):
    for traits, cause in (
        ({"accountType": 2}, "spread-betting"),
        ({"accountType": 9}, "Only hedged and netted"),
        ({"isLimitedRisk": True}, "limited-risk"),
        ({"accessRights": 2}, "read-only"),
    ):
        desk.standin.account.traits = traits
        assert cause in desk.venue.standing([]).abilities.barred
    desk.standin.account.traits = {}
    viewer = desk.connect(desk.standin.live_account_id, MemoryVault(desk.standin.grant(False)))
    assert "read-only" in viewer.standing([]).abilities.barred


def test_close_only_bars_entries_and_not_exits(desk):
    desk.send()
    desk.floor.listed["EURUSD"].mode = 3
    desk.standin.push(desk.standin.account, "SymbolChangedEvent", symbolId=[1])
    desk.held()
    assert "EURUSD close-only" in desk.venue.instrument("EURUSD").barred
    desk.standin.account.traits = {"accessRights": 1}
    assert desk.venue.standing([]).abilities.barred == ""
    assert "account close-only" in desk.venue.instrument("XAUUSD").barred
    assert desk.report(desk.send("sell", reduces=True)).status == "filled"


def test_each_book_has_one_position_on_a_hedged_account(desk):
    resting = desk.send(kind="limit", price="1.05", quantity=1000)
    desk.send()
    desk.send(quantity=2000)
    desk.send("sell", owner=OTHER_BOOK)
    desk.floor.manual_trade("EURUSD", 1000)
    desk.floor.set_price("EURUSD", "1.05")
    assert desk.report(resting)[:2] == ("filled", 1000)
    leaving = desk.send("sell", 3000, reduces=True)
    assert len(desk.floor.open_positions) == 3
    assert desk.held() == {
        ("EURUSD", BOOK): 4000,
        ("EURUSD", OTHER_BOOK): -4000,
        ("EURUSD", ""): 1000,
    }
    deals = desk.history(desk.connect())
    assert [each.owner for each in deals] == [BOOK, BOOK, OTHER_BOOK, "", BOOK, BOOK]
    assert (deals[3].client_id, deals[5].client_id) == ("", leaving.client_id)


@netted
def test_a_netted_position_is_shared_and_its_stop_is_the_last_books(desk):
    desk.floor.manual_trade("EURUSD", 1000)
    desk.send(stop_loss="1.09")
    assert desk.venue.standing([]).abilities.netting == Netting.NETTED
    assert desk.held() == {("EURUSD", ""): 5000}
    desk.floor.set_price("EURUSD", "1.08")
    stopped = desk.history()[-1]
    assert (stopped.level, stopped.owner, stopped.quantity) == ("stop_loss", BOOK, 5000)


@both_kinds
def test_an_exit_never_opens_a_position(desk):
    desk.send(stop_loss="1.09")
    desk.standin.before["NewOrderReq"] = lambda: desk.floor.set_price("EURUSD", "1.08")
    crossed = desk.venue.submit(ticket("sell", reduces=True))
    assert (crossed.status, crossed.cause) == ("rejected", "cTrader says POSITION_NOT_FOUND")
    assert "no longer open" in desk.venue.submit(ticket("sell", reduces=True)).cause
    desk.send(quantity=1000)
    assert desk.report(desk.send("sell", reduces=True))[:2] == ("cancelled", 1000)
    assert desk.floor.open_positions == []


@both_kinds
def test_a_resting_exit_goes_when_its_position_shrinks(desk):
    desk.send()
    resting = desk.send("sell", kind="limit", price="1.2", reduces=True)
    assert desk.report(resting).status == "working"
    desk.floor.close(desk.floor.open_positions[0], 3000)
    desk.report(resting)
    desk.floor.set_price("EURUSD", "1.2")
    assert desk.report(resting).status == "cancelled"
    assert desk.floor.held["EURUSD"] == 1000


@pytest.mark.parametrize(
    ("symbol", "side", "spread", "stop", "target", "distances"),
    [
        ("EURUSD", "buy", "0.00002", "1.095", "1.11", (502, 998)),
        ("USDJPY", "sell", "0.004", "160.5", "159.001", (50_000, 99_900)),
        ("XAUUSD", "buy", "0.304", "1990", "2020", (1_030_000, 1_970_000)),
    ],
)
def test_a_market_entry_has_relative_levels(desk, symbol, side, spread, stop, target, distances):
    desk.floor.spread = D(spread)
    desk.send(side, 1000, symbol=symbol, stop_loss=stop, take_profit=target)
    sent = desk.last("NewOrderReq")
    assert (sent.relativeStopLoss, sent.relativeTakeProfit) == distances


def test_an_entry_whose_stop_has_been_passed_is_not_sent(desk):
    desk.floor.set_price("EURUSD", "1.08")
    assert "already reached the stop" in desk.venue.submit(ticket(stop_loss="1.09")).cause
    assert desk.floor.received == []


def test_levels_are_set_replaced_and_removed(desk):
    assert desk.venue.submit(ticket("sell", kind="protect", stop_loss=1)).status == "rejected"
    desk.send()
    first = desk.send("sell", kind="protect", stop_loss="1.09", take_profit="1.2")
    second = desk.send("sell", kind="protect", stop_loss="1.095")
    assert [desk.report(each).status for each in (first, second)] == ["cancelled", "working"]
    assert desk.floor.open_positions[0].target is None
    assert "BAD_STOPS" in desk.venue.submit(ticket("sell", kind="protect", stop_loss=2)).cause
    desk.venue.cancel(first)
    desk.send("sell", 1000, reduces=True)
    assert desk.floor.protection("EURUSD") == (3000, D("1.095"))
    desk.venue.cancel(second)
    assert desk.floor.protection("EURUSD") is None


@pytest.mark.parametrize(("price", "level"), [("1.05", "stop_loss"), ("1.13", "take_profit")])
def test_a_level_is_found_after_a_restart_and_is_not_the_entry(desk, price, level):
    entry = desk.send(stop_loss="1.09", take_profit="1.12")
    desk.floor.set_price("EURUSD", price)
    restarted = desk.connect()
    deal = desk.history(restarted)[-1]
    assert (deal.level, deal.owner, deal.client_id, deal.price) == (level, BOOK, "", D(price))
    found = restarted.look_up([entry._replace(reference="")])[entry.client_id]
    assert found.reference == entry.reference


@pytest.mark.parametrize(("fault", "held"), [("lost_reply", 4000), ("lost_request", 0)])
def test_a_dropped_connection_leaves_the_order_unknown(desk, fault, held):
    desk.floor.faults.append(fault)
    sent = ticket()
    with pytest.raises(VenueError) as raised:
        desk.venue.submit(sent)
    assert not isinstance(raised.value, Declined)
    assert getattr(desk.report(sent), "filled", 0) == desk.floor.held["EURUSD"] == held
    assert desk.floor.received == [sent.client_id]


def test_no_reply_and_doubtful_errors_are_unknown(desk, monkeypatch):
    def pack_and_lose_patience(message, message_id):
        if name_of(message) == "NewOrderReq":
            monkeypatch.setattr(link, "TIMEOUT_SECONDS", 0.05)
        return pack(message, message_id)

    desk.send()
    for code in ("CANT_ROUTE_REQUEST", "TIMEOUT_ERROR", "NEVER_HEARD_OF", None):
        if code:
            desk.fail_once("NewOrderReq", Error(code))
        else:
            desk.standin.before["NewOrderReq"] = lambda: True
            monkeypatch.setattr(link, "pack", pack_and_lose_patience)
        with pytest.raises(VenueError, match=code or "in time") as raised:
            desk.venue.submit(ticket())
        assert not isinstance(raised.value, Declined)
    eventually(lambda: desk.standin.counts["NewOrderReq"] == 5)


def test_refusals_give_the_brokers_reason(desk):
    assert "NOT_ENOUGH_MONEY" in desk.venue.submit(ticket(quantity=9_000_000)).cause
    desk.floor.faults.extend(["throttle", "reject_later"])
    with pytest.raises(Throttled):
        desk.venue.submit(ticket())
    accepted = desk.send()
    desk.floor.settle()
    assert desk.report(accepted)[:3] == ("rejected", 0, "cTrader says NO_QUOTES")
    desk.standin.account.market_closed = True
    assert "MARKET_CLOSED" in desk.venue.submit(ticket()).cause


def test_the_stand_in_executes_a_duplicate_id(desk):
    desk.venue.submit(desk.send())
    assert desk.floor.held["EURUSD"] == 8000


def test_partial_late_and_lagging_fills(desk):
    desk.floor.faults.extend(["partial", "late", "lag"])
    partial, late, lagging = desk.send(), desk.send(), desk.send()
    assert desk.report(partial)[:2] == ("working", 2000)
    assert desk.report(late)[:2] == ("filled", 4000)
    assert desk.report(lagging) is None
    assert [each.quantity for each in desk.history()] == [2000]
    for _ in range(2):
        desk.venue.cancel(partial)
    desk.floor.settle()
    assert desk.report(partial)[:2] == ("cancelled", 2000)
    assert [each.client_id for each in desk.history()] == desk.floor.received


def test_a_deal_waits_for_its_order_and_a_failed_one_is_no_deal(desk):
    order = desk.floor.manual_trade("EURUSD", 1000)
    failed = make("Deal")
    failed.CopyFrom(desk.standin.account.deal(desk.floor.fills[0]))
    failed.dealId, failed.dealStatus = 1, 4
    desk.standin.account.failed_deals.append(failed)
    order.hidden = True
    assert desk.history() == []
    desk.floor.settle()
    assert [each.id for each in desk.history()] == [f"deal-{desk.floor.fills[0].id}"]


def test_fees_swaps_and_cash_flow_add_up_to_the_balance(desk):
    desk.floor.commission = D("0.001")
    desk.send(symbol="GBPJPY")
    assert len(desk.history()) == 1
    desk.floor.pay("swap", "-3", "GBPJPY")
    for kind, amount in (("transfer", -500), ("dividend", 7), ("fee", -10)):
        desk.floor.pay(kind, amount)
    desk.floor.set_price("GBPJPY", 208)
    desk.floor.close(desk.floor.open_positions[0])
    events = desk.history()
    cash = {each.kind: each.amount for each in events if hasattr(each, "kind")}
    assert cash == {"transfer": -500, "dividend": 7, "fee": -10, "swap": -3}
    swap, closing = events[-2:]
    assert (swap.kind, swap.owner, swap.symbol, swap.time) == ("swap", BOOK, "GBPJPY", closing.time)
    assert (closing.owner, closing.client_id, closing.rate) == (BOOK, "", D("0.00625"))
    assert [each.fee for each in events if hasattr(each, "fee")] == [5, D("5.2")]
    assert desk.venue.standing([]).balance == 100_000 - 506 - D("10.2") + 4000 * 8 // 160


def test_history_spans_weeks_and_pages(desk, paced):
    desk.standin.account.page_size = 4
    for _ in range(10):
        desk.floor.manual_trade("EURUSD", 1000)
        paced.shift(timedelta(days=1))
    desk.floor.listed["EURUSD"].archived = True
    deals = desk.history()
    assert [each.id for each in deals] == [f"deal-{each.id}" for each in desk.floor.fills]
    assert {(each.symbol, each.rate) for each in deals} == {("EURUSD", 1)}
    for _ in range(5):
        desk.floor.manual_trade("USDJPY", 1000)
    with pytest.raises(VenueError, match="more history in one instant"):
        desk.history()


def test_a_routine_reconciliation_makes_four_requests(desk):
    desk.send()
    for _ in range(2):
        desk.standin.requests.clear()
        desk.history(), desk.held(), desk.venue.instrument("EURUSD")
    assert len(desk.standin.requests) == 4


def test_long_bars_start_on_utc_boundaries(desk, paced):
    day = datetime(2026, 6, 2, tzinfo=UTC)
    for hour, price in ((-0.5, 2001), (1, 2030), (3.5, 1990), (23.5, 2005), (24.5, 2010)):
        paced.move_to(day + timedelta(hours=hour))
        desk.floor.set_price("XAUUSD", price)
    desk.standin.account.page_size = 10
    desk.standin.account.quiet = {ms(day) // 1000 + 7200}
    now, tomorrow = datetime.now(UTC), day + timedelta(days=1)
    assert desk.venue.bars("XAUUSD", "1d", day - timedelta(hours=5), now) == [
        Candle(day, 2001, 2030, 1990, 2005, 230),
        Candle(tomorrow, 2005, 2010, 2005, 2010, 10),
    ]
    assert desk.venue.bars("XAUUSD", "4h", day, day) == [Candle(day, 2001, 2030, 1990, 1990, 30)]
    hours = desk.venue.bars("XAUUSD", "1h", day, day + timedelta(hours=3))
    assert [each.start.hour for each in hours] == [0, 1, 3]
    with pytest.raises(Declined, match="no 2h bars"):
        desk.venue.bars("XAUUSD", "2h", day, now)


@pytest.mark.parametrize(("closed", "count"), [(False, 1201), (True, 1200)])
def test_a_spot_stands_for_the_forming_bar_while_the_market_is_open(desk, closed, count):
    desk.standin.account.lists_forming_bar, desk.standin.account.market_closed = False, closed
    now = datetime.now(UTC)
    bars = desk.venue.bars("USDJPY", "1m", now.replace(second=0) - timedelta(hours=20), now)
    assert (len(bars), bars[-1].close) == (count, 160)
