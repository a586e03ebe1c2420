from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from agents.runtime import limit_changes
from agents.runtime.overview import stalled_books
from backtests.deployment.requirements import requirements_of
from frontend.forms.broker_accounts import NumberForm
from frontend.forms.trading import EnvelopeForm
from frontend.ledger_download import CONTENT_TYPES, ledger_download
from frontend.views.pages import back, page, page_of, refusals_shown_in, show, submitted
from risk import consent, halts, second_person
from risk.halt_state import halt_covering
from risk.limits import set_envelope, wider_envelopes
from risk.models import Consent, Halt, LedgerEntry
from risk.oversight import book_risks


@page("GET")
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    workspace_id = actor.workspace_id
    return show(
        request,
        "trading/risk",
        risks=book_risks(workspace_id),
        stalled=stalled_books(workspace_id),
        halt=halt_covering(workspace_id),
        killed=Halt.objects.filter(target=workspace_id).exists(),
        second_person=second_person.is_required(workspace_id),
        limit_changes=second_person.waiting_changes(workspace_id),
        requirements=requirements_of(workspace_id),
        disclaimer=consent.disclaimer_for(actor),
        consents=Consent.objects.within(workspace_id).select_related("user").order_by("-time")[:50],
    )


@page("GET", "POST", to_change=Permission.SET_LIMITS)
def limits(request: HttpRequest, actor: Actor, account_id: UUID | None = None) -> HttpResponse:
    scope, target, name = halts.account_or_workspace(actor, account_id)
    present = wider_envelopes(actor.workspace_id, account_id).get(scope, {})
    form = EnvelopeForm(present, submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            set_envelope(actor, account_id, form.envelope)
            if second_person.waiting_for(actor.workspace_id, target):
                return redirect("risk")
            messages.success(request, "Saved the limits. They apply from the next order.")
            return redirect("account", account_id) if account_id else redirect("risk")
    return show(request, "trading/limits", limits=form, name=name)


@page("POST", to_change=Permission.HALT)
def kill(request: HttpRequest, actor: Actor, account_id: UUID | None = None) -> HttpResponse:
    target = halts.account_or_workspace(actor, account_id)
    with back(request, "risk") as response:
        halts.kill(actor, *target, flatten="flatten" in request.POST)
    return response


@page("POST", to_change=Permission.SET_LIMITS)
def resume(request: HttpRequest, actor: Actor, account_id: UUID | None = None) -> HttpResponse:
    with back(request, "risk") as response:
        halts.resume(actor, *halts.account_or_workspace(actor, account_id))
    return response


@page("POST", to_change=Permission.SET_LIMITS)
def set_second_person(request: HttpRequest, actor: Actor) -> HttpResponse:
    second_person.require_second_person(actor, "required" in request.POST)
    return redirect("risk")


@page("POST", to_change=Permission.SET_LIMITS)
def approve_change(request: HttpRequest, actor: Actor, change_id: UUID) -> HttpResponse:
    with back(request, "risk") as response:
        limit_changes.approve_change(actor, change_id)
    return response


@page("POST", to_change=Permission.SET_LIMITS)
def reject_change(request: HttpRequest, actor: Actor, change_id: UUID) -> HttpResponse:
    with back(request, "risk") as response:
        limit_changes.reject_change(actor, change_id)
    return response


@page("POST")
def accept_disclaimer(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = NumberForm(request.POST)
    with back(request, "risk") as response:
        consent.accept_disclaimer(
            actor, int((form.is_valid() and form.cleaned_data["number"]) or 0)
        )
    return response


@page("GET")
def ledger(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    if (kind := request.GET.get("as", "")) in CONTENT_TYPES:
        return ledger_download(request, actor.workspace_id, kind)
    entries = LedgerEntry.objects.within(actor.workspace_id).order_by("-number")
    return show(request, "trading/ledger", page=page_of(request, entries))
