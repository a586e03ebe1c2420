"""Checks a ledger against itself, the gate and the books."""

import json
from decimal import Decimal
from typing import Any
from uuid import UUID

from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from brokers import books
from brokers.core.book import Book as Accounting
from brokers.core.orders import Execution
from brokers.models import Book, Order
from risk.core.gate import Case, judge
from risk.ledger import link
from risk.models import Decision, LedgerEntry
from risk.settlement import book_execution


class Verification:
    """Rebuilds cash, positions, order statuses and verdicts from the entries alone."""

    def __init__(self, workspace_id: UUID) -> None:
        self.problems: list[str] = []
        self.entries = 0
        self.head = ""
        self._workspace_id = workspace_id
        self._books: dict[str, Accounting] = {}
        self._statuses: dict[str, str] = {}

    def run(self) -> "Verification":
        """Most of the reading happens before the lock is taken, so that trading goes on."""
        with workspace_scope(self._workspace_id):
            self._read_on()
        with trading_lock(self._workspace_id):
            self._read_on()
            self._compare()
        return self

    def _read_on(self) -> None:
        entries = LedgerEntry.objects.within(self._workspace_id).filter(number__gt=self.entries)
        for entry in entries.order_by("number").iterator():
            expected = link(self.head, self._workspace_id, self.entries + 1, entry.kind, entry.body)
            if entry.hash != expected:
                self.problems.append(f"Entry {entry.number} was altered, or one before it removed.")
            self.entries, self.head = entry.number, entry.hash
            try:
                self._apply(entry, json.loads(entry.body))
            except (KeyError, ValueError, TypeError, ArithmeticError) as error:
                self.problems.append(f"Entry {entry.number} cannot be replayed: {error!r}.")

    def _apply(self, entry: LedgerEntry, facts: dict[str, Any]) -> None:
        if entry.kind == "book_opened":
            self._books[facts["book"]] = Accounting(Decimal(facts["capital"]))
        elif entry.kind in ("fill", "handover"):
            amounts = {name: Decimal(facts[name]) for name in ("quantity", "price", "fee", "rate")}
            values: dict[str, Any] = {name: facts[name] for name in Execution._fields} | amounts
            book_execution(self._books[facts["book"]], Execution(**values), "")
        elif entry.kind == "payment":
            self._books[facts["book"]].receive(facts["symbol"], Decimal(facts["amount"]))
        elif entry.kind == "split":
            self._books[facts["book"]].split(facts["symbol"], Decimal(facts["quantity"]))
        elif entry.kind == "order":
            self._statuses[facts["order"]] = facts["status"]
        elif entry.kind == "verdict":
            self._statuses[facts["decision"]] = facts["verdict"]
        if (case := facts.get("case")) and judge(Case.from_json(case)).verdict != facts["verdict"]:
            self.problems.append(f"Entry {entry.number}: its inputs give another verdict.")

    def _compare(self) -> None:
        for book in Book.objects.within(self._workspace_id):
            rebuilt = self._books.get(str(book.id))
            if rebuilt is None or _holdings(rebuilt) != _holdings(books.load(book)):
                self.problems.append(f"The book of {book.name} differs from its fills.")
        for rows in (
            Order.objects.within(self._workspace_id).values_list("id", "status"),
            Decision.objects.within(self._workspace_id).values_list("id", "verdict"),
        ):
            self.problems += [
                f"The {rows.model._meta.verbose_name} {key} is {status}, but not in the ledger."
                for key, status in rows
                if self._statuses.get(str(key)) != status
            ]


def _holdings(book: Accounting) -> tuple[Decimal, dict[str, Decimal]]:
    return book.cash, {symbol: held.signed_quantity for symbol, held in book.positions.items()}
