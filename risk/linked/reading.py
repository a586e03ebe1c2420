"""Asks a broker how an account stands. It holds no lock and changes nothing."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from accounts.tenancy import workspace_scope
from brokers.core.instruments import Instrument
from brokers.core.orders import SENT, Report
from brokers.linked.broker import LinkedBroker
from brokers.models import BrokerAccount, Position
from brokers.venues.errors import NoSuchSymbol
from brokers.venues.messages import Deal, Happening, Standing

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
        orders = list(account.orders.filter(status__in=SENT).select_related("book"))
        agents_hold = Position.objects.filter(book__account=account, book__is_external=False)
        in_use = {
            *(order.symbol for order in orders),
            *agents_hold.values_list("symbol", flat=True),
            *(each for book in account.books.filter(closed=False) for each in book.symbols),
        }
        known = set(account.listings.values_list("symbol", flat=True))
        since = _since(account)
    instruments = {}
    for symbol in sorted(in_use):
        try:
            instruments[symbol] = venue.instrument(symbol)
        except NoSuchSymbol:
            continue  # Its feed says so.
    symbols = sorted({*known, *instruments})
    # In this order, a fill behind a status is in the history, and one in that is in the holdings.
    reports = broker.look_up([order.as_request() for order in orders])
    history = venue.history(since, symbols)
    asked = [order.client_id for order in orders]
    return Reading(began, asked, reports, history, venue.standing(symbols), instruments)


def _since(account: BrokerAccount) -> datetime:
    """Further back, while a fill may be missing."""
    in_flight = account.orders.filter(Q(kind="market") | Q(awaits_fills=True), status__in=SENT)
    moments = [
        account.synced_at or account.created_at,
        *in_flight.values_list("sent_at", flat=True),
    ]
    for since in account.differences.filter(confirmed=False).values_list("since", flat=True):
        moments.append(since - _TO_EXPLAIN_A_DIFFERENCE)
    return max(min(filter(None, moments)), account.created_at) - OVERLAP
