from brokers.models.books import Book, BrokerAccount, ClosedTrade, Position, Quote
from brokers.models.orders import Fill, Order, Origin
from brokers.models.paper import PaperExecution, PaperOrder, PaperPosition

__all__ = [
    "Book",
    "BrokerAccount",
    "ClosedTrade",
    "Fill",
    "Order",
    "Origin",
    "PaperExecution",
    "PaperOrder",
    "PaperPosition",
    "Position",
    "Quote",
]
