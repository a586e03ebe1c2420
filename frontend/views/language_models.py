from uuid import UUID

from django.contrib import messages
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from accounts.errors import Invalid
from agents.llm import actions
from agents.llm.budgets import workspace_budget
from agents.llm.models import WorkspaceModel
from agents.llm.operator import allowance
from agents.llm.overview import listings
from agents.llm.pricing import dollars
from agents.llm.spending import agents_this_month, month_start, workspace_spend
from agents.models import Agent
from frontend.forms.language_models import BudgetForm, LanguageModelForm
from frontend.views.pages import back, page, refusals_shown_in, show, submitted


@page("GET", "POST", to_change=Permission.MODELS)
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    budget = workspace_budget(actor.workspace_id)
    form = BudgetForm(submitted(request), initial={"monthly_budget": budget})
    if form.is_valid():
        with refusals_shown_in(form):
            actions.set_workspace_budget(actor, **form.cleaned_data)
            messages.success(request, "Saved the workspace's budget.")
            return redirect("models")
    return show(
        request,
        "models/overview",
        form=form,
        models=listings(actor.workspace_id),
        budget=budget,
        allowance=allowance(),
        spend=workspace_spend(actor.workspace_id, month_start()),
        agents=agents_this_month(actor.workspace_id),
    )


@page("GET", "POST", to_change=Permission.MODELS)
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Permission.MODELS)
    form = LanguageModelForm(submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            model = actions.add_model(actor, **form.cleaned_data)
            messages.success(request, f"Added {model.label}. Press Test to try it.")
            return redirect("models")
    return show(request, "models/edit", form=form)


@page("GET", "POST", to_change=Permission.MODELS)
def edit(request: HttpRequest, actor: Actor, model_key: str) -> HttpResponse:
    row = WorkspaceModel.objects.fetch(actor.workspace_id, model_key)
    actor.require(Permission.MODELS)
    form = LanguageModelForm(submitted(request), initial=model_to_dict(row, actions.MODEL_FIELDS))
    if row.encrypted_key:
        form.fields["api_key"].help_text = "A key is stored. Leave this empty to keep it."
    if form.is_valid():
        with refusals_shown_in(form):
            model = actions.update_model(actor, model_key, **form.cleaned_data)
            messages.success(request, f"Saved {model.label}.")
            return redirect("models")
    return show(request, "models/edit", form=form, label=row.label)


@page("POST", to_change=Permission.MODELS)
def delete(request: HttpRequest, actor: Actor, model_key: str) -> HttpResponse:
    with back(request, "models") as response:
        actions.delete_model(actor, model_key)
        messages.success(request, "Deleted the model and its key.")
    return response


@page("POST", to_change=Permission.MODELS)
def make_default(request: HttpRequest, actor: Actor, model_key: str) -> HttpResponse:
    actions.set_default_model(actor, model_key)
    messages.success(request, "Changed the default model.")
    return redirect("models")


@page("POST", to_change=Permission.MODELS)
def test(request: HttpRequest, actor: Actor, model_key: str) -> HttpResponse:
    def report(trial: actions.Trial) -> None:
        (messages.success if trial.ok else messages.error)(request, trial.message)

    actions.try_model(actor, model_key, report)
    return redirect("models")


@page("POST")
def set_agent_budget(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    form = BudgetForm(request.POST)
    with back(request, "models") as response:
        if not form.is_valid():
            raise Invalid("monthly_budget", "Give the budget as a number of US dollars.")
        amount = form.cleaned_data["monthly_budget"]
        actions.set_agent_budget(actor, agent_id, amount)
        limit = "no budget" if amount is None else f"{dollars(amount)} a month"
        messages.success(request, f"{agent.name} now has {limit}.")
    return response
