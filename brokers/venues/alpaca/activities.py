"""An account's activities, as deals and happenings."""

import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from brokers.core.money import ZERO
from brokers.venues.alpaca.api import Api, parse, stamp
from brokers.venues.alpaca.directory import FEW, Directory
from brokers.venues.alpaca.replies import Entry, Fill
from brokers.venues.alpaca.symbols import is_stock
from brokers.venues.errors import VenueError
from brokers.venues.messages import Deal, Happening

_PAGE_SIZE = 100
# What is no trade is posted in batches, and may show well after the time that it bears.
_SWEEP_SECONDS = 15 * 60
_SWEEP_REACH = timedelta(days=3)

_Kind = Literal["dividend", "interest", "fee", "transfer"]
_TYPES: dict[_Kind, str] = {
    "dividend": "DIV DIVCGL DIVCGS DIVFT DIVNRA DIVROC DIVTW DIVTXEX CGD",
    "interest": "INT INTNRA INTTW",
    "fee": "FEE DIVFEE PTC PTR",
    "transfer": "CSD CSW TRANS ACATC JNL JNLC",
}
_CASH_KINDS = {name: kind for kind, names in _TYPES.items() for name in names.split()}
_SHARE_TRANSFERS = ("ACATS", "JNLS", "FOPT")


class Activities:
    def __init__(self, api: Api, directory: Directory) -> None:
        self._api, self._directory = api, directory
        self._next_sweep = 0.0

    def since(self, moment: datetime) -> list[Deal | Happening]:
        rows = list(self._rows(moment))
        sweeps = time.time() >= self._next_sweep
        if sweeps:
            rows += self._rows(moment - _SWEEP_REACH, category="non_trade_activity")
        distinct = {row.id: row for row in rows}.values()
        fills = [row for row in distinct if isinstance(row, Fill) and is_stock(row.symbol)]
        entries = [row for row in distinct if isinstance(row, Entry) and row.status != "canceled"]
        events: list[Deal | Happening] = [
            *_splits(entries),
            *_payments(entries),
            *self._deals(fills),
        ]
        if sweeps:
            self._next_sweep = time.time() + _SWEEP_SECONDS
        places = {row.id: place for place, row in enumerate(distinct)}
        return sorted(events, key=lambda event: (event.time, places[event.id]))

    def _rows(self, moment: datetime, **query: Any) -> Iterator[Fill | Entry]:
        # `after` is exclusive.
        query.update(after=stamp(moment - timedelta(seconds=1)), direction="asc")
        while True:
            page = self._api.get(
                list[dict[str, Any]], "/v2/account/activities", page_size=_PAGE_SIZE, **query
            )
            for row in page:
                yield parse(Fill, row) if row.get("activity_type") == "FILL" else parse(Entry, row)
            if len(page) < _PAGE_SIZE:
                return
            if query.get("page_token") == page[-1]["id"]:
                raise VenueError("Alpaca repeats a page of activities")
            query["page_token"] = page[-1]["id"]

    def _deals(self, fills: list[Fill]) -> Iterator[Deal]:
        strange = {
            fill.order_id: fill for fill in fills if not self._directory.knows(fill.order_id)
        }
        if len(strange) > FEW:
            earliest = min(fill.transaction_time for fill in fills)
            for order in self._directory.since(earliest, {f.symbol for f in strange.values()}):
                self._directory.learn(order)
        origins = {each: self._directory.origin(each) for each in {f.order_id for f in fills}}
        for fill in fills:
            if (origin := origins[fill.order_id]) is not None:
                yield Deal(
                    fill.id,
                    fill.transaction_time,
                    fill.symbol,
                    "buy" if fill.side == "buy" else "sell",
                    fill.qty,
                    fill.price,
                    client_id=origin.client_id,
                    level=origin.level,
                )


def _payments(entries: list[Entry]) -> Iterator[Happening]:
    """Mergers, spin-offs and the like are left out: they show as differences for a person."""
    for entry in entries:
        symbol = entry.symbol if entry.symbol and is_stock(entry.symbol) else ""
        if entry.activity_type in _SHARE_TRANSFERS and symbol and entry.qty:
            yield Happening(entry.id, _time(entry), "transfer", symbol=symbol, quantity=entry.qty)
        elif entry.net_amount and (kind := _CASH_KINDS.get(entry.activity_type)):
            yield Happening(entry.id, _time(entry), kind, entry.net_amount, symbol)


def _splits(entries: list[Entry]) -> Iterator[Happening]:
    """One row removes the old shares and another adds the new. Half of a pair waits."""
    days: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.activity_type == "SPLIT" and entry.symbol:
            days[entry.symbol, entry.date].append(entry)
    for (symbol, _), rows in days.items():
        removals, additions = (
            [row for row in rows if (row.description or "").startswith(word)]
            for word in ("REMOVE", "ADD")
        )
        pairs = [list(pair) for pair in zip(removals, additions, strict=False)]
        for parts in pairs if removals or additions else [rows]:
            if added := sum((part.qty or ZERO for part in parts), ZERO):
                yield Happening(parts[-1].id, _time(parts[-1]), "split", ZERO, symbol, added)


def _time(entry: Entry) -> datetime:
    return entry.created_at or parse(datetime, entry.date).replace(tzinfo=UTC)
