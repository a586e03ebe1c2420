"""One account's login on the shared connection, kept through reconnects and new tokens."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from brokers.venues.ctrader import tokens
from brokers.venues.ctrader.connection import Connection, pool
from brokers.venues.ctrader.enums import ClientPermissionScope
from brokers.venues.ctrader.link import Link
from brokers.venues.ctrader.refusals import BAD_TOKEN, LOGGED_OUT, Refused, before_sending, ignoring
from brokers.venues.ctrader.schema import Message, make, name_of
from brokers.venues.errors import Declined, Revoked, VenueError
from brokers.venues.protocol import Secrets, Vault

logger = logging.getLogger(__name__)

WEEK_MS = 7 * 86_400_000
_RENEWAL_RETRY_SECONDS = 600
_LOGOUTS = ("AccountDisconnectEvent", "AccountsTokenInvalidatedEvent")
_NEWS = ("ExecutionEvent", "OrderErrorEvent", "SymbolChangedEvent", *_LOGOUTS)


class Session:
    def __init__(
        self, vault: Vault, account: int, live: bool, wake: Callable[[], None] = lambda: None
    ) -> None:
        self.account, self.may_trade = account, False
        # Each gets the account's messages on the reading thread, so it must not make a request.
        # An `AccountAuthRes` tells it that it may have missed some.
        self.listeners: list[Callable[[Message], None]] = []
        self._vault, self._live, self._wake = vault, live, wake
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._logged_in_on: Link | None = None
        self._secrets: Secrets = {}
        self._renewal_barred_until = 0.0
        self._closed = False

    def ask(self, name: str, **fields: Any) -> Message:
        request = make(name, ctidTraderAccountId=self.account, **fields)
        with ignoring(*LOGGED_OUT):
            return self._ask(request)
        # It was turned away at the door, so even an order may go again.
        self._logged_in_on = None
        return self._ask(request)

    def rows(
        self, name: str, field: str, first: int, last: int, span: int = WEEK_MS, **fields: Any
    ) -> list[Message]:
        """All from one millisecond to another, in no order.

        Which end of a range a full page comes from is undocumented, so such a range is halved.
        """
        starts = range(max(first, 0), last + 1, span)
        ranges = [(start, min(start + span - 1, last)) for start in starts]
        rows: list[Message] = []
        while ranges:
            start, end = ranges.pop()
            reply = self.ask(name, fromTimestamp=start, toTimestamp=end, **fields)
            if not getattr(reply, "hasMore", False):
                rows.extend(getattr(reply, field))
            elif start == end:
                raise VenueError("cTrader has more history in one instant than it will list")
            else:
                middle = (start + end) // 2
                ranges += [(start, middle), (middle + 1, end)]
        return rows

    def log_in(self) -> Link:
        """Costs nothing while the login lasts."""
        with self._lock, before_sending():
            link = self._joined().link()
            if self._logged_in_on is not link:
                self._log_in(link, self._granted(link))
            if self._renew_early():
                self._log_in(link, self._granted(link))
            return link

    def granted_accounts(self) -> list[Message]:
        """Either host lists them all."""
        with self._lock:
            return list(self._granted(self._joined().link()).ctidTraderAccount)

    def hear(self, message: Message) -> None:
        if name_of(message) in _LOGOUTS:
            self._logged_in_on = None
        for listener in self.listeners:
            listener(message)
        if name_of(message) in _NEWS:
            self._ring()

    def restore(self, link: Link) -> None:
        """After a reconnect. If the token has changed, the reconciliation fetches the new one."""
        with self._lock, suppress(VenueError):
            if self._secrets and self._logged_in_on is not link:
                self._log_in(link, self._list(link))
        self._ring()

    def close(self) -> None:
        with self._lock:
            connection, link = self._connection, self._logged_in_on
            self._closed, self._connection = True, None
        if connection is None:
            return
        others = {each.account for each in connection.members if each is not self}
        if link and others and self.account not in others:
            with suppress(VenueError):
                connection.ask(link, make("AccountLogoutReq", ctidTraderAccountId=self.account))
        pool().leave(self, connection)

    def _ask(self, request: Message) -> Message:
        link = self.log_in()
        return self._joined().ask(link, request)

    def _joined(self) -> Connection:
        with self._lock:
            if self._closed:
                raise Declined("This account's connection to cTrader has been closed")
            self._connection = self._connection or pool().join(self, self._live)
            return self._connection

    def _granted(self, link: Link) -> Message:
        self._secrets = self._vault.read()
        with ignoring(*BAD_TOKEN):
            return self._list(link)
        self._secrets = self._vault.renew(self._secrets, tokens.refresh)
        return self._list(link)

    def _list(self, link: Link) -> Message:
        request = make("GetAccountListByAccessTokenReq", accessToken=self._secrets["access_token"])
        return self._joined().ask(link, request)

    def _log_in(self, link: Link, granted: Message) -> None:
        self._logged_in_on = None
        listed = any(each.ctidTraderAccountId == self.account for each in granted.ctidTraderAccount)
        token = self._secrets["access_token"]
        request = make("AccountAuthReq", ctidTraderAccountId=self.account, accessToken=token)
        try:
            self._joined().ask(link, request)
        except Refused as error:
            gone = error.code in ("ALREADY_LOGGED_IN", "CH_CTID_TRADER_ACCOUNT_NOT_FOUND")
            if not listed and (gone or error.code in LOGGED_OUT):
                raise Revoked("cTrader's grant no longer covers this account") from None
            if error.code != "ALREADY_LOGGED_IN":
                raise
            self.hear(make("AccountAuthRes", ctidTraderAccountId=self.account))
        self.may_trade = granted.permissionScope == ClientPermissionScope.SCOPE_TRADE
        self._logged_in_on = link

    def _renew_early(self) -> bool:
        if not tokens.is_due(self._secrets) or time.time() < self._renewal_barred_until:
            return False
        self._renewal_barred_until = time.time() + _RENEWAL_RETRY_SECONDS
        try:
            self._secrets = self._vault.renew(self._secrets, tokens.refresh)
        except VenueError as error:
            # The token in hand still works.
            logger.warning("Could not renew the token of account %s: %s", self.account, error)
            return False
        return True

    def _ring(self) -> None:
        try:
            if not self._closed:
                self._wake()
        except Exception:
            # The thread is every account's.
            logger.exception("Could not ask for a reconciliation")
