"""One Binance account in one market: its filters, fees, reserves and reduce-only rule."""

from collections import defaultdict
from decimal import Decimal
from typing import NamedTuple

from tests.brokers.standins.floor import ZERO, Floor


class Rules(NamedTuple):
    price: str
    tick: str
    step: str
    market_step: str
    market_most: str
    notional: str
    status: str = "TRADING"


RULES = {
    "spot": {
        "BTC": Rules("50000", "0.01", "0.00001", "0", "120.5", "5"),
        "ETH": Rules("2500", "0.01", "0.0001", "0", "2000", "5"),
        "BNB": Rules("600", "0.01", "0.001", "0", "5000", "5"),
        "PEPE": Rules("0.00001234", "0.00000001", "1", "0", "90000000000", "1"),
        "OLD": Rules("1", "0.0001", "0.1", "0", "1000", "5", "BREAK"),
    },
    "perpetual": {
        "BTC": Rules("50000", "0.1", "0.001", "0.001", "120", "100"),
        "ETH": Rules("2500", "0.01", "0.001", "0.01", "2000", "20"),
        "BNB": Rules("600", "0.01", "0.01", "0.01", "2000", "5"),
        "OLD": Rules("1", "0.0001", "1", "1", "1000", "5", "SETTLING"),
    },
}
FEE_RATES = {"spot": Decimal("0.001"), "perpetual": Decimal("0.0005")}
LEVERAGE = 20


class BinanceFloor(Floor):
    def __init__(self, market):
        self.market, self.is_spot = market, market == "spot"
        self.suffix = "/USDT" if self.is_spot else "/USDT:USDT"
        self.rules = {coin + self.suffix: rules for coin, rules in RULES[market].items()}
        prices = {symbol: rules.price for symbol, rules in self.rules.items()}
        super().__init__(prices, RULES[market]["BTC"].step)
        # "USDT" or "BNB". With neither, spot takes it from what a trade receives.
        self.fee_coin = ""
        self.hedge_mode = False
        # Rows of the wallet's API, as it gives them.
        self.deposits, self.withdrawals = [], []
        self.entry_prices = defaultdict(Decimal)
        self.bnb_for_fees = Decimal(10)

    def fill(self, order, quantity):
        if order.notes.get("reduces"):
            if not (reducible := self.reducible(order.symbol, order.direction)):
                self.cancel(order, "rejected" if order.notes.get("algo") else "expired")
                return
            order.quantity = min(order.quantity, order.filled + reducible)
            quantity = min(quantity, reducible)
        if order.notes.get("algo") and "made" not in order.notes:
            order.notes["made"] = self.next_id()
        # The first fill of a list's order ends the other, even if it is partial.
        for other in list(self.open_orders):
            if order.group and other.group == order.group and other is not order:
                self._end(other, "expired")
        super().fill(order, quantity)

    def book(self, fill):
        symbol, signed = fill.order.symbol, fill.order.direction * fill.quantity
        before, entry = self.held[symbol], self.entry_prices[symbol]
        super().book(fill)
        if before * signed >= 0:
            self.entry_prices[symbol] = (before * entry + signed * fill.price) / (before + signed)
        elif abs(signed) > abs(before):
            self.entry_prices[symbol] = fill.price
        received = symbol.partition("/")[0] if self.is_spot and signed > 0 else "USDT"
        coin = self.fee_coin or received
        price = 1 if coin == "USDT" else self.prices[coin + self.suffix]
        fee = round(fill.quantity * fill.price * FEE_RATES[self.market] / price, 8)
        fill.notes.update(fee=fee, coin=coin)
        if coin == "USDT":
            self.cash -= fee
        elif self.is_spot:
            self.held[coin + self.suffix] -= fee
        else:
            self.bnb_for_fees -= fee

    def reducible(self, symbol, direction):
        return max(ZERO, -direction * self.held[symbol])

    def reserved(self, symbol=None):
        """On spot, the coins of a symbol that open orders hold, or else the USDT."""
        amounts = {}
        for order in self.open_orders:
            if symbol is None and order.direction > 0:
                amounts[order.group or order.id] = order.left * (
                    order.price or self.prices[order.symbol]
                )
            elif order.symbol == symbol and order.direction < 0:
                amounts[order.group or order.id] = order.left
        return sum(amounts.values(), ZERO)

    def equity(self):
        return self.cash + sum(held * self.prices[each] for each, held in self.held.items())

    def unrealised(self, symbol):
        return self.held[symbol] * (self.prices[symbol] - self.entry_prices[symbol])

    def free_margin(self):
        exposure = sum(abs(held) * self.prices[each] for each, held in self.held.items())
        return self.equity() - Decimal(exposure) / LEVERAGE
