"""An agent's versions and its forks."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor
from agents.history.forks import fork_agent
from agents.history.lineage import ancestors_of, forks_of
from agents.history.versions import difference, restore_version, version_of
from agents.models import Agent
from backtests.actions import backtests_of
from backtests.deployment.standing import Record
from backtests.workbench.forks import fork_backtest
from frontend.views.pages import back, page, page_of, show

_KINDS = {"+": "added", "-": "removed", "@": "place"}


@page("GET")
def history(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    shown = version_of(agent, request.GET.get("version") or agent.version)
    against = version_of(agent, request.GET.get("against") or max(shown.number - 1, 1))
    versions = agent.versions.select_related("author").defer("code", "prompt").order_by("-number")
    rows, record = page_of(request, versions, 15), Record(agent)
    ancestors = ancestors_of(agent)
    results = backtests_of(actor).filter(id__in=[each["backtest"] for each in ancestors])
    return show(
        request,
        "agents/versions",
        agent=agent,
        shown=shown,
        against=against,
        lines=marked(difference(against, shown)),
        page=rows,
        steps={each.number: record.steps_of(each) for each in rows},
        ancestors=ancestors,
        kept_results={str(each) for each in results.values_list("id", flat=True)},
        forks=forks_of(agent)[:100],
    )


@page("POST")
def restore(request: HttpRequest, actor: Actor, agent_id: UUID, number: int) -> HttpResponse:
    with back(request, "versions", agent_id) as refused:
        agent = restore_version(actor, agent_id, number)
        messages.success(request, f"Restored version {number}, as version {agent.version}.")
        return redirect("agent", agent.id)
    return refused


@page("POST")
def fork(request: HttpRequest, actor: Actor, agent_id: UUID, number: int) -> HttpResponse:
    with back(request, "versions", agent_id) as refused:
        return opened(request, fork_agent(actor, agent_id, version=number))
    return refused


@page("POST")
def fork_result(request: HttpRequest, actor: Actor, backtest_id: UUID) -> HttpResponse:
    with back(request, "backtest", backtest_id) as refused:
        return opened(request, fork_backtest(actor, backtest_id))
    return refused


def marked(lines: list[str]) -> list[tuple[str, str]]:
    """Each line of a diff, after its class."""
    return [(_KINDS.get(line[0], ""), line) for line in lines]


def opened(request: HttpRequest, fork: Agent) -> HttpResponse:
    messages.success(request, "This is the fork. The original is unchanged.")
    return redirect("agent", fork.id)
