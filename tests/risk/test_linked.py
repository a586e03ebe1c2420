"""The kernel's own rules for accounts at real brokers."""

from datetime import datetime
from decimal import Decimal as D

import pytest

from accounts.errors import Conflict, Invalid
from brokers.core.intents import Intent
from brokers.linked.broker import LinkedBroker
from brokers.linked.vault import StoredVault
from brokers.models import Position
from brokers.venues.ctrader import tokens
from risk import manual
from risk.admission import propose
from risk.linked.actions import allow_real_money, unlink_account
from risk.linked.differences import resolve_difference
from risk.linked.tending import tend
from tests.brokers.desks import another, ask
from tests.furnished import contents
from tests.linked import LinkedTrader, link
from tests.races import at_once
from tests.trading import WIDE


def test_an_agent_trades_on_the_brokers_bars_and_hears_of_its_fill(at):
    desk = at("alpaca")
    signals = ({"action": "buy", "stop_loss": 180.004}, None, "sell")
    trader = another(desk, *signals, sizing="percent").work().play(1)
    # 95% of 20,000, less room for a fee of 0.1%, at 200, in whole shares.
    assert (desk.floor.held["IBM"], desk.floor.protection("IBM")) == (94, (94, 180))
    desk.floor.set_price("IBM", 201)
    assert trader.play(2).list("trades", "pnl") == [94]
    trader.verify()


def test_a_position_in_another_currency_is_converted_and_limited_in_lots(at):
    desk = at("ctrader")
    desk.floor.commission = 0
    trader = another(desk, symbols=["USDJPY"], limits={"max_quantity": {"USDJPY": 0.1}})
    assert ask(trader, "USDJPY", "buy", 11_000).reason.startswith("max_quantity")
    # Down to the step of 1,000. That is 1,600,000 yen, or 10,000 dollars.
    assert ask(trader, "USDJPY", "buy", 10_999).order.notional == 10_000
    desk.floor.set_price("USDJPY", 200)
    desk.pass_time(80)
    # 40 yen on each of 10,000, at 200 yen to the dollar.
    assert trader.standing["equity"] == 22_000
    ask(trader, "USDJPY", "sell")
    assert (trader.list("trades", "pnl"), trader.book.cash) == ([2_000], 22_000)
    assert desk.floor.balance == 102_000
    trader.verify()


@pytest.mark.parametrize(
    ("name", "action", "quantity", "fields", "reason"),
    [
        ("ctrader", "buy", 999, {}, "the smallest order in EURUSD is 1000 units (0.01 lots)"),
        ("alpaca", "short", "1.5", {}, "a fraction of a share can only be bought or sold"),
        ("alpaca", "buy", "1.5", {"stop_loss": D(1)}, "can have no stop or target"),
        ("binance-spot", "short", "0.04", {}, "BTC/USDT cannot be sold short here"),
        ("binance-spot", "buy", "0.00002", {}, "must be worth at least"),
    ],
)
def test_what_a_broker_cannot_do_is_refused_unsent(at, name, action, quantity, fields, reason):
    desk = at(name)
    decision = ask(desk, desk.symbol, action, quantity, **fields)
    assert (decision.verdict, desk.floor.received) == ("refused", [])
    assert reason in decision.reason


@pytest.mark.parametrize(("name", "verdict"), [("alpaca", "refused"), ("ctrader", "cleared")])
def test_one_book_owns_a_symbol_only_where_the_broker_nets(at, name, verdict):
    desk = at(name)
    desk.trade("buy")
    second = another(desk)
    assert ask(second, desk.symbol, "short", desk.quantity).verdict == verdict
    desk.trade("sell")
    assert desk.held_at_the_broker() == (-desk.quantity if verdict == "cleared" else 0)
    desk.check_books()


def test_a_sale_by_hand_of_an_agents_shares_closes_its_position_and_opens_no_short(at):
    desk = at("ibkr")
    desk.trade("buy", stop_loss=desk.level(0.9))
    desk.floor.manual_trade(desk.symbol, -desk.quantity / 2)
    desk.pass_time()
    assert desk.list("trades", "exit_reason") == ["manual"]
    assert desk.stop_at_the_broker() == (desk.quantity / 2, desk.level(0.9))
    desk.trade("sell")
    assert desk.held_at_the_broker() == 0
    desk.check_books()


def test_splits_dividends_and_transfers_are_booked_once_and_a_transfer_is_no_gain(at, database):
    desk = at("alpaca")
    desk.trade("buy", stop_loss=D(180))
    desk.floor.pay("dividend", 15, "IBM")
    desk.floor.pay("transfer", -50_000)
    desk.floor.split("IBM", 4)
    desk.pass_time(80)
    assert (desk.held(), desk.stop_at_the_broker()) == (40, (40, 45))
    assert (desk.standing["equity"], desk.standing["breaker"]) == (20_015, "")
    account = desk.person.get(desk.account_path)
    assert (account["equity"], account["deposit"]) == (50_015, 50_000)

    before = contents(database, desk.person.workspace_id)
    desk.send()
    assert contents(database, desk.person.workspace_id) == before
    desk.trade("sell")
    assert desk.list("trades", "pnl") == [15]
    desk.verify()


@pytest.mark.parametrize(("name", "kind"), [("binance-perpetual", "funding"), ("ctrader", "swap")])
def test_funding_and_swaps_count_in_the_trade(at, name, kind):
    desk = at(name)
    desk.trade("buy")
    desk.floor.pay(kind, -7, desk.symbol)
    desk.pass_time(80)
    desk.trade("sell")
    fees = sum(desk.list("fills", "fee"))
    assert desk.list("trades", "pnl") == [pytest.approx(-7 - fees)]
    desk.verify()


def test_a_fee_in_the_coin_leaves_the_agent_only_what_it_can_sell(at):
    desk = at("binance-spot")
    ask(desk, desk.symbol, "buy", "0.01234")
    # 0.1% less is 0.01232766, and the step is 0.00001.
    assert (desk.held(), desk.held(external=True)) == (D("0.01232"), D("0.00000766"))
    desk.trade("sell")
    assert desk.held() == 0
    desk.check_books()


def test_what_was_held_before_linking_is_external_and_is_not_flattened(at, owner):
    desk = at("alpaca")
    desk.stand_in.accounts["live"].floor.manual_trade("AAPL", 3)
    desk.clock.shift(10)
    path = f"/api/broker-accounts/{link(owner, desk.stand_in, live=True)['id']}"
    desk.pass_time()
    [position] = owner.get(f"{path}/positions")["results"]
    assert (position["quantity"], owner.get(f"{path}/fills")["results"]) == (3, [])
    assert owner.post(f"/api/positions/{position['id']}/close").status_code == 409
    desk.trade("buy", stop_loss=D(180))
    assert owner.post("/api/workspace/kill", {"flatten": True}).status_code == 204
    desk.pass_time()
    assert owner.get(f"{path}/orders")["results"] == []
    assert (desk.held_at_the_broker(), desk.stop_at_the_broker()) == (0, None)
    desk.verify()


def test_flattening_goes_on_until_a_late_entry_is_closed_too(at, owner):
    desk = at("binance-perpetual")
    desk.floor.faults.extend(["late", "reject_later"])
    desk.trade("buy")
    owner.create(f"{desk.path}/kill", {"flatten": True})
    for _ in range(3):
        desk.settle()
    assert desk.list("orders", "status") == ["filled", "rejected", "filled"]
    assert (desk.held_at_the_broker(), desk.book.flattening) == (0, "")


def test_a_stop_that_the_broker_has_lost_stops_looking_held_and_is_replaced(at, monkeypatch):
    desk = at("binance-perpetual")
    desk.trade("buy", stop_loss=desk.level(0.9))

    def stops(field):
        return [value for kind, value in desk.list("orders", "kind", field) if kind == "protect"]

    [lost], look_up = stops("client_id"), LinkedBroker.look_up
    desk.floor.cancel(desk.floor.open_orders[0])
    monkeypatch.setattr(
        LinkedBroker,
        "look_up",
        lambda self, asked: look_up(self, [r for r in asked if r[0] != lost]),
    )
    statuses = []
    for seconds in (20, 60, 600):
        desk.pass_time(seconds)
        statuses.append(stops("status"))
    assert statuses == [["working"], ["unknown"], ["cancelled", "working"]]


def test_a_person_resolves_an_unknown_order_and_a_late_fill_still_counts(at, owner):
    desk = at("binance-perpetual")
    desk.floor.faults.append("lag")
    order = desk.trade("buy")
    desk.pass_time(70)
    resolve = f"/api/orders/{order.id}/resolve"
    assert [owner.post(resolve).status_code for _ in range(2)] == [204, 409]
    desk.settle()
    assert (desk.status_of(order), desk.held()) == ("filled", desk.quantity)
    desk.check_books()


def test_a_lasting_difference_trips_the_breaker_and_can_be_a_split(at):
    desk = at("ibkr")
    desk.trade("buy", stop_loss=desk.level(0.9))
    desk.floor.split(desk.symbol, 2)
    desk.pass_time()
    with desk.person.scope():
        [row] = desk.stored_account.differences.all()
    with pytest.raises(Conflict, match="on its way"):
        desk.person.do(resolve_difference, row.id, "split")
    desk.pass_time(60)
    assert "reconciliation: the books hold" in desk.standing["breaker"]
    assert desk.held_at_the_broker() == 2 * desk.quantity
    with pytest.raises(Invalid, match="price"):
        desk.person.do(resolve_difference, row.id, "trade")
    desk.person.do(resolve_difference, row.id, "split")
    desk.pass_time()
    assert desk.stop_at_the_broker() == (2 * desk.quantity, desk.level(0.45))
    desk.check_books()


def test_an_exit_never_sells_more_than_the_broker_holds(at):
    desk = at("ibkr")
    desk.trade("buy")
    desk.floor.slip(desk.symbol, -desk.quantity / 2)
    desk.trade("sell")
    desk.pass_time(70)
    assert desk.held_at_the_broker() == 0


def test_a_stop_that_is_cancelled_at_the_broker_comes_back_and_one_passed_closes(at):
    desk = at("alpaca")
    desk.trade("buy", stop_loss=D(180))
    desk.floor.cancel(desk.floor.open_orders[0])
    desk.pass_time()
    assert desk.stop_at_the_broker() == (10, 180)
    desk.trade("hold", stop_loss=D(205))
    desk.pass_time()
    assert (desk.held_at_the_broker(), desk.list("trades", "exit_reason")) == (0, ["stop_loss"])


def test_a_move_that_the_broker_rejects_puts_the_old_stop_back(at):
    desk = at("ibkr")
    desk.trade("buy", stop_loss=desk.level(0.9))
    desk.floor.faults.append("reject_later")
    desk.trade("hold", stop_loss=desk.level(0.95))
    desk.settle()
    assert desk.stop_at_the_broker() == desk.stop_wanted() == (desk.quantity, desk.level(0.9))


def test_a_stop_that_the_broker_keeps_refusing_trips_the_breaker(at):
    desk = at("ibkr")
    desk.floor.faults.extend(["", "reject_later", "reject_later"])
    desk.trade("buy", stop_loss=desk.level(0.9))
    desk.settle(5)
    desk.settle(5)
    assert desk.standing["breaker"].startswith("protection")
    desk.pass_time(70)
    assert desk.stop_at_the_broker() == (desk.quantity, desk.level(0.9))


def test_an_exit_after_the_close_leaves_the_stop_in_place_until_the_open(at, clock):
    desk = at("alpaca")
    desk.trade("buy", stop_loss=D(180))
    clock.move_to(datetime.fromisoformat("2026-03-04T22:00:00Z"))
    desk.poll()
    with desk.person.scope():
        position = Position.objects.get()
    desk.person.do(manual.close_position, position.id)
    desk.wait(60)
    assert (desk.list("orders", "status")[-1], desk.stop_at_the_broker()) == ("waiting", (10, 180))
    clock.move_to(datetime.fromisoformat("2026-03-05T14:30:01Z"))
    desk.wait()
    assert (desk.held_at_the_broker(), desk.stop_at_the_broker()) == (0, None)


def test_real_money_needs_the_switch_a_confirmation_and_an_envelope(at, owner, settings):
    desk = at("alpaca")
    account, floor = link(owner, desk.stand_in, live=True), desk.stand_in.accounts["live"].floor
    trader = LinkedTrader(owner, desk.clock, desk.stand_in, account=account, autonomy="approval")
    owner.patch(trader.path, {"envelope": {"max_leverage": None}})

    def obstacle(confirmation="trade real money"):
        return str(owner.post(f"{trader.path}/start", {"confirmation": confirmation}).json())

    assert "TRADEHELM_LIVE_TRADING" in obstacle()
    settings.LIVE_TRADING = True
    assert "allow real money" in obstacle()
    with pytest.raises(Invalid, match="Type the words"):
        owner.do(allow_real_money, account["id"], "yes")
    owner.do(allow_real_money, account["id"], "trade real money")
    assert "Real money needs an envelope. Set max_leverage" in obstacle()
    owner.patch(trader.path, {"envelope": WIDE, "autonomy": "full_auto", "sizing": None})
    assert "no default for sizing" in obstacle()

    page = owner.web.post(f"/agent-studio/{trader.id}/start").url
    owner.web.post(page, {"capital": 1_000, "sizing": "percent", "size": 0.5})
    assert "would be for 500.00 USD" in obstacle("yes")
    sizes = owner.web.get(page).context["sizes"]
    for shown, status in ((["Less"], 400), (sizes, 302)):
        typed = {"confirmation": "trade real money", "sizes": shown}
        assert owner.web.post(page, typed).status_code == status
    trader.work()

    assert propose(trader.book, "IBM", Intent("buy", D(1))).verdict == "cleared"
    settings.LIVE_TRADING = False
    trader.send()
    assert (trader.list("orders", "status"), floor.received) == (["voided"], [])
    settings.LIVE_TRADING = True
    ask(trader, "IBM", "buy")
    assert floor.held["IBM"] == 2
    trader.verify()


def test_an_unlinked_account_holds_its_agent_while_another_carries_on(at, owner):
    first, second = at("alpaca"), at("binance-spot")
    owner.do(unlink_account, first.account["id"])
    assert "is unlinked" in first.propose("buy").reason
    assert second.status_of(second.trade("buy")) == "filled"
    assert first.status == "running"


def test_two_workers_send_one_order_once(at):
    desk = at("ctrader")
    desk.propose("buy")
    ids = (desk.person.workspace_id, desk.stored_account.id)
    assert at_once(*[lambda: tend(*ids)] * 4) == [None] * 4
    assert len(desk.floor.received) == 1


def test_workers_that_refresh_together_spend_the_token_once(at):
    desk = at("ctrader")
    vault = StoredVault(desk.person.workspace_id, desk.stored_account.link_id)
    spent = vault.read()
    renewed = at_once(*[lambda: vault.renew(spent, tokens.refresh)] * 4)
    assert renewed == [vault.read()] * 4 != [spent] * 4
    assert desk.status_of(desk.trade("buy")) == "filled"
