"""The matching and the faults that all stand-ins share. Each adds its broker's wire and rules.

Every price here is synthetic.
"""

import itertools
import threading
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal

ZERO = Decimal(0)
# The first three are the wire's to act out. `place` acts out the rest.
FAULTS = ("lost_request", "throttle", "lost_reply", "partial", "late", "reject_later", "lag")


def now():
    return datetime.now(UTC)


@dataclass
class FloorOrder:
    """`direction` is 1 or -1. Of the orders in a `group`, the first to fill cancels the others."""

    id: int
    client_id: str
    symbol: str
    direction: int
    quantity: Decimal
    kind: str = "market"
    price: Decimal | None = None
    group: object = None
    # It is held until that one has filled.
    parent: "FloorOrder | None" = None
    # The wire's own facts about it.
    notes: dict = field(default_factory=dict)
    status: str = "open"
    filled: Decimal = ZERO
    fault: str = ""
    # No look-up shows it, or its fills, until the floor settles.
    hidden: bool = False
    time: datetime = field(default_factory=now)

    @property
    def left(self):
        return self.quantity - self.filled


@dataclass
class FloorFill:
    id: int
    order: FloorOrder
    quantity: Decimal
    price: Decimal
    # Its order says that it filled, but no history has it until the floor settles.
    hidden: bool = False
    notes: dict = field(default_factory=dict)
    time: datetime = field(default_factory=now)


@dataclass
class FloorEvent:
    id: int
    kind: str
    amount: Decimal
    symbol: str = ""
    quantity: Decimal = ZERO
    time: datetime = field(default_factory=now)


class Floor:
    """One account. The wire holds `lock` for the whole of each request."""

    def __init__(self, prices, step, cash=100_000):
        self.lock = threading.RLock()
        self.prices = {symbol: Decimal(price) for symbol, price in prices.items()}
        self.step, self.cash = Decimal(step), Decimal(cash)
        self.held = defaultdict(Decimal)
        self.orders, self.fills, self.events = [], [], []
        self.open_orders = []
        # Every client id of an order request that arrived, whatever became of it.
        self.received = []
        self.faults = deque()
        self.revoked = self.unreachable = False
        self._ids = itertools.count(1001)
        self._moves = {symbol: [(0, price)] for symbol, price in self.prices.items()}

    def next_id(self):
        return next(self._ids)

    def receive(self, client_id):
        """Once for each request that would place an order. Gives its fault, or nothing."""
        self.received.append(client_id)
        return self.faults.popleft() if self.faults else ""

    def place(self, client_id, symbol, direction, quantity, kind="market", price=None, **more):
        with self.lock:
            order = FloorOrder(
                self.next_id(), client_id, symbol, direction, quantity, kind, price, **more
            )
            order.hidden = order.fault == "lag"
            self.orders.append(order)
            self.open_orders.append(order)
            self.placed(order)
            half = quantity / 2 // self.step * self.step
            if order.fault == "partial" and half and self._is_due(order):
                self.fill(order, half)
            self._match()
            return order

    def cancel(self, order, status="cancelled"):
        with self.lock:
            if order.status == "open":
                self._end(order, status)
                for other in list(self.open_orders):
                    if other.parent is order or (order.group and other.group == order.group):
                        self.cancel(other)

    def fill(self, order, quantity):
        fill = FloorFill(self.next_id(), order, quantity, self.prices[order.symbol])
        fill.hidden = order.fault in ("late", "lag")
        order.filled += quantity
        self.fills.append(fill)
        if not order.left:
            self._end(order, "filled")
            for other in list(self.open_orders):
                if order.group and other.group == order.group:
                    self.cancel(other)
        self.book(fill)

    def book(self, fill):
        """A broker with fees, or with several positions in a symbol, extends this."""
        self.held[fill.order.symbol] += fill.order.direction * fill.quantity
        self.cash -= fill.order.direction * fill.quantity * fill.price

    def placed(self, order):
        """For a wire that pushes news."""

    def ended(self, order):
        """For a wire that pushes news."""

    def settle(self):
        """All that was late arrives."""
        with self.lock:
            for order in list(self.open_orders):
                if order.fault == "reject_later":
                    self.cancel(order, "rejected")
            for each in (*self.orders, *self.fills):
                each.hidden = False
            for order in self.open_orders:
                order.fault = ""
            self._match()

    def set_price(self, symbol, price):
        with self.lock:
            self.prices[symbol] = Decimal(price)
            self._moves[symbol].append((now().timestamp(), Decimal(price)))
            self._match()

    def manual_trade(self, symbol, quantity):
        """As from the broker's own app. The quantity is signed."""
        return self.place("", symbol, 1 if quantity > 0 else -1, abs(Decimal(quantity)))

    def slip(self, symbol, quantity):
        """The position changes, and no history says why."""
        self.held[symbol] += Decimal(quantity)

    def pay(self, kind, amount, symbol=""):
        """A transfer, a dividend, a swap or funding."""
        self.cash += Decimal(amount)
        self.events.append(FloorEvent(self.next_id(), kind, Decimal(amount), symbol))

    def split(self, symbol, ratio):
        """Like a real broker, it cancels the symbol's orders."""
        with self.lock:
            for order in [each for each in self.open_orders if each.symbol == symbol]:
                self.cancel(order)
            added = self.held[symbol] * (Decimal(ratio) - 1)
            self.held[symbol] += added
            self.events.append(FloorEvent(self.next_id(), "split", ZERO, symbol, added))
            self.set_price(symbol, self.prices[symbol] / Decimal(ratio))

    def protection(self, symbol):
        """The quantity that a stop would close, and its level. None, if none is in force."""
        stops = [o for o in self.open_orders if o.symbol == symbol and o.kind == "stop"]
        awake = [each for each in stops if not each.parent or each.parent.status == "filled"]
        return (sum(each.left for each in awake), awake[-1].price) if awake else None

    def candles(self, symbol, seconds, start, end):
        """Start, in seconds since 1970, and OHLC of each bar from `start` to `end` or now."""
        first, last = -(-int(start) // seconds) * seconds, min(end, now().timestamp())
        rows = []
        for opens in range(first, int(last) + 1, seconds):
            prices = []
            for time, price in reversed(self._moves[symbol]):
                if time < opens + seconds:
                    prices.append(price)
                if time < opens:
                    break
            rows.append((opens, prices[-1], max(prices), min(prices), prices[0]))
        return rows

    def _end(self, order, status):
        order.status = status
        self.open_orders.remove(order)
        self.ended(order)

    def _is_due(self, order):
        if order.status != "open" or (order.parent and order.parent.status != "filled"):
            return False
        if order.kind == "market":
            return True
        beyond = order.direction * (self.prices[order.symbol] - order.price)
        return beyond <= 0 if order.kind == "limit" else beyond >= 0

    def _match(self):
        for order in list(self.open_orders):
            if order.fault not in ("partial", "reject_later") and self._is_due(order):
                self.fill(order, order.left)
