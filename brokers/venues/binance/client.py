"""One key's requests. ccxt builds and signs them and sorts their errors, and `Http` sends them.

ccxt's own transport follows redirects, logs the key and puts signed URLs in its errors. Without it,
ccxt has nothing to retry, and needs a lock only while it signs.
"""

import re
import threading
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import ccxt
import httpx2

from brokers.venues.binance.calls import KEY_RIGHTS, PERPETUAL, SPOT, Call
from brokers.venues.binance.hosts import Host, host_of
from brokers.venues.binance.wire import Row, reading
from brokers.venues.errors import Declined, Revoked, VenueError
from brokers.venues.http import Http
from brokers.venues.pacing import Pace
from brokers.venues.protocol import Secrets, Vault

# A request that arrives later than this after it was signed is turned away.
_RECEIVE_WINDOW = 5_000
_PAUSE_SECONDS = 60
_TOO_MANY_ORDERS, _CLOCK_SKEW, _DENIED, _ARCHIVED, _DUPLICATE = -1015, -1021, -2015, -2026, -4116
WRONG_SIGNATURE = -1022
_DEAD_KEY = (WRONG_SIGNATURE, -2008, -2014)
_REFUSALS = (
    ccxt.InvalidOrder,
    ccxt.InsufficientFunds,
    ccxt.BadRequest,
    ccxt.OperationRejected,
    ccxt.AuthenticationError,
)


class Refused(Declined):
    """Binance read the request and said no."""


class NotFound(Refused):
    """No such order, or no such symbol."""


class Archived(Refused):
    """A spot order that ended unfilled, and is over 90 days old."""


class Duplicate(VenueError):
    """An open order already has the client id."""


class DeadKey(Revoked):
    def __init__(self, reason: str, code: int) -> None:
        super().__init__(f"Binance does not accept the key: {reason}")
        self.code = code


class _Mended(Declined):
    """Turned away for a cause that has since been put right."""


class _Signer(ccxt.binance):
    def fetch(self, url: str, method: str = "GET", headers: Any = None, body: Any = None) -> Any:
        return method, url, headers, body


class Client:
    def __init__(self, vault: Vault, live: bool) -> None:
        self.live = live
        self._vault = vault
        self._secrets: Secrets = {}
        self._http = Http("Binance")
        self._orders = Pace("Binance", 20, 5)
        self._lock = threading.Lock()
        self._signer = _Signer({"enableRateLimit": False, "options": {"maxRetriesOnFailure": 0}})
        if not live:
            self._signer.enable_demo_trading(True)

    def host(self, call: Call) -> Host:
        return host_of(call.api, self.live)

    def clock(self, call: Call) -> Host:
        """The host by whose time the call is judged, with its lead measured."""
        ask = _time_for(call)
        host = self.host(ask)
        if host.lead is None:
            try:
                with reading():
                    theirs = int(self._send(ask, {})["serverTime"])
            except Declined:
                raise
            except VenueError as error:
                # The call itself has not left.
                raise Declined(str(error)) from None
            host.lead = theirs - int(time.time() * 1_000)
        return host

    def call(self, call: Call, **parameters: Any) -> Any:
        try:
            return self._send(call, parameters)
        except _Mended:
            if call.places:
                raise
        return self._send(call, parameters)

    def rows(self, call: Call, **parameters: Any) -> list[Any]:
        reply = self.call(call, **parameters)
        if not isinstance(reply, list):
            raise VenueError("Binance sent an unexpected reply (not a list)")
        return reply

    def find(self, call: Call, **parameters: Any) -> Row | None:
        """None, if Binance knows no such order."""
        with suppress(NotFound):
            return dict(self.call(call, **parameters))
        return None

    def close(self) -> None:
        self._http.close()

    def _send(self, call: Call, parameters: dict[str, Any]) -> Any:
        host = self.host(call)
        secrets = self._secrets = self._secrets or self._vault.read()
        clock = self.clock(call) if call.is_signed else None
        if call.places:
            self._orders.wait()
        host.wait(call.weight)
        if clock:
            parameters = {**parameters, "timestamp": clock.now(), "recvWindow": _RECEIVE_WINDOW}
        with self._lock:
            self._signer.apiKey, self._signer.secret = secrets["api_key"], secrets["secret"]
            method, url, headers, body = getattr(self._signer, call.name)(parameters)
        real = urlsplit(url)
        address = host.origin + real._replace(scheme="", netloc="").geturl()
        reply = self._http.request(method, address, headers=headers, content=body)
        host.note_used(_number(reply, "X-MBX-USED-WEIGHT-1M"))
        if reply.status_code == 200:
            return self._http.json(reply)
        raise self._error(call, f"https://{real.netloc}/", reply, secrets)

    def _error(self, call: Call, real: str, reply: httpx2.Response, used: Secrets) -> VenueError:
        status, (code, message) = reply.status_code, _complaint(reply)
        kind = self._kind(real, code, message)
        if code == _TOO_MANY_ORDERS:
            return self._orders.bar(_number(reply, "Retry-After") or 10)
        # 403 is its firewall's limit, and 418 a ban for having ignored 429.
        if status in (403, 418, 429) or issubclass(kind, ccxt.RateLimitExceeded):
            return self.host(call).pause(_number(reply, "Retry-After") or _PAUSE_SECONDS)
        if status == 451:
            return Declined("Binance does not serve the country that this server is in")
        if not code:
            return VenueError(f"Binance answered with status {status}")
        for secret in (used["api_key"], used["secret"]):
            message = message.replace(secret, "…")
        reason = re.sub(r"https?://\S+|signature=\S+", "…", message)[:300] + f" ({code})"
        if code == _CLOCK_SKEW:
            self.host(_time_for(call)).lead = None
            return _Mended(f"This server's clock disagreed with Binance's: {reason}")
        if code in (*_DEAD_KEY, _DENIED):
            self._secrets = self._vault.read()
            if self._secrets != used:
                return _Mended("The key was replaced just before the request")
            if code != _DENIED or self._key_is_gone(call):
                return DeadKey(reason, code)
        if code == _DUPLICATE or message.startswith("Duplicate order"):
            return Duplicate(reason)
        if code == _ARCHIVED and call.api == "spot":
            return Archived(reason)
        if issubclass(kind, ccxt.OrderNotFound | ccxt.BadSymbol):
            return NotFound(reason)
        if code == _DENIED or issubclass(kind, _REFUSALS):
            return Refused(reason)
        return VenueError(f"Binance failed: {reason}")

    def _kind(self, real: str, code: int, message: str) -> type[Exception]:
        """ccxt picks its table of errors by the real host's name."""
        body = {"code": code, "msg": message}
        try:
            self._signer.handle_errors(400, "", real, "", {}, message, body, {}, None)
        except ccxt.BaseError as error:
            return type(error)
        return Exception

    def _key_is_gone(self, denied: Call) -> bool:
        """One code stands for a deleted key, a missing permission and an unlisted address.

        Only the live wallet's API has another for the first. On demo, a key that cannot even read
        is taken for dead.
        """
        probe = KEY_RIGHTS if self.live else SPOT.account
        if denied == probe:
            return not self.live
        try:
            self._send(probe, {})
        except VenueError as error:
            return isinstance(error, DeadKey)
        return False


def _time_for(call: Call) -> Call:
    return (PERPETUAL if call.api == "futures" else SPOT).time


def _complaint(reply: httpx2.Response) -> tuple[int, str]:
    try:
        body = reply.json()
        return int(body["code"]), str(body["msg"])
    except (ValueError, KeyError, TypeError):
        return 0, ""


def _number(reply: httpx2.Response, header: str) -> int:
    text = reply.headers.get(header, "")
    return int(text) if text.isdecimal() else 0
