"""One Alpaca account: its rules for orders, and the shapes of its trading API."""

import re
from datetime import datetime
from decimal import Decimal

from tests.brokers.standins.base import Reply
from tests.brokers.standins.floor import ZERO, Floor

PRICES = {"IBM": 200, "AAPL": 150, "SPY": 500, "BRK.B": 400, "HARD": 20, "PENNY": "0.5", "GONE": 5}
CENT = Decimal("0.01")
ACTIVITY_TYPES = {"dividend": "DIV", "fee": "FEE"} | dict.fromkeys(
    ("interest", "swap", "funding"), "INT"
)


class Refusal(Exception):
    def __init__(self, status, message, code=None):
        self.reply = Reply(status, {"code": code or status * 100_000 + 10_000, "message": message})


def require(condition, status, message, code=None):
    if not condition:
        raise Refusal(status, message, code)


def uuid(number, part=0):
    return f"00000000-0000-4000-8{part:03d}-{number:012d}"


def stamp(moment):
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%f000Z")


def text(number):
    return None if number is None else f"{Decimal(number).normalize():f}"


def amount(body, name):
    value = body.get(name)
    require(re.fullmatch(r"\d+(\.\d{1,9})?", str(value)), 422, f"invalid {name}", 40010001)
    require(Decimal(value) > 0, 422, f"{name} must be > 0", 40010001)
    return Decimal(value)


def price_in(body, name):
    price = amount(body, name)
    tick = CENT if price >= 1 else CENT / 100
    require(not price % tick, 422, f"invalid {name} {price}: sub-penny increment")
    return price


class AlpacaFloor(Floor):
    def __init__(self, cash):
        super().__init__(PRICES, 1, cash)
        # While it is set, orders queue.
        self.closed = False
        self.by_id, self.by_client_id, self.held_before_split = {}, {}, {}

    def placed(self, order):
        self.by_id[uuid(order.id)] = order
        self.by_client_id[order.client_id or uuid(order.id, 1)] = order

    def book(self, fill):
        fill.notes["total"] = fill.order.filled
        fill.notes["short"] = fill.order.direction < 0 and self.held[fill.order.symbol] <= 0
        super().book(fill)

    def split(self, symbol, ratio):
        with self.lock:
            held = self.held[symbol]
            super().split(symbol, ratio)
            self.held_before_split[self.events[-1].id] = held

    def reopen(self, closed=False):
        with self.lock:
            self.closed = closed
            self._match()

    def end_alone(self, order, status):
        """Without its partner."""
        self._end(order, status)

    def replace(self, old, price):
        """As from Alpaca's dashboard. The new order has a client id of Alpaca's."""
        self._end(old, "replaced")
        notes = {**old.notes, "replaces": uuid(old.id)}
        terms = {"group": old.group, "parent": old.parent, "filled": old.filled, "notes": notes}
        new = self.place("", old.symbol, old.direction, old.quantity, old.kind, price, **terms)
        old.notes["replaced_by"] = uuid(new.id)
        return new

    def _is_due(self, order):
        return not self.closed and super()._is_due(order)


class AlpacaAccount:
    def __init__(self, number, cash):
        self.id, self.floor = uuid(number, 2), AlpacaFloor(cash)
        self.settings = {
            "account_number": f"SYNTHETIC{number}",
            "status": "ACTIVE",
            "shorting_enabled": True,
            "trading_blocked": False,
            "account_blocked": False,
            "trade_suspended_by_user": False,
        }

    def summary(self):
        floor = self.floor
        values = [quantity * floor.prices[symbol] for symbol, quantity in floor.held.items()]
        equity = floor.cash + sum(values)
        free = max(equity - sum(map(abs, values), ZERO) / 2, ZERO)
        money = {"cash": floor.cash, "equity": equity, "non_marginable_buying_power": free}
        money["buying_power"] = 2 * free
        amounts = {name: text(value) for name, value in money.items()}
        return {"id": self.id, "currency": "USD", "multiplier": "2", **amounts, **self.settings}

    def asset(self, symbol):
        require(symbol in self.floor.prices, 404, f"asset not found for {symbol}")
        easy = symbol not in ("HARD", "PENNY", "GONE")
        return {
            "id": self._asset_id(symbol),
            "class": "us_equity",
            "exchange": "NYSE",
            "symbol": symbol,
            "name": f"Synthetic {symbol}",
            "status": "inactive" if symbol == "GONE" else "active",
            "tradable": symbol != "GONE",
            "marginable": True,
            "shortable": easy or symbol == "HARD",
            "easy_to_borrow": easy,
            "borrow_status": "easy_to_borrow" if easy else "hard_to_borrow",
            "fractionable": easy,
        }

    def positions(self):
        unchanged = ("unrealized_pl", "unrealized_plpc", "change_today")
        unchanged += ("unrealized_intraday_pl", "unrealized_intraday_plpc")
        prices = self.floor.prices
        return [
            {
                "asset_id": self._asset_id(symbol),
                "symbol": symbol,
                "exchange": "NYSE",
                "asset_class": "us_equity",
                "asset_marginable": True,
                "side": "long" if held > 0 else "short",
                "qty": text(held),
                "qty_available": text(self._unreserved(symbol).copy_sign(held)),
                **dict.fromkeys(("market_value", "cost_basis"), text(held * prices[symbol])),
                **dict.fromkeys(
                    ("current_price", "avg_entry_price", "lastday_price"), text(prices[symbol])
                ),
                **dict.fromkeys(unchanged, "0"),
            }
            for symbol, held in self.floor.held.items()
            if held
        ]

    def place(self, body, fault):
        floor, symbol, kind = self.floor, body.get("symbol"), body.get("type")
        client_id, family = body.get("client_order_id", ""), body.get("order_class") or "simple"
        require(
            client_id not in floor.by_client_id, 422, "client_order_id must be unique", 40010001
        )
        require(len(client_id) <= 128, 422, "client_order_id is too long", 40010001)
        require(symbol in floor.prices, 422, f'asset "{symbol}" not found')
        require(self.asset(symbol)["tradable"], 422, f"asset {symbol} is not active", 40010001)
        require(body.get("side") in ("buy", "sell"), 422, "invalid side", 40010001)
        require(kind in ("market", "limit", "stop"), 422, "invalid order type", 40010001)
        require(body.get("time_in_force") in ("day", "gtc"), 422, "invalid time_in_force", 40010001)
        direction, quantity = 1 if body["side"] == "buy" else -1, amount(body, "qty")
        exits = self._exits(body, family, direction if family == "oco" else -direction)
        if family == "oco":
            require(kind == "limit", 422, "oco orders must be limit orders", 40010001)
            price = exits.pop("limit")
        else:
            price = None if kind == "market" else price_in(body, f"{kind}_price")
        if kind == "stop":
            word = "greater" if direction > 0 else "less"
            beyond = direction * (price - floor.prices[symbol]) > 0
            require(beyond, 422, f"stop price must be {word} than current price")
        if family == "simple":
            self._check_wash(symbol, direction, kind, price)
        self._check_size(body, family, direction, quantity)

        notes = {"class": family, "time_in_force": body["time_in_force"], "legs": []}
        group, closed = floor.next_id(), floor.closed
        # No exit may fill before its partner exists.
        floor.closed = closed or family == "oco"
        terms = {"fault": fault, "notes": notes, "group": group if family == "oco" else None}
        order = floor.place(client_id, symbol, direction, quantity, kind, price, **terms)
        floor.closed = True
        for leg_kind, level in exits.items():
            terms = {"group": group, "notes": {**notes, "legs": [], "head": order}}
            terms |= {"fault": fault} if family == "oco" else {"parent": order}
            side = direction if family == "oco" else -direction
            leg = floor.place("", symbol, side, quantity, leg_kind, level, **terms)
            leg.hidden = order.hidden
            notes["legs"].append(leg)
        floor.reopen(closed)
        # The reply is made before anything can fill.
        fresh = {"status": "accepted" if closed else "pending_new", "filled_qty": "0"}
        shown = self.show(order, nested=True) | fresh
        for leg in shown["legs"] or ():
            leg.update(status="held", filled_qty="0")
        return shown

    def cancel(self, order_id):
        order = self.floor.by_id.get(order_id)
        require(order, 404, "order not found")
        require(order.status == "open", 422, f'order is already in "{self._status(order)}" state')
        self.floor.cancel(order.parent if order.parent and order.parent.status == "open" else order)

    def order(self, order, nested):
        require(order and not order.hidden, 404, "order not found")
        return self.show(order, nested)

    def orders(self, query):
        limit, nested = int(query.get("limit", 50)), query.get("nested", "").lower() == "true"
        require(limit <= 500, 422, "limit must be at most 500", 40010001)
        orders = self.floor.orders
        if cursor := query.get("after_order_id"):
            require(not {"after", "until"} & set(query), 422, "conflicting cursors", 40010001)
            orders = [each for each in orders if each.id > self.floor.by_id[cursor].id]
        orders = _within(orders, query)
        status, symbols = query.get("status", "open"), query.get("symbols")
        orders = [
            each
            for each in orders
            if not each.hidden
            and (not symbols or each.symbol in symbols.split(","))
            and (status == "all" or (status == "open") == (each.status == "open"))
            and not (status == "open" and self._status(each) == "held")
        ]
        if nested:
            listed = {each.id for each in orders}
            orders = [
                o for o in orders if "head" not in o.notes or o.notes["head"].id not in listed
            ]
        orders = orders if query.get("direction") == "asc" else orders[::-1]
        return [self.show(each, nested) for each in orders[:limit]]

    def show(self, order, nested=False):
        notes = order.notes
        legs = [self.show(leg) for leg in notes.get("legs", ())] if nested else []
        return {
            "id": uuid(order.id),
            "client_order_id": order.client_id or uuid(order.id, 1),
            **dict.fromkeys(("created_at", "updated_at", "submitted_at"), stamp(order.time)),
            "replaces": notes.get("replaces"),
            "replaced_by": notes.get("replaced_by"),
            "asset_id": self._asset_id(order.symbol),
            "asset_class": "us_equity",
            "symbol": order.symbol,
            "notional": None,
            "qty": text(order.quantity),
            "filled_qty": text(order.filled),
            "order_class": notes.get("class", "").replace("simple", ""),
            "type": order.kind,
            "side": "buy" if order.direction > 0 else "sell",
            "time_in_force": notes.get("time_in_force", "day"),
            "limit_price": text(order.price) if order.kind == "limit" else None,
            "stop_price": text(order.price) if order.kind == "stop" else None,
            "status": self._status(order),
            "extended_hours": False,
            "legs": legs or None,
        }

    def activities(self, query):
        size, category = int(query.get("page_size", 100)), query.get("category")
        require(size <= 100, 422, "page_size must be at most 100", 40010001)
        rows = []
        if category != "non_trade_activity":
            rows += [(f.id, 0, f) for f in _within(self.floor.fills, query) if not f.hidden]
        if category != "trade_activity":
            for event in _within(self.floor.events, query):
                rows += [(event.id, part, event) for part in range(1 + (event.kind == "split"))]
        sign = 1 if query.get("direction") == "asc" else -1
        rows.sort(key=lambda row: (sign * row[0], sign * row[1]))
        if token := query.get("page_token"):
            last = (sign * int(token[-12:]), sign * int(token[-16:-13]))
            rows = [row for row in rows if (sign * row[0], sign * row[1]) > last]
        return [
            {"id": f"{each.time:%Y%m%d%H%M%S}000::{uuid(number, part)}"}
            | (self._fill(each) if hasattr(each, "order") else self._event(each, part))
            for number, part, each in rows[:size]
        ]

    def _fill(self, fill):
        order, left = fill.order, fill.order.quantity - fill.notes["total"]
        sale = "sell_short" if fill.notes["short"] else "sell"
        return {
            "activity_type": "FILL",
            "transaction_time": stamp(fill.time),
            "type": "partial_fill" if left else "fill",
            "order_id": uuid(order.id),
            "order_status": "partially_filled" if left else "filled",
            "symbol": order.symbol,
            "side": "buy" if order.direction > 0 else sale,
            "price": text(fill.price),
            "qty": text(fill.quantity),
            "cum_qty": text(fill.notes["total"]),
            "leaves_qty": text(left),
        }

    def _event(self, event, part):
        """A kind that the floor does not know is taken for Alpaca's own name."""
        names = {**ACTIVITY_TYPES, "transfer": "CSD" if event.amount > 0 else "CSW"}
        row = {
            "activity_type": names.get(event.kind, event.kind.upper()),
            "date": f"{event.time:%Y-%m-%d}",
            "created_at": stamp(event.time),
            "net_amount": text(event.amount),
            "status": "executed",
        }
        if event.symbol:
            row.update(
                symbol=event.symbol, qty=text(event.quantity or self.floor.held[event.symbol])
            )
        if event.kind == "split":
            old = self.floor.held_before_split[event.id]
            word, quantity = ("ADD", old + event.quantity) if part else ("REMOVE", -old)
            change = f"From QTY:{text(-old)}, To QTY:{text(old + event.quantity)}"
            row.update(qty=text(quantity), description=f"{word}, {change}")
        return row

    def _status(self, order):
        if "status" in order.notes:
            return order.notes["status"]
        if order.status != "open":
            return order.status.replace("cancelled", "canceled")
        if order.filled:
            return "partially_filled"
        waits = order.parent and order.parent.status != "filled"
        if waits or (order.kind == "stop" and order.notes.get("class") in ("bracket", "oco")):
            return "held"
        return "accepted" if self.floor.closed else "new"

    def _exits(self, body, family, direction):
        exits = {
            kind: price_in(body[name], f"{kind}_price")
            for name, kind in (("take_profit", "limit"), ("stop_loss", "stop"))
            if body.get(name)
        }
        needed = {"simple": 0, "oto": 1, "bracket": 2, "oco": 2}.get(family)
        require(len(exits) == needed, 422, f"{family} orders need {needed} exits", 40010001)
        if "stop" in exits:
            bound = ">= base_price + 0.01" if direction > 0 else "<= base_price - 0.01"
            for base in (self.floor.prices[body["symbol"]], exits.get("limit")):
                clear = base is None or direction * (exits["stop"] - base) >= CENT
                require(clear, 422, f"stop_loss.stop_price must be {bound}")
        return exits

    def _check_wash(self, symbol, direction, kind, price):
        for other in self.floor.open_orders:
            if other.symbol == symbol and other.direction != direction:
                apart = kind == other.kind == "limit" and direction * (other.price - price) > 0
                require(apart, 403, "potential wash trade detected. use complex orders")

    def _check_size(self, body, family, direction, quantity):
        symbol = body["symbol"]
        asset, value = self.asset(symbol), quantity * self.floor.prices[symbol]
        closes = direction * self.floor.held[symbol] < 0
        inferred = f"{body['side']}_to_{'close' if closes else 'open'}"
        matches = body.get("position_intent", inferred) == inferred
        require(matches, 422, f"position intent mismatch, inferred: {inferred}")
        if quantity % 1:
            require(asset["fractionable"], 403, f'asset "{symbol}" is not fractionable')
            require(family == "simple", 422, "fractional orders must be simple orders")
            require(body["time_in_force"] == "day", 422, "fractional orders must be DAY orders")
            require(closes or direction > 0, 422, "fractional orders cannot be sold short")
            require(closes or value >= 1, 403, "cost basis must be >= minimal amount of order 1")
        if closes:
            require(family in ("simple", "oco"), 422, f"{family} orders must be entry orders")
            free = self._unreserved(symbol)
            sizes = f"(requested: {text(quantity)}, available: {text(free)})"
            require(quantity <= free, 403, f"insufficient qty available for order {sizes}")
            return
        require(family != "oco", 422, "oco orders must be exit orders")
        if direction < 0:
            require(self.settings["shorting_enabled"], 403, "account is not allowed to short")
            require(asset["easy_to_borrow"], 422, f'asset "{symbol}" cannot be sold short')
        require(value <= Decimal(self.summary()["buying_power"]), 403, "insufficient buying power")

    def _unreserved(self, symbol):
        held = self.floor.held[symbol]
        reserved = {
            order.group or order.id: order.left
            for order in self.floor.open_orders
            if order.symbol == symbol and order.direction * held < 0
        }
        return max(abs(held) - sum(reserved.values()), ZERO)

    def _asset_id(self, symbol):
        return uuid(list(self.floor.prices).index(symbol), 3)


def _within(records, query):
    """Both ends are exclusive."""
    after, until = (
        query.get(name) and datetime.fromisoformat(query[name]) for name in ("after", "until")
    )
    return [r for r in records if (not after or r.time > after) and (not until or r.time < until)]
