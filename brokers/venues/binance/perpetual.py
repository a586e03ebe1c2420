"""A USDⓈ-M futures account, as far as it is in USDT and in perpetuals."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Literal, NamedTuple

from brokers.core.instruments import Abilities, Netting
from brokers.venues.binance.calls import CONFIGURATION, INCOME, PERPETUAL
from brokers.venues.binance.client import Client
from brokers.venues.binance.perpetual_orders import PerpetualOrders
from brokers.venues.binance.venue import BinanceVenue
from brokers.venues.binance.wire import (
    CURRENCY,
    DAY,
    PAGE_ROWS,
    Row,
    pair_of,
    reading,
    to_datetime,
    windows,
)
from brokers.venues.messages import Happening, Holding, Standing

_INCOME_SECONDS = 60
# The deals already account for these.
_OF_TRADES = ("REALIZED_PNL", "COMMISSION", "DELIVERED_SETTELMENT")
# Any other type of income is a transfer, and so never counts as profit.
_KINDS: dict[str, Literal["funding", "fee"]] = {
    "FUNDING_FEE": "funding",
    "SPECIAL_FUNDING_FEE": "funding",
    "INSURANCE_CLEAR": "fee",
    "POSITION_LIMIT_INCREASE_FEE": "fee",
    "COMMISSION_REBATE": "fee",
    "API_REBATE": "fee",
    "FEE_RETURN": "fee",
}


class _Income(NamedTuple):
    rows: list[Row]
    start: int
    read_at: float
    balances: list[str]


class PerpetualVenue(BinanceVenue):
    def __init__(self, client: Client) -> None:
        super().__init__(client, PerpetualOrders(client))
        self._income = _Income([], 0, 0.0, [])

    @reading()
    def standing(self, symbols: Collection[str]) -> Standing:
        account, ours = self._client.call(PERPETUAL.account), self._symbols()
        held: dict[str, Decimal] = defaultdict(Decimal)
        marks = {}
        # Hedge mode has a row for each side.
        for row in account["positions"]:
            if (symbol := ours.get(row["symbol"])) and (quantity := Decimal(row["positionAmt"])):
                held[symbol] += quantity
                marks[symbol] = round(abs(Decimal(row["notional"]) / quantity), 10)
        holdings = [Holding(each, held[each], marks[each]) for each in held if held[each]]
        wallet = {row["asset"]: row for row in account["assets"]}.get(CURRENCY)
        balance, equity, available = (
            Decimal(wallet[name] if wallet else 0)
            for name in ("walletBalance", "marginBalance", "availableBalance")
        )
        abilities = Abilities(Netting.NETTED, barred=self._why_barred())
        return Standing(balance, equity, available, holdings, abilities)

    def _ask_why_barred(self) -> str:
        configuration = self._client.call(CONFIGURATION)
        if configuration["dualSidePosition"]:
            return "The account is in hedge mode. Set its position mode to one-way at Binance"
        return "" if configuration["canTrade"] else "Binance has suspended its trading"

    def _besides_trades(
        self, start: int, symbols: Collection[str]
    ) -> tuple[list[Happening], set[str]]:
        """Income weighs six times what the account does, so it is read when a balance has moved."""
        account, income = self._client.call(PERPETUAL.account), self._income
        balances = [row["walletBalance"] for row in account["assets"]]
        is_old = time.time() - income.read_at >= _INCOME_SECONDS
        if is_old or balances != income.balances or start < income.start:
            fresh = {_identity(row): row for row in self._read_income(start)}
            income = self._income = _Income([*fresh.values()], start, time.time(), balances)
        rows, ours = [row for row in income.rows if row["time"] >= start], self._symbols()
        happenings = [
            Happening(
                _identity(row),
                to_datetime(row["time"]),
                _KINDS.get(row["incomeType"], "transfer"),
                Decimal(row["income"]),
                ours.get(row["symbol"], ""),
            )
            for row in rows
            if row["asset"] == CURRENCY and row["incomeType"] not in _OF_TRADES
        ]
        # Trades can be asked for only by symbol, and a manual one may be in any.
        pairs = {row["symbol"] for row in (*rows, *account["positions"])}
        return happenings, {ours[pair] for pair in pairs & ours.keys()}

    def _read_income(self, start: int) -> Iterator[Row]:
        for window in windows(start, self._client.clock(INCOME).now(), 7 * DAY):
            while True:
                page = self._client.rows(INCOME, **window, limit=PAGE_ROWS)
                yield from page
                if len(page) < PAGE_ROWS:
                    break
                # The page may have ended among rows of one millisecond, so that is read again.
                window["startTime"] = max(page[-1]["time"], window["startTime"] + 1)

    def _symbols(self) -> dict[str, str]:
        return {pair_of(symbol): symbol for symbol in self._listed()}


def _identity(income: Row) -> str:
    """A transaction's number is unique only within its type."""
    return f"{income['incomeType']}-{income['asset']}-{income['symbol']}-{income['tranId']}"
