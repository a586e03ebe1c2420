"""A signal agent: its secret address, and the alerts that came to it."""

import json
from uuid import UUID

from django.http import HttpRequest, HttpResponse

from accounts.access import Actor, Permission
from accounts.errors import NotFound
from agents.models import Agent
from agents.signals import actions
from frontend.forms.agents import AgentNameForm
from frontend.views.pages import page, page_of, refusals_shown_in, show, submitted

_FOR_A_STRATEGY = {
    "action": "{{strategy.order.action}}",
    "position": "{{strategy.market_position}}",
    "symbol": "{{ticker}}",
    "time": "{{timenow}}",
}


@page("GET", "POST")
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Permission.TRADE)
    form = AgentNameForm(submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            return _with_address(request, *actions.create_signal_agent(actor, **form.cleaned_data))
    return show(request, "signals/new", form=form)


@page("GET", "POST")
def alerts(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    if not agent.is_signal:
        raise NotFound("Only a signal agent has this page.")
    if request.method == "POST":
        return _with_address(request, agent, actions.replace_address(actor, agent.id))
    rows = page_of(request, actions.alerts_of(actor, agent.id), 25)
    return show(request, "signals/alerts", agent=agent, page=rows, body=json.dumps(_FOR_A_STRATEGY))


def _with_address(request: HttpRequest, agent: Agent, address: str) -> HttpResponse:
    shown = {"agent": agent, "secret": address, "body": json.dumps(_FOR_A_STRATEGY)}
    return show(request, "signals/address", **shown)
