"""Executions, of which the broker keeps seven days."""

import time
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Literal

from brokers.core.money import ZERO
from brokers.venues.ibkr.client import Client
from brokers.venues.ibkr.contracts import Contract, Contracts
from brokers.venues.ibkr.legs import ticket_and_level
from brokers.venues.ibkr.wire import number
from brokers.venues.messages import Deal

MOST_DAYS = 7
# A commission can follow its execution, and a deal is booked only once. But a position gets its
# stop only when booked, and after a minute unbooked it is a difference that needs a person.
COMMISSION_SECONDS = 20
SIDES: dict[str, Literal["buy", "sell"]] = {"B": "buy", "S": "sell"}


class Trades:
    def __init__(self, client: Client, contracts: Contracts, account: str) -> None:
        self._client, self._contracts, self._account = client, contracts, account
        self._latest: list[dict[str, Any]] = []

    def fetch(self, since: datetime) -> list[dict[str, Any]]:
        # One more, since the broker's day need not start with ours.
        days = min(max((datetime.now(UTC) - since).days, 0) + 2, MOST_DAYS)
        rows = self._client.listing(self._account, "iserver/account/trades", days=days)
        # A conversion of cash is no holding, and X is an option's expiry.
        unique = {
            _execution(row): row
            for row in rows
            if row["account"] == self._account and row["sec_type"] != "CASH" and row["side"] != "X"
        }
        self._latest = latest = list(unique.values())
        return latest

    def filled(self, name: str) -> Decimal:
        """At least this much of the order with this cOID, as of the last fetch."""
        return sum((number(r["size"]) for r in self._latest if r.get("order_ref") == name), ZERO)

    def deals(self, since: datetime) -> list[Deal]:
        first = int(since.timestamp()) * 1000
        rows = [r for r in self.fetch(since) if int(r["trade_time_r"]) >= first and _is_final(r)]
        names = self._contracts.names(map(_contract, rows))
        return [
            self._deal(row, names[_contract(row)], self._contracts.rate(currency))
            for row in rows
            if (currency := self._contracts.currency(_contract(row)))
        ]

    def _deal(self, row: dict[str, Any], symbol: str, rate: Decimal) -> Deal:
        client_id, level = ticket_and_level(row.get("order_ref") or "")
        quantity = abs(number(row["size"]))
        is_stock = row["sec_type"] == "STK"
        return Deal(
            id=_execution(row),
            time=datetime.fromtimestamp(int(row["trade_time_r"]) / 1000, UTC),
            symbol=symbol,
            side=SIDES[row["side"]],
            quantity=quantity,
            # With the contract's multiplier, as in a holding.
            price=number(row["price"]) if is_stock else abs(number(row["net_amount"])) / quantity,
            fee=number(row.get("commission") or 0) * rate,
            rate=rate,
            client_id=client_id,
            level=level,
        )


def _contract(row: dict[str, Any]) -> Contract:
    return Contract(int(row["conid"]), row["sec_type"], row["symbol"])


def _execution(row: dict[str, Any]) -> str:
    """A correction repeats an execution with another fourth part to its id."""
    return ".".join(row["execution_id"].split(".")[:3])


def _is_final(row: dict[str, Any]) -> bool:
    age = time.time() - int(row["trade_time_r"]) / 1000
    return row.get("commission") not in (None, "") or age > COMMISSION_SECONDS
