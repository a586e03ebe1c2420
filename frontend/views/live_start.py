"""Starting an agent on real money: its capital and sizing, and then a typed confirmation."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from agents.actions import update_agent
from agents.models import Agent
from agents.runtime import real_money
from agents.runtime.control import start_agent
from backtests.deployment.requirements import missing_steps
from backtests.deployment.standing import Record
from frontend.forms.linking import LiveTermsForm, RealMoneyForm
from frontend.views.pages import page, refusals_shown_in, show, submitted


@page("GET", "POST")
def start_live(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    actor.require(Permission.TRADE)
    accounts = list(agent.accounts.filter(is_live=True))
    if not accounts:
        return redirect("trading", agent.id)
    is_set = not real_money.missing_settings(agent)
    sizes = [real_money.first_order(agent, account) for account in accounts] if is_set else []
    confirms = "confirmation" in request.POST
    terms = LiveTermsForm(agent, None if confirms else submitted(request))
    form = RealMoneyForm(request.POST if confirms else None)
    if terms.is_valid():
        with refusals_shown_in(terms):
            update_agent(actor, agent.id, settings=terms.cleaned_data)
            return redirect("start-live", agent.id)
    if confirms and request.POST.getlist("sizes") != sizes:
        form.add_error(None, "The size has changed since that page was shown. Look again.")
    if form.is_valid():
        with refusals_shown_in(form):
            start_agent(actor, agent.id, **form.cleaned_data)
            return redirect("trading", agent.id)
    missing = missing_steps(agent, Record(agent, exact=True).present())
    forms = {"terms": terms, "form": form, "sizes": sizes}
    return show(request, "linking/start_live", agent=agent, missing=missing, **forms)
