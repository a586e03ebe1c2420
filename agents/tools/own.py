"""Tools for what is the agent's own: its books, its memory and its models."""

import hashlib
from typing import Any

from pydantic import Field

from accounts.errors import Conflict
from accounts.tenancy import workspace_scope
from agents.llm.overview import listings
from agents.memories.sweep import recall_for_agent
from agents.playbooks.occasions import Ticking
from agents.tools.bars import is_in_the_future
from agents.tools.tool import EVERYWHERE, Arguments, Tool, ToolContext, withhold
from brokers import books
from brokers.core.orders import OPEN, PROTECT
from brokers.models import Book, ClosedTrade
from memory.models import MemoryKind
from memory.recall import MAX_QUERY, Recalled
from memory.store import add_lesson, memories_of
from risk.core.gate import Verdict
from risk.models import Decision

MOST_LESSONS = 1_000
_MOST_ORDERS, _MOST_TRADES = 50, 10
_POSITION = ("symbol", "quantity", "entry_price", "stop_loss", "take_profit")
_ORDER = ("client_id", "symbol", "action", "kind", "quantity", "price", "status", "origin")
_TRADE = ("symbol", "side", "quantity", "entry_price", "exit_price", "pnl", "exit_reason")


class Query(Arguments):
    query: str = Field(min_length=1, max_length=MAX_QUERY, description="A situation, in words.")


class Annotation(Arguments):
    text: str = Field(min_length=1, max_length=1_000, description="What to remember.")
    key: str = Field("", max_length=100, description="Of the memory that it comments on, if any.")


def _account(context: ToolContext, given: Arguments) -> dict[str, Any]:
    if isinstance(context.occasion, Ticking):
        return {"books": [context.occasion.on_book(_described)]}
    with workspace_scope(context.agent.workspace_id):
        own = Book.objects.filter(agent_id=context.agent.id).order_by("created_at")
        return {"books": [_described(b) for b in own if not is_in_the_future(context, b.account)]}


def _described(book: Book) -> dict[str, Any]:
    book = books.fresh_book(book.pk)
    marks = books.marks_of(book.account)
    orders = book.orders.filter(status__in=OPEN).exclude(kind=PROTECT).order_by("created_at")
    pending = Decision.objects.filter(book=book, verdict=Verdict.PENDING)
    trades = ClosedTrade.objects.filter(book=book).order_by("-id")
    return {
        "account": book.account.name,
        "time": book.account.clock,
        "real_money": book.account.is_live,
        "equity": float(books.equity_of(book)),
        "cash": float(book.cash),
        "breaker": book.guard.breaker,
        "limits": book.guard.envelope | book.guard.playbook_limits,
        "positions": [
            _plain(each, "side", *_POSITION) | {"price": float(marks[each.symbol])}
            for each in book.positions.all()
        ],
        "open_orders": [_plain(each, *_ORDER) for each in orders[:_MOST_ORDERS]],
        "awaiting_approval": list(pending.values("symbol", "action")[:_MOST_ORDERS]),
        "latest_trades": [_plain(each, "exit_time", *_TRADE) for each in trades[:_MOST_TRADES]],
    }


def _plain(row: object, *names: str) -> dict[str, Any]:
    values = {name: getattr(row, name) for name in names}
    return {k: float(f"{v:.10g}") if hasattr(v, "quantize") else v for k, v in values.items()}


def _search(context: ToolContext, given: Query) -> dict[str, Any]:
    agent = context.agent
    found = recall_for_agent(agent.workspace_id, agent.id, given.query, context.as_of)
    return {
        "latest_trades": [*map(_memory, found.recent)],
        "similar_decisions": [*map(_memory, found.episodes)],
        "lessons": [*map(_memory, found.lessons)],
        "notice": found.notice,
    }


def _memory(recalled: Recalled) -> dict[str, Any]:
    outcome = recalled.outcome.text if recalled.outcome else None
    return {k: v for k, v in (recalled._asdict() | {"outcome": outcome}).items() if v}


def _annotate(context: ToolContext, given: Annotation) -> dict[str, Any]:
    owner, text = (context.agent.workspace_id, context.agent.id), given.text
    with workspace_scope(context.agent.workspace_id):
        memories = memories_of(*owner)
        if memories.filter(kind=MemoryKind.LESSON).count() >= MOST_LESSONS:
            raise Conflict(f"You have {MOST_LESSONS:,} lessons, which is the most.")
        if given.key:
            about = memories.filter(key=given.key, time__lte=context.as_of).first()
            if about is None:
                raise Conflict(f"You have no memory with the key {given.key!a}.")
            text = f"{text}\nAbout: {about.action} {about.symbol}, {about.text[:500]}"
    if context.dry_run:
        return withhold(context, "annotate_memory", given)
    key = "note:" + hashlib.sha256(f"{context.as_of.date()} {text}".encode()).hexdigest()[:24]
    add_lesson(*owner, key, text, context.as_of)
    return {"key": key}


def _models(context: ToolContext, given: Arguments) -> list[dict[str, Any]]:
    shown = ("key", "provider", "name", "is_default", "input_price", "output_price")
    return [_plain(each, *shown) for each in listings(context.agent.workspace_id)]


TOOLS: list[Tool] = [
    Tool(
        "get_account",
        "Read your cash, positions, orders and trades.",
        Arguments,
        _account,
        EVERYWHERE,
    ),
    Tool(
        "search_memory",
        "Recall your decisions and lessons, by meaning.",
        Query,
        _search,
        EVERYWHERE,
    ),
    Tool("annotate_memory", "Keep a lesson, which like situations recall.", Annotation, _annotate),
    Tool(
        "get_available_models",
        "List the models that a strategy's agent_key can name. Prices are for a million tokens.",
        Arguments,
        _models,
        EVERYWHERE,
    ),
]
