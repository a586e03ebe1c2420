"""Finds Alpaca's orders, and remembers which ticket made each, since a fill does not say."""

import threading
from collections import OrderedDict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from brokers.venues.alpaca.api import Api, stamp
from brokers.venues.alpaca.replies import Order
from brokers.venues.alpaca.tickets import PROTECTS
from brokers.venues.messages import LEGS

PAGE_ORDERS = 500
# Up to this many orders are fetched one by one, and more from a list.
FEW = 2
_CLOCK_SLACK = timedelta(minutes=1)
_REMEMBERED = 10_000
_LONGEST_CLIENT_ID = 30


class Origin(NamedTuple):
    client_id: str = ""
    level: Literal["", "stop_loss", "take_profit"] = ""


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._origins: OrderedDict[str, Origin] = OrderedDict()
        self._lock = threading.Lock()

    def by_id(self, order_id: str) -> Order | None:
        return self._api.find(Order, f"/v2/orders/{order_id}", nested=True)

    def by_client_id(self, client_order_id: str) -> Order | None:
        path = "/v2/orders:by_client_order_id"
        order = self._api.find(Order, path, client_order_id=client_order_id)
        return self.by_id(order.id) if order and not order.is_complete else order

    def since(self, moment: datetime, symbols: Collection[str]) -> Iterator[Order]:
        """Oldest first. Of any status, because a list of open orders omits legs that are held."""
        query = {"status": "all", "nested": True, "direction": "asc", "limit": PAGE_ORDERS}
        query["symbols"] = ",".join(sorted(symbols))
        cursor = {"after": stamp(moment - _CLOCK_SLACK)}
        while True:
            page = self._api.get(list[Order], "/v2/orders", **query, **cursor)
            yield from page
            # Legs may count towards a page's limit, though they are rolled up.
            size = sum(1 + len(order.legs or ()) for order in page)
            if size < PAGE_ORDERS or cursor.get("after_order_id") == page[-1].id:
                return
            # Paging by time would skip orders that share a timestamp.
            cursor = {"after_order_id": page[-1].id}

    def knows(self, order_id: str) -> bool:
        return order_id in self._origins

    def origin(self, order_id: str) -> Origin | None:
        """None until Alpaca shows the order, and for a leg, its parent."""
        if not self.knows(order_id) and (order := self.by_id(order_id)):
            self.learn(order)
            if not self.knows(order_id):
                self._learn_from_parent(order)
        return self._origins.get(order_id)

    def learn(self, order: Order) -> None:
        if order.replaces:
            origin = self._origins.get(order.id) or self.origin(order.replaces)
        else:
            origin = _named(order) if order.is_complete else None
        if origin is None:
            return
        legs_id = origin.client_id + ("" if order.order_class == "oco" else LEGS)
        with self._lock:
            self._origins[order.id] = origin
            for leg in order.legs or ():
                self._origins[leg.id] = Origin(legs_id, leg.level) if origin.client_id else origin
            while len(self._origins) > _REMEMBERED:
                self._origins.popitem(last=False)

    def _learn_from_parent(self, leg: Order) -> None:
        """A leg does not name its parent, but they were made together."""
        for order in self.since(leg.created_at, [leg.symbol]):
            if any(each.id == leg.id for each in order.legs or ()):
                self.learn(order)
                return


def _named(order: Order) -> Origin:
    client_id = order.client_order_id.removesuffix(PROTECTS)
    if len(client_id) > _LONGEST_CLIENT_ID:
        return Origin()
    return Origin(client_id, order.level if client_id != order.client_order_id else "")
