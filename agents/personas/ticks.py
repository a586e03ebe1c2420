"""A persona's ticks. It has no process to rebuild: its state is its book and its memories."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial

from django.utils import timezone

from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from agents.llm.errors import BudgetExhausted, ProviderUnavailable
from agents.models import Run
from agents.personas import trading
from agents.personas.execution import Move
from agents.personas.models import Insight
from agents.personas.persona import Persona
from agents.personas.situation import Situation
from agents.personas.thinking import Thought, think
from agents.runtime.lease import Lease
from agents.runtime.observation import Observation
from agents.runtime.recording import record
from agents.runtime.replay_clock import ReplayTurns
from brokers.core.intents import ENTRIES, HOLD
from brokers.models import BrokerAccount
from market.feeds.condition import is_stale
from market.feeds.sources import source_of
from risk import ledger
from risk.breakers import trip_breaker
from risk.core.gate import Ruling, Verdict
from risk.dispatch import dispatch_soon
from risk.live import catch_up
from risk.models import Decision, Guard
from risk.replay import play_next_bar


class _Stopped(Exception):
    pass


class PersonaReplayTick(ReplayTurns):
    def work(self) -> None:
        self._release(self._play())

    def _next_turn(
        self, account: BrokerAccount, *, is_played: bool, alone: bool
    ) -> Callable[[], None]:
        run = self._run
        if not is_played:
            play_next_bar(account, self._timeline)
        is_due = (run.next_bar - run.first_bar) % Persona.parse(run.version.choices).cadence == 0
        run.next_bar += 1
        if is_due and run.next_bar < len(self._timeline):
            interval = account.replays[0].interval
            seen = trading.book_situation(run.book, run.context["symbols"], interval)
            return partial(_decide, self._lease, seen)
        record(self._lease, [])
        return lambda: None


class PersonaFeedTick:
    """It decides as it starts, and then on the present, however many bars it has missed.

    The run's `next_bar` counts the bars since its last decision, and `calls` its decisions.
    """

    def __init__(self, lease: Lease, bars: Observation) -> None:
        self._lease, self._run, self._bars = lease, lease.run, bars
        with workspace_scope(self._run.workspace_id):
            self._cadence = Persona.parse(self._run.version.choices).cadence

    def work(self) -> None:
        run, bars = self._run, self._bars
        bars.require_known_symbols()
        for step in bars.steps:
            run.next_bar += 1
            bars.pass_by(step)
        if run.places and not bars.has_more and (not run.calls or run.next_bar >= self._cadence):
            with trading_lock(run.workspace_id):
                symbols = run.context["symbols"]
                catch_up(run.book.account, symbols)
                seen = trading.book_situation(run.book, symbols, bars.streams[0].interval)
            if seen.symbols:
                run.calls, run.next_bar = run.calls + 1, 0
                _decide(self._lease, seen)
        record(self._lease, [], bars.rest())


def _decide(lease: Lease, seen: Situation) -> None:
    run, began = lease.run, timezone.now()
    mind = trading.mind_of(run.version, "decision")
    thought = None
    if mind:
        mind = replace(mind, check_in=partial(_require_running, lease))
        try:
            with lease.kept():
                thought = think(mind, seen, trading.memory_of(run.version, seen))
        except _Stopped:
            return
    with trading_lock(run.workspace_id):
        record(lease, [])
        run.book.notices.all().delete()
        catch_up(run.book.account)
        if mind is None or thought is None:
            _say_once(run, Move("", HOLD, ruling=Ruling(Verdict.HELD, trading.NO_MODEL)))
        elif not thought.steps or (
            isinstance(thought.failure, BudgetExhausted) and not thought.cost
        ):
            _say_once(run, thought.moves[0])
        else:
            _act(run, thought, mind.model.label, began)


def _require_running(lease: Lease) -> None:
    lease.save()
    if lease.run.ended_at:
        raise _Stopped


def _act(run: Run, thought: Thought, model: str, began: datetime) -> None:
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
