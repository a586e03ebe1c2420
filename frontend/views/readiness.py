"""From backtest to live: an agent's standing, the workspace's requirements, and drift."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from accounts.access import Actor, Permission
from accounts.errors import Invalid
from agents.models import Agent, Run
from backtests.deployment.drift import CAUSES, drift_of
from backtests.deployment.ranges import range_of, set_drift_rule
from backtests.deployment.requirements import missing_steps, set_requirements
from backtests.deployment.standing import Record
from frontend.views.pages import back, page, page_of, show


@page("GET")
def overview(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    standing = Record(agent).present()
    runs = agent.runs.select_related("version", "book__account").order_by("-created_at")
    return show(
        request,
        "validation/readiness",
        agent=agent,
        standing=standing,
        missing=missing_steps(agent, standing),
        page=page_of(request, runs, 20),
    )


@page("GET")
def drift(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    run = Run.objects.fetch(actor.workspace_id, run_id)
    found = drift_of(run)
    rows = Paginator(found["trades"][::-1], 50).get_page(request.GET.get("page"))
    context = {"run": run, "drift": found, "range": range_of(run), "meanings": CAUSES}
    return show(request, "validation/drift", page=rows, **context)


@page("POST")
def drift_rule(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    with back(request, "readiness", agent_id) as response:
        set_drift_rule(actor, agent_id, drops="drops" in request.POST)
    return response


@page("POST", to_change=Permission.SET_LIMITS)
def requirements(request: HttpRequest, actor: Actor) -> HttpResponse:
    with back(request, "risk") as response:
        days = request.POST.get("paper_days", "").strip() or "0"
        if not days.isdecimal() or len(days) > 9:
            raise Invalid("paper_days", "The days on paper must be a whole number.")
        steps = {name: name in request.POST for name in ("backtested", "validated", "on_paper")}
        set_requirements(actor, paper_days=int(days), **steps)
        messages.success(request, "Saved. It applies from the next start on real money.")
    return response
