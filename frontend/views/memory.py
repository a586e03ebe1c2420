from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from accounts.access import Actor
from agents.models import Agent
from brokers.models import Book
from frontend.views.pages import page, page_of, show
from memory.models import MemoryKind
from memory.recall import MAX_QUERY, layers, search

_RECENT_TRADES = 5


@page("GET")
def memories(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    query = request.GET.get("q", "").strip()
    found = search(actor.workspace_id, agent.id, query)
    shared = {"agent": agent, "query": query, "found": found, "longest": MAX_QUERY}
    if query:
        return show(request, "memory/search", page=page_of(request, found.memories, 20), **shared)
    books = Book.objects.within(actor.workspace_id).filter(agent_id=agent.id)
    clocks = (book.account.clock for book in books.select_related("account"))
    now = max(clocks, default=timezone.now())
    known = layers(actor.workspace_id, agent.id, now)
    return show(
        request,
        "memory/layers",
        now=now,
        total=found.memories.count(),
        trades=known.trades[:_RECENT_TRADES],
        page=page_of(request, known.episodes, 20),
        lessons=found.memories.filter(kind=MemoryKind.LESSON),
        **shared,
    )
