from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor
from agents.models import Agent
from agents.parameters import declared
from backtests.engine.validation.search import point_at
from backtests.validation import actions
from backtests.validation.heat import heat_map
from backtests.validation.models import Optimisation
from frontend.forms.validation import OptimisationForm
from frontend.presentation import settings_in_words
from frontend.views.backtest_choices import chosen_datasets, datasets_for, recall_choices
from frontend.views.pages import View, back, page, page_of, refusals_shown_in, show, submitted

_SHADES = 5
_BEST_SHOWN = 10


@page("GET", "POST")
def overview(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    if not agent.has_code:
        return redirect("agent", agent.id)
    parameters = declared(agent.current_version.code)
    present = {name: each.default for name, each in parameters.items()} | agent.params
    form = OptimisationForm(
        *(parameters, present, datasets_for(actor, agent), submitted(request)),
        initial=recall_choices(request, actor, agent),
    )
    if form.is_valid():
        with refusals_shown_in(form):
            datasets = chosen_datasets(agent, form)
            started = actions.start_optimisation(actor, agent.id, *datasets, **form.choices)
            return redirect("optimisation", started.id)
    rows = page_of(request, actions.optimisations_of(actor).filter(version__agent=agent), 20)
    return show(request, "validation/optimise", agent=agent, form=form, page=rows)


@page("GET")
def result(request: HttpRequest, actor: Actor, optimisation_id: UUID) -> HttpResponse:
    optimisation = actions.optimisations_of(actor).fetch(actor.workspace_id, optimisation_id)
    report = optimisation.report
    return show(
        request,
        "validation/optimisation",
        optimisation=optimisation,
        report=report,
        settings=settings_in_words(optimisation.settings),
        heat=_shaded(heat_map(optimisation, request.GET.get("x", ""), request.GET.get("y", ""))),
        best_trials=_best_trials(optimisation),
        chart=report and _chart(report["walk_forward"]["curve"]),
    )


def _button(action: Callable[[Actor, UUID], object]) -> View:
    @page("POST")
    def press(request: HttpRequest, actor: Actor, optimisation_id: UUID) -> HttpResponse:
        with back(request, "optimisation", optimisation_id) as response:
            action(actor, optimisation_id)
        return response

    return press


cancel, resume = _button(actions.cancel_optimisation), _button(actions.resume_optimisation)


@page("POST")
def adopt(request: HttpRequest, actor: Actor, optimisation_id: UUID) -> HttpResponse:
    with back(request, "optimisation", optimisation_id) as response:
        actions.adopt_best(actor, optimisation_id)
        messages.success(request, "Saved as the agent's parameters.")
    return response


@page("POST")
def delete(request: HttpRequest, actor: Actor, optimisation_id: UUID) -> HttpResponse:
    optimisation = actions.optimisations_of(actor).fetch(actor.workspace_id, optimisation_id)
    actions.delete_optimisation(actor, optimisation_id)
    messages.success(request, "Deleted the optimisation. Its trials still count as tried.")
    return redirect("optimise", optimisation.version.agent_id)


def _chart(curve: list[dict[str, Any]]) -> dict[str, Any]:
    names = {"Walk-forward": "equity", "Buy and hold": "buy_and_hold"}
    lines = [(label, [point[name] for point in curve]) for label, name in names.items()]
    return {"ends": [curve[0]["time"][:10], curve[-1]["time"][:10]], "panes": [lines]}


def _best_trials(optimisation: Optimisation) -> list[dict[str, Any]]:
    ranked = optimisation.trials.filter(fold=None, metrics__sharpe__gt=-1e300)
    rows = ranked.order_by("-metrics__sharpe", "number").values_list("place", "metrics")
    plan = optimisation.plan
    return [metrics | {"params": point_at(plan, place)} for place, metrics in rows[:_BEST_SHOWN]]


def _shaded(heat: dict[str, Any]) -> dict[str, Any]:
    """The deepest shade is for a Sharpe ratio of 1, or for the largest if that is more."""
    most = max([1, *(abs(value) for row in heat["cells"] for value in row if value)])

    def cell(value: float | None) -> tuple[float | None, str]:
        shade = round(abs(value or 0) / most * _SHADES)
        return value, f"{'up' if (value or 0) > 0 else 'down'} shade-{shade}"

    def label(values: list[Any]) -> str:
        return " to ".join(map(str, [*values[:1], *values[1:][-1:]]))

    rows = zip(map(label, heat["rows"]), heat["cells"], strict=True)
    return heat | {
        "columns": list(map(label, heat["columns"])),
        "rows": [(name, list(map(cell, cells))) for name, cells in rows],
    }
