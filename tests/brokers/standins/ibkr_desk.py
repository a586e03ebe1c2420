"""One account of the Interactive Brokers stand-in: a floor, as the Web API shows it."""

import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from tests.brokers.standins.floor import Floor

NEW_YORK = ZoneInfo("America/New_York")
PRICES = {"IBM": 100, "AAPL": 200, "SPY": 500, "BRK.B": 400, "IBM.MEXI": 1800, "IBM.CALL": 2}
# By the floor's symbol: conid, ticker, kind, currency and exchange. All are synthetic.
CONTRACTS = {
    "IBM": (101, "IBM", "STK", "USD", "NYSE"),
    "AAPL": (102, "AAPL", "STK", "USD", "NASDAQ"),
    "SPY": (103, "SPY", "STK", "USD", "ARCA"),
    "BRK.B": (104, "BRK B", "STK", "USD", "NYSE"),
    "IBM.MEXI": (105, "IBM", "STK", "MXN", "MEXI"),
    "IBM.CALL": (106, "IBM", "OPT", "USD", "CBOE"),
    "TWIN.1": (107, "TWIN", "STK", "USD", "NYSE"),
    "TWIN.2": (108, "TWIN", "STK", "USD", "PINK"),
}
SYMBOLS = {contract[0]: symbol for symbol, contract in CONTRACTS.items()}
DOLLARS = {"USD": Decimal(1), "EUR": Decimal("1.25"), "MXN": Decimal("0.05")}
STATUSES = {"filled": "Filled", "cancelled": "Cancelled", "rejected": "Inactive"}
BAR_SECONDS = {"1min": 60, "5min": 300, "15min": 900, "30min": 1800, "1h": 3600, "1d": 86400}


def multiplier(symbol):
    return 100 if CONTRACTS[symbol][2] == "OPT" else 1


class IbkrFloor(Floor):
    """Commission is half a cent a share, and at least a dollar a fill."""

    def __init__(self):
        super().__init__(PRICES, 1)

    def book(self, fill):
        super().book(fill)
        fill.notes["commission"] = max(fill.quantity * Decimal("0.005"), Decimal(1))
        self.cash -= fill.notes["commission"]

    def cancel_alone(self, order):
        """Cancelling one order of a group leaves the others."""
        order.group = None
        self.cancel(order)


class Desk:
    def __init__(self, account, currency):
        self.account, self.currency, self.floor = account, currency, IbkrFloor()
        # Orders that had ended when the session began.
        self.forgotten = set()

    def forget_ended(self):
        self.forgotten = {order.id for order in self.floor.orders if order.status != "open"}

    def order(self, order_id):
        known = (o for o in reversed(self.floor.orders) if o.id == order_id)
        return None if order_id in self.forgotten else next(known, None)

    def status(self, order):
        return STATUSES.get(order.status, "PreSubmitted" if order.kind == "stop" else "Submitted")

    def orders(self):
        ended = [o for o in self.floor.orders[-1000:] if o.status != "open"]
        return [
            {
                "acct": self.account,
                "orderId": order.id,
                "conid": CONTRACTS[order.symbol][0],
                "status": self.status(order),
                "filledQuantity": float(order.filled),
                "remainingQuantity": float(order.left),
                "price": f"{order.price:,.2f}" if order.kind == "limit" else "",
                **({"auxPrice": f"{order.price:,.2f}"} if order.kind == "stop" else {}),
                **({"order_ref": order.client_id} if order.client_id else {}),
            }
            for order in (*self.floor.open_orders, *ended)[:1000]
            if not order.hidden and order.id not in self.forgotten
        ]

    def trades(self, days):
        today = datetime.now(NEW_YORK).replace(hour=0, minute=0, second=0, microsecond=0)
        first = (today - timedelta(days=days - 1)).astimezone(UTC)
        fills = [fill for fill in self.floor.fills if fill.time >= first and not fill.hidden]
        return [self.trade(fill) for fill in reversed(fills)]

    def trade(self, fill):
        """Made once, so a test can alter it."""
        if "row" not in fill.notes:
            order = fill.order
            conid, ticker, kind, *_ = CONTRACTS[order.symbol]
            fill.notes["row"] = {
                "execution_id": f"0000e0d5.{fill.id}.01.01",
                "account": self.account,
                "conid": conid,
                "symbol": ticker,
                "sec_type": kind,
                "side": "B" if order.direction > 0 else "S",
                "size": float(fill.quantity),
                "price": str(fill.price),
                "net_amount": float(fill.quantity * fill.price * multiplier(order.symbol)),
                "commission": str(fill.notes["commission"]),
                "trade_time_r": int(fill.time.timestamp()) * 1000,
                **({"order_ref": order.client_id} if order.client_id else {}),
            }
        return fill.notes["row"]

    def positions(self):
        """One that has been closed stays, at zero."""
        return [
            {
                "conid": str(CONTRACTS[symbol][0]),
                "description": CONTRACTS[symbol][1],
                "secType": CONTRACTS[symbol][2],
                "currency": CONTRACTS[symbol][3],
                "position": quantity,
                "marketPrice": self.floor.prices[symbol],
                "marketValue": quantity * self.floor.prices[symbol] * multiplier(symbol),
            }
            for symbol, quantity in list(self.floor.held.items())
        ]

    def summary(self):
        """The floor keeps its cash in dollars."""
        values = [row["marketValue"] * DOLLARS[row["currency"]] for row in self.positions()]
        equity = self.floor.cash + sum(values)
        amounts = {
            "totalcashvalue": self.floor.cash,
            "netliquidation": equity,
            "availablefunds": equity - Decimal(sum(map(abs, values))) / 4,
        }
        return {
            name: {"amount": amount / DOLLARS[self.currency], "currency": self.currency}
            for name, amount in amounts.items()
        }

    def transactions(self, symbol, days):
        """Neither a split nor a movement of cash alone is among them."""
        first = datetime.now(UTC) - timedelta(days=days)
        kinds = {"dividend": "Dividend Payment", "transfer": "Transfer"}
        rows = [
            (event.time, kinds[event.kind], event.amount, event.quantity)
            for event in self.floor.events
            if event.symbol == symbol and event.kind in kinds
        ]
        for fill in self.floor.fills:
            if fill.order.symbol == symbol:
                quantity = fill.order.direction * fill.quantity
                kind = "Buy" if quantity > 0 else "Sell"
                rows.append((fill.time, kind, -quantity * fill.price, quantity))
        return [
            {
                "date": f"{at.astimezone(NEW_YORK):%a %b %d 00:00:00 %Z %Y}",
                "type": kind,
                "amt": amount,
                "qty": quantity,
                "cur": "USD",
            }
            for at, kind, amount, quantity in sorted(rows, reverse=True)
            if at >= first
        ]

    def bars(self, symbol, bar, days, until):
        """Every weekday has a session. A bar's volume is 100 shares a minute, told in hundreds."""
        seconds, rows = BAR_SECONDS[bar], []
        until = min(until, time.time() + 1)
        for back in range(days, -1, -1):
            day = datetime.fromtimestamp(until, NEW_YORK) - timedelta(days=back)
            opens = day.replace(hour=9, minute=30, second=0, microsecond=0).timestamp()
            first, last = max(opens, until - days * 86400), min(opens + 23400, until) - 1
            parts = self.floor.candles(symbol, min(seconds, 1800), first, last)
            if day.weekday() > 4 or not parts:
                continue
            if bar == "1d":
                high, low = max(p[2] for p in parts), min(p[3] for p in parts)
                parts = [(int(opens), parts[0][1], high, low, parts[-1][4])]
            rows += parts
        return [
            {"t": start * 1000, **dict(zip("ohlc", prices, strict=True)), "v": seconds // 60}
            for start, *prices in rows[-1000:]
        ]
