"""Balances, fees, history and bars."""

from datetime import timedelta
from decimal import Decimal

from brokers.core.instruments import Netting
from tests.brokers import binance_desk
from tests.brokers.binance_desk import both_markets, failure
from tests.brokers.standins import binance_markets
from tests.brokers.standins.floor import now

desks = binance_desk.desks


def test_spot_fees_come_out_of_what_is_received(desks):
    desk = desks()
    desk.send(desk.ticket())
    desk.send(desk.ticket("sell", "0.02"))
    # A thousandth of 2,000 and of 1,000.
    assert [(d.fee, d.withheld) for d in desk.deals()] == [(2, Decimal("0.00004")), (1, 0)]
    assert desk.happenings() == []
    desk.floor.slip("ETH/USDT", 1)
    desk.send(desk.ticket("sell", "0.01", "limit", price=60_000))
    desk.send(desk.ticket("buy", "0.01", "limit", price=40_000))
    balance, equity, available, holdings, abilities = desk.standing()
    assert (balance, equity, available) == (98_999, 99_997, 98_599)
    assert [each[:3] for each in holdings] == [("BTC/USDT", Decimal("0.01996"), 50_000)]
    assert (abilities.netting, abilities.barred) == (Netting.WALLET, "")


@both_markets
def test_a_fee_in_bnb_is_valued_at_the_time_of_the_trade(desks, paced, market):
    desk = desks(market)
    desk.floor.fee_coin, bnb = "BNB", "BNB" + desk.floor.suffix
    desk.send(desk.ticket(quantity="0.06"))
    paced.shift(120)
    desk.floor.set_price(bnb, 900)
    [deal] = desk.deals()
    # Of 3,000, a thousandth on spot and half that on perpetuals. BNB was at 600.
    assert (deal.fee, deal.withheld) == (3 if market == "spot" else Decimal("1.5"), 0)
    expected = [("fee", 0, bnb, Decimal("-0.005"))] if market == "spot" else []
    assert [each[2:6] for each in desk.happenings()] == expected


def test_a_perpetuals_account_with_funding_and_a_transfer(desks):
    desk = desks("perpetual")
    desk.send(desk.ticket("sell"))
    desk.floor.set_price(desk.symbol, 49_000)
    assert desk.happenings() == []
    desk.floor.pay("funding", "-0.25", desk.symbol)
    desk.floor.pay("transfer", 500)
    assert [each[2:5] for each in desk.happenings()] == [
        ("funding", Decimal("-0.25"), desk.symbol),
        ("transfer", 500, ""),
    ]
    balance, equity, _, holdings, abilities = desk.standing()
    # The fee was 1, and the short has gained 40.
    assert (balance, equity) == (Decimal("100498.75"), Decimal("100538.75"))
    assert [each[:3] for each in holdings] == [(desk.symbol, Decimal("-0.04"), 49_000)]
    assert abilities.netting == Netting.NETTED
    desk.happenings()
    assert desk.stand_in.requests.count("GET /fapi/v1/income") == 2


def test_hedge_mode_is_barred(desks):
    desk = desks("perpetual")
    desk.floor.hedge_mode = True
    assert "hedge mode" in desk.standing().abilities.barred


def test_a_manual_round_trip_in_another_perpetual_is_seen(desks):
    desk = desks("perpetual")
    for quantity in (1, -1):
        desk.floor.manual_trade("ETH/USDT:USDT", quantity)
    assert [(deal.symbol, deal.side, deal.client_id) for deal in desk.deals()] == [
        ("ETH/USDT:USDT", "buy", ""),
        ("ETH/USDT:USDT", "sell", ""),
    ]


@both_markets
def test_history_pages_through_time_and_rows_in_few_requests(desks, paced, market):
    desk = desks(market)
    for count in (1, 1_100, 1):
        for _ in range(count):
            desk.floor.place(f"o-{len(desk.floor.orders)}", desk.symbol, 1, Decimal("0.001"))
            paced.shift(0.002)
        paced.shift(timedelta(days=8))
    desk.floor.pay("funding", 1, desk.symbol)
    deals = desk.deals()
    assert [deal.client_id for deal in deals] == [f"o-{n}" for n in range(1_102)]
    assert all(str(f.id) in deal.id for f, deal in zip(desk.floor.fills, deals, strict=True))
    assert len(desk.stand_in.requests) < 25
    assert len(desk.happenings()) == (market == "perpetual")


def test_own_trades_need_no_request_for_their_orders(desks):
    desk = desks()
    desk.venue.instrument(desk.symbol)
    ticket = desk.send(desk.ticket())
    desk.stand_in.requests.clear()
    assert [deal.client_id for deal in desk.deals()] == [ticket.client_id]
    assert list(desk.stand_in.requests) == ["GET /api/v3/myTrades"]


def test_live_spot_transfers(desks, paced):
    desk = desks(live=True)
    began, applied = binance_markets.now() - 3_600_000, f"{now():%Y-%m-%d %H:%M:%S}"
    deposit = {"coin": "BTC", "amount": "0.5", "status": 1, "insertTime": began, "walletType": 0}
    desk.floor.deposits += [
        {**deposit, "id": "1", "completeTime": binance_markets.now()},
        {**deposit, "id": "pending", "status": 0},
        {**deposit, "id": "to-funding", "walletType": 1},
        {**deposit, "id": "not-asked-for", "coin": "ETH"},
    ]
    out = {"amount": "90", "transactionFee": "1", "applyTime": applied, "walletType": 0}
    desk.floor.withdrawals += [{**out, "id": "2", "coin": "USDT", "status": 4}]
    for amount in (*[5] * 101, -7):
        desk.floor.pay("transfer", amount)
    found = desk.happenings()
    assert {each.kind for each in found} == {"transfer"}
    assert sum(each.amount for each in found) == 505 - 7 - 91
    assert [each[4:6] for each in found if each.symbol] == [("BTC/USDT", Decimal("0.5"))]
    desk.floor.withdrawals[0]["status"] = 5
    assert desk.happenings() == found
    paced.shift(60)
    assert [each.amount for each in desk.happenings() if each not in found] == [91]


def test_an_outage_of_the_wallets_api_delays_transfers_and_no_fill(desks, paced):
    desk = desks(live=True)
    desk.floor.pay("transfer", 5)
    desk.send(desk.ticket())
    desk.stand_in.scripted["GET /sapi/v1/capital/deposit/hisrec"] = [failure(503, -1001)]
    assert (len(desk.deals()), desk.happenings()) == (1, [])
    paced.shift(timedelta(days=5))
    assert [each.amount for each in desk.venue.history(now(), [desk.symbol])] == [5]


@both_markets
def test_bars_are_paged_from_the_accounts_own_market(desks, market):
    desk = desks(market)
    desk.floor.set_price(desk.symbol, 50_100)
    minute = now().replace(second=0)
    bars = desk.venue.bars(desk.symbol, "1m", minute - timedelta(minutes=1_200), now())
    assert [bar.start for bar in bars] == [
        minute - timedelta(minutes=n) for n in range(1_200, -1, -1)
    ]
    assert bars[-1][1:] == (50_000, 50_100, 50_000, 50_100, 10)
    [today] = desk.venue.bars(desk.symbol, "1d", now() - timedelta(days=1), now())
    assert today.start == minute.replace(hour=0, minute=0)
