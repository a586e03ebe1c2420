"""A persona on a book: what it sees there, and how its moves reach the gate."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

from agents.llm.budgets import Payer
from agents.llm.catalogue import model_for
from agents.memories.sweep import recall_for_agent
from agents.models import AgentVersion
from agents.personas.context import Recollect
from agents.personas.execution import Move
from agents.personas.persona import Persona
from agents.personas.situation import HISTORY_BARS, Situation, news_horizon
from agents.personas.thinking import Mind, Thought
from agents.runtime.replayed import replayed_timeline
from brokers import books
from brokers.core.book import Book as Accounting
from brokers.core.money import to_decimal
from brokers.core.orders import OPEN, PROTECT
from brokers.core.terms import Terms
from brokers.linked.news import news_source_of
from brokers.models import Book, BrokerAccount
from market.feeds.streams import latest_bar, latest_bars
from risk.admission import propose
from risk.core.gate import Verdict
from risk.core.watch import Watch
from risk.limits import wider_envelopes
from risk.models import Decision

NO_MODEL = "No model is configured. Add one on the Models page."


def mind_of(version: AgentVersion, purpose: str) -> Mind | None:
    """None if the workspace lacks the model that it asks for."""
    persona = Persona.parse(version.choices)
    model = model_for(version.workspace_id, persona.model)
    payer = Payer(version.workspace_id, version.agent_id, purpose)
    return Mind(persona, version.prompt, model, payer) if model else None


def memory_of(version: AgentVersion, seen: Situation) -> Recollect:
    return partial(recall_for_agent, version.workspace_id, version.agent_id, as_of=seen.clock)


def market_situation(
    account: BrokerAccount, symbols: Sequence[str], interval: str, terms: Terms
) -> Situation:
    """With a flat book of the terms' capital."""
    as_of = clock = account.clock
    prices: dict[str, Decimal] = {}
    if account.feed:
        history = {
            each: latest_bars(account.feed, each, interval, HISTORY_BARS) for each in symbols
        }
        latest = {each: latest_bar(account.feed, each) for each in symbols}
        prices = {each: to_decimal(bar.close) for each, bar in latest.items() if bar}
    else:
        played = max(account.bars_played, 1)
        timeline = replayed_timeline(account.workspace_id, account.id)
        shown = [each for each in symbols if each in timeline.series] or timeline.series
        history = {each: timeline.between(each, 0, played)[-HISTORY_BARS:] for each in shown}
        prices = {
            symbol: to_decimal(bars.close.item(-1))
            for symbol, bars in history.items()
            if len(bars) and timeline.last_steps[symbol] >= played - 1
        }
        as_of = news_horizon(clock, interval, terms)
    flat = (Accounting(terms.capital), terms, Watch.opening(terms.capital))
    return Situation(
        clock, as_of, interval, history, prices, *flat, news_source=news_source_of(account)
    )


def book_situation(book: Book, symbols: Sequence[str], interval: str) -> Situation:
    """Call it under the trading lock, with the account caught up."""
    book = Book.objects.select_related("account__replay", "guard").get(pk=book.pk)
    market, guard = market_situation(book.account, symbols, interval, book.terms), book.guard
    pending = Decision.objects.filter(book=book, verdict=Verdict.PENDING)
    unfilled = (book.orders.filter(status__in=OPEN).exclude(kind=PROTECT), pending)
    return replace(
        market,
        prices=books.marks_of(book.account) | dict(market.prices),
        book=books.load(book),
        watch=Watch.from_json(guard.watch),
        envelopes=[guard.envelope, *wider_envelopes(book.workspace_id, book.account_id).values()],
        goals=guard.goals,
        breaker=guard.breaker,
        unfilled=[row for rows in unfilled for row in rows.values_list("symbol", "action")],
    )


def stored_form(thought: Thought) -> dict[str, Any]:
    """The fields of an insight or a debate."""
    context = {"context": thought.context.text, "notices": thought.context.notices}
    return {**context, "steps": list(thought.steps), "cost": thought.cost}


def submit_moves(book: Book, moves: Sequence[Move], source: dict[str, Any]) -> list[Decision]:
    """Call it under the trading lock. `source` joins the evidence, and says whence they came."""
    return [
        propose(book, symbol, intent, evidence=[*evidence, source], foregone=ruling)
        for symbol, intent, evidence, ruling in moves
    ]
