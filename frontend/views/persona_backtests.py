"""A persona's Backtests tab, and the parts of a result that only a persona has."""

import hashlib
from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect

from accounts.access import Actor
from agents.checks import checked_terms
from agents.llm.catalogue import model_for
from agents.models import Agent
from agents.personas.persona import Persona
from backtests.actions import backtests_of, draft_backtest, start_backtest
from backtests.models import Backtest, BacktestStatus
from backtests.personas.actions import restart_backtest, resume_backtest, stop_backtest
from backtests.personas.estimate import estimate_of
from backtests.personas.usage import usage_of
from frontend.forms.backtests import PersonaBacktestForm
from frontend.presentation import settings_in_words
from frontend.views.pages import back, page, page_of, refusals_shown_in, show, submitted
from frontend.views.personas import fetch_persona
from market.actions import datasets_of
from market.models import Dataset

_DECISIONS_PER_PAGE = 10
_MOST_POINTS = 2_000


@page("GET", "POST")
def tab(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    """It starts only the choices whose estimate was on show."""
    agent, datasets = fetch_persona(actor, agent_id), list(datasets_of(actor))
    form = PersonaBacktestForm(datasets, submitted(request), initial=_usual(agent, datasets))
    estimate, estimated = None, ""
    if form.is_valid():
        dataset_ids, choices = form.cleaned_data["datasets"], _choices(agent, form)
        with refusals_shown_in(form):
            estimate = estimate_of(draft_backtest(actor, agent.id, *dataset_ids, **choices))
            estimated = hashlib.sha256(repr((dataset_ids, choices, estimate)).encode()).hexdigest()
            if request.POST.get("run") == estimated:
                backtest = start_backtest(actor, agent.id, *dataset_ids, **choices)
                return redirect("backtest", backtest.id)
    return show(
        request,
        "backtests/persona_tab",
        agent=agent,
        form=form,
        estimate=estimate,
        estimated=estimated,
        changed="run" in request.POST,
        model=model_for(actor.workspace_id, agent.persona["model"]),
        page=page_of(request, backtests_of(actor).filter(version__agent=agent), 10),
    )


@page("GET")
def equity(request: HttpRequest, actor: Actor, backtest_id: UUID) -> HttpResponse:
    """At each decision so far, or at evenly spaced ones and the last."""
    decisions = Backtest.objects.fetch(actor.workspace_id, backtest_id).decisions
    made = decisions.count()
    spaced = decisions.alias(offset=(made - F("number")) % (made // _MOST_POINTS + 1))
    points = spaced.filter(offset=0).order_by("number").values_list("time", "equity")
    return JsonResponse({"points": [(time.timestamp(), value) for time, value in points]})


@page("POST")
def stop(request: HttpRequest, actor: Actor, backtest_id: UUID) -> HttpResponse:
    with back(request, "backtest", backtest_id) as response:
        stop_backtest(actor, backtest_id)
    return response


@page("POST")
def resume(request: HttpRequest, actor: Actor, backtest_id: UUID) -> HttpResponse:
    with back(request, "backtest", backtest_id) as response:
        resume_backtest(actor, backtest_id)
    return response


@page("POST")
def restart(request: HttpRequest, actor: Actor, backtest_id: UUID) -> HttpResponse:
    with back(request, "backtest", backtest_id) as response:
        restart_backtest(actor, backtest_id)
    return response


def persona_context(request: HttpRequest, backtest: Backtest) -> dict[str, Any]:
    """Until there is a result, the latest decisions come first."""
    run, done = backtest.persona, backtest.status == BacktestStatus.DONE
    decisions = backtest.decisions.order_by("number" if done else "-number")
    facts = {
        "Model": run.model or "None",
        "Training cut-off": run.training_cutoff.isoformat() if run.training_cutoff else "Unknown",
        "Decides": f"Every {run.decide_every:,} bars" if run.decide_every > 1 else "Every bar",
        "Blind": "Yes" if run.blind else "No",
        **dict(settings_in_words(backtest.settings)),
        "Entry size": "The model's choice",
    }
    return {
        "usage": usage_of(backtest),
        "decisions": Paginator(decisions, _DECISIONS_PER_PAGE).get_page(
            request.GET.get("decisions")
        ),
        "settings": facts.items(),
    }


def _usual(agent: Agent, datasets: list[Dataset]) -> dict[str, Any]:
    latest = {dataset.symbol: dataset.id for dataset in datasets}
    return {
        **PersonaBacktestForm.as_typed(checked_terms(agent.settings).to_json()),
        "datasets": [latest[symbol] for symbol in agent.symbols if symbol in latest],
        "decide_every": Persona.parse(agent.persona).cadence,
        "limited": True,
    }


def _choices(agent: Agent, form: PersonaBacktestForm) -> dict[str, Any]:
    chosen = {name: form.cleaned_data[name] for name in ("start", "end", "decide_every", "blind")}
    if form.cleaned_data["limited"]:
        chosen |= {"envelope": agent.envelope, "goals": agent.goals}
    return {**chosen, "settings": form.settings}
