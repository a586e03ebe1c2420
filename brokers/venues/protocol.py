"""What each real broker's package provides."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from brokers.core.instruments import Instrument
from brokers.venues.messages import (
    Article,
    Candle,
    Deal,
    Happening,
    Offer,
    Report,
    Standing,
    Ticket,
)

Secrets = dict[str, str]


class Vault(Protocol):
    """One grant's secrets, stored encrypted and shared by every process."""

    def read(self) -> Secrets: ...

    def renew(self, spent: Secrets, refresh: Callable[[Secrets], Secrets]) -> Secrets:
        """Under a lock, stores what `refresh` gives, unless another has replaced `spent` first."""


class Consent(NamedTuple):
    url: str
    # Kept, encrypted, until the person comes back.
    pending: Secrets


class Venue(Protocol):
    """One account. It lives as long as the worker, and several threads call it at once."""

    def standing(self, symbols: Collection[str]) -> Standing:
        """Every holding, or of a wallet, these symbols'. Also keeps the session alive."""

    def instrument(self, symbol: str) -> Instrument:
        """Asked at every reconciliation, so whatever rarely changes is cached."""

    def submit(self, ticket: Ticket) -> Report:
        """Called once for each ticket, and never repeats a request that may have been acted on."""

    def look_up(self, tickets: Sequence[Ticket]) -> dict[str, Report]:
        """By client id, with or without a `reference`. One that is missing proves nothing."""

    def cancel(self, ticket: Ticket) -> None:
        """Safe to repeat, and no error if the order has ended. A look-up says what came of it."""

    def history(self, since: datetime, symbols: Collection[str]) -> list[Deal | Happening]:
        """All pages, oldest first. Repeats do no harm, but a deal's `client_id` must be final.

        So a deal whose order cannot be found yet is left for a later call.
        """

    def bars(self, symbol: str, interval: str, start: datetime, end: datetime) -> list[Candle]:
        """In order, with the one that is forming. A daily bar starts at midnight UTC."""

    def close(self) -> None: ...


class NewsVenue(Venue, Protocol):
    """Any worker may open one just to read news, so that must need no session or new token."""

    def news(self, symbol: str, since: datetime, until: datetime) -> list[Article]:
        """The newest of those that were first published in the period."""


class Connector(Protocol):
    """A package's `connector` module. It has the functions that its profile's ways need."""

    def consent(self, redirect_uri: str, state: str, live: bool) -> Consent: ...

    def finish(self, query: Mapping[str, str], redirect_uri: str, pending: Secrets) -> Secrets:
        """From the query with which the person came back, whose state has been checked."""

    def from_keys(self, fields: Mapping[str, str], live: bool) -> Secrets:
        """Checks their form. `offers` is what tries them."""

    def offers(self, vault: Vault) -> list[Offer]:
        """Called from a page, so it leaves no connection open."""

    def connect(self, vault: Vault, offer: Offer, wake: Callable[[], None]) -> Venue:
        """Makes no request. `wake` asks for a reconciliation, after news or a reconnect."""
