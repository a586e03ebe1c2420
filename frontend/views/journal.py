from uuid import UUID

from django.http import HttpRequest, HttpResponse

from accounts.access import Actor
from agents.playbooks import journal
from frontend.views.pages import back, page, page_of, show
from frontend.views.personas import fetch_persona
from risk.executors.actions import executors_of

_MOST_NOTES = _MOST_EXECUTORS = 20


@page("GET")
def overview(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = fetch_persona(actor, agent_id)
    own = journal.Journal(agent)
    sessions = page_of(request, own.sessions(), 20)
    return show(
        request,
        "playbooks/journal",
        **{"agent": agent, "page": sessions, "summary": own.summary()},
        rows=[(each, own.outline(each)) for each in sessions],
        learnings=own.learnings(),
    )


@page("GET")
def session(request: HttpRequest, actor: Actor, agent_id: UUID, section: str) -> HttpResponse:
    agent = fetch_persona(actor, agent_id)
    own = journal.Journal(agent)
    found = own.session(section)
    ticks = page_of(request, own.ticks(found), 10)
    if found.is_dry:
        journal.mark_seen(actor, found)
    during = executors_of(actor).filter(
        book__agent_id=agent.id, book__account=found.account, created_at__gte=found.created_at
    )
    during = during.filter(created_at__lte=found.ended_at) if found.ended_at else during
    return show(
        request,
        "playbooks/session",
        **{"agent": agent, "session": found, "page": ticks, "outline": own.outline(found)},
        ticks=[(tick, journal.decisions_of(tick)) for tick in ticks],
        notes=own.notes(found)[:_MOST_NOTES],
        executors=[] if found.is_dry else during[:_MOST_EXECUTORS],
    )


@page("POST")
def delete_learning(
    request: HttpRequest, actor: Actor, agent_id: UUID, learning_id: int
) -> HttpResponse:
    with back(request, "journal", agent_id) as response:
        journal.delete_learning(actor, agent_id, learning_id)
    return response
