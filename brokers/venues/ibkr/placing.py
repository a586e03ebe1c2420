"""Sends a ticket, and sees it through the broker's questions."""

import re
from contextlib import suppress
from typing import Any

from brokers.core.orders import Status
from brokers.venues.errors import Declined, VenueError
from brokers.venues.ibkr import NAME
from brokers.venues.ibkr.client import Client
from brokers.venues.ibkr.legs import NEVER_PLACED, legs_of, orders_for
from brokers.venues.ibkr.orders import Orders
from brokers.venues.ibkr.questions import may_confirm
from brokers.venues.ibkr.wire import Answer, plain
from brokers.venues.messages import Report, Ticket

MOST_QUESTIONS = 10
DUPLICATE = "Local order ID="
INCONCLUSIVE = re.compile(r"time[ d]*out|internal (server )?error|system error", re.I)


class Placing:
    def __init__(self, client: Client, orders: Orders, account: str, ticket: Ticket) -> None:
        self._client, self._orders, self._account, self._ticket = client, orders, account, ticket
        self._ids = {leg.name: "" for leg in legs_of(ticket)}
        self._acknowledged: list[dict[str, Any]] = []

    def send(self, conid: int) -> Report:
        try:
            with self._client.session.ordering:
                refusal = self._converse(conid)
        except Declined as error:
            if self._acknowledged:
                raise VenueError(str(error)) from None
            raise
        if DUPLICATE in refusal:
            return Report(Status.WORKING)
        if refusal:
            return self._half_refused(refusal) if len(self._ids) > 1 else _rejected(refusal)
        reference = ",".join(self._ids.values())
        if len(self._ids) == 1 and self._acknowledged[0].get("order_status") == "Filled":
            return Report(Status.FILLED, self._ticket.quantity, reference=reference)
        return Report(Status.WORKING, reference=reference)

    def _converse(self, conid: int) -> str:
        """Gives the reason for a refusal, theirs or ours."""
        body = {"orders": orders_for(self._ticket, self._account, conid)}
        answer = self._client.request("POST", f"iserver/account/{self._account}/orders", json=body)
        asked = 0
        while True:
            rows = answer.body if isinstance(answer.body, list) else []
            self._note([row for row in rows if "order_id" in row and not _refusal(row)])
            if refusal := answer.refusal or next(filter(None, map(_refusal, rows)), ""):
                if answer.status == 408 or INCONCLUSIVE.search(refusal):
                    raise VenueError(f"{NAME} may not have taken the order: {refusal}")
                return refusal
            question = next((row for row in rows if "message" in row and "id" in row), None)
            if not question:
                if not self._acknowledged:
                    raise VenueError(f"{NAME} answered with neither an order nor a question")
                return ""
            asked += 1
            if asked > MOST_QUESTIONS or not may_confirm(question, self._ticket):
                # Unconfirmed, it is never sent, even if this reply is lost.
                with suppress(VenueError):
                    self._reply(question, confirmed=False)
                return f"{NAME} asked, and we declined: {plain(' '.join(question['message']))}"
            answer = self._reply(question, confirmed=True)

    def _reply(self, question: dict[str, Any], confirmed: bool) -> Answer:
        path = f"iserver/reply/{question['id']}"
        return self._client.request("POST", path, json={"confirmed": confirmed})

    def _note(self, rows: list[dict[str, Any]]) -> None:
        self._acknowledged += rows
        for row in rows:
            name = next(iter(self._ids)) if len(self._ids) == 1 else row.get("local_order_id")
            if name in self._ids:
                self._ids[name] = str(row["order_id"])

    def _half_refused(self, refusal: str) -> Report:
        """The refusal of a pair does not say whether one of its orders was placed."""
        try:
            listed = self._orders.listed()
            ids = [listed[n].id if n in listed else known for n, known in self._ids.items()]
            for order_id in filter(None, ids):
                self._orders.withdraw(order_id)
        except Declined as error:
            raise VenueError(f"{refusal} ({error})") from None
        self._orders.disown(name for name, each in zip(self._ids, ids, strict=True) if not each)
        if not any(ids):
            return Report(Status.WORKING) if self._acknowledged else _rejected(refusal)
        reference = ",".join(each or NEVER_PLACED for each in ids)
        return Report(Status.WORKING, cause=refusal, reference=reference)


def _rejected(cause: str) -> Report:
    return Report(Status.REJECTED, cause=cause)


def _refusal(row: dict[str, Any]) -> str:
    if row.get("order_status") == "Failed":
        return plain(row.get("text") or f"{NAME} gave no reason")
    return plain(row.get("error") or "")
