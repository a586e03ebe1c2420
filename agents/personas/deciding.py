"""What becomes of a running persona's thought."""

from datetime import datetime
from uuid import UUID

from django.utils import timezone

from agents.llm.errors import BudgetExhausted, ProviderUnavailable
from agents.models import Run
from agents.personas import trading
from agents.personas.execution import Move
from agents.personas.models import Insight
from agents.personas.thinking import Mind, Thought
from brokers.core.intents import ENTRIES, HOLD
from market.feeds.condition import is_stale
from market.feeds.sources import source_of
from risk import ledger
from risk.breakers import trip_breaker
from risk.core.gate import Ruling, Verdict
from risk.dispatch import dispatch_soon
from risk.models import Decision, Guard


def act_on(
    run: Run, mind: Mind | None, thought: Thought | None, began: datetime, tick: UUID
) -> None:
    """Call it under the trading lock. With no mind there is no thought."""
    if mind is None or thought is None:
        _say_once(run, Move("", HOLD, ruling=Ruling(Verdict.HELD, trading.NO_MODEL)))
    elif not thought.steps or (isinstance(thought.failure, BudgetExhausted) and not thought.cost):
        _say_once(run, thought.moves[0])
    else:
        _act(run, thought, mind.model.label, began, tick)


def _act(run: Run, thought: Thought, model: str, began: datetime, tick: UUID) -> None:
    facts = {"model": model, **trading.stored_form(thought)}
    insight = Insight.objects.create(
        workspace_id=run.workspace_id, agent_id=run.agent_id, version=run.version, **facts
    )
    ledger.append(run.workspace_id, "insight", id=insight.id, prompt=run.version.prompt, **facts)
    moves, feed = thought.moves, run.book.account.feed
    if run.ended_at or (feed and is_stale(source_of(feed).calendar, began, timezone.now())):
        cause = "The agent had stopped" if run.ended_at else "Its prices were old"
        late = Ruling(Verdict.EXPIRED, f"{cause} by the time that the model answered")
        moves = [
            move._replace(ruling=move.ruling or late) if move.intent.action in ENTRIES else move
            for move in moves
        ]
    source = {"id": "insight", "insight": str(insight.id), "version": run.version.number}
    source["tick"] = str(tick)
    if any(decision.order for decision in trading.submit_moves(run.book, moves, source)):
        dispatch_soon(run.book.account)
    if isinstance(thought.failure, ProviderUnavailable):
        trip_breaker(Guard.objects.get(book=run.book), f"model provider: {thought.failure}")


def _say_once(run: Run, move: Move) -> None:
    """A cause that lasts would otherwise fill the feed, at every bar."""
    latest = Decision.objects.filter(agent_id=run.agent_id, book=run.book).order_by("-seq").first()
    assert move.ruling is not None
    source = {"id": "standstill", "run": str(run.id), "version": run.version.number}
    if latest is None or (latest.verdict, latest.evidence) != (move.ruling.verdict, [source]):
        trading.submit_moves(run.book, [move], source)
