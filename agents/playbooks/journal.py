"""An agent's journal, as people, programs and the agent itself read it."""

import re
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet, Sum

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid, NotFound
from accounts.events import announce
from accounts.tenancy import workspace_scope
from accounts.text import checked_text
from agents.models import Agent
from agents.playbooks.models import JournalNote, Session, Tick
from agents.playbooks.strategies import require_persona
from risk.models import Decision

SECTIONS = "summary, runs, run:N, experiment:N or learnings"
MAX_NOTE = 1_000
MOST_LEARNINGS = 200
TICKS_AT_ONCE = 20
_MOST_LISTED = 200
_NUMBERED = re.compile(r"(run|experiment):([0-9]{1,9})")


class Journal:
    """With `as_of`, it has nothing that is later by its account's clock. Use it in a scope."""

    def __init__(self, agent: Agent, as_of: datetime | None = None) -> None:
        require_persona(agent)
        self._agent, self._as_of = agent, as_of

    def sessions(self) -> QuerySet[Session]:
        """Newest first."""
        return self._agent.sessions.select_related("run", "account").order_by("-created_at")

    def session(self, section: str) -> Session:
        if (parts := _NUMBERED.fullmatch(section)) is None:
            raise Invalid("section", f"Choose {SECTIONS}.")
        sessions, is_experiment = self.sessions(), parts[1] == "experiment"
        found = sessions.filter(is_experiment=is_experiment, number=int(parts[2])).first()
        if section == "run:1":
            found = found or sessions.first()
        if found is None:
            raise NotFound(f"The journal has no {section}.")
        return found

    def ticks(self, session: Session) -> QuerySet[Tick]:
        return self._known(session.ticks.order_by("-number"))

    def notes(self, session: Session) -> QuerySet[JournalNote]:
        return self._known(session.notes.filter(is_learning=False).order_by("-id"))

    def learnings(self) -> QuerySet[JournalNote]:
        own = JournalNote.objects.filter(agent=self._agent, is_learning=True)
        return self._known(own.order_by("-id"))

    def read(self, section: str, before: int | None = None) -> dict[str, Any]:
        if section == "summary":
            return self.summary()
        if section == "learnings":
            return {"learnings": [*map(_note_json, self.learnings())]}
        if section == "runs":
            return {
                name: [
                    *map(self.outline, self.sessions().filter(is_experiment=flag)[:_MOST_LISTED])
                ]
                for name, flag in (("sessions", False), ("experiments", True))
            }
        session = self.session(section)
        ticks = self.ticks(session).filter(**{"number__lt": before} if before else {})
        shown = list(ticks[:TICKS_AT_ONCE])[::-1]
        return self.outline(session) | {
            "ticks": [*map(_tick_json, shown)],
            "notes": [*map(_note_json, self.notes(session)[:_MOST_LISTED])],
        }

    def summary(self) -> dict[str, Any]:
        sessions, latest = self.sessions(), self.sessions().first()
        ticks = self._known(Tick.objects.filter(session__agent=self._agent))
        last = ticks.order_by("created_at").last()
        return {
            "status": self._agent.status,
            "sessions": sessions.filter(is_experiment=False).count(),
            "experiments": sessions.filter(is_experiment=True).count(),
            "ticks": ticks.count(),
            "learnings": self.learnings().count(),
            "cost": _cost(ticks),
            "latest": latest and self.outline(latest),
            # What a dry run said is only in its own section, since reading that unlocks trading.
            "last_reply": last.transcript.get("text", "")
            if last and not last.session.is_dry
            else "",
        }

    def outline(self, session: Session) -> dict[str, Any]:
        ticks = self.ticks(session)
        # A dry run of a fresh replay is ahead of its clock, and how it ended may tell of that.
        is_ahead = self._as_of and session.ticks.filter(time__gt=self._as_of).exists()
        return {
            "section": session.section,
            "number": session.number,
            "is_experiment": session.is_experiment,
            "execution_mode": session.settings.execution_mode.value,
            "strategy": session.strategy_key or None,
            "version": session.strategy_version,
            "account": str(session.account_id),
            "config": session.config,
            "status": session.status,
            "ending": "Its ticks are later than your clock" if is_ahead else session.ending,
            "started_at": session.created_at.isoformat(),
            "ended_at": session.ended_at and session.ended_at.isoformat(),
            "tick_count": ticks.count(),
            "cost": _cost(ticks),
        }

    def _known(self, rows: QuerySet) -> QuerySet:
        return rows.filter(time__lte=self._as_of) if self._as_of else rows


def journal_of(actor: Actor, agent_id: UUID) -> Journal:
    return Journal(Agent.objects.fetch(actor.workspace_id, agent_id))


def read(
    actor: Actor,
    agent_id: UUID,
    section: str = "summary",
    *,
    before: int | None = None,
    by_person: bool = False,
) -> dict[str, Any]:
    """A run shows its latest ticks, or those `before` a number. Only REST passes `by_person`."""
    with workspace_scope(actor.workspace_id):
        journal = journal_of(actor, agent_id)
        content = journal.read(section, before)
        if by_person and content.get("status") == "done" and content.get("ticks"):
            mark_seen(actor, journal.session(content["section"]))
    return content


def mark_seen(actor: Actor, session: Session) -> None:
    """A person has been shown it. Only a dry run that finished well counts."""
    if not actor.may(Permission.APPROVE):
        return
    unseen = Session.objects.filter(pk=session.pk, seen_by=None)
    if session.status == "done" and session.playbook_id and unseen.update(seen_by=actor.user):
        summary = f"Read a dry run of version {session.strategy_version} of {session.strategy_key}"
        audit.record(actor, "strategy.seen", summary, id=session.strategy_key)
        announce(actor.workspace_id, "journal")


def write(
    agent: Agent, session: Session | None, text: str, time: datetime, *, is_learning: bool
) -> None:
    text = checked_text("text", text.strip(), MAX_NOTE)
    if session is None and not is_learning:
        raise Invalid("kind", "A note belongs to a session. Outside one, write a learning.")
    learnings = Journal(agent).learnings()
    if is_learning and learnings.filter(text=text, time__lte=time).exists():
        return
    if is_learning and learnings.count() >= MOST_LEARNINGS:
        raise Conflict(f"The journal has {MOST_LEARNINGS} learnings. A person can delete some.")
    own = {"workspace_id": agent.workspace_id, "agent": agent, "session": session}
    JournalNote.objects.create(**own, is_learning=is_learning, time=time, text=text)
    announce(agent.workspace_id, "journal")


def delete_learning(actor: Actor, agent_id: UUID, learning_id: int) -> None:
    learning = journal_of(actor, agent_id).learnings().fetch(actor.workspace_id, learning_id)  # type: ignore[attr-defined]
    actor.require(Permission.TRADE)
    audit.record(actor, "learning.delete", f"Deleted a learning of {learning.agent.name}")
    announce(actor.workspace_id, "journal")
    learning.delete()


def decisions_of(tick: Tick) -> QuerySet[Decision]:
    own = Decision.objects.filter(agent_id=tick.session.agent_id, created_at__gte=tick.created_at)
    return own.filter(evidence__contains=[{"tick": str(tick.id)}]).order_by("seq")


def _cost(ticks: QuerySet[Tick]) -> float:
    return float(ticks.aggregate(total=Sum("cost"))["total"] or 0)


def _tick_json(tick: Tick) -> dict[str, Any]:
    plain = ("number", "status", "risk", "failure", "withheld")
    decided = decisions_of(tick).values("seq", "action", "symbol", "verdict", "reason")
    return {
        **tick.transcript,
        **{name: getattr(tick, name) for name in plain},
        "time": tick.time.isoformat(),
        "cost": float(tick.cost),
        "decisions": list(decided),
    }


def _note_json(note: JournalNote) -> dict[str, Any]:
    return {"id": note.pk, "time": note.time.isoformat(), "text": note.text}
