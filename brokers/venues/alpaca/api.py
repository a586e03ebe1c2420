"""Requests to one of Alpaca's hosts: signed, paced, and read into known shapes."""

import os
import re
import time
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal, TypeVar, cast

import httpx2
from pydantic import TypeAdapter, ValidationError

from brokers.venues.errors import Declined, Revoked, VenueError
from brokers.venues.http import Http
from brokers.venues.pacing import Pace
from brokers.venues.protocol import Vault

Host = Literal["paper", "live", "data"]
Shape = TypeVar("Shape")

_ADDRESSES = {
    "paper": ("TRADEHELM_ALPACA_PAPER_URL", "https://paper-api.alpaca.markets"),
    "live": ("TRADEHELM_ALPACA_LIVE_URL", "https://api.alpaca.markets"),
    "data": ("TRADEHELM_ALPACA_DATA_URL", "https://data.alpaca.markets"),
    "consent": ("TRADEHELM_ALPACA_CONSENT_URL", "https://app.alpaca.markets/oauth/authorize"),
}
# 192 of the minute's 200, in slices, so that no wait is long. Reads leave room for orders.
_SLICE_SECONDS, _REQUESTS, _READS = 7.5, 24, 21
_LONGEST_PAUSE_SECONDS = 60
_CAUSE_LENGTH = 200
_ACCOUNT = "/v2/account"


class Refused(Declined):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(f"Alpaca refused: {reason}")
        self.status, self.reason = status, reason


def address(name: str) -> str:
    setting, default = _ADDRESSES[name]
    return (os.environ.get(setting) or default).rstrip("/")


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse(shape: type[Shape], data: Any) -> Shape:
    try:
        return cast(Shape, _adapter(cast(Any, shape)).validate_python(data))
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"])) or "its top level"
        raise VenueError(f"Alpaca's reply has an unexpected shape at {place}") from None


class Api:
    def __init__(self, vault: Vault, host: Host) -> None:
        self._vault, self._host = vault, host
        self._http = Http("Alpaca")
        self._pace = Pace("Alpaca", _REQUESTS, _SLICE_SECONDS)
        self._reads = Pace("Alpaca", _READS, _SLICE_SECONDS)

    def get(self, shape: type[Shape], path: str, **query: Any) -> Shape:
        self._reads.wait()
        return parse(shape, self._http.json(self._send("GET", path, params=query)))

    def find(self, shape: type[Shape], path: str, **query: Any) -> Shape | None:
        try:
            return self.get(shape, path, **query)
        except Refused as refusal:
            if refusal.status == 404:
                return None
            raise

    def post(self, shape: type[Shape], path: str, body: dict[str, Any]) -> Shape:
        return parse(shape, self._http.json(self._send("POST", path, json=body)))

    def delete(self, path: str) -> None:
        self._send("DELETE", path)

    def close(self) -> None:
        self._http.close()

    def _send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        self._pace.wait()
        secrets = self._vault.read()
        if secret := secrets.get("access_token"):
            headers = {"Authorization": f"Bearer {secret}"}
        else:
            secret = secrets["secret_key"]
            headers = {"APCA-API-KEY-ID": secrets["key_id"], "APCA-API-SECRET-KEY": secret}
        reply = self._http.request(method, address(self._host) + path, headers=headers, **options)
        status = reply.status_code
        if status == 429:
            raise self._pace.bar(_pause(reply))
        if reply.headers.get("X-RateLimit-Remaining") == "0":
            self._pace.bar(_pause(reply))
        if reply.is_success:
            return reply
        if status == 401 and self._host == "data":
            # A grant can lack the data scope and still trade.
            raise Refused(status, "these credentials do not open its market data")
        if status not in (400, 401, 403, 404, 422):
            raise VenueError(f"Alpaca answered with status {status}")
        reason = self._reason(reply, secret, secrets.get("key_id", secret))
        if status == 401 or (status == 403 and path == _ACCOUNT):
            raise Revoked("Alpaca does not accept these credentials")
        # Elsewhere a 403 may be about the request, such as too little money, so the account is
        # asked. An order's refusal stands either way, and a read soon follows it.
        if status == 403 and method == "GET" and self._host != "data":
            self._send("GET", _ACCOUNT)
        raise Refused(status, reason)

    def _reason(self, reply: httpx2.Response, *secrets: str) -> str:
        """Anything but Alpaca's own JSON may be a proxy's, and so proves nothing."""
        body = self._http.json(reply)
        reason = body.get("message") if isinstance(body, dict) else None
        if not isinstance(reason, str):
            raise VenueError(f"Alpaca answered status {reply.status_code} without a reason")
        unfit = "|".join([*map(re.escape, secrets), r"https?://\S+"])
        return re.sub(unfit, "…", reason)[:_CAUSE_LENGTH]


def _pause(reply: httpx2.Response) -> float:
    """Bounded, because the time of the reset is by Alpaca's clock."""
    reset = reply.headers.get("X-RateLimit-Reset", "")
    seconds = int(reset) - time.time() if reset.isdecimal() else _SLICE_SECONDS
    return min(max(seconds, 1), _LONGEST_PAUSE_SECONDS)


@cache
def _adapter(shape: Any) -> TypeAdapter:
    return TypeAdapter(shape)
