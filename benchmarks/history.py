"""A synthetic past for an agent, copied in bulk: decisions, orders, and a ledger that verifies.

Every other decision was advice, and has two entries. The rest have four, and an order that was
cancelled.
"""

import json
from datetime import datetime, timedelta
from typing import Any
from uuid import uuid4

import psycopg
from django.db import connection
from django.db.models import Model
from django.utils import timezone

from accounts.locks import trading_lock
from agents.memories.outcomes import fates_of
from agents.memories.wording import episode_of
from agents.models import Agent
from agents.runtime.control import mandate_of, ready_book
from brokers.models import Book, Order
from memory import store
from risk.ledger import link
from risk.mandates import grant
from risk.models import Decision, LedgerBookmark, LedgerEntry
from tests.cast import Person

Row = dict[str, Any]
_BAR = {"open": 100.1, "high": 100.4, "low": 99.8, "close": 100.2, "volume": 1.0}


def open_book(person: Person, agent: Agent) -> Book:
    """As its start would."""
    with trading_lock(agent.workspace_id):
        book = ready_book(agent, agent.accounts.get())
        grant(person.actor, book, mandate_of(agent))
    return book


def add_history(database: psycopg.Connection, book: Book, entries: int) -> None:
    """At least that many. Nothing else may be writing to the workspace, or sweeping it."""
    workspace_id = book.workspace_id
    decided = Decision.objects.filter(agent_id=book.agent_id).order_by("-seq")
    with trading_lock(workspace_id):
        head, seq = LedgerEntry.objects.latest("number"), decided.count()
    rows: dict[type[Model], list[Row]] = {Order: [], Decision: [], LedgerEntry: []}
    number, chain, time = head.number, head.hash, timezone.now() - timedelta(days=2)
    while number < head.number + entries:
        seq, time = seq + 1, time + timedelta(seconds=1)
        decision, order = _decision(book, seq, time)
        rows[Decision].append(decision)
        rows[Order] += [order] if order else []
        for kind, facts in _entries(decision, order):
            body = json.dumps({"at": time.isoformat(), **facts}, sort_keys=True, default=str)
            number, chain = number + 1, link(chain, workspace_id, number + 1, kind, body)
            rows[LedgerEntry].append({"number": number, "kind": kind, "body": body, "hash": chain})
    with database.transaction():
        for model, made in rows.items():
            _copy(database, model(workspace_id=workspace_id), made)
    # The sweeps would have kept up with a real past, and must not spend the run on this one.
    with trading_lock(workspace_id):
        LedgerBookmark.objects.update_or_create({"number": number}, workspace_id=workspace_id)
        latest = (episode_of(*fate) for fate in fates_of(decided.filter(seq=seq)))
        store.remember(workspace_id, book.agent_id, *latest)


def _decision(book: Book, seq: int, time: datetime) -> tuple[Row, Row | None]:
    key = uuid4()
    shared = {"created_at": time, "time": time, "book_id": book.id, "symbol": book.symbols[0]}
    shared |= {"origin": "agent", "action": "buy", "quantity": 1}
    order = shared | {"id": uuid4(), "account_id": book.account_id, "changed_at": time}
    order |= {"client_id": f"th-{key.hex[:24]}", "status": "cancelled"}
    has_order = seq % 2 == 0
    decision = shared | {
        "id": key,
        "agent_id": book.agent_id,
        "seq": seq,
        "intent": json.dumps({"action": "buy"}),
        "evidence": json.dumps([{"bar": _BAR, "version": 1}]),
        "reasoning": "A synthetic decision",
        "verdict": "cleared" if has_order else "proposed",
        "order_id": order["id"] if has_order else None,
    }
    return decision, order if has_order else None


def _entries(decision: Row, order: Row | None) -> list[tuple[str, Row]]:
    made = ("decision", {"decision": decision["id"], **decision})
    ruled = ("verdict", {"decision": decision["id"], "verdict": decision["verdict"]})
    if order is None:
        return [made, ruled]
    queued = ("order", {"order": order["id"], **order, "status": "queued"})
    return [made, queued, ruled, ("order", {"order": order["id"], "status": order["status"]})]


def _copy(database: psycopg.Connection, blank: Model, rows: list[Row]) -> None:
    """A column that the rows lack has the blank's value."""
    if not rows:
        return
    meta = blank._meta
    rest = {
        field.column: field.get_db_prep_save(getattr(blank, field.attname), connection)
        for field in meta.concrete_fields
        if field.column not in rows[0] and field is not meta.auto_field
    }
    columns = ", ".join(f'"{name}"' for name in [*rows[0], *rest])
    with database.cursor().copy(f"COPY {meta.db_table} ({columns}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row([*row.values(), *rest.values()])
