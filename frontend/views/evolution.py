from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor
from agents.models import Agent
from backtests.evolution import actions, promotion
from backtests.evolution.experience import policy_backtests
from backtests.evolution.models import Promotion
from frontend.forms.validation import EvolutionForm
from frontend.presentation import settings_in_words
from frontend.views.pages import back, page, page_of, refusals_shown_in, show, submitted
from frontend.views.versions import marked
from market.actions import datasets_of, latest_id_of

_MOST_SHOWN = 20
_DEEPEST_INDENT = 4


@page("GET", "POST")
def overview(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    if agent.is_signal:
        return redirect("agent", agent.id)
    saved = actions.config_of(agent).model_dump()
    saved["datasets"] = [latest_id_of(actor, each) for each in saved["datasets"]]
    form = EvolutionForm(
        datasets_of(actor), submitted(request), initial=saved, is_persona=agent.is_persona
    )
    if form.is_valid():
        with refusals_shown_in(form):
            actions.configure_evolution(actor, agent.id, form.cleaned_data)
            messages.success(request, "Saved. The next cycle uses these choices.")
            return redirect("evolution", agent.id)
    tree = [
        (min(depth, _DEEPEST_INDENT), each, marked(promotion.difference(each.before, each.after)))
        for depth, each in promotion.tree_of(agent)
    ]
    return show(
        request,
        "validation/evolution",
        agent=agent,
        form=form,
        page=page_of(request, agent.cycles.order_by("-created_at"), 10),
        backtests=policy_backtests(agent)
        .select_related("version", "dataset")
        .order_by("-created_at")[:_MOST_SHOWN],
        tree=tree,
        lessons=agent.lessons.order_by("-created_at"),
        notes=agent.daily_notes.order_by("-day")[:_MOST_SHOWN],
    )


@page("POST")
def start(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    with back(request, "evolution", agent_id) as refused:
        started = actions.start_cycle(actor, agent_id, request.POST.get("backtest") or None)
        return redirect("cycle", started.id)
    return refused


@page("GET")
def cycle(request: HttpRequest, actor: Actor, cycle_id: UUID) -> HttpResponse:
    shown = actions.fetch_cycle(actor, cycle_id)
    every = list(shown.candidates.all())
    return show(
        request,
        "validation/cycle",
        cycle=shown,
        candidates=[(c, marked(promotion.difference(every[0].value, c.value))) for c in every],
        real_money=promotion.has_real_money(shown.agent),
        settings=settings_in_words(shown.terms["settings"]),
    )


@page("POST")
def cancel(request: HttpRequest, actor: Actor, cycle_id: UUID) -> HttpResponse:
    with back(request, "cycle", cycle_id) as response:
        actions.cancel_cycle(actor, cycle_id)
    return response


@page("POST")
def resume(request: HttpRequest, actor: Actor, cycle_id: UUID) -> HttpResponse:
    with back(request, "cycle", cycle_id) as response:
        actions.resume_cycle(actor, cycle_id)
    return response


@page("POST")
def promote(request: HttpRequest, actor: Actor, cycle_id: UUID) -> HttpResponse:
    with back(request, "cycle", cycle_id) as response:
        messages.success(request, promotion.promote(actor, cycle_id))
    return response


@page("POST")
def roll_back(request: HttpRequest, actor: Actor, promotion_id: UUID) -> HttpResponse:
    agent_id = Promotion.objects.fetch(actor.workspace_id, promotion_id).agent_id
    with back(request, "evolution", agent_id) as response:
        messages.success(request, promotion.roll_back(actor, promotion_id))
    return response
