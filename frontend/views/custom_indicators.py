from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from accounts.errors import Conflict
from agents.library import actions
from agents.library.models import CustomIndicator
from agents.library.signatures import described
from frontend.forms.custom_indicators import IndicatorCodeForm, NewIndicatorForm
from frontend.views.pages import back, page, page_of, refusals_shown_in, show, submitted


@page("GET")
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    shown = page_of(request, actions.indicators_of(actor))
    rows = [(each, described(each.name, each.current_version.code)) for each in shown]
    return show(request, "custom_indicators/overview", page=shown, rows=rows)


@page("GET", "POST")
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Permission.TRADE)
    form = NewIndicatorForm(submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            return redirect("indicator", actions.create_indicator(actor, **form.cleaned_data).id)
    return show(request, "custom_indicators/new", form=form)


@page("GET", "POST")
def edit(request: HttpRequest, actor: Actor, indicator_id: UUID) -> HttpResponse:
    indicator = CustomIndicator.objects.fetch(actor.workspace_id, indicator_id)
    saved = {"code": indicator.current_version.code, "base_version": indicator.version}
    form = IndicatorCodeForm(submitted(request), initial=saved)
    if form.is_valid():
        with refusals_shown_in(form):
            try:
                indicator = actions.update_indicator(actor, indicator.id, **form.cleaned_data)
            except Conflict as conflict:
                form.rebase(indicator.version)
                raise Conflict(
                    f"{conflict} Your text is below. Save again to make it the latest."
                ) from None
            messages.success(request, f"Saved as version {indicator.version}.")
            return redirect("indicator", indicator.id)
    versions = indicator.versions.select_related("author").defer("code").order_by("-number")
    return show(
        request,
        "custom_indicators/edit",
        indicator=indicator,
        form=form,
        page=page_of(request, versions, 20),
    )


@page("GET")
def version(request: HttpRequest, actor: Actor, indicator_id: UUID, number: int) -> HttpResponse:
    indicator = CustomIndicator.objects.fetch(actor.workspace_id, indicator_id)
    shown = actions.version_of(indicator, number)
    return show(request, "custom_indicators/version", indicator=indicator, version=shown)


@page("POST")
def restore(request: HttpRequest, actor: Actor, indicator_id: UUID, number: int) -> HttpResponse:
    indicator = actions.restore_indicator(actor, indicator_id, number)
    messages.success(request, f"Version {indicator.version} has the code of version {number}.")
    return redirect("indicator", indicator.id)


@page("POST")
def delete(request: HttpRequest, actor: Actor, indicator_id: UUID) -> HttpResponse:
    actions.delete_indicator(actor, indicator_id)
    messages.success(request, "Deleted the indicator.")
    return redirect("custom-indicators")


@page("POST")
def unpin(request: HttpRequest, actor: Actor, agent_id: UUID) -> HttpResponse:
    with back(request, "agent", agent_id) as response:
        actions.unpin_agent(actor, agent_id)
        messages.success(request, "The agent now loads the latest versions.")
    return response
