"""The research desk: four analysts give a view at once, and a reviewer makes a proposal of them."""

import logging
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import OUR_OWN_FAULT, Conflict, Invalid
from accounts.events import announce, enqueue
from accounts.locks import trading_lock
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from accounts.text import checked_text
from agents.checks import checked_terms
from agents.llm.errors import ModelError
from agents.models import Agent
from agents.personas import replies, trading
from agents.personas.execution import Move
from agents.personas.models import Debate, DebateStatus
from agents.personas.situation import Situation
from agents.personas.thinking import Deliberation
from agents.runtime.placement import fetch_now, follow_streams, interval_on, symbols_on, why_unfit
from brokers.books import marks_of, unallocated_cash
from brokers.core.intents import ENTRIES
from risk import ledger
from risk.core.gate import Ruling, Verdict
from risk.decisions import intent_from, intent_json
from risk.dispatch import LARGEST_MOVE, dispatch_soon
from risk.live import catch_up
from risk.models import Decision
from risk.real_money import require_second_factor

logger = logging.getLogger(__name__)

ANALYSTS = {
    "alpha": "Look for an edge: what is mispriced, and what would put it right.",
    "sentiment": "Weigh the news, the calendar and the mood. Say so if they are unavailable.",
    "technical": "Read the trend, the momentum, the volume and the levels.",
    "risk": "Say what could go wrong, and what the account's limits and goals allow.",
}
PROPOSAL_LIFETIME = timedelta(minutes=15)
_REVIEW = "You are the desk's reviewer. Weigh the analysts' views, and make one proposal of them."
_MAX_QUESTION = 1_000
_UNFINISHED = (DebateStatus.QUEUED, DebateStatus.RUNNING)
# Longer than a request to a model can take, with its retries.
_SILENT_WORKER = timedelta(minutes=10)


class _Impossible(Exception):
    pass


def debates_of(actor: Actor, agent_id: UUID) -> QuerySet[Debate]:
    """Newest first."""
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    return Debate.objects.within(actor.workspace_id).filter(agent=agent).order_by("-created_at")


def start_debate(
    actor: Actor, agent_id: UUID, account: UUID | str | None = None, question: str = ""
) -> Debate:
    """On one of the agent's accounts, by default its oldest."""
    with trading_lock(actor.workspace_id):
        agent = Agent.objects.fetch(actor.workspace_id, agent_id)
        actor.require(Permission.TRADE)
        if not agent.is_persona:
            raise Conflict("Only a persona has a research desk.")
        accounts = agent.accounts.order_by("created_at")
        chosen = (accounts.filter(pk=account) if account else accounts).first()
        if chosen is None:
            raise Invalid("account", "The agent does not manage that account.")
        if obstacle := why_unfit(agent, chosen):
            raise Conflict(obstacle)
        if trading.mind_of(agent.current_version, "debate") is None:
            raise Conflict(trading.NO_MODEL)
        if debates_of(actor, agent.id).filter(status__in=_UNFINISHED).exists():
            raise Conflict("The desk is still in a debate.")
        debate: Debate = Debate.objects.create(
            workspace_id=actor.workspace_id,
            agent=agent,
            version=agent.current_version,
            account=chosen,
            question=checked_text("question", question, _MAX_QUESTION).strip(),
        )
        audit.record(actor, "debate.start", f"Asked the desk of {agent.name}", id=str(debate.id))
        enqueue("agents.debate", actor.workspace_id, debate.id)
        announce(actor.workspace_id, "debate")
    return debate


def send_proposal(actor: Actor, agent_id: UUID, debate_id: UUID) -> list[Decision]:
    """It is the agent's own decision from here on, under the agent's autonomy and limits."""
    with trading_lock(actor.workspace_id):
        debate = Debate.objects.filter(agent=agent_id).fetch(actor.workspace_id, debate_id)
        actor.require(Permission.TRADE)
        if obstacle := why_unsendable(debate):
            raise Conflict(obstacle)
        moves = list(map(_move_from, debate.moves))
        if any(move.intent.action in ENTRIES for move in moves):
            require_second_factor(actor, pk=debate.account_id)
        book = debate.account.books.get(agent_id=agent_id)
        catch_up(book.account, [move.symbol for move in moves])
        for symbol, price in marks_of(book.account).items():
            if (then := debate.prices.get(symbol)) and abs(float(price) / then - 1) > LARGEST_MOVE:
                raise Conflict(f"{symbol} has moved over 1% since the debate. Ask the desk again.")
        facts = {name: getattr(debate, name) for name in ("id", "model", "context", "steps")}
        ledger.append(actor.workspace_id, "debate", by=actor.user.email, **facts)
        source = {"id": "debate", "debate": str(debate.id), "version": debate.version.number}
        decisions = trading.submit_moves(book, moves, source)
        _update(debate, sent_at=timezone.now())
        audit.record(actor, "debate.send", f"Sent the desk's proposal for {book.name} to the gate")
        dispatch_soon(book.account)
    return decisions


def why_unsendable(debate: Debate) -> str:
    if debate.status != DebateStatus.DONE:
        return f"The debate is {debate.status}, and has no proposal."
    if debate.sent_at:
        return "The proposal has been sent."
    if timezone.now() - debate.changed_at > PROPOSAL_LIFETIME:
        return "The proposal is over 15 minutes old. Ask the desk again."
    if not debate.agent.accounts.filter(pk=debate.account_id).exists():
        return f"The agent no longer manages {debate.account}."
    if not debate.account.books.filter(agent_id=debate.agent_id).exists():
        return f"The agent has no book on {debate.account} until it has first been started."
    return ""


def hold_debate(workspace_id: UUID, debate_id: UUID) -> None:
    """Safe to call twice: only the call that claims the debate holds it."""
    with workspace_scope(workspace_id):
        queued = Debate.objects.filter(pk=debate_id, status=DebateStatus.QUEUED)
        if not queued.update(status=DebateStatus.RUNNING, changed_at=timezone.now()):
            return
        debate = Debate.objects.select_related("agent", "version", "account").get(pk=debate_id)
    try:
        _hold(debate)
    except (ModelError, _Impossible) as error:
        _update(debate, status=DebateStatus.FAILED, error=str(error))
    except Exception:
        logger.exception("Debate %s failed", debate_id)
        error_text = OUR_OWN_FAULT
        _update(debate, status=DebateStatus.FAILED, error=error_text)


def sweep() -> None:
    """Makes up for a lost message, and gives up on a dead worker."""
    with across_workspaces(Crossing.SCHEDULER):
        unfinished = list(Debate.objects.filter(status__in=_UNFINISHED))
    for debate in unfinished:
        if debate.status == DebateStatus.QUEUED:
            enqueue("agents.debate", debate.workspace_id, debate.id)
        elif timezone.now() - debate.changed_at > _SILENT_WORKER:
            _update(debate, status=DebateStatus.FAILED, error="Its worker stopped. Ask again.")


def _hold(debate: Debate) -> None:
    seen, mind = _situation(debate), trading.mind_of(debate.version, "debate")
    if mind is None or not seen.symbols:
        raise _Impossible("The feed has given no price yet." if mind else trading.NO_MODEL)
    desk = Deliberation(mind, seen, trading.memory_of(debate.version, seen))
    _update(debate, prices={symbol: float(seen.prices[symbol]) for symbol in seen.symbols})
    asked = f"\nYour owner asks: {debate.question}" if debate.question else ""

    def view(analyst: str) -> None:
        task = f"You are the desk's {analyst} analyst. {ANALYSTS[analyst]} Give a view only.{asked}"
        try:
            desk.ask(analyst, task, replies.MarketAnalysis, alone=True)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(ANALYSTS)) as pool:
        failures: list[BaseException] = []
        for done in as_completed([pool.submit(view, analyst) for analyst in ANALYSTS]):
            _update(debate, model=mind.model.label, **trading.stored_form(desk.thought))
            failures += filter(None, [done.exception()])
    # A proposal that no risk analyst had looked at would pass for one that the desk had weighed.
    if failures:
        raise failures[0]
    try:
        desk.execute(desk.ask("reviewer", _REVIEW + asked, replies.Proposal))
    finally:
        _update(debate, **trading.stored_form(desk.thought))
    _update(debate, status=DebateStatus.DONE, moves=list(map(_move_json, desk.thought.moves)))


def _situation(debate: Debate) -> Situation:
    agent, account = debate.agent, debate.account
    if account.feed:
        # A stopped agent's streams are not being fetched.
        with workspace_scope(debate.workspace_id):
            streams = follow_streams(agent, account)
        fetch_now(account, streams)
    with trading_lock(debate.workspace_id):
        symbols, interval = symbols_on(agent, account), interval_on(agent, account)
        if book := account.books.filter(agent_id=agent.id).first():
            catch_up(account, symbols)
            return trading.book_situation(book, symbols, interval)
        costs = {"fee": account.fee, "slippage_bps": account.slippage_bps, **account.costs}
        capital = {"capital": unallocated_cash(account) or account.deposit}
        terms = checked_terms(costs | capital | agent.settings)
        market = trading.market_situation(account, symbols, interval, terms)
        return replace(market, envelopes=[agent.envelope], goals=agent.goals)


def _update(debate: Debate, **fields: Any) -> None:
    with workspace_scope(debate.workspace_id):
        Debate.objects.filter(pk=debate.pk).update(changed_at=timezone.now(), **fields)
        announce(debate.workspace_id, "debate")


def _move_json(move: Move) -> dict[str, Any]:
    return move._asdict() | {"intent": intent_json(move.intent)}


def _move_from(stored: dict[str, Any]) -> Move:
    ruling = stored["ruling"] and Ruling(Verdict(stored["ruling"][0]), stored["ruling"][1])
    return Move(stored["symbol"], intent_from(stored["intent"]), stored["evidence"], ruling)
