"""What a workspace uses, taking its data away, and closing it."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from accounts.models import Membership
from frontend.export.download import export_workspace
from frontend.usage import usage_of
from frontend.views.pages import back, page, refusals_shown_in, show, submitted
from risk.closing import close_workspace, obstacles_to_closing


class ClosingForm(forms.Form):
    confirmation = forms.CharField(
        label="To confirm, type the workspace's name",
        max_length=100,
        widget=forms.TextInput({"autocomplete": "off"}),
    )


@page("GET")
def usage(request: HttpRequest, actor: Actor) -> HttpResponse:
    return show(request, "workspace/usage", usage=usage_of(actor.workspace_id))


@page("POST", to_change=Permission.EXPORT)
def export(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    with back(request, "workspace") as response:
        return export_workspace(request, actor)
    return response


@page("GET", "POST", to_change=Permission.MANAGE)
def close(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Permission.MANAGE)
    form = ClosingForm(submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            close_workspace(actor, **form.cleaned_data)
            messages.success(request, f"You closed {actor.workspace.name}.")
            return redirect("agents")
    return show(
        request,
        "workspace/close",
        form=form,
        obstacles=obstacles_to_closing(actor),
        others=Membership.objects.within(actor.workspace_id).count() - 1,
    )
