"""What the platform needs of a broker."""

from collections.abc import Callable
from decimal import Decimal
from typing import Protocol

from brokers.core.orders import Execution, OrderReport, OrderRequest
from brokers.models import BrokerAccount


class Broker(Protocol):
    # Whether its calls can join our transactions, which leaves no moment of doubt about an order.
    shares_database: bool

    def submit(self, request: OrderRequest) -> OrderReport:
        """Called once for each order. Any exception means that the outcome is unknown."""

    def cancel(self, client_id: str) -> None: ...

    def look_up(self, client_id: str) -> OrderReport | None:
        """None is no proof that the order never arrived."""

    def executions(self, after: str) -> list[Execution]:
        """Oldest first, from the one after this id. Repeats do no harm."""

    def positions(self) -> dict[str, Decimal]:
        """The signed quantity of each symbol that the broker says the account holds."""

    def lot_size(self, symbol: str) -> Decimal | None:
        """Units in a lot, where the broker trades lots. It must answer without a remote call."""


adapters: dict[str, Callable[[BrokerAccount], Broker]] = {}


def broker_for(account: BrokerAccount) -> Broker:
    return adapters[account.broker](account)
