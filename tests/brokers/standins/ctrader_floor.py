"""A cTrader account's rules: positions, levels, swaps and margin. All prices are synthetic."""

from dataclasses import dataclass, field
from decimal import Decimal

from tests.brokers.standins.floor import ZERO, Floor, FloorOrder

ASSETS = {
    name: number
    for number, name in enumerate(("USD", "EUR", "JPY", "XAU", "GBP", "DE40", "NOK"), 11)
}
ALWAYS = ((0, 7 * 86400),)
# Sunday 17:00 to Friday 17:00.
FOREX_WEEK = ((17 * 3600, 5 * 86400 + 17 * 3600),)
LEVERAGE = 30


@dataclass
class Listed:
    """`lot` and `step` are in units."""

    id: int
    base: str
    quote: str
    digits: int
    lot: int
    step: str
    price: str
    hours: tuple = FOREX_WEEK
    mode: int = 0
    can_short: bool = True
    archived: bool = False


def listings():
    return {
        # It never closes, so that tests on the real clock can trade it at weekends.
        "EURUSD": Listed(1, "EUR", "USD", 5, 100_000, "1000", "1.1", ALWAYS),
        "USDJPY": Listed(4, "USD", "JPY", 3, 100_000, "1000", "160"),
        "GBPJPY": Listed(7, "GBP", "JPY", 3, 100_000, "1000", "200"),
        "XAUUSD": Listed(41, "XAU", "USD", 2, 100, "1", "2000"),
        "DE40": Listed(205, "DE40", "EUR", 1, 1, "0.1", "18000"),
        "EURNOK": Listed(33, "EUR", "NOK", 5, 100_000, "1000", "11"),
        "GBPNOK": Listed(34, "GBP", "NOK", 5, 100_000, "1000", "13.75"),
    }


@dataclass
class Position:
    """`quantity` is signed. `cost` is what opening it took from the floor's cash."""

    id: int
    symbol: str
    label: str = ""
    client_id: str = ""
    quantity: Decimal = ZERO
    price: Decimal = ZERO
    cost: Decimal = ZERO
    swap: Decimal = ZERO
    stop: Decimal | None = None
    target: Decimal | None = None
    closed: bool = False
    orders: list = field(default_factory=list)

    @property
    def direction(self):
        return 1 if self.quantity > 0 else -1


class CTraderFloor(Floor):
    """`cash` moves as if positions were paid for. `balance` is what cTrader would show."""

    def __init__(self, netted=False, currency="USD", money_digits=2):
        self.listed = listings()
        super().__init__({name: each.price for name, each in self.listed.items()}, step=1000)
        self.netted, self.currency, self.money_digits = netted, currency, money_digits
        # Those that are open, or empty and waiting for an order; and then all there have been.
        self.positions, self.all_positions = {}, {}
        self.orders_by_id = {}
        # Of each deal's worth.
        self.commission = ZERO
        # Added to the ask. Fills are at the floor's price all the same.
        self.spread = ZERO
        self.cash_flow = []
        self.tell = lambda news, subject: None

    @property
    def open_positions(self):
        return [each for each in self.positions.values() if each.quantity]

    @property
    def balance(self):
        return self.cash + sum(each.cost - each.swap for each in self.open_positions)

    def chain(self, source, target):
        """The fewest symbols that lead from one currency to another."""
        paths = {source: []}
        for _ in range(3):
            for asset, path in list(paths.items()):
                for name, each in self.listed.items():
                    if asset in (each.base, each.quote):
                        other = each.quote if asset == each.base else each.base
                        paths.setdefault(other, [*path, name])
        return paths[target]

    def rate(self, symbol):
        rate, asset = Decimal(1), self.listed[symbol].quote
        for name in self.chain(asset, self.currency) if asset != self.currency else ():
            pair, price = self.listed[name], self.prices[name]
            forward = pair.base == asset
            rate, asset = (rate * price, pair.quote) if forward else (rate / price, pair.base)
        return rate

    def profit(self, position):
        move = self.prices[position.symbol] - position.price
        return position.quantity * move * self.rate(position.symbol)

    def margin(self, symbol, quantity):
        return abs(quantity) * self.prices[symbol] * self.rate(symbol) / LEVERAGE

    def placed(self, order):
        self.orders_by_id[order.id] = order
        if "position" not in order.notes:
            order.notes["position"] = self._position_for(order.symbol, order)
        order.notes["position"].orders.append(order)
        order.notes["updated"] = order.time
        self.tell("placed", order)

    def ended(self, order):
        if order.status != "filled":
            self._retire(order.notes["position"])
            self.tell("ended", order)

    def book(self, fill):
        order, position = fill.order, fill.order.notes["position"]
        if self.netted and not position.quantity:
            # A resting order joins whatever position there is when it fills.
            there = next((p for p in self.open_positions if p.symbol == order.symbol), position)
            if there is not position:
                self._retire(position)
                position = order.notes["position"] = there
                position.orders.append(order)
        rate = self.rate(order.symbol)
        fee = round(fill.quantity * fill.price * rate * self.commission, 2)
        self.cash -= fee
        self.held[order.symbol] += order.direction * fill.quantity
        closed = self._move(position, order.direction * fill.quantity)
        fill.notes.update(position=position, fee=fee, rate=rate, closed=closed)
        order.notes["updated"] = fill.time
        if stop := order.notes.get("stop_distance"):
            position.stop = fill.price - order.direction * stop
        if target := order.notes.get("target_distance"):
            position.target = fill.price + order.direction * target
        self.tell("filled", fill)
        if not position.quantity:
            self._close(position)

    def set_price(self, symbol, price):
        with self.lock:
            super().set_price(symbol, price)
            self.tell("price", symbol)
            price = self.prices[symbol]
            for each in self.open_positions:
                stopped = each.stop and each.direction * (price - each.stop) <= 0
                reached = each.target and each.direction * (price - each.target) >= 0
                if each.symbol == symbol and (stopped or reached):
                    # The broker's own order inherits the entry's client id, but not its label.
                    self.close(each, levels=(each.stop, each.target), inherited=each.client_id)

    def close(self, position, quantity=None, **notes):
        """As from the broker's own app, or by its server."""
        quantity = Decimal(quantity or abs(position.quantity))
        notes["position"] = position
        return self.place("", position.symbol, -position.direction, quantity, notes=notes)

    def settle(self):
        with self.lock:
            late = [each for each in self.fills if each.hidden]
            super().settle()
            for fill in late:
                self.tell("filled", fill)

    def slip(self, symbol, quantity):
        with self.lock:
            super().slip(symbol, quantity)
            there = next((each for each in self.open_positions if each.symbol == symbol), None)
            position = there or self._position_for(symbol)
            self._move(position, Decimal(quantity))
            if not position.quantity:
                self._close(position)

    def split(self, symbol, ratio):
        """The Open API has no word for it: the positions just change."""
        with self.lock:
            for each in self.open_positions:
                if each.symbol == symbol:
                    each.quantity, each.price = each.quantity * ratio, each.price / ratio
                    each.stop = each.target = None
            super().split(symbol, ratio)

    def pay(self, kind, amount, symbol=""):
        """A swap gathers on its position, and history shows it only when that closes."""
        with self.lock:
            super().pay(kind, amount, symbol)
            there = next((each for each in self.open_positions if each.symbol == symbol), None)
            if kind == "swap" and there:
                there.swap += Decimal(amount)
                self.tell("swap", there)
            else:
                self.cash_flow.append(self.events[-1])
                self.tell("cash", self.events[-1])

    def protection(self, symbol):
        stopped = [each for each in self.open_positions if each.symbol == symbol and each.stop]
        return (sum(abs(each.quantity) for each in stopped), stopped[-1].stop) if stopped else None

    def _position_for(self, symbol, order: FloorOrder | None = None):
        position = Position(self.next_id(), symbol)
        if order:
            position.label, position.client_id = order.notes.get("label", ""), order.client_id
        self.positions[position.id] = self.all_positions[position.id] = position
        return position

    def _move(self, position, change):
        """Gives the entry price, profit and swap of what it closed. Too much reverses it."""
        price, rate, closed = self.prices[position.symbol], self.rate(position.symbol), None
        if position.quantity * change < 0:
            part = position.direction * min(abs(change), abs(position.quantity))
            cost, swap = (
                each * part / position.quantity for each in (position.cost, position.swap)
            )
            closed = (position.price, part * (price - position.price) * rate, round(swap, 2))
            self.cash += cost + closed[1]
            position.cost -= cost
            position.swap -= closed[2]
            position.quantity -= part
            change += part
            if change:
                position.stop = position.target = None
        if change:
            worth = position.quantity * position.price + change * price
            position.quantity += change
            position.price = worth / position.quantity
            position.cost += change * price * rate
            self.cash -= change * price * rate
        return closed

    def _close(self, position):
        position.stop = position.target = None
        for order in list(position.orders):
            if not self.netted or order.notes.get("named"):
                self.cancel(order)
        self._retire(position)

    def _retire(self, position):
        if not position.quantity and all(each.status != "open" for each in position.orders):
            position.closed = True
            self.positions.pop(position.id, None)
