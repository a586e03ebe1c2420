"""HTTP that sends once, follows no redirect, and keeps URLs out of errors and logs."""

import json
import logging
import os
import ssl
from decimal import Decimal
from functools import cache
from typing import Any

import httpx2

from brokers.venues.errors import Declined, VenueError

TIMEOUT_SECONDS = 10

# It logs each URL, and cTrader's token address has the app's secret in its query.
logging.getLogger("httpx2").setLevel(logging.WARNING)


def trusted_authorities() -> ssl.SSLContext:
    return _authorities(os.environ.get("SSL_CERT_FILE"))


class Http:
    def __init__(self, broker: str) -> None:
        self._broker = broker
        self._client = httpx2.Client(timeout=TIMEOUT_SECONDS, verify=trusted_authorities())

    def request(self, method: str, url: str, **options: Any) -> httpx2.Response:
        """Any reply below 500 is the caller's to read."""
        if self._client.is_closed:
            raise Declined(f"The connection to {self._broker} was closed")
        try:
            reply = self._client.request(method, url, **options)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout):
            raise Declined(f"{self._broker} cannot be reached") from None
        except httpx2.HTTPError as error:
            raise VenueError(f"{self._broker} did not answer ({type(error).__name__})") from None
        if reply.status_code >= 500:
            raise VenueError(f"{self._broker} failed with status {reply.status_code}")
        return reply

    def json(self, reply: httpx2.Response) -> Any:
        """With `Decimal` for every fraction."""
        try:
            return json.loads(reply.content, parse_float=Decimal)
        except ValueError:
            cause = f"{self._broker} answered status {reply.status_code} without JSON"
            raise VenueError(cause) from None

    def close(self) -> None:
        self._client.close()


@cache
def _authorities(file: str | None) -> ssl.SSLContext:
    """Loading them takes longer than most requests."""
    return ssl.create_default_context(cafile=file) if file else httpx2.create_ssl_context()
