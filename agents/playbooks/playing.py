"""Plays one tick of a session, real or dry, and keeps its record."""

import time
from typing import Any

from accounts.access import Actor
from accounts.errors import Invalid
from accounts.events import announce
from accounts.models import Membership
from accounts.tenancy import workspace_scope
from agents.conversations.replies import take_replies
from agents.llm.budgets import Payer
from agents.llm.catalogue import model_for
from agents.personas import trading
from agents.personas.persona import Persona
from agents.personas.situation import Situation
from agents.personas.thinking import Deliberation, Mind, Thought, think
from agents.playbooks.choices import model_named
from agents.playbooks.models import Session, Tick, TickStatus
from agents.playbooks.occasions import Ticking
from agents.playbooks.prompts import system_prompt, tick_prompt
from agents.playbooks.sections import TRADING_TOOLS
from agents.tools.acting import acting_for
from agents.tools.catalogue import tools_for
from agents.tools.loop import converse
from agents.tools.tool import ToolContext
from agents.tools.transcript import Ending, Transcript
from brokers.models import Book

WORKER_GONE = "Its worker stopped. Whatever it had done stands."
ORPHANED = "Whoever started it may no longer trade in this workspace"


def starter_of(session: Session) -> Actor | None:
    """Call it in the workspace's scope."""
    return acting_for(Membership.objects.filter(pk__in=[session.started_by_id]))


def open_tick(session: Session, seen: Situation, risk: dict[str, Any]) -> Tick:
    """It is counted before the model is asked, so that no worker ever plays it again."""
    session.tick_count += 1
    session.save(update_fields=["tick_count", "next_tick_at"])
    announce(session.workspace_id, "journal")
    own = {"workspace_id": session.workspace_id, "number": session.tick_count}
    return session.ticks.create(**own, time=seen.clock, risk=risk)


def mind_of(occasion: Ticking) -> Mind | None:
    """None if the workspace lacks the model that it asks for."""
    session = occasion.session
    persona, key = Persona.parse(session.persona.choices), session.settings.agent_key
    try:
        model = model_named(session.agent, key) if key else None
    except Invalid:
        return None
    if (model := model or model_for(session.workspace_id, persona.model)) is None:
        return None
    payer = Payer(
        session.workspace_id, session.agent_id, "dry run" if session.is_dry else "decision"
    )
    return Mind(persona, system_prompt(session), model, payer, check_in=occasion.check_in)


def play_default(occasion: Ticking, mind: Mind, seen: Situation) -> Thought:
    """The persona's own way of deciding. Its moves are the caller's to hand to the gate."""
    began, tick = time.monotonic(), occasion.tick
    thought = think(mind, seen, trading.memory_of(occasion.session.persona, seen))
    told = Transcript(mind.model.label, mind.system, thought.context.text, [], cost=thought.cost)
    told.seconds = round(time.monotonic() - began, 3)
    if thought.failure or not thought.steps:
        assert thought.moves[0].ruling is not None
        told.failure = thought.moves[0].ruling.reason
    else:
        told.text = thought.steps[-2]["output"]["reasoning"]
    _note(tick, told)
    tick.transcript["reasoning"] = [step for step in thought.steps if "cost" in step]
    return thought


def play_strategy(
    occasion: Ticking, mind: Mind, seen: Situation, actor: Actor, book: Book | None
) -> Ending | None:
    session, tick = occasion.session, occasion.tick
    context = ToolContext(
        *(actor, session.agent, occasion, seen.clock, book, session.is_dry),
        replayed=not session.account.feed,
        interval=seen.interval,
        withheld=tick.withheld,
    )
    tools = [
        each for each in tools_for(context) if session.trades or each.name not in TRADING_TOOLS
    ]
    facts = Deliberation(mind, seen, trading.memory_of(session.persona, seen)).thought.context.text
    with workspace_scope(session.workspace_id):
        prompt = tick_prompt(tick, facts + take_replies(context))

    def progress(transcript: Transcript) -> None:
        _note(tick, transcript)
        _save(tick)

    transcript = converse(
        context, mind.payer, mind.model, mind.system, prompt, tools, progress=progress
    )
    _note(tick, transcript)
    return transcript.ending


def close_tick(tick: Tick, failure: str = "") -> None:
    """A cause that lasts, and costs nothing, would otherwise fill the journal."""
    tick.failure = failure or tick.failure
    tick.status = TickStatus.FAILED if tick.failure else TickStatus.DONE
    with workspace_scope(tick.workspace_id):
        _save(tick, "status", "failure")
        if tick.failure and not (tick.transcript.get("steps") or tick.transcript.get("reasoning")):
            earlier = tick.session.ticks.filter(number__lt=tick.number).order_by("-number")
            if earlier.values_list("failure", flat=True).first() == tick.failure:
                Tick.objects.filter(pk=tick.pk).delete()


def interrupt(tick: Tick, cause: str) -> None:
    """Unless it has ended already."""
    with workspace_scope(tick.workspace_id):
        unfinished = Tick.objects.filter(pk=tick.pk, status=TickStatus.THINKING)
        unfinished.update(status=TickStatus.INTERRUPTED, failure=cause)
        announce(tick.workspace_id, "journal")


def _note(tick: Tick, transcript: Transcript) -> None:
    tick.transcript, tick.cost = transcript.to_json(), transcript.cost
    tick.failure = transcript.failure


def _save(tick: Tick, *more: str) -> None:
    fields = ("transcript", "cost", "withheld", *more)
    with workspace_scope(tick.workspace_id):
        Tick.objects.filter(pk=tick.pk).update(**{name: getattr(tick, name) for name in fields})
        announce(tick.workspace_id, "journal")
