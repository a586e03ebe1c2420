"""Asks a broker how an account stands. It holds no lock and changes nothing."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from accounts.tenancy import workspace_scope
from brokers.core.instruments import Instrument
from brokers.core.orders import SENT, Report
from brokers.linked.broker import LinkedBroker
from brokers.linked.holdings import Holdings
from brokers.models import BrokerAccount
from brokers.venues.errors import NoSuchSymbol
from brokers.venues.messages import Deal, Happening, Standing
from brokers.venues.protocol import Venue

# A broker may report late, and its clock is not ours.
OVERLAP = timedelta(minutes=5)
_TO_EXPLAIN_A_DIFFERENCE = timedelta(days=1)


@dataclass(frozen=True)
class Reading:
    began: datetime
    # The client ids that were looked up, and what was found of them.
    asked: list[str]
    reports: dict[str, Report]
    history: list[Deal | Happening]
    standing: Standing
    instruments: dict[str, Instrument]


def read_account(account: BrokerAccount, broker: LinkedBroker) -> Reading:
    began, venue = timezone.now(), broker.venue
    with workspace_scope(account.workspace_id):
        ours = Holdings(account)
    orders = [order for order in ours.orders if order.status in SENT]
    in_use = {
        *(order.symbol for order in orders),
        *(held.symbol for held in ours.agents_positions),
        *(each for book in ours.books.values() if not book.closed for each in book.symbols),
    }
    instruments = _instruments(venue, in_use)
    symbols = sorted({*ours.listings, *instruments})
    # In this order, a fill behind a status is in the history, and one in that is in the holdings.
    reports = broker.look_up([order.as_request() for order in orders])
    history = venue.history(_since(account, ours), symbols)
    asked = [order.client_id for order in orders]
    standing = venue.standing(symbols)
    # What is traded by hand needs its rules only to be shown in lots.
    in_lots = {holding.symbol for holding in standing.holdings if holding.lot_size}
    instruments |= _instruments(venue, in_lots - set(symbols))
    return Reading(began, asked, reports, history, standing, instruments)


def _instruments(venue: Venue, symbols: set[str]) -> dict[str, Instrument]:
    found = {}
    for symbol in sorted(symbols):
        with suppress(NoSuchSymbol):  # Its feed says so.
            found[symbol] = venue.instrument(symbol)
    return found


def _since(account: BrokerAccount, ours: Holdings) -> datetime:
    """Further back, while a fill may be missing."""
    lately = timezone.now() - _TO_EXPLAIN_A_DIFFERENCE
    moments = [
        account.synced_at or account.created_at,
        *(order.sent_at for order in ours.orders if order.sent_at and order.is_in_flight),
        *(row.since - _TO_EXPLAIN_A_DIFFERENCE for row in ours.differences if not row.confirmed),
        *(row.since for row in ours.differences if row.since > lately),
    ]
    return max(min(moments), account.created_at) - OVERLAP
