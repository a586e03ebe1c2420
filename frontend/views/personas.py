"""Creating and editing a persona, reading it, and its research desk."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from accounts.errors import NotFound
from agents.actions import create_persona, update_agent
from agents.llm.actions import set_agent_budget
from agents.llm.budgets import agent_budget
from agents.llm.catalogue import model_choices, model_for
from agents.llm.spending import agent_spend
from agents.models import Agent, AgentKind
from agents.personas import debates
from agents.personas.archetypes import ARCHETYPES
from agents.personas.models import Insight
from agents.personas.persona import Persona
from brokers.actions import accounts_of
from frontend.forms.personas import DebateForm, PersonaForm
from frontend.forms.trading import EnvelopeForm, GoalsForm, MandateForm
from frontend.views.pages import back, page, page_of, refusals_shown_in, show, submitted


def fetch_persona(actor: Actor, agent_id: UUID) -> Agent:
    agent: Agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    if not agent.is_persona:
        raise NotFound("Only a persona has this page.")
    return agent


@page("GET", "POST")
def edit(request: HttpRequest, actor: Actor, agent_id: UUID | None = None) -> HttpResponse:
    """Without an id, it makes a new one."""
    symbols = [each for each in request.GET.get("symbols", "").split(",") if each]
    blank = Agent(kind=AgentKind.PERSONA, symbols=symbols)
    agent = fetch_persona(actor, agent_id) if agent_id else blank
    actor.require(Permission.TRADE)
    accounts, data = list(accounts_of(actor)), submitted(request)
    budget = agent_budget(actor.workspace_id, agent.id)
    form = PersonaForm(agent, model_choices(actor.workspace_id), data, monthly_budget=budget)
    mandate, limits = MandateForm(agent, accounts, data), EnvelopeForm(agent.envelope, data)
    goals = GoalsForm(agent.goals, data)
    if all([form.is_valid(), mandate.is_valid(), limits.is_valid(), goals.is_valid()]):
        trading = {**mandate.cleaned_data, "envelope": limits.envelope, "goals": goals.goals}
        with refusals_shown_in(form, mandate):
            saved = _save(actor, agent_id, form, trading)
            if form.cleaned_data["monthly_budget"] != budget:
                set_agent_budget(actor, saved.id, form.cleaned_data["monthly_budget"])
            return redirect("persona" if agent_id else "trading", saved.id)
        form.rebase(agent.version)
    return show(
        request,
        "personas/edit",
        agent=agent if agent_id else None,
        accounts=accounts,
        archetypes=ARCHETYPES.values(),
        has_model=model_for(actor.workspace_id) is not None,
        **{"form": form, "mandate": mandate, "limits": limits, "goals": goals},
    )


def _save(actor: Actor, agent_id: UUID | None, form: PersonaForm, trading: dict[str, Any]) -> Agent:
    common = {name: form.cleaned_data[name] for name in ("name", "description")}
    common |= {"settings": {"capital": trading.pop("capital")}, "persona": form.persona}
    if agent_id is None:
        return create_persona(actor, trading=trading, **common)
    base_version = form.cleaned_data["base_version"]
    return update_agent(actor, agent_id, trading=trading, base_version=base_version, **common)


@page("GET")
def character(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = fetch_persona(actor, agent_id)
    versions = agent.versions.select_related("author").order_by("-number")
    asked = request.GET.get("version", "")
    shown = versions.filter(number=asked).first() if asked.isdecimal() and len(asked) < 9 else None
    shown = shown or agent.current_version
    persona = Persona.parse(shown.choices)
    return show(
        request,
        "personas/character",
        agent=agent,
        shown=shown,
        persona=persona,
        archetype=ARCHETYPES[persona.archetype],
        model=model_for(actor.workspace_id, persona.model),
        spend=agent_spend(actor.workspace_id, agent.id),
        budget=agent_budget(actor.workspace_id, agent.id),
        page=page_of(request, versions, 10),
    )


@page("GET")
def insight(request: HttpRequest, actor: Actor, agent_id: UUID, insight_id: UUID) -> HttpResponse:
    found = Insight.objects.filter(agent=agent_id).fetch(actor.workspace_id, insight_id)
    return show(request, "personas/insight", agent=found.agent, insight=found)


@page("GET", "POST")
def desk(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = fetch_persona(actor, agent_id)
    form = DebateForm(list(agent.accounts.order_by("created_at")), submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            debates.start_debate(actor, agent.id, **form.cleaned_data)
            return redirect("desk", agent.id)
    shown = page_of(request, debates.debates_of(actor, agent.id).select_related("account"), 5)
    rows = [
        {
            "debate": debate,
            "views": [(name, _step(debate.steps, name)) for name in debates.ANALYSTS],
            "review": [step for step in debate.steps if step["name"] not in debates.ANALYSTS],
            "obstacle": debates.why_unsendable(debate),
        }
        for debate in shown
    ]
    return show(request, "personas/desk", agent=agent, form=form, page=shown, rows=rows)


@page("POST")
def send_proposal(
    request: HttpRequest, actor: Actor, agent_id: UUID, debate_id: UUID
) -> HttpResponse:
    with back(request, "desk", agent_id) as response:
        decisions = debates.send_proposal(actor, agent_id, debate_id)
        verdicts = (f"{each.action} {each.symbol}: {each.verdict}" for each in decisions)
        messages.success(request, f"The gate has judged it. {'; '.join(verdicts)}.")
    return response


def _step(steps: list[dict[str, Any]], name: str) -> dict[str, Any] | None:
    return next((step for step in steps if step["name"] == name), None)
