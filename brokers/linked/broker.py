"""A real broker, behind the interface that the dispatcher has to the paper one."""

from collections.abc import Sequence

from brokers.core.intents import ENTRIES
from brokers.core.money import ZERO
from brokers.core.orders import OrderRequest, Report, side_of
from brokers.linked.connections import venue_of
from brokers.models import BrokerAccount
from brokers.venues.messages import Ticket


class LinkedBroker:
    shares_database = False

    def __init__(self, account: BrokerAccount) -> None:
        self.venue = venue_of(account)

    def submit(self, request: OrderRequest) -> Report:
        return self.venue.submit(_ticket(request))

    def cancel(self, request: OrderRequest) -> None:
        self.venue.cancel(_ticket(request))

    def look_up(self, requests: Sequence[OrderRequest]) -> dict[str, Report]:
        return self.venue.look_up(list(map(_ticket, requests))) if requests else {}


def _ticket(request: OrderRequest) -> Ticket:
    assert request.quantity is not None
    assert request.sent_at is not None
    reduces = request.action not in ENTRIES
    has_levels = reduces or request.takes_levels
    return Ticket(
        request.client_id,
        request.book.replace("-", ""),
        request.symbol,
        side_of(request.action),
        request.quantity,
        request.kind,
        reduces,
        request.sent_at,
        request.quoted or ZERO,
        request.price,
        request.stop_loss if has_levels else None,
        request.take_profit if has_levels else None,
        request.reference,
    )
