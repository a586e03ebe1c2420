"""An agent on its accounts: its mandate, its controls and its decisions."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from accounts.errors import NotFound
from agents.actions import update_agent
from agents.llm.catalogue import model_for
from agents.llm.spending import agent_spend
from agents.models import Agent
from agents.parameters import declared
from agents.personas.models import Insight
from agents.playbooks.strategies import strategies_of
from agents.remote.confirming import requests_of
from agents.remote.models import RequestStatus
from agents.runtime import control
from agents.runtime.overview import Standing, equity_history, standings
from brokers.actions import accounts_of
from brokers.models import Book, Difference
from brokers.overview import positions_of
from frontend.forms.parameters import ParametersForm
from frontend.forms.trading import EnvelopeForm, GoalsForm, MandateForm
from frontend.views.pages import View, back, page, page_of, refusals_shown_in, show, submitted
from risk import approvals, consent
from risk.core.gate import Verdict
from risk.decision_feed import SettledNewestFirst
from risk.executors.actions import executors_of
from risk.models import Decision
from risk.second_person import waiting_changes


@page("GET")
def details(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    try:
        agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    except NotFound:
        # A book and its decisions outlive a deleted agent, and a broker check never had one.
        book = Book.objects.within(actor.workspace_id).filter(agent_id=agent_id).first()
        if book is None:
            raise
        messages.info(request, f"No agent owns the book {book.name}. Its orders are listed here.")
        return redirect("account", book.account_id)
    decisions = SettledNewestFirst(actor, agent.id)
    own = standings(actor.workspace_id, [agent])[agent.id]
    pending, settled = decisions.pending(20), page_of(request, decisions, 25)
    return show(
        request,
        "trading/details",
        insights=_insights_behind([*pending, *settled]),
        **(_model_use(agent, own) if agent.is_persona else {}),
        agent=agent,
        accounts=agent.accounts.all(),
        differences=[each for standing in own for each in _differences_in(standing.book)],
        has_accounts=accounts_of(actor).exists(),
        halt=control.halt_of(agent),
        standings=own,
        limit_changes=waiting_changes(actor.workspace_id).filter(target=agent.id),
        positions=positions_of(actor.workspace_id).filter(book__agent_id=agent.id),
        last_run=agent.runs.select_related("version").order_by("-created_at").first(),
        executors=executors_of(actor).filter(book__agent_id=agent.id)[:5],
        pending=pending,
        page=settled,
        disclaimer=consent.disclaimer_for(actor) if agent.autonomy == "full_auto" else None,
    )


def _differences_in(book: Book) -> Iterable[Difference]:
    confirmed = book.account.differences.filter(confirmed=True, symbol__in=book.symbols)
    return confirmed.select_related("book")


def _insights_behind(decisions: Iterable[Decision]) -> dict[UUID, Insight]:
    named = {
        decision.id: UUID(item["insight"])
        for decision in decisions
        for item in decision.evidence
        if "insight" in item
    }
    insights = Insight.objects.defer("context").in_bulk(named.values())
    return {key: insights[each] for key, each in named.items() if each in insights}


def _model_use(agent: Agent, own: list[Standing]) -> dict[str, Any]:
    spend = agent_spend(agent.workspace_id, agent.id).paper
    # Real and pretend money, or two currencies, must not be added up.
    adds_up = len(own) == 1 or all(standing.book.account.is_paper for standing in own)
    return {
        "lacks_model": model_for(agent.workspace_id, agent.persona["model"]) is None,
        "spend": spend,
        "net_pnl": sum(standing.pnl for standing in own) - spend.cost if adds_up else None,
    }


@page("GET")
def equity(request: HttpRequest, actor: Actor, book_id: UUID) -> HttpResponse:
    return JsonResponse(equity_history(Book.objects.fetch(actor.workspace_id, book_id)))


@page("GET", "POST")
def mandate(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    actor.require(Permission.TRADE)
    accounts, data = list(accounts_of(actor)), submitted(request)
    form, limits = MandateForm(agent, accounts, data), EnvelopeForm(agent.envelope, data)
    goals = GoalsForm(agent.goals, data)
    params = ParametersForm(declared(agent.current_version.code), agent.params, data)
    if all([form.is_valid(), limits.is_valid(), goals.is_valid(), params.is_valid()]):
        with refusals_shown_in(form):
            trading = {**form.cleaned_data, "envelope": limits.envelope, "goals": goals.goals}
            settings = {name: trading.pop(name) for name in ("capital", "max_positions")}
            if agent.is_persona:
                del settings["max_positions"]  # Its page lacks the field.
            update_agent(actor, agent.id, settings=settings, trading=trading, params=params.change)
            return redirect("trading", agent.id)
    forms = {"form": form, "limits": limits, "goals": goals, "params_form": params}
    return show(request, "trading/mandate", agent=agent, accounts=accounts, **forms)


def _control(action: Callable[..., Agent]) -> View:
    @page("POST", to_change=Permission.HALT)
    def view(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
        with back(request, "trading", agent_id) as response:
            action(actor, agent_id)
        return response

    return view


@page("POST")
def start(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    if Agent.objects.fetch(actor.workspace_id, agent_id).accounts.filter(is_live=True).exists():
        return redirect("start-live", agent_id)
    with back(request, "trading", agent_id) as response:
        control.start_agent(actor, agent_id)
    return response


stop = _control(control.stop_agent)
kill = _control(control.kill_agent)
flatten = _control(partial(control.kill_agent, flatten=True))
resume = _control(control.resume_agent)
reset_breaker = _control(control.reset_agent_breakers)


@page("GET")
def inbox(request: HttpRequest, actor: Actor) -> HttpResponse:
    pending = approvals.decisions_of(actor).filter(verdict=Verdict.PENDING).order_by("created_at")
    shown = page_of(request, pending)
    return show(
        request,
        "trading/inbox",
        page=shown,
        insights=_insights_behind(shown),
        proposed=strategies_of(actor).filter(proposal__isnull=False),
        calls=requests_of(actor).filter(status=RequestStatus.PENDING),
    )


@page("POST", to_change=Permission.APPROVE)
def approve(request: HttpRequest, actor: Actor, agent_id: UUID, seq: int) -> HttpResponse:
    with back(request, "inbox") as response:
        decision = approvals.approve(actor, agent_id, seq)
        if decision.verdict == Verdict.CLEARED:
            messages.success(request, f"Approved and sent: {decision.action} {decision.symbol}.")
        else:
            messages.warning(request, f"Not sent, as things stand now: {decision.reason}.")
    return response


@page("POST", to_change=Permission.APPROVE)
def reject(request: HttpRequest, actor: Actor, agent_id: UUID, seq: int) -> HttpResponse:
    with back(request, "inbox") as response:
        approvals.reject(actor, agent_id, seq)
    return response
