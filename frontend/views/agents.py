from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from accounts.access import Actor, Permission
from accounts.errors import Conflict
from agents.actions import create_agent, delete_agent, update_agent
from agents.checks import MAX_CODE_LENGTH, code_problem
from agents.history.forks import fork_agent
from agents.llm.spending import spend_by_agent
from agents.models import Agent
from agents.parameters import declared
from agents.runtime.overview import standings
from agents.starters import STARTERS
from backtests.actions import backtests_of, start_backtest
from backtests.models import Backtest, BacktestStatus
from frontend.forms.agents import AgentNameForm, CodeForm, NewAgentForm
from frontend.forms.backtests import BacktestForm
from frontend.forms.parameters import ParametersForm
from frontend.views.backtest_choices import (
    chosen_datasets,
    datasets_for,
    recall_choices,
    remember_choices,
)
from frontend.views.pages import page, page_of, refusals_shown_in, show, submitted
from frontend.views.versions import opened
from risk.approvals import decisions_of


@login_not_required
@require_safe
def home(request: HttpRequest) -> HttpResponse:
    return redirect("agents") if request.user.is_authenticated else show(request, "welcome")


@page("GET")
def roster(request: HttpRequest, actor: Actor) -> HttpResponse:
    done = backtests_of(actor).filter(version__agent=OuterRef("pk"), status=BacktestStatus.DONE)
    decided = decisions_of(actor).filter(agent_id=OuterRef("pk")).order_by("-seq")
    agents = Agent.objects.within(actor.workspace_id).annotate(
        backtest_id=Subquery(done.values("id")[:1]), decision_id=Subquery(decided.values("id")[:1])
    )
    shown = page_of(request, agents.order_by("-created_at").prefetch_related("accounts"))
    backtests = backtests_of(actor).in_bulk([agent.backtest_id for agent in shown])
    decisions = decisions_of(actor).in_bulk([agent.decision_id for agent in shown])
    books = standings(actor.workspace_id, shown)
    spend = spend_by_agent(actor.workspace_id)
    pnl = {agent.id: sum(standing.pnl for standing in books[agent.id]) for agent in shown}
    rows = [
        {
            "agent": agent,
            "backtest": backtests.get(agent.backtest_id),
            "decision": decisions.get(agent.decision_id),
            "standings": books[agent.id],
            # Real and pretend money, or two currencies, must not be added up.
            "is_linked": any(not each.book.account.is_paper for each in books[agent.id]),
            "pnl": pnl[agent.id],
            "model_cost": spend[agent.id].paper.cost,
            "net_pnl": pnl[agent.id] - spend[agent.id].paper.cost,
        }
        for agent in shown
    ]
    return show(request, "agents/roster", page=shown, rows=rows)


@page("GET", "POST")
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Permission.TRADE)
    form = NewAgentForm(submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            return redirect("agent", create_agent(actor, **form.cleaned_data).id)
    return show(request, "agents/new", form=form, starters=STARTERS.values())


@page("GET", "POST")
def workbench(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    """One form holds the code and the settings. Running saves the code first."""
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    if not agent.has_code:
        return redirect("persona" if agent.is_persona else "alerts", agent.id)
    backtests = backtests_of(actor).filter(version__agent=agent)
    saved = {"code": agent.current_version.code, "base_version": agent.version}
    code_form = CodeForm(submitted(request), initial=saved)
    params_form = parameters_form(agent, code_form)
    run_form = BacktestForm(
        datasets_for(actor, agent),
        submitted(request),
        initial=recall_choices(request, actor, agent),
    )
    if request.method == "POST":
        remember_choices(request, agent, run_form)
    if "fork" in request.POST:
        if code_form.is_valid() and params_form.is_valid():
            with refusals_shown_in(code_form):
                fork = _fork(actor, agent, code_form, params_form)
                remember_choices(request, fork, run_form)
                return opened(request, fork)
    elif code_form.is_valid() and (changed := _save(actor, agent, code_form, params_form)):
        agent = changed
        if params_form.errors:
            messages.warning(
                request, f"The code is saved as version {agent.version}, but not the parameters."
            )
        elif "run" not in request.POST:
            messages.success(request, f"Saved as version {agent.version}.")
            return redirect("agent", agent.id)
        elif run_form.is_valid():
            with refusals_shown_in(run_form):
                return redirect("backtest", _run(actor, agent, run_form).id)
    return show(
        request,
        "agents/workbench",
        agent=agent,
        code_form=code_form,
        params_form=params_form,
        run_form=run_form,
        page=page_of(request, backtests, 10),
    )


@page("GET", "POST")
def edit(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    actor.require(Permission.TRADE)
    initial = {"name": agent.name, "description": agent.description}
    form = AgentNameForm(submitted(request), initial=initial)
    if form.is_valid():
        with refusals_shown_in(form):
            update_agent(actor, agent.id, **form.cleaned_data)
            return redirect("agent", agent.id)
    return show(request, "agents/edit", agent=agent, form=form)


@page("POST")
def delete(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    delete_agent(actor, agent_id)
    messages.success(request, "Deleted the agent and its backtests.")
    return redirect("agents")


def parameters_form(agent: Agent, form: CodeForm) -> ParametersForm:
    """Those of the editor's code, or of the saved code while the editor's cannot be read."""
    code = form.cleaned_data["code"] if form.is_valid() else ""
    if not code or len(code) > MAX_CODE_LENGTH or code_problem(code):
        code = agent.current_version.code
    return ParametersForm(declared(code), agent.params, form.data if form.is_bound else None)


def _save(actor: Actor, agent: Agent, form: CodeForm, params: ParametersForm) -> Agent | None:
    saved = None
    with refusals_shown_in(form):
        try:
            saved = update_agent(actor, agent.id, **form.cleaned_data, params=params.change)
        except Conflict as conflict:
            agent.refresh_from_db(fields=["version"])
            _rebase(form, agent.version)
            raise Conflict(
                f"{conflict} Your text is below. Save again to make it the latest; "
                "the other stays under Versions."
            ) from None
        _rebase(form, saved.version)
    return saved


def _fork(actor: Actor, agent: Agent, form: CodeForm, params: ParametersForm) -> Agent:
    code, version = form.cleaned_data["code"], form.cleaned_data["base_version"]
    return fork_agent(actor, agent.id, version=version, code=code, params=params.chosen)


def _rebase(form: CodeForm, version: int) -> None:
    form.data = {**{name: form.data[name] for name in form.data}, "base_version": version}


def _run(actor: Actor, agent: Agent, form: BacktestForm) -> Backtest:
    choices = {name: form.cleaned_data[name] for name in ("sealed", "start", "end")}
    if form.cleaned_data["limited"]:
        choices |= {"envelope": agent.envelope, "goals": agent.goals}
    dataset_ids = chosen_datasets(agent, form)
    return start_backtest(actor, agent.id, *dataset_ids, settings=form.settings, **choices)
