from brokers.models.books import (
    Book,
    BrokerAccount,
    ClosedTrade,
    FurtherReplay,
    Health,
    Position,
    Quote,
)
from brokers.models.links import AccountEvent, Difference, Link, LinkAttempt, Listing
from brokers.models.orders import Fill, Order, Origin
from brokers.models.paper import PaperExecution, PaperOrder, PaperPosition

__all__ = [
    "AccountEvent",
    "Book",
    "BrokerAccount",
    "ClosedTrade",
    "Difference",
    "Fill",
    "FurtherReplay",
    "Health",
    "Link",
    "LinkAttempt",
    "Listing",
    "Order",
    "Origin",
    "PaperExecution",
    "PaperOrder",
    "PaperPosition",
    "Position",
    "Quote",
]
