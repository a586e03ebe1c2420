"""Dividends and transfers of shares, which the broker gives for one contract each 15 minutes."""

import logging
from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime, time, timedelta
from typing import Any

from brokers.venues.errors import Revoked, VenueError
from brokers.venues.ibkr.client import Client
from brokers.venues.ibkr.contracts import TICKER, Contracts
from brokers.venues.ibkr.wire import NEW_YORK, expected_shape, number
from brokers.venues.messages import Happening

TURN_SECONDS = 905
# An entry has only a date, and may appear after a weekend.
POSTING_LAG = timedelta(days=4)

log = logging.getLogger(__name__)


class Statements:
    def __init__(self, client: Client, contracts: Contracts, account: str) -> None:
        self._client, self._contracts, self._account = client, contracts, account
        # The symbols that wait for a turn, in order, each with the time from which it is unread.
        self._unread: dict[str, datetime] = {}
        self._latest: list[Happening] = []

    def happenings(self, since: datetime, symbols: Collection[str]) -> list[Happening]:
        for symbol in sorted(filter(TICKER.fullmatch, symbols)):
            self._unread[symbol] = min(since, self._unread.get(symbol, since))
        if self._unread and self._client.take_turn("statement_at", TURN_SECONDS):
            symbol = next(iter(self._unread))
            unread = self._unread.pop(symbol)
            try:
                with expected_shape():
                    self._latest = self._read(symbol, unread - POSTING_LAG)
            except Revoked:
                raise
            except VenueError as error:
                # Deals must not wait for it.
                log.warning("The transactions in %s were not read: %s", symbol, error)
                if symbol in symbols:
                    self._unread[symbol] = unread
        return self._latest

    def _read(self, symbol: str, since: datetime) -> list[Happening]:
        now, conid = datetime.now(UTC), self._contracts.conid(symbol)
        days = (now - since).days + 1
        query = {"acctIds": [self._account], "conids": [conid], "currency": "USD", "days": days}
        body = self._client.request("POST", "pa/transactions", json=query).accepted()
        found, alike = [], Counter[str]()
        for row in body.get("transactions") or []:
            kind = row["type"].lower()
            if "dividend" not in kind and "transfer" not in kind:
                continue
            day = _day(row)
            at = min(now, datetime.combine(day, time.max, NEW_YORK).astimezone(UTC))
            size = number(row["amt" if "dividend" in kind else "qty"])
            # They have no ids, so one is made of the facts.
            facts = f"{kind[:3]}:{conid}:{day:%Y%m%d}:{size.normalize():f}"
            alike[facts] += 1
            name = f"{facts}:{alike[facts]}"
            if "dividend" in kind:
                found.append(Happening(name, at, "dividend", size * self._contracts.rate(), symbol))
            else:
                found.append(Happening(name, at, "transfer", symbol=symbol, quantity=size))
        return found


def _day(row: dict[str, Any]) -> datetime:
    """From the like of `Mon Dec 11 00:00:00 EST 2023`."""
    _, month, day, _, _, year = row["date"].split()
    return datetime.strptime(f"{year} {month} {day}", "%Y %b %d").replace(tzinfo=NEW_YORK)
