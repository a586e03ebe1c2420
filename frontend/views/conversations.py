"""A persona's chat, its tasks, and the tools that it may use in them and in its ticks."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from agents.conversations import actions
from agents.conversations.models import TaskKind
from agents.tools.actions import choose_tools
from agents.tools.catalogue import catalogue_of, is_allowed
from frontend.forms.playbooks import MessageForm, ToolsForm
from frontend.views.pages import back, page, page_of, refusals_shown_in, show, submitted
from frontend.views.personas import fetch_persona


@page("GET", "POST")
def chat(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent, form = fetch_persona(actor, agent_id), MessageForm(submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            kind = request.POST.get("kind", TaskKind.CHAT)
            actions.say(actor, agent.id, form.cleaned_data["text"], kind)
            return redirect("chat", agent.id)
    said = page_of(request, actions.tasks_of(actor, agent.id), 10)
    return show(request, "playbooks/chat", agent=agent, form=form, page=said)


@page("POST", to_change=Permission.HALT)
def cancel(request: HttpRequest, actor: Actor, agent_id: UUID, task_id: UUID) -> HttpResponse:
    with back(request, "chat", agent_id) as response:
        actions.cancel_task(actor, agent_id, task_id)
    return response


@page("GET", "POST")
def tools(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    agent, catalogue = fetch_persona(actor, agent_id), catalogue_of(actor.workspace_id)
    form = ToolsForm(agent, catalogue, submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            chosen = form.cleaned_data["tools"]
            is_usual = set(chosen) == {each.name for each in catalogue if each.by_default}
            choose_tools(actor, agent.id, None if is_usual else chosen, form.budget)
            messages.success(request, "Saved. It applies from the next tick or message.")
            return redirect("tools", agent.id)
    ticked = request.POST.getlist("tools") if form.is_bound else agent.tools
    rows = [(each, is_allowed(each, ticked)) for each in catalogue]
    return show(request, "playbooks/tools", agent=agent, form=form, rows=rows)
