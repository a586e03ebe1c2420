"""A persona's strategies: writing them, and starting them."""

import json
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from accounts.errors import Invalid, NotFound
from agents.history.versions import unified
from agents.models import Agent
from agents.playbooks import actions, files, proposals
from agents.playbooks.api import download
from agents.playbooks.models import UNDER_WAY, Session, Strategy, StrategyVersion
from agents.playbooks.sections import BASIC, TRADING, outline
from agents.playbooks.sessions import why_not_ready
from agents.playbooks.strategies import fetch_strategy, strategies_of
from agents.runtime.real_money import first_order, missing_settings
from frontend.forms.linking import RealMoneyForm
from frontend.forms.playbooks import ConfigForm, StrategyForm
from frontend.views.pages import back, page, refusals_shown_in, show, submitted
from frontend.views.personas import fetch_persona
from frontend.views.versions import marked
from risk import consent
from risk.core.executors.kinds import CONTROLLERS, KINDS, schemas


@page("GET")
def overview(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = fetch_persona(actor, agent_id)
    running = set(agent.sessions.filter(UNDER_WAY).values_list("strategy_key", flat=True))
    rows = [
        (each, each.key in running, why_not_ready(each.current, each.current.settings))
        for each in strategies_of(actor, agent.id)
    ]
    return show(request, "playbooks/strategies", agent=agent, rows=rows)


@page("GET", "POST")
def edit(request: HttpRequest, actor: Actor, agent_id: UUID, strategy_id: str = "") -> HttpResponse:
    """Without an id, it makes a new one."""
    agent, data = fetch_persona(actor, agent_id), submitted(request)
    strategy = fetch_strategy(actor, agent.id, strategy_id) if strategy_id else None
    actor.require(Permission.TRADE)
    blank: dict[str, Any] = {"instructions": outline(BASIC), "config": {}}
    saved = vars(strategy.current) if strategy else blank
    form = StrategyForm(data, initial=saved | {"base_version": saved.get("number")})
    config = ConfigForm(agent, saved["config"], data)
    if all([form.is_valid(), config.is_valid()]):
        with refusals_shown_in(form, config):
            content: dict[str, Any] = form.cleaned_data | {"config": config.config}
            if strategy:
                strategy = actions.update_strategy(actor, agent.id, strategy.key, **content)
            else:
                del content["base_version"]
                strategy = actions.create_strategy(actor, agent.id, **content)
            messages.success(request, f"Saved as version {strategy.version}.")
            return redirect("strategy", agent.id, strategy.key)
        if strategy:
            form.rebase(strategy.version)
    shown = {"agent": agent, "strategy": strategy, "form": form, "config": config}
    return show(request, "playbooks/edit", **shown, **_insertions())


def _insertions() -> dict[str, Any]:
    snippets = []
    for kind, schema in schemas().items():
        tool = "manage_controllers" if kind in CONTROLLERS else "manage_executors"
        lead = f"Create a `{kind}` with `{tool}`. Its config has this schema:"
        snippets.append((KINDS[kind].label, f"{lead}\n\n```json\n{_a_field_a_line(schema)}\n```\n"))
    return {"trading_outline": outline(TRADING), "snippets": snippets}


def _a_field_a_line(schema: dict[str, Any]) -> str:
    rest = {name: value for name, value in schema.items() if name != "properties"}
    fields = (f'  "{name}": {json.dumps(rules)}' for name, rules in schema["properties"].items())
    return json.dumps(rest)[:-1] + ', "properties": {\n' + ",\n".join(fields) + "\n}}"


@page("GET", "POST")
def strategy(request: HttpRequest, actor: Actor, agent_id: UUID, strategy_id: str) -> HttpResponse:
    found = fetch_strategy(actor, agent_id, strategy_id)
    agent, current = found.agent, found.current
    config = ConfigForm(agent, current.config, submitted(request))
    if config.is_valid():
        with refusals_shown_in(config):
            confirmation = request.POST.get("confirmation", "")
            launch = (actor, agent.id, found.key, config.config, confirmation)
            return _opened(agent, actions.start(*launch, by_person=True))
    shown = _version(found, request.GET.get("version") or found.version)
    before = _version(found, max(shown.number - 1, 1))
    live = [] if missing_settings(agent) else agent.accounts.filter(is_live=True)
    return show(
        request,
        "playbooks/strategy",
        **{"agent": agent, "strategy": found, "shown": shown, "config": config},
        lines=marked(unified(*(files.exported(each).split("\n") for each in (before, shown)))),
        versions=found.versions.select_related("author").order_by("-number")[:50],
        obstacle=why_not_ready(current, current.settings),
        proposal_obstacle=found.proposal and proposals.obstacle_to(found),
        under_way=agent.sessions.filter(UNDER_WAY, strategy_key=found.key).first(),
        sizes=[first_order(agent, account) for account in live],
        real_money=RealMoneyForm(auto_id=False, use_required_attribute=False),
        disclaimer=consent.disclaimer_for(actor) if agent.autonomy == "full_auto" else None,
    )


def _version(strategy: Strategy, number: int | str) -> StrategyVersion:
    text = str(number)
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= strategy.version):
        raise NotFound(f"The strategy has no such version. Its latest is {strategy.version}.")
    return strategy.versions.get(number=int(text))


def _opened(agent: Agent, session: Session | None) -> HttpResponse:
    assert session is not None
    return redirect("session", agent.id, session.section)


@page("POST")
def upload(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent = fetch_persona(actor, agent_id)
    with back(request, "strategies", agent.id) as refused:
        if "file" not in request.FILES:
            raise Invalid("file", "Choose a strategy.md.")
        content = request.FILES.getlist("file")[0].read(files.MAX_BYTES + 1)
        return redirect("strategy", agent.id, actions.import_strategy(actor, agent.id, content).key)
    return refused


@page("GET")
def export(request: HttpRequest, actor: Actor, agent_id: UUID, strategy_id: str) -> HttpResponse:
    return download(fetch_strategy(actor, agent_id, strategy_id).current)


@page("POST")
def delete(request: HttpRequest, actor: Actor, agent_id: UUID, strategy_id: str) -> HttpResponse:
    with back(request, "strategies", agent_id) as refused:
        actions.delete_strategy(actor, agent_id, strategy_id)
        messages.success(request, "Deleted the strategy. Its sessions stay in the journal.")
        return redirect("strategies", agent_id)
    return refused


@page("POST", to_change=Permission.APPROVE)
def confirm(request: HttpRequest, actor: Actor, agent_id: UUID, strategy_id: str) -> HttpResponse:
    agent = fetch_persona(actor, agent_id)
    with back(request, "strategy", agent_id, strategy_id) as refused:
        read = (request.POST.get(name, "") for name in ("proposal", "confirmation"))
        return _opened(agent, proposals.confirm_proposal(actor, agent_id, strategy_id, *read))
    return refused


@page("POST", to_change=Permission.APPROVE)
def dismiss(request: HttpRequest, actor: Actor, agent_id: UUID, strategy_id: str) -> HttpResponse:
    with back(request, "strategy", agent_id, strategy_id) as response:
        proposals.dismiss_proposal(actor, agent_id, strategy_id)
    return response
