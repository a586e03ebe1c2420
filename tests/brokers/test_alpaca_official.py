"""Checks that do not rest on our own reading: Alpaca's client, and its specification."""

import json
import os
import re
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from tests.brokers.standins import alpaca_desk

desk = alpaca_desk.desk


def test_the_official_trading_client_works_against_the_stand_in(desk):
    from alpaca.common.exceptions import APIError
    from alpaca.trading.client import TradingClient
    from alpaca.trading.requests import GetOrderByIdRequest, GetOrdersRequest, MarketOrderRequest

    token = desk.alpaca.grant()["access_token"]
    client = TradingClient(oauth_token=token, url_override=f"{desk.alpaca.url}/paper")
    assert str(client.get_account().id) == desk.alpaca.account_id
    assert client.get_asset("BRK.B").fractionable
    request = MarketOrderRequest(
        symbol="IBM",
        qty=10,
        side="buy",
        time_in_force="gtc",
        order_class="bracket",
        client_order_id="official-1",
        stop_loss={"stop_price": 190},
        take_profit={"limit_price": 220},
    )
    order = client.submit_order(request)
    with pytest.raises(APIError, match="must be unique") as duplicate:
        client.submit_order(request)
    assert (duplicate.value.status_code, duplicate.value.code) == (422, 40010001)
    assert client.get_order_by_client_id("official-1").status == "filled"
    [position] = client.get_all_positions()
    assert (position.qty, position.qty_available) == ("10", "0")
    target, stop = client.get_order_by_id(order.id, GetOrderByIdRequest(nested=True)).legs
    assert stop.status == "held"
    assert [each.id for each in client.get_orders()] == [target.id]
    client.cancel_order_by_id(target.id)
    [listed] = client.get_orders(GetOrdersRequest(status="all", nested=True))
    assert [leg.status for leg in listed.legs] == ["canceled", "canceled"]

    desk.bracket(symbol="AAPL", stop_loss=140, take_profit=160)
    posted = [each.json for each, _ in desk.exchanges if each.method == "POST"]
    assert set(posted[-1]) == set(posted[0])


def test_the_official_data_clients_work_against_the_stand_in(desk):
    from alpaca.data.historical import NewsClient, StockHistoricalDataClient
    from alpaca.data.requests import NewsRequest, StockBarsRequest, StockLatestTradeRequest
    from alpaca.data.timeframe import TimeFrame

    keys, url = desk.alpaca.keys().values(), f"{desk.alpaca.url}/data"
    stocks = StockHistoricalDataClient(*keys, url_override=url)
    desk.alpaca.data.page_bars, start = 4, desk.began - timedelta(minutes=9)
    ibm = {"symbol_or_symbols": "IBM", "feed": "iex"}
    bars = stocks.get_stock_bars(StockBarsRequest(**ibm, timeframe=TimeFrame.Minute, start=start))
    ours = desk.venue.bars("IBM", "1m", start, desk.began)
    assert len(ours) == 10
    assert [(b.timestamp, b.open, b.high, b.low, b.close, b.volume) for b in bars["IBM"]] == ours
    assert stocks.get_stock_latest_trade(StockLatestTradeRequest(**ibm))["IBM"].price == 200
    desk.alpaca.data.publish("IBM", "A synthetic headline", desk.began)
    news = NewsClient(*keys, url_override=url).get_news(NewsRequest(symbols="IBM", start=start))
    assert [story.headline for story in news["news"]] == ["A synthetic headline"]


def as_json_schema(node):
    """With OpenAPI 3.0's `nullable`, which JSON Schema lacks."""
    if isinstance(node, list):
        return [as_json_schema(each) for each in node]
    if not isinstance(node, dict):
        return node
    schema = {key: as_json_schema(value) for key, value in node.items()}
    return {"anyOf": [schema, {"type": "null"}]} if node.get("nullable") is True else schema


def use_every_request(desk):
    venue, levels = desk.venue, {"stop_loss": 100, "take_profit": 600}
    venue.instrument("IBM")
    for chosen in (levels, {"stop_loss": 100}, {"take_profit": 600}):
        venue.cancel(desk.bracket(**chosen)[1])
        venue.cancel(desk.protect(**chosen))
    tickets = [
        desk.send("sell", "0.5", reduces=True),
        desk.send(kind="limit", symbol="SPY", price=400),
        desk.send(kind="stop", symbol="AAPL", price=160),
    ]
    desk.floor.replace(desk.floor.open_orders[0], Decimal(401))
    venue.look_up(tickets)
    desk.report(tickets[0]._replace(reference=""))
    venue.submit(desk.ticket(quantity=10_000))
    venue.standing([])
    for _ in range(501):
        desk.floor.manual_trade("PENNY", 1)
    for kind in ("transfer", "dividend", "fee", "interest"):
        desk.floor.pay(kind, 1, "IBM" if kind == "dividend" else "")
    desk.floor.split("IBM", 2)
    desk.history()


@pytest.mark.alpaca_spec
def test_our_requests_and_the_stand_ins_replies_fit_the_specification(desk):
    from jsonschema import Draft4Validator, FormatChecker

    spec = as_json_schema(json.loads(Path(os.environ["ALPACA_SPEC_FILE"]).read_text()))

    def check(value, schema):
        whole = {**schema, "components": spec["components"]}
        Draft4Validator(whole, format_checker=FormatChecker(["uuid"])).validate(value)

    use_every_request(desk)
    operations = set()
    for request, reply in desk.exchanges:
        if not request.path.startswith("/paper/"):
            continue
        path = request.path.removeprefix("/paper")
        [name] = [p for p in spec["paths"] if re.fullmatch(re.sub(r"{\w+}", "[^/]+", p), path)]
        operation = spec["paths"][name][request.method.lower()]
        operations.add((request.method, name))
        parameters = {each["name"]: each for each in operation.get("parameters", ())}
        assert {n for n, each in parameters.items() if each.get("required")} <= set(request.query)
        for key, value in request.query.items():
            schema = parameters[key]["schema"]
            check(value if schema["type"] == "string" else json.loads(value), schema)
        if request.body:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            check(request.json, {**schema, "additionalProperties": False})
        if content := operation["responses"][str(reply.status)].get("content"):
            check(reply.body, content["application/json"]["schema"])
        if name == "/v2/account/activities":
            # Either kind of row passes for the other, so each is held to its own.
            for row in reply.body:
                kind = "Trading" if row["activity_type"] == "FILL" else "NonTrade"
                check(row, {"$ref": f"#/components/schemas/{kind}Activities"})
    assert len(operations) == 9
