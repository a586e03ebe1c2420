"""Requests within the limit that all tenants share, and the reading of replies."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from brokers.venues.errors import Declined, Throttled, VenueError
from brokers.venues.http import Http
from brokers.venues.ibkr import NAME
from brokers.venues.pacing import Pace

NEW_YORK = ZoneInfo("America/New_York")
FIRST_PAUSE_SECONDS = 60
# How long an address that broke the limits may stay blocked.
PENALTY_SECONDS = 900


class Answer(NamedTuple):
    """An error can come with status 200, so it is `refusal` that tells."""

    status: int
    body: Any
    refusal: str

    def accepted(self) -> Any:
        if self.refusal:
            raise Declined(f"{NAME} refused: {self.refusal}")
        return self.body


class _Limit:
    def __init__(self) -> None:
        # The tenth of a second is for requests that bunch up on their way.
        self.pace = Pace(NAME, 10, 1.1)
        self.pause = FIRST_PAUSE_SECONDS


_limits: dict[str, _Limit] = {}


class Wire:
    def __init__(self) -> None:
        url = os.environ.get("TRADEHELM_IBKR_URL") or "https://api.ibkr.com/v1/api"
        self.url = url.rstrip("/") + "/"
        self._http = Http(NAME)
        self._limit = _limits.setdefault(self.url, _Limit())

    def send(self, method: str, path: str, authorization: str, **options: Any) -> Answer:
        self._limit.pace.wait()
        headers = {"Authorization": authorization, "User-Agent": "tradehelm"}
        reply = self._http.request(method, self.url + path, headers=headers, **options)
        if reply.status_code == 429:
            raise self._back_off(reply.headers.get("Retry-After", ""))
        self._limit.pause = FIRST_PAUSE_SECONDS
        try:
            body = self._http.json(reply)
        except VenueError:
            if reply.status_code < 400:
                raise
            body = None
        refusal = plain(body.get("error") or "") if isinstance(body, dict) else ""
        if reply.status_code >= 400:
            refusal = refusal or f"status {reply.status_code}"
        return Answer(reply.status_code, body, refusal)

    def close(self) -> None:
        self._http.close()

    def _back_off(self, asked: str) -> Throttled:
        """Refused twice running, the address is taken to be blocked."""
        seconds = int(asked) if asked.isdecimal() else self._limit.pause
        self._limit.pause = PENALTY_SECONDS
        return self._limit.pace.bar(seconds)


def plain(text: object) -> str:
    """Their messages have markup and links."""
    return " ".join(re.sub(r"</?[a-zA-Z][^>]*>|https?://\S+", " ", str(text)).split())[:400]


def number(value: Any) -> Decimal:
    """The same field comes as a number or as text, at times with commas."""
    amount = Decimal(str(value).replace(",", ""))
    if not amount.is_finite():
        raise ValueError
    return amount


@contextmanager
def expected_shape() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        cause = f"{NAME} answered in an unexpected form ({type(error).__name__})"
        raise VenueError(cause) from None


@contextmanager
def before_sending() -> Iterator[None]:
    """Whatever fails in here, the request that it prepares has not left."""
    try:
        with expected_shape():
            yield
    except Declined:
        raise
    except VenueError as error:
        raise Declined(str(error)) from None


os.register_at_fork(after_in_child=_limits.clear)
