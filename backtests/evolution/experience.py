"""What an agent did, in its own trading or in a backtest. Call these in the workspace's scope."""

from collections.abc import Sequence
from datetime import UTC, datetime, time
from itertools import takewhile
from typing import Any
from uuid import UUID

from django.db.models import Case, Max, Min, Q, QuerySet, When
from django.utils import timezone

from agents.llm.quoting import untrusted
from agents.models import Agent
from backtests.models import Backtest, BacktestStatus, BacktestTrade
from brokers.models import ClosedTrade, Origin
from memory.models import Memory, MemoryKind
from memory.store import memories_of
from risk.models import Decision

MOST_DECISIONS = 150
_CHARACTERS = 400


def policy_backtests(agent: Agent) -> QuerySet[Backtest]:
    """The finished ones. Another policy's decisions cannot be judged by the present one."""
    done = Backtest.objects.filter(version__agent=agent, status=BacktestStatus.DONE)
    rows: QuerySet[Backtest] = done.filter(_same_policy(agent))
    return rows


def decisions_of(agent: Agent) -> QuerySet[Decision]:
    return _decisions_in(agent, *_own_trading(agent))


def trades_of(agent: Agent, backtest_id: UUID | None) -> QuerySet[Any]:
    if backtest_id:
        return BacktestTrade.objects.filter(backtest=backtest_id).order_by("number")
    return ClosedTrade.objects.filter(book__in=_own_trading(agent)[0]).order_by("id")


def span_of(agent: Agent) -> tuple[datetime | None, datetime | None]:
    """Its own trading's first decision, and its latest decision or exit."""
    books, since = _own_trading(agent)
    decided = _decisions_in(agent, books, since).aggregate(first=Min("time"), last=Max("time"))
    if agent.is_persona and decided["last"] is None:
        return None, None
    closed = ClosedTrade.objects.filter(book__in=books).aggregate(at=Max("exit_time"))["at"]
    return decided["first"], max(filter(None, (decided["last"], closed)), default=None)


def latest_moment(agent: Agent, backtest: Backtest | None) -> datetime | None:
    if backtest:
        stopped = backtest.persona.stopped_at if backtest.is_persona else None
        return stopped or datetime.combine(backtest.last_day, time.max, UTC)
    return span_of(agent)[1]


def remembered(agent: Agent, owner: UUID, start: datetime, end: datetime) -> dict[str, Memory]:
    """By the id that a model cites. If there are too many, holds are thinned out first."""
    own = memories_of(agent.workspace_id, owner)
    rows = own.filter(kind=MemoryKind.DECISION, time__range=(start, end))
    acts = _thinned(rows.exclude(action="hold"), MOST_DECISIONS * 2 // 3)
    kept = rows.filter(
        pk__in=acts + _thinned(rows.filter(action="hold"), MOST_DECISIONS - len(acts))
    )
    return {f"D{number}": each for number, each in enumerate(kept.order_by("time", "id"), 1)}


def in_words(decisions: dict[str, Memory], end: datetime) -> str:
    lines = []
    for name, each in decisions.items():
        outcome = each.outcome if each.outcome_time and each.outcome_time <= end else "not known"
        parts = (each.text, f"Chose: {each.action}. {each.reasoning}", f"Outcome: {outcome}")
        lines.append(f"{name} = {untrusted(part[:_CHARACTERS] for part in parts)}")
    return "# Decisions, oldest first\n" + "\n".join(lines)


def cited(names: Sequence[str], decisions: dict[str, Memory]) -> list[dict[str, str]]:
    """Leaves out any that the model made up."""
    found = [decisions[name] for name in dict.fromkeys(names) if name in decisions]
    return [
        {
            "key": each.key,
            "time": each.time.isoformat(),
            "symbol": each.symbol,
            "action": each.action,
        }
        for each in found
    ]


def _decisions_in(agent: Agent, books: set[UUID], since: datetime) -> QuerySet[Decision]:
    rows = Decision.objects.within(agent.workspace_id).filter(origin=Origin.AGENT)
    return rows.filter(book__in=books, created_at__gte=since)


def _same_policy(agent: Agent) -> Q:
    return Q(version__choices__policy=agent.persona["policy"]) if agent.is_persona else Q()


def _own_trading(agent: Agent) -> tuple[set[UUID], datetime]:
    """The books that share its latest run's clock, and since when its policy has run."""
    books, since = set[UUID](), timezone.now()
    is_present = Case(When(_same_policy(agent) & Q(agent=agent), then=True), default=False)
    runs = agent.runs.order_by("-created_at", "id")
    rows = list(runs.values_list(is_present, "book", "book__account__replay", "created_at"))
    for _, book, replay, began in takewhile(lambda row: row[0], rows):
        if book == rows[0][1] or not (replay or rows[0][2]):
            books.add(book)
            since = began
    return books, since


def _thinned(rows: QuerySet[Memory], most: int) -> list[int]:
    ids = list(rows.values_list("id", flat=True))
    return ids[:: max(1, -(-len(ids) // most))]
