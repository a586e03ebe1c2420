"""One account's side of the Open API. A method named after a request gives its reply's fields."""

import time
from bisect import bisect_left, bisect_right
from decimal import Decimal

from brokers.venues.ctrader.schema import make
from tests.brokers.standins.ctrader_floor import ASSETS

WEEK_MS = 604_800_000
KINDS = {1: "market", 2: "limit", 3: "stop"}
TYPES = {kind: number for number, kind in KINDS.items()}
STATUSES = {"open": 1, "filled": 2, "rejected": 3, "expired": 4, "cancelled": 5}
PERIOD_SECONDS = {1: 60, 5: 300, 7: 900, 8: 1800, 9: 3600}
# The operation for money in, and for money out.
OPERATIONS = {"transfer": (0, 1), "dividend": (15, 16), "fee": (9, 35)}


class Error(Exception):
    def __init__(self, code, description="", message="ErrorRes", **more):
        self.message, self.fields = message, {"errorCode": code, "description": description, **more}


def refusal(code, description=""):
    return Error(code, description, "OrderErrorEvent")


def ms(moment):
    return int(moment.timestamp() * 1000)


def points(price):
    return round(price * 100_000)


def double(price):
    return None if price is None else float(price)


class Account:
    def __init__(self, number, login, live, floor):
        self.id, self.login, self.live, self.floor = number, login, live, floor
        # Fields of the trader, such as accessRights, that replace the usual ones.
        self.traits = {}
        self.page_size = 1000
        self.market_closed = False
        self.lists_forming_bar = True
        # Starts of bars, in seconds since 1970, that had no tick.
        self.quiet = set()
        # Deals that a liquidity provider turned down.
        self.failed_deals = []

    def TraderReq(self, request):
        trader = {
            "ctidTraderAccountId": self.id,
            "balance": self._money(self.floor.balance),
            "moneyDigits": self.floor.money_digits,
            "depositAssetId": ASSETS[self.floor.currency],
            "accountType": int(self.floor.netted),
            "brokerName": "Stand-in",
        }
        return {"trader": trader | self.traits}

    def GetPositionUnrealizedPnLReq(self, request):
        rows = [
            {
                "positionId": each.id,
                "grossUnrealizedPnL": round(self.floor.profit(each) * 10**6),
                "netUnrealizedPnL": round((self.floor.profit(each) + each.swap) * 10**6),
            }
            for each in self.floor.open_positions
        ]
        return {"positionUnrealizedPnL": rows, "moneyDigits": 6}

    def ReconcileReq(self, request):
        return {
            "position": [self.position(each) for each in self.floor.open_positions],
            "order": [self.order(each) for each in self.floor.open_orders if not each.hidden],
        }

    def AssetListReq(self, request):
        return {"asset": [{"assetId": number, "name": name} for name, number in ASSETS.items()]}

    def SymbolsListReq(self, request):
        listed = self.floor.listed.items()
        return {
            "symbol": [self._light(name) for name, each in listed if not each.archived],
            "archivedSymbol": [
                {"symbolId": each.id, "name": name, "utcLastUpdateTimestamp": 0}
                for name, each in listed
                if each.archived and request.includeArchivedSymbols
            ],
        }

    def SymbolByIdReq(self, request):
        listed = [self.floor.listed[self.symbol(each)] for each in request.symbolId]
        return {"symbol": [_rules(each) for each in listed]}

    def SymbolsForConversionReq(self, request):
        names = {number: name for name, number in ASSETS.items()}
        chain = self.floor.chain(names[request.firstAssetId], names[request.lastAssetId])
        return {"symbol": [self._light(each) for each in chain]}

    def GetTrendbarsReq(self, request):
        seconds = PERIOD_SECONDS[request.period]
        first, last = self._span(request, 302_400_000 if seconds <= 300 else 35 * WEEK_MS)
        if not self.lists_forming_bar:
            last = min(last, (time.time() - seconds) * 1000)
        symbol = self.symbol(request.symbolId)
        candles = self.floor.candles(symbol, seconds, -(-first // 1000), last / 1000)
        rows = [
            {
                "utcTimestampInMinutes": start // 60,
                "volume": 10,
                "low": points(low),
                "deltaOpen": points(opened) - points(low),
                "deltaHigh": points(high) - points(low),
                "deltaClose": points(close) - points(low),
            }
            for start, opened, high, low, close in candles
            if start not in self.quiet
        ]
        more = len(rows) > self.page_size
        return {"period": request.period, "trendbar": rows[-self.page_size :], "hasMore": more}

    def OrderListReq(self, request):
        first, last = self._span(request)
        found = [
            each
            for each in self.floor.orders
            if not each.hidden and first <= ms(each.notes["updated"]) <= last
        ]
        rows = [self.order(each) for each in reversed(found[-self.page_size :])]
        return {"order": rows, "hasMore": len(found) > self.page_size}

    def OrderDetailsReq(self, request):
        order = self.floor.orders_by_id.get(request.orderId)
        if order is None or order.hidden:
            raise Error("ORDER_NOT_FOUND")
        return {"order": self.order(order)}

    def OrderListByPositionIdReq(self, request):
        orders = self.floor.all_positions[request.positionId].orders
        return {
            "order": [self.order(o) for o in reversed(orders) if not o.hidden],
            "hasMore": False,
        }

    def DealListReq(self, request):
        first, last = self._span(request)
        fills = self.floor.fills
        start = bisect_left(fills, first, key=lambda each: ms(each.time))
        end = bisect_right(fills, last, key=lambda each: ms(each.time))
        found = [self.deal(each) for each in fills[start:end] if not each.hidden]
        found += [each for each in self.failed_deals if first <= each.executionTimestamp <= last]
        return {"deal": found[: self.page_size], "hasMore": len(found) > self.page_size}

    def CashFlowHistoryListReq(self, request):
        first, last = self._span(request)
        rows = [
            {
                "operationType": OPERATIONS.get(each.kind, (21, 22))[each.amount < 0],
                "balanceHistoryId": each.id,
                "balance": self._money(self.floor.balance),
                "delta": self._money(abs(each.amount)),
                "changeBalanceTimestamp": ms(each.time),
                "moneyDigits": self.floor.money_digits,
            }
            for each in self.floor.cash_flow
            if first <= ms(each.time) <= last
        ]
        return {"depositWithdraw": rows}

    def place(self, request, fault, asker):
        """A client id that has been used before is executed all the same."""
        floor, symbol = self.floor, self.symbol(request.symbolId)
        kind, direction = KINDS[request.orderType], 1 if request.tradeSide == 1 else -1
        quantity = Decimal(request.volume) / 100
        price = {"limit": request.limitPrice, "stop": request.stopPrice}.get(kind)
        self._check_form(request, floor.listed[symbol], kind, price)
        notes = {
            "label": request.label,
            "asker": asker,
            "stop_distance": Decimal(request.relativeStopLoss) / 100_000,
            "target_distance": Decimal(request.relativeTakeProfit) / 100_000,
        }
        position = floor.positions.get(request.positionId)
        if request.HasField("positionId"):
            if position is None or position.symbol != symbol:
                raise refusal("POSITION_NOT_FOUND")
            notes |= {"position": position, "named": True}
        if position is None or position.quantity * direction >= 0:
            self._check_entry(symbol, direction, quantity)
        price = price and Decimal(str(price))
        floor.place(
            request.clientOrderId,
            symbol,
            direction,
            quantity,
            kind,
            price,
            fault=fault,
            notes=notes,
        )

    def cancel(self, request, asker):
        order = self.floor.orders_by_id.get(request.orderId)
        if order is None or order.status != "open":
            raise refusal("ORDER_NOT_FOUND")
        order.notes["asker"] = asker
        self.floor.cancel(order)

    def amend(self, request):
        """A level that is left out is removed."""
        position = self.floor.positions.get(request.positionId)
        if position is None or not position.quantity:
            raise refusal("POSITION_NOT_FOUND")
        stop, target = (
            Decimal(str(each)) if each else None for each in (request.stopLoss, request.takeProfit)
        )
        price, digits = (
            self.floor.prices[position.symbol],
            self.floor.listed[position.symbol].digits,
        )
        for level, side in ((stop, -1), (target, 1)):
            if level and level != round(level, digits):
                raise refusal("INVALID_REQUEST", "A level has more digits than the symbol")
            if level and side * position.direction * (level - price) <= 0:
                raise refusal("TRADING_BAD_STOPS", "A level is on the wrong side of the price")
        position.stop, position.target = stop, target
        order = {
            "orderId": self.floor.next_id(),
            "tradeData": self._trade(position.symbol, -position.quantity, ""),
            "orderType": 4,
            "orderStatus": 1,
            "clientOrderId": position.client_id,
            "positionId": position.id,
        }
        return {"executionType": 4, "position": self.position(position), "order": order}

    def symbol(self, symbol_id):
        for name, each in self.floor.listed.items():
            if each.id == symbol_id and not each.archived:
                return name
        raise Error("SYMBOL_NOT_FOUND")

    def position(self, position):
        return {
            "positionId": position.id,
            "tradeData": self._trade(position.symbol, position.quantity, position.label),
            "positionStatus": 1 if position.quantity else 2 if position.price else 3,
            "swap": self._money(position.swap),
            "price": float(position.price),
            "stopLoss": double(position.stop),
            "takeProfit": double(position.target),
            "usedMargin": self._money(self.floor.margin(position.symbol, position.quantity)),
            "moneyDigits": self.floor.money_digits,
        }

    def order(self, order):
        notes, state = order.notes, (order.status, order.filled)
        if notes.get("shown") != state:
            prices = (order.price, None) if order.kind == "stop" else (None, order.price)
            stop, limit = notes.get("levels", prices)
            signed = order.direction * order.quantity
            notes["shown"] = state
            notes["message"] = make(
                "Order",
                orderId=order.id,
                tradeData=self._trade(order.symbol, signed, notes.get("label")),
                orderType=4 if "levels" in notes else TYPES[order.kind],
                orderStatus=STATUSES[order.status],
                executedVolume=int(order.filled * 100),
                stopPrice=double(stop),
                limitPrice=double(limit),
                clientOrderId=order.client_id or notes.get("inherited"),
                positionId=notes["position"].id,
                isStopOut=notes.get("stop_out"),
            )
        return notes["message"]

    def deal(self, fill):
        notes = fill.notes
        if "message" not in notes:
            notes["message"] = make(
                "Deal",
                dealId=fill.id,
                orderId=fill.order.id,
                positionId=notes["position"].id,
                volume=int(fill.order.quantity * 100),
                filledVolume=int(fill.quantity * 100),
                symbolId=self.floor.listed[fill.order.symbol].id,
                createTimestamp=ms(fill.time),
                executionTimestamp=ms(fill.time),
                executionPrice=float(fill.price),
                tradeSide=1 if fill.order.direction > 0 else 2,
                dealStatus=2 if fill.quantity == fill.order.quantity else 3,
                marginRate=float(fill.price * notes["rate"]),
                commission=-self._money(notes["fee"]),
                moneyDigits=self.floor.money_digits,
                closePositionDetail=notes["closed"] and self._closing(notes),
            )
        return notes["message"]

    def _closing(self, notes):
        entry, profit, swap = notes["closed"]
        return {
            "entryPrice": float(entry),
            "grossProfit": round(profit * 10**4),
            "swap": round(swap * 10**4),
            "commission": round(-2 * notes["fee"] * 10**4),
            "balance": round(self.floor.balance * 10**4),
            "quoteToDepositConversionRate": float(notes["rate"]),
            "moneyDigits": 4,
        }

    def _check_form(self, request, listed, kind, price):
        rules = _rules(listed)
        in_range = rules["minVolume"] <= request.volume <= rules["maxVolume"]
        if not in_range or request.volume % rules["stepVolume"]:
            raise refusal("TRADING_BAD_VOLUME")
        if len(request.clientOrderId) > 50 or len(request.label) > 100:
            raise refusal("INVALID_REQUEST", "An id or a label is too long")
        if kind == "market" and (request.stopLoss or request.takeProfit):
            raise refusal("INVALID_REQUEST", "A market order takes only relative levels")
        for distance in (request.relativeStopLoss, request.relativeTakeProfit):
            if distance < 0 or distance % 10 ** (5 - listed.digits):
                raise refusal("INVALID_REQUEST", "A relative level has an invalid precision")
        if kind != "market" and (price <= 0 or price != round(price, listed.digits)):
            raise refusal("TRADING_BAD_PRICES")
        if self.market_closed and kind == "market":
            raise refusal("MARKET_CLOSED", "The market is closed")

    def _check_entry(self, symbol, direction, quantity):
        floor, listed = self.floor, self.floor.listed[symbol]
        if listed.mode or self.traits.get("accessRights"):
            raise refusal("TRADING_DISABLED")
        if direction < 0 and not listed.can_short:
            raise refusal("SHORT_SELLING_NOT_ALLOWED")
        free = floor.balance + sum(
            floor.profit(each) - floor.margin(each.symbol, each.quantity)
            for each in floor.open_positions
        )
        if floor.margin(symbol, quantity) > free:
            raise refusal("NOT_ENOUGH_MONEY", "There is not enough money for the margin")

    def _span(self, request, longest=WEEK_MS):
        first, last = request.fromTimestamp, request.toTimestamp
        if first < 0 or not 0 <= last - first <= longest:
            raise Error("INCORRECT_BOUNDARIES")
        return first, last

    def _light(self, name):
        listed = self.floor.listed[name]
        assets = {"baseAssetId": ASSETS[listed.base], "quoteAssetId": ASSETS[listed.quote]}
        return {"symbolId": listed.id, "symbolName": name, **assets}

    def _trade(self, symbol, signed, label):
        return {
            "symbolId": self.floor.listed[symbol].id,
            "volume": int(abs(signed) * 100),
            "tradeSide": 2 if signed < 0 else 1,
            "label": label,
        }

    def _money(self, amount):
        return round(amount * 10**self.floor.money_digits)


def _rules(listed):
    step = int(Decimal(listed.step) * 100)
    return {
        "symbolId": listed.id,
        "digits": listed.digits,
        "pipPosition": listed.digits - 1,
        "enableShortSelling": listed.can_short,
        "lotSize": listed.lot * 100,
        "stepVolume": step,
        "minVolume": step,
        "maxVolume": step * 10_000,
        "tradingMode": listed.mode,
        "schedule": [{"startSecond": start, "endSecond": end} for start, end in listed.hours],
        "scheduleTimeZone": "America/New_York",
    }
