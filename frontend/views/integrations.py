"""Attached MCP servers, and the calls of their tools that wait for a person."""

from collections.abc import Callable
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from agents.remote import actions, confirming
from agents.remote.models import RemoteServer
from agents.remote.naming import name_of
from frontend.forms.form import Form, LongText
from frontend.views.pages import View, back, page, refusals_shown_in, show, submitted

_UNREMEMBERED = {"autocomplete": "off", "spellcheck": "false"}


class ServerForm(Form):
    name = forms.CharField(help_text="Its tools' names begin with this, such as search.")
    address = forms.CharField(
        widget=forms.TextInput(_UNREMEMBERED),
        help_text="Of streamable HTTP. It is stored encrypted, and only its host is shown again.",
    )
    token = LongText(
        4_000, label="Bearer token", required=False, widget=forms.PasswordInput(_UNREMEMBERED)
    )


@page("GET", "POST", to_change=Permission.SERVERS)
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ServerForm(submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            return redirect("mcp-server", actions.attach_server(actor, **form.cleaned_data).id)
    shown = {"servers": actions.servers_of(actor.workspace_id), "site_url": settings.SITE_URL}
    return show(request, "integrations/overview", form=form, **shown)


@page("GET", "POST", to_change=Permission.SERVERS)
def server(request: HttpRequest, actor: Actor, server_id: UUID) -> HttpResponse:
    found = RemoteServer.objects.fetch(actor.workspace_id, server_id)
    if request.method == "POST":
        with back(request, "mcp-server", found.id) as response:
            marks = (request.POST.getlist("read_only"), request.POST.get("research_tool", ""))
            actions.mark_tools(actor, found.id, *marks)
            messages.success(request, "Saved.")
        return response
    rows = [
        {"tool": tool, "name": name_of(found, tool), **described}
        | {"takes_a_query": actions.query_field(described["schema"]) is not None}
        for tool, described in sorted(found.tools.items())
    ]
    return show(request, "integrations/server", server=found, rows=rows)


@page("POST", to_change=Permission.SERVERS)
def refresh(request: HttpRequest, actor: Actor, server_id: UUID) -> HttpResponse:
    with back(request, "mcp-server", server_id) as response:
        actions.refresh_server(actor, server_id)
        messages.success(request, "Read again. A tool that changed is no longer marked read-only.")
    return response


@page("POST", to_change=Permission.SERVERS)
def remove(request: HttpRequest, actor: Actor, server_id: UUID) -> HttpResponse:
    actions.remove_server(actor, server_id)
    return redirect("integrations")


def _deciding(decide: Callable[[Actor, UUID], object]) -> View:
    @page("POST", to_change=Permission.APPROVE)
    def view(request: HttpRequest, actor: Actor, request_id: UUID) -> HttpResponse:
        with back(request, "inbox") as response:
            decide(actor, request_id)
        return response

    return view


confirm_call = _deciding(confirming.confirm_call)
reject_call = _deciding(confirming.reject_call)
