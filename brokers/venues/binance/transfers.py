"""What enters and leaves a live spot wallet without a trade. Demo trading has no such history."""

import itertools
import logging
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal

from brokers.venues.binance.calls import DEPOSITS, MOVES, SPOT, WITHDRAWALS, Call
from brokers.venues.binance.client import Client
from brokers.venues.binance.wire import CURRENCY, DAY, PAGE_ROWS, Row, reading, to_datetime, windows
from brokers.venues.errors import Revoked, VenueError
from brokers.venues.messages import Happening

logger = logging.getLogger(__name__)

_EVERY_SECONDS = 60
# A deposit or a withdrawal is listed under the time at which it began.
_SETTLES_WITHIN = 3 * DAY
_WINDOW = 30 * DAY
_MOVES_A_PAGE = 100
_OTHER_WALLETS = ("UMFUTURE", "FUNDING", "MARGIN")
_SPOT_WALLET = 0
# A deposit's statuses: done, and credited but not yet free to withdraw.
_CREDITED = (1, 6)
# A withdrawal's: cancelled, rejected and failed.
_RETURNED = (1, 3, 5)


class Transfers:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._lock = threading.Lock()
        self._found: list[Happening] = []
        self._asked_at = 0.0
        # The earliest start that has been asked for and not yet read.
        self._owed: int | None = None

    def since(self, start: int) -> list[Happening]:
        """Read once a minute. A failure only delays them, so that it never holds up a fill."""
        with self._lock:
            start = self._owed = min(start, self._owed or start)
            if time.time() - self._asked_at >= _EVERY_SECONDS:
                self._asked_at = time.time()
                try:
                    with reading():
                        self._found, self._owed = list(self._read(start - _SETTLES_WITHIN)), None
                except Revoked:
                    raise
                except VenueError as error:
                    logger.warning("Binance's transfers could not be read: %s", error)
            return self._found

    def _read(self, start: int) -> Iterator[Happening]:
        now = self._client.clock(DEPOSITS).now()
        for bounds in windows(start, now, _WINDOW):
            window = {"endTime": now, **bounds}
            yield from self._deposits(window)
            yield from self._withdrawals(window)
            for wallet in _OTHER_WALLETS:
                yield from self._moves(f"{wallet}_MAIN", 1, window)
                yield from self._moves(f"MAIN_{wallet}", -1, window)

    def _deposits(self, window: dict[str, int]) -> Iterator[Happening]:
        for row in self._of_the_spot_wallet(DEPOSITS, window):
            if row["status"] in _CREDITED:
                moment = to_datetime(row.get("completeTime") or row["insertTime"])
                yield _transfer(f"deposit-{row['id']}", moment, row["coin"], Decimal(row["amount"]))

    def _withdrawals(self, window: dict[str, int]) -> Iterator[Happening]:
        """The coins leave when it is asked for, and come back if it fails."""
        for row in self._of_the_spot_wallet(WITHDRAWALS, window):
            moment = datetime.fromisoformat(row["applyTime"]).replace(tzinfo=UTC)
            total = Decimal(row["amount"]) + Decimal(row["transactionFee"])
            yield _transfer(f"withdrawal-{row['id']}", moment, row["coin"], -total)
            if row["status"] in _RETURNED:
                yield _transfer(f"returned-{row['id']}", moment, row["coin"], total)

    def _of_the_spot_wallet(self, call: Call, window: dict[str, int]) -> Iterator[Row]:
        for offset in itertools.count(0, PAGE_ROWS):
            page = self._client.rows(call, **window, offset=offset, limit=PAGE_ROWS)
            yield from (row for row in page if row["walletType"] == _SPOT_WALLET)
            if len(page) < PAGE_ROWS:
                return

    def _moves(self, way: str, sign: int, window: dict[str, int]) -> Iterator[Happening]:
        for number in itertools.count(1):
            page = self._client.call(MOVES, **window, type=way, current=number, size=_MOVES_A_PAGE)
            for row in page["rows"] if page["total"] else ():
                if row["status"] == "CONFIRMED":
                    moment, amount = to_datetime(row["timestamp"]), sign * Decimal(row["amount"])
                    yield _transfer(f"move-{row['tranId']}", moment, row["asset"], amount)
            if number * _MOVES_A_PAGE >= page["total"]:
                return


def _transfer(identity: str, moment: datetime, coin: str, amount: Decimal) -> Happening:
    if coin == CURRENCY:
        return Happening(identity, moment, "transfer", amount)
    return Happening(identity, moment, "transfer", symbol=coin + SPOT.suffix, quantity=amount)
