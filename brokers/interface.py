"""What the dispatcher needs of a broker, paper or real."""

from collections.abc import Sequence
from typing import Protocol

from brokers.core.orders import OrderRequest, Report


class Broker(Protocol):
    # Whether its calls can join our transactions, which leaves no moment of doubt about an order.
    shares_database: bool

    def submit(self, request: OrderRequest) -> Report:
        """Called once for each order. Any exception but `Declined` leaves the outcome unknown."""

    def cancel(self, request: OrderRequest) -> None: ...

    def look_up(self, requests: Sequence[OrderRequest]) -> dict[str, Report]:
        """By client id. One that is missing may still have arrived."""
