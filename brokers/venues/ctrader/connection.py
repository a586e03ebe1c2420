"""A process's one connection to each host, which all its accounts share."""

import logging
import os
import threading
from collections import defaultdict
from typing import Protocol

from brokers.venues.ctrader import settings
from brokers.venues.ctrader.link import Link
from brokers.venues.ctrader.refusals import ERRORS, THROTTLED, before_sending, error_of
from brokers.venues.ctrader.schema import Message, make, name_of
from brokers.venues.errors import Declined, VenueError
from brokers.venues.pacing import Pace

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 60.0
# cTrader allows 50 requests a second, and 5 for history. The network can bunch them.
_SECOND = 1.2
_HISTORY = (
    *("CashFlowHistoryListReq", "DealListReq", "GetTrendbarsReq"),
    *("OrderDetailsReq", "OrderListByPositionIdReq", "OrderListReq"),
)
_TRADING = ("AmendPositionSLTPReq", "CancelOrderReq", "NewOrderReq")


class Member(Protocol):
    account: int

    def hear(self, message: Message) -> None: ...

    def restore(self, link: Link) -> None: ...


class Connection:
    def __init__(self, address: tuple[str, int]) -> None:
        self.address = address
        self.members: tuple[Member, ...] = ()
        self._link: Link | None = None
        self._dialling = threading.Lock()
        self._failures, self._failure = 0, ""
        self._redials = Pace("cTrader", 1, FIRST_RETRY_SECONDS)
        self._pace = Pace("cTrader", 50, _SECOND)
        self._history_pace = Pace("cTrader", 5, _SECOND)
        # cTrader blocks one type of request at a time, and blocked history must not stop an exit.
        self._blocks: dict[str, Pace] = defaultdict(lambda: Pace("cTrader", 1, 0))
        self._lost, self._closed = threading.Event(), threading.Event()
        threading.Thread(target=self._keep, name="ctrader-keeper", daemon=True).start()

    def link(self) -> Link:
        """On which the application is logged in. A request does not wait out the back-off."""
        if self._failure:
            self._redials.wait()
        return self._open_link()

    def ask(self, link: Link, request: Message) -> Message:
        name = name_of(request)
        self._blocks[name].wait()
        pace = self._history_pace if name in _HISTORY else self._pace
        pace.wait()
        if pace is not self._pace:
            self._pace.wait()
        reply = link.exchange(request)
        if name_of(reply) in ERRORS:
            if reply.errorCode in THROTTLED:
                barred = self._blocks[name] if reply.errorCode == "BLOCKED_PAYLOAD_TYPE" else pace
                raise barred.bar(getattr(reply, "retryAfter", 0) or _SECOND)
            if reply.errorCode == "CH_CLIENT_NOT_AUTHENTICATED":
                link.close()
            raise error_of(reply, request)
        if name_of(reply) != ("ExecutionEvent" if name in _TRADING else f"{name[:-3]}Res"):
            raise VenueError(f"cTrader answered {name} with {name_of(reply)}")
        return reply

    def close(self) -> None:
        self._closed.set()
        self._lost.set()
        if self._link:
            self._link.close()

    def _open_link(self) -> Link:
        failures = self._failures
        with self._dialling:
            if self._link and self._link.is_open:
                return self._link
            if failures != self._failures:
                # Threads that queued behind a failed attempt share its result.
                raise Declined(self._failure or "cTrader cannot be reached")
            try:
                with before_sending():
                    self._link = self._dial()
            except Declined as error:
                self._failures, self._failure = failures + 1, str(error)
                raise
            self._failure = ""
            if self._closed.is_set():
                self._link.close()
            return self._link

    def _dial(self) -> Link:
        client_id, secret = settings.application()
        link = Link(self.address, self._hear, self._lost.set)
        try:
            self.ask(link, make("ApplicationAuthReq", clientId=client_id, clientSecret=secret))
        except VenueError as error:
            link.close()
            raise Declined(f"No session with cTrader could be started. {error}") from None
        return link

    def _hear(self, message: Message) -> None:
        accounts = getattr(message, "ctidTraderAccountIds", None)
        accounts = accounts or [getattr(message, "ctidTraderAccountId", 0)]
        for member in self.members:
            if member.account in accounts:
                member.hear(message)

    def _keep(self) -> None:
        """Brings a lost connection back, so that news flows while no one is asking."""
        delay = FIRST_RETRY_SECONDS
        while self._lost.wait() and not self._closed.wait(delay):
            self._lost.clear()
            try:
                link = self._open_link()
            except VenueError as error:
                logger.info("Could not reconnect: %s", error)
                delay = min(delay * 2, LONGEST_RETRY_SECONDS)
                self._lost.set()
            else:
                delay = FIRST_RETRY_SECONDS
                for member in self.members:
                    member.restore(link)
            if self._closed.is_set():
                return


class Pool:
    """A connection lasts while it has members."""

    def __init__(self) -> None:
        self._connections: dict[tuple[str, int], Connection] = {}
        self._lock = threading.Lock()

    def join(self, member: Member, live: bool) -> Connection:
        address = settings.address(live)
        with self._lock:
            if address not in self._connections:
                self._connections[address] = Connection(address)
            connection = self._connections[address]
            connection.members += (member,)
            return connection

    def leave(self, member: Member, connection: Connection) -> None:
        with self._lock:
            connection.members = tuple(each for each in connection.members if each is not member)
            if not connection.members:
                del self._connections[connection.address]
                connection.close()


_pools: dict[int, Pool] = {}


def pool() -> Pool:
    """A forked child has its parent's sockets but not their threads, so it starts afresh."""
    return _pools.setdefault(os.getpid(), Pool())
