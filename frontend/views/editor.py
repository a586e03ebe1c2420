"""What the editor's script asks for."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from accounts.access import Actor
from accounts.deferred import Deferred
from accounts.errors import Conflict, Invalid
from accounts.text import checked_text
from agents.checks import MAX_CODE_LENGTH, Problem, problems_in
from agents.models import Agent
from backtests.workbench.dry_runs import DryRun, prepare_dry_run
from frontend.completions import vocabulary
from frontend.forms.agents import CodeForm
from frontend.forms.backtests import BacktestForm
from frontend.views.agents import parameters_form
from frontend.views.backtest_choices import chosen_datasets, datasets_for
from frontend.views.pages import page

_ROWS = 200


@page("GET")
def completions(request: HttpRequest, actor: Actor) -> HttpResponse:
    return JsonResponse(vocabulary(actor))


@page("POST")
def check(request: HttpRequest, actor: Actor) -> HttpResponse:
    code = request.POST.get("code", "").replace("\r\n", "\n")
    try:
        problems = problems_in(checked_text("code", code, MAX_CODE_LENGTH))
    except Invalid as refusal:
        problems = [Problem(str(refusal), 1)]
    return JsonResponse({"problems": [each._asdict() for each in problems]})


@page("POST")
def dry_run(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    """Of the workbench's form as it stands. The reply has the result and the parameters' fields."""
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    code, run = CodeForm(request.POST), BacktestForm(datasets_for(actor, agent), request.POST)
    params = parameters_form(agent, code)
    if refusals := list(_errors_in(code, params, run)):
        return _panel(params, refusals=refusals)
    try:
        prepared = prepare_dry_run(
            actor,
            agent.id,
            *chosen_datasets(agent, run),
            code=code.cleaned_data["code"],
            params=params.chosen,
            over_saved_params=False,
            settings=run.settings | {"sizing": "signal"},
        )
    except (Invalid, Conflict) as refusal:
        return _panel(params, refusals=[str(refusal)])
    return Deferred(lambda: _outcome(prepared, params))


def _outcome(prepared: DryRun, params: forms.Form) -> HttpResponse:
    try:
        outcome = prepared.run()
    except Conflict as refusal:
        return _panel(params, refusals=[str(refusal)])
    latest = {name: outcome[name][::-1][:_ROWS] for name in ("signals", "trades")}
    intraday = any(not each.interval.endswith(("d", "w", "mo")) for each in prepared.datasets)
    state = list(outcome["final_state"].items())
    return _panel(params, run=outcome, state=state, clock=":16" if intraday else ":10", **latest)


def _errors_in(*all_forms: forms.Form) -> Iterator[str]:
    for form in all_forms:
        for field in form:
            yield from (f"{field.label}: {error}" for error in field.errors)


def _panel(params: forms.Form, **context: Any) -> HttpResponse:
    text = render_to_string("frontend/agents/dry_run.html", {"params_form": params, **context})
    return HttpResponse(text, status=400 if "refusals" in context else 200)
