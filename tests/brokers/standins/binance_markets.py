"""Binance's REST endpoints over one account. Each is a method, named in its class's `routes`."""

import re
import time
from decimal import Decimal

from tests.brokers.standins.floor import ZERO

DAY = 86_400_000
SECONDS = {"1m": 60, "5m": 300, "15m": 900, "30m": 1_800, "1h": 3_600, "4h": 14_400, "1d": 86_400}
ENDINGS = {
    "filled": "FILLED",
    "cancelled": "CANCELED",
    "rejected": "REJECTED",
    "expired": "EXPIRED",
}


class Refusal(Exception):
    def __init__(self, code, message, status=400, headers=None):
        self.code, self.message, self.status, self.headers = code, message, status, headers or {}


class Query(dict):
    def __missing__(self, name):
        raise Refusal(-1102, f"Mandatory parameter '{name}' was not sent, or is malformed.")

    def amount(self, name):
        if not re.fullmatch(r"\d{1,20}(\.\d{1,20})?", self[name]):
            raise Refusal(-1100, f"Illegal characters found in parameter '{name}'.")
        return Decimal(self[name])

    def name(self, field):
        if not re.fullmatch(r"[\w-]{1,36}", self[field], re.ASCII):
            raise Refusal(-1100, f"Illegal characters found in parameter '{field}'.")
        return self[field]

    def limit(self, default=500):
        if int(self.get("limit", default)) > 1_000:
            raise Refusal(-1130, "Data sent for parameter 'limit' is not valid.")
        return int(self.get("limit", default))

    def window(self, longest):
        end = int(self.get("endTime", now()))
        start = int(self.get("startTime", end - longest))
        if "endTime" in self and end - start > longest:
            raise Refusal(-1127, "The time between startTime and endTime is too long.")
        return range(start, min(end, start + longest) + 1)


def now():
    return int(time.time() * 1_000)


def stamp(moment):
    return int(moment.timestamp() * 1_000)


def text(amount):
    return f"{Decimal(amount or 0):.8f}"


def pair(symbol):
    return symbol.partition(":")[0].replace("/", "")


def side(order):
    return "BUY" if order.direction > 0 else "SELL"


def number(order):
    """A triggered algo order trades as a new order."""
    return order.notes.get("made", order.id)


def name(order):
    if order.notes.get("algo") or not order.client_id:
        # The harder case: a triggered order does not inherit its algo order's name.
        return f"web_{number(order)}"
    return order.notes.get("renamed", order.client_id)


class Market:
    def __init__(self, floor):
        self.floor = floor

    def time(self, query):
        return {"serverTime": now()}

    def exchange_info(self, query):
        rows = [self.listing(symbol, rules) for symbol, rules in self.floor.rules.items()]
        return {"timezone": "UTC", "serverTime": now(), "symbols": [*rows, self.decoy(rows[0])]}

    def listing(self, symbol, rules):
        def lots(kind, step, most):
            sizes = {"minQty": text(step), "maxQty": text(most), "stepSize": text(step)}
            return {"filterType": kind, **sizes}

        prices = {"minPrice": text(rules.tick), "maxPrice": text(10**6)}
        return {
            "symbol": pair(symbol),
            "status": rules.status,
            "baseAsset": symbol.partition("/")[0],
            "quoteAsset": "USDT",
            "filters": [
                {"filterType": "PRICE_FILTER", **prices, "tickSize": text(rules.tick)},
                lots("LOT_SIZE", rules.step, Decimal(rules.market_most) * 10),
                lots("MARKET_LOT_SIZE", rules.market_step, rules.market_most),
            ],
        }

    def klines(self, query):
        symbol, limit = self.symbol(query), query.limit()
        if not (seconds := SECONDS.get(query["interval"])):
            raise Refusal(-1120, "Invalid interval.")
        end = min(int(query.get("endTime", now())), now()) // 1_000
        start = end - limit * seconds + 1
        if "startTime" in query:
            start = -(-int(query["startTime"]) // 1_000)
        bars = self.floor.candles(symbol, seconds, start, min(end, start + limit * seconds - 1))
        rest = ["10.00000000", 5, "0", "0", "0"]
        return [
            [opens * 1_000, *map(text, ohlc), text(10), (opens + seconds) * 1_000 - 1, *rest]
            for opens, *ohlc in bars
        ]

    def symbol(self, query):
        symbol = query["symbol"].removesuffix("USDT") + self.floor.suffix
        if symbol not in self.floor.rules:
            raise Refusal(-1121, "Invalid symbol.")
        return symbol

    def direction(self, query):
        if query["side"] not in ("BUY", "SELL"):
            raise Refusal(-1117, "Invalid side.")
        return 1 if query["side"] == "BUY" else -1

    def broken_filter(self, symbol, quantity, price, at_market):
        rules = self.floor.rules[symbol]
        if not quantity or quantity % Decimal(rules.step):
            return "LOT_SIZE"
        step = Decimal(rules.market_step)
        if at_market and (quantity > Decimal(rules.market_most) or (step and quantity % step)):
            return "MARKET_LOT_SIZE"
        if price is not None and (not price or price % Decimal(rules.tick)):
            return "PRICE_FILTER"
        if quantity * (price or self.floor.prices[symbol]) < Decimal(rules.notional):
            return "NOTIONAL"
        return ""

    def is_due(self, symbol, direction, kind, price):
        beyond = direction * (self.floor.prices[symbol] - price)
        return beyond >= 0 if kind == "stop" else beyond <= 0

    def is_taken(self, client_id):
        """Only by an open order."""
        return any(each.client_id == client_id for each in self.floor.open_orders)

    def is_listed(self, order):
        return not order.hidden and (not order.notes.get("algo") or "made" in order.notes)

    def pick(self, orders, query):
        symbol = self.symbol(query)
        if "orderId" in query:
            wanted, key = int(query["orderId"]), number
        else:
            wanted, key = query["origClientOrderId"], name
        return next((o for o in reversed(orders) if o.symbol == symbol and key(o) == wanted), None)

    def order(self, query):
        order = self.pick(self.floor.orders, query)
        if not order or not self.is_listed(order):
            raise Refusal(-2013, "Order does not exist.")
        self.check_age(order)
        return self.describe(order)

    def open_orders(self, query):
        return self.orders_among(self.floor.open_orders, query)

    def all_orders(self, query):
        first = int(query["orderId"])
        orders = sorted((each for each in self.floor.orders if number(each) >= first), key=number)
        return self.orders_among(orders, query)[: query.limit()]

    def orders_among(self, orders, query):
        symbol = self.symbol(query)
        return [self.describe(o) for o in orders if o.symbol == symbol and self.is_listed(o)]

    def describe(self, order):
        working = "PARTIALLY_FILLED" if order.filled else "NEW"
        kind = "MARKET" if order.notes.get("algo") else order.notes.get("type")
        kind = kind or {"stop": "STOP_LOSS"}.get(order.kind, order.kind.upper())
        return {
            "symbol": pair(order.symbol),
            "orderId": number(order),
            "clientOrderId": name(order),
            "price": text(order.price if kind.startswith("LIMIT") else 0),
            "stopPrice": text(order.price if kind == "STOP_LOSS" else 0),
            "origQty": text(order.quantity),
            "executedQty": text(order.filled),
            "status": ENDINGS.get(order.status, working),
            "timeInForce": "GTC",
            "type": kind,
            "side": side(order),
            "time": stamp(order.time),
        }

    def trades(self, query):
        symbol = self.symbol(query)
        fills = [f for f in self.floor.fills if f.order.symbol == symbol and not f.hidden]
        if "fromId" not in query:
            window = query.window(self.longest_window)
            fills = [each for each in fills if stamp(each.time) in window]
        elif query.keys() & {"startTime", "endTime"}:
            raise Refusal(-1128, "Combination of optional parameters invalid.")
        else:
            fills = [each for each in fills if each.id >= int(query["fromId"])]
        return [self.trade(each) for each in fills[: query.limit()]]

    def trade(self, fill):
        return {
            "symbol": pair(fill.order.symbol),
            "id": fill.id,
            "orderId": number(fill.order),
            "price": text(fill.price),
            "qty": text(fill.quantity),
            "quoteQty": text(fill.quantity * fill.price),
            "commission": text(fill.notes["fee"]),
            "commissionAsset": fill.notes["coin"],
            "time": stamp(fill.time),
        }


class Spot(Market):
    weight_a_minute, longest_window = 6_000, DAY
    # The method, its weight, and whether it is signed.
    routes = {
        "GET /api/v3/time": ("time", 1, False),
        "GET /api/v3/exchangeInfo": ("exchange_info", 20, False),
        "GET /api/v3/klines": ("klines", 2, False),
        "GET /api/v3/ticker/price": ("prices", 4, False),
        "GET /api/v3/account": ("account", 20, True),
        "POST /api/v3/order": ("place", 1, True),
        "POST /api/v3/orderList/oco": ("place_list", 1, True),
        "DELETE /api/v3/order": ("cancel", 1, True),
        "GET /api/v3/order": ("order", 4, True),
        "GET /api/v3/orderList": ("order_list", 4, True),
        "GET /api/v3/openOrders": ("open_orders", 6, True),
        "GET /api/v3/allOrders": ("all_orders", 20, True),
        "GET /api/v3/myTrades": ("trades", 20, True),
        "GET /sapi/v1/capital/deposit/hisrec": ("deposits", 0, True),
        "GET /sapi/v1/capital/withdraw/history": ("withdrawals", 0, True),
        "GET /sapi/v1/asset/transfer": ("moves", 0, True),
        "GET /sapi/v1/account/apiRestrictions": ("restrictions", 0, True),
    }

    def __init__(self, floor, user):
        super().__init__(floor)
        self.user = user
        self.rights = {
            "enableReading": True,
            "enableWithdrawals": False,
            "enableSpotAndMarginTrading": True,
            "enableFutures": True,
        }

    def listing(self, symbol, rules):
        row = super().listing(symbol, rules)
        least = {"minNotional": text(rules.notional), "applyMinToMarket": True}
        row["filters"].append({"filterType": "NOTIONAL", **least})
        kinds = ["LIMIT", "LIMIT_MAKER", "MARKET", "STOP_LOSS", "STOP_LOSS_LIMIT"]
        return {**row, "orderTypes": kinds, "ocoAllowed": True}

    def decoy(self, row):
        return {**row, "symbol": "BTCEUR", "quoteAsset": "EUR", "status": "BREAK"}

    def prices(self, query):
        if not re.fullmatch(r'\["\w+"(,"\w+")*\]', query["symbols"]):
            raise Refusal(-1100, "Illegal characters found in parameter 'symbols'.")
        symbols = [self.symbol({"symbol": each}) for each in re.findall(r"\w+", query["symbols"])]
        return [{"symbol": pair(each), "price": text(self.floor.prices[each])} for each in symbols]

    def account(self, query):
        floor = self.floor
        coins = [(s.partition("/")[0], floor.held[s], floor.reserved(s)) for s in floor.rules]
        balances = [
            {"asset": coin, "free": text(owned - locked), "locked": text(locked)}
            for coin, owned, locked in [("USDT", floor.cash, floor.reserved()), *coins]
            if owned or query.get("omitZeroBalances") != "true"
        ]
        return {"canTrade": True, "accountType": "SPOT", "balances": balances, "uid": self.user}

    def checked(self, query, client_id, kind, price):
        symbol, direction = self.symbol(query), self.direction(query)
        quantity, floor = query.amount("quantity"), self.floor
        if floor.rules[symbol].status != "TRADING":
            raise Refusal(-1013, "Market is closed.")
        if broken := self.broken_filter(symbol, quantity, price, kind != "limit"):
            raise Refusal(-1013, f"Filter failure: {broken}")
        if self.is_taken(client_id):
            raise Refusal(-2010, "Duplicate order sent.")
        if kind == "stop" and self.is_due(symbol, direction, kind, price):
            raise Refusal(-2010, "Stop price would trigger immediately.")
        if direction > 0:
            short = quantity * (price or floor.prices[symbol]) > floor.cash - floor.reserved()
        else:
            short = quantity > floor.held[symbol] - floor.reserved(symbol)
        if short:
            raise Refusal(-2010, "Account has insufficient balance for requested action.")
        return client_id, symbol, direction, quantity, kind, price

    def place(self, query, fault):
        kinds = {"MARKET": "market", "LIMIT": "limit", "STOP_LOSS": "stop"}
        needs = {"market": (), "limit": ("price", "timeInForce"), "stop": ("stopPrice",)}
        if not (kind := kinds.get(query["type"])):
            raise Refusal(-1116, "Invalid orderType.")
        if query.keys() & {"price", "timeInForce", "stopPrice", "reduceOnly"} != {*needs[kind]}:
            raise Refusal(-1106, "A parameter was sent when not required, or is missing.")
        price = query.amount(needs[kind][0]) if needs[kind] else None
        terms = self.checked(query, query.name("newClientOrderId"), kind, price)
        order = self.floor.place(*terms, fault=fault)
        if query.get("newOrderRespType", "ACK" if kind == "stop" else "FULL") == "ACK":
            return {"symbol": query["symbol"], "orderId": order.id}
        return self.describe(order)

    def place_list(self, query, fault):
        loss, gain = ("below", "above") if query["side"] == "SELL" else ("above", "below")
        if (query[f"{loss}Type"], query[f"{gain}Type"]) != ("STOP_LOSS", "LIMIT_MAKER"):
            raise Refusal(-1158, "Order type not supported in OCO.")
        level, price = query.amount(f"{loss}StopPrice"), query.amount(f"{gain}Price")
        stop = self.checked(query, query.name(f"{loss}ClientOrderId"), "stop", level)
        limit = self.checked(query, query.name(f"{gain}ClientOrderId"), "limit", price)
        if self.is_due(self.symbol(query), self.direction(query), "limit", price):
            raise Refusal(-2010, "The relationship of the prices for the orders is not correct.")
        group = self.floor.next_id()
        orders = [
            self.floor.place(*stop, group=group, fault=fault),
            self.floor.place(*limit, group=group, fault=fault, notes={"type": "LIMIT_MAKER"}),
        ]
        return {**self.describe_list(orders), "orderReports": [*map(self.describe, orders)]}

    def order_list(self, query):
        group = int(query["orderListId"])
        if not (orders := [o for o in self.floor.orders if o.group == group and not o.hidden]):
            raise Refusal(-2013, "Order list does not exist.")
        return self.describe_list(orders)

    def describe_list(self, orders):
        legs = [
            {"symbol": pair(o.symbol), "orderId": o.id, "clientOrderId": name(o)} for o in orders
        ]
        return {"orderListId": orders[0].group, "contingencyType": "OCO", "orders": legs}

    def cancel(self, query):
        if not (order := self.pick(self.floor.open_orders, query)):
            raise Refusal(-2011, "Unknown order sent.")
        renamed = query.name("newClientOrderId") if "newClientOrderId" in query else "Xy7random"
        for each in self.floor.open_orders:
            if each is order or (order.group and each.group == order.group):
                each.notes["renamed"] = renamed
        self.floor.cancel(order)
        return {**self.describe(order), "origClientOrderId": order.client_id}

    def check_age(self, order):
        if order.status != "open" and not order.filled and now() - stamp(order.time) > 90 * DAY:
            raise Refusal(-2026, "Order ended with no executed qty and has been archived.")

    def describe(self, order):
        return {**super().describe(order), "orderListId": order.group or -1}

    def trade(self, fill):
        return {**super().trade(fill), "isBuyer": fill.order.direction > 0, "isMaker": False}

    def restrictions(self, query):
        return self.rights

    def deposits(self, query):
        window = query.window(90 * DAY)
        rows = [row for row in self.floor.deposits if row["insertTime"] in window]
        return rows[int(query.get("offset", 0)) :][: query.limit(1_000)]

    def withdrawals(self, query):
        query.window(90 * DAY)
        return self.floor.withdrawals[int(query.get("offset", 0)) :][: query.limit(1_000)]

    def moves(self, query):
        window, sign = query.window(30 * DAY), {"FUNDING_MAIN": 1, "MAIN_FUNDING": -1}
        rows = [
            {
                "asset": "USDT",
                "amount": text(abs(event.amount)),
                "type": query["type"],
                "status": "CONFIRMED",
                "tranId": event.id,
                "timestamp": stamp(event.time),
            }
            for event in self.floor.events
            if event.amount * sign.get(query["type"], 0) > 0 and stamp(event.time) in window
        ]
        size = min(int(query.get("size", 10)), 100)
        page = rows[(int(query.get("current", 1)) - 1) * size :][:size]
        return {"total": len(rows), **({"rows": page} if page else {})}


class Futures(Market):
    weight_a_minute, longest_window = 2_400, 7 * DAY
    routes = {
        "GET /fapi/v1/time": ("time", 1, False),
        "GET /fapi/v1/exchangeInfo": ("exchange_info", 1, False),
        "GET /fapi/v1/klines": ("klines", 5, False),
        "GET /fapi/v3/account": ("account", 5, True),
        "GET /fapi/v1/accountConfig": ("configuration", 5, True),
        "GET /fapi/v1/income": ("income", 30, True),
        "POST /fapi/v1/order": ("place", 0, True),
        "DELETE /fapi/v1/order": ("cancel", 1, True),
        "GET /fapi/v1/order": ("order", 1, True),
        "GET /fapi/v1/openOrders": ("open_orders", 1, True),
        "GET /fapi/v1/allOrders": ("all_orders", 5, True),
        "GET /fapi/v1/userTrades": ("trades", 5, True),
        "POST /fapi/v1/algoOrder": ("place_algo", 0, True),
        "DELETE /fapi/v1/algoOrder": ("cancel_algo", 1, True),
        "GET /fapi/v1/algoOrder": ("algo", 1, True),
        "GET /fapi/v1/openAlgoOrders": ("open_algos", 1, True),
        "GET /fapi/v1/allAlgoOrders": ("all_algos", 5, True),
    }

    def listing(self, symbol, rules):
        row = super().listing(symbol, rules)
        row["filters"].append({"filterType": "MIN_NOTIONAL", "notional": rules.notional})
        return {**row, "contractType": "PERPETUAL", "marginAsset": "USDT"}

    def decoy(self, row):
        dated = {"symbol": "BTCUSDT_261225", "contractType": "CURRENT_QUARTER"}
        return {**row, **dated, "status": "DELIVERING"}

    def configuration(self, query):
        return {"canTrade": True, "dualSidePosition": self.floor.hedge_mode}

    def account(self, query):
        floor = self.floor
        positions = [
            {
                "symbol": pair(symbol),
                "positionSide": "BOTH",
                "positionAmt": text(held),
                "unrealizedProfit": text(floor.unrealised(symbol)),
                "notional": text(held * floor.prices[symbol]),
            }
            for symbol, held in list(floor.held.items())
            if held
        ]
        unrealised = sum(map(floor.unrealised, floor.rules), ZERO)
        fields = ("walletBalance", "marginBalance", "availableBalance")
        amounts = {
            "BNB": [floor.bnb_for_fees] * 3,
            "USDT": [floor.equity() - unrealised, floor.equity(), floor.free_margin()],
        }
        assets = [
            {"asset": coin, **dict(zip(fields, map(text, each), strict=True))}
            for coin, each in amounts.items()
        ]
        return {"assets": assets, "positions": positions}

    def income(self, query):
        window, floor = query.window(7 * DAY), self.floor
        types = {"funding": "FUNDING_FEE", "swap": "FUNDING_FEE", "fee": "INSURANCE_CLEAR"}
        entries = [
            *((e, types.get(e.kind, "TRANSFER"), e.symbol, e.amount, "USDT") for e in floor.events),
            *(
                (fill, "COMMISSION", fill.order.symbol, -fill.notes["fee"], fill.notes["coin"])
                for fill in floor.fills
                if not fill.hidden
            ),
        ]
        entries = [entry for entry in entries if stamp(entry[0].time) in window]
        return [
            {
                "symbol": pair(symbol),
                "incomeType": kind,
                "income": text(amount),
                "asset": coin,
                "time": stamp(source.time),
                "tranId": source.id,
            }
            for source, kind, symbol, amount, coin in sorted(entries, key=lambda e: e[0].id)[
                : query.limit(100)
            ]
        ]

    def accept(self, query, client_id, kind, price, fault, **notes):
        symbol, direction = self.symbol(query), self.direction(query)
        quantity, floor = query.amount("quantity"), self.floor
        reduces, is_algo = query.get("reduceOnly") == "true", "algo" in notes
        if floor.hedge_mode:
            raise Refusal(-4061, "Order's position side does not match user's setting.")
        if floor.rules[symbol].status != "TRADING":
            raise Refusal(-4140, "Invalid symbol status for opening position.")
        broken = self.broken_filter(symbol, quantity, price, is_algo or kind == "market")
        if broken == "NOTIONAL" and not reduces:
            least = floor.rules[symbol].notional
            raise Refusal(-4164, f"Order's notional must be no smaller than {least}")
        if broken not in ("", "NOTIONAL"):
            raise Refusal(-1111, "Precision is over the maximum defined for this asset.")
        if self.is_taken(client_id):
            raise Refusal(-4116, "ClientOrderId is duplicated.")
        if is_algo and self.is_due(symbol, direction, kind, price):
            raise Refusal(-2021, "Order would immediately trigger.")
        if reduces and not is_algo and not floor.reducible(symbol, direction):
            raise Refusal(-2022, "ReduceOnly Order is rejected.")
        if not reduces and quantity * floor.prices[symbol] / 20 > floor.free_margin():
            raise Refusal(-2019, "Margin is insufficient.")
        notes["reduces"] = reduces
        terms = client_id, symbol, direction, quantity, kind, price
        return floor.place(*terms, fault=fault, notes=notes)

    def place(self, query, fault):
        if query["type"] not in ("MARKET", "LIMIT"):
            raise Refusal(-4120, "Order type not supported for this endpoint.")
        price = query.amount("price") if query["type"] == "LIMIT" and query["timeInForce"] else None
        client_id = query.name("newClientOrderId")
        row = self.describe(self.accept(query, client_id, query["type"].lower(), price, fault))
        acknowledged = {"status": "NEW", "executedQty": "0"}
        return row if query.get("newOrderRespType") == "RESULT" else {**row, **acknowledged}

    def cancel(self, query):
        orders = [each for each in self.floor.open_orders if not each.notes.get("algo")]
        if not (order := self.pick(orders, query)):
            raise Refusal(-2011, "Unknown order sent.")
        self.floor.cancel(order)
        return self.describe(order)

    def place_algo(self, query, fault):
        kind = {"STOP_MARKET": "stop", "TAKE_PROFIT_MARKET": "limit"}.get(query["type"])
        if not kind or query["algoType"] != "CONDITIONAL":
            raise Refusal(-1116, "Invalid orderType.")
        client_id, price = query.name("clientAlgoId"), query.amount("triggerPrice")
        order = self.accept(query, client_id, kind, price, fault, algo=query["type"])
        return self.describe_algo(order)

    def algo_among(self, orders, query):
        named = (each for each in reversed(orders) if each.client_id == query["clientAlgoId"])
        return next((each for each in named if each.notes.get("algo")), None)

    def algo(self, query):
        order = self.algo_among(self.floor.orders, query)
        if not order or order.hidden:
            raise Refusal(-2013, "Order does not exist.")
        self.check_age(order)
        return self.describe_algo(order)

    def cancel_algo(self, query):
        order = self.algo_among(self.floor.open_orders, query)
        if not order or "made" in order.notes:
            raise Refusal(-2011, "Unknown order sent.")
        self.floor.cancel(order)
        return {
            "algoId": order.id,
            "clientAlgoId": order.client_id,
            "code": "200",
            "msg": "success",
        }

    def open_algos(self, query):
        return self.algos_among(self.floor.open_orders, query)

    def all_algos(self, query):
        window = query.window(7 * DAY)
        recent = [o for o in self.floor.orders if o.notes.get("algo") and stamp(o.time) in window]
        return self.algos_among(recent, query)[-query.limit() :]

    def algos_among(self, orders, query):
        symbol = self.symbol(query)
        shown = [each for each in orders if each.symbol == symbol and not each.hidden]
        return [self.describe_algo(each) for each in shown if each.notes.get("algo")]

    def describe_algo(self, order):
        made = order.notes.get("made", "")
        if order.notes.get("firing"):
            status, made = "TRIGGERING", ""
        elif made:
            status = "TRIGGERED" if order.status == "open" else "FINISHED"
        else:
            status = ENDINGS.get(order.status, "NEW")
        return {
            "algoId": order.id,
            "clientAlgoId": order.client_id,
            "algoType": "CONDITIONAL",
            "orderType": order.notes["algo"],
            "symbol": pair(order.symbol),
            "side": side(order),
            "quantity": text(order.quantity),
            "algoStatus": status,
            "actualOrderId": str(made),
            "triggerPrice": text(order.price),
            "reduceOnly": order.notes["reduces"],
            "createTime": stamp(order.time),
            "updateTime": stamp(order.time),
        }

    def check_age(self, order):
        days = 90 if order.status == "open" or order.filled else 3
        if now() - stamp(order.time) > days * DAY:
            raise Refusal(-2013, "Order does not exist.")

    def trade(self, fill):
        return {**super().trade(fill), "buyer": fill.order.direction > 0, "side": side(fill.order)}
