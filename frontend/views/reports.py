from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from accounts.access import Actor, Permission
from agents.reports import actions
from agents.reports.models import Report, ReportKind, ReportSchedule
from brokers.models import BrokerAccount
from frontend.forms.form import Form
from frontend.views.pages import back, page, page_of, refusals_shown_in, show, submitted


class ScheduleForm(Form):
    briefing = forms.BooleanField(
        label="Briefing before the market opens",
        required=False,
        help_text="The figures, with overnight news and the day's calendar.",
    )
    end_of_day = forms.BooleanField(label="Report at the end of the day", required=False)
    commentary = forms.BooleanField(
        label="Add commentary",
        required=False,
        help_text="One request to the workspace's default model for each report.",
    )


@page("GET")
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows, account = actions.reports_of(actor.workspace_id), None
    if account_id := request.GET.get("account"):
        account = BrokerAccount.objects.fetch(actor.workspace_id, account_id)
        rows = rows.filter(account=account)
    if (kind := request.GET.get("kind", "")) in ReportKind.values:
        rows = rows.filter(kind=kind)
    return show(
        request,
        "reports/overview",
        page=page_of(request, rows),
        account=account,
        accounts=BrokerAccount.objects.within(actor.workspace_id).order_by("created_at"),
        kinds=ReportKind.choices,
        kind=kind,
    )


@page("GET")
def report(request: HttpRequest, actor: Actor, report_id: UUID) -> HttpResponse:
    row = Report.objects.fetch(actor.workspace_id, report_id)
    return show(request, "reports/report", report=row, figures=row.figures)


@page("POST")
def request_report(request: HttpRequest, actor: Actor, account_id: UUID) -> HttpResponse:
    with back(request, "reports") as refused:
        made = actions.request_report(actor, account_id, request.POST.get("kind", ""))
        return redirect("report", made.id)
    return refused


@page("POST")
def add_commentary(request: HttpRequest, actor: Actor, report_id: UUID) -> HttpResponse:
    with back(request, "report", report_id) as response:
        actions.complete_report(actor, report_id)
    return response


@page("GET", "POST")
def schedule(request: HttpRequest, actor: Actor, account_id: UUID) -> HttpResponse:
    account = BrokerAccount.objects.fetch(actor.workspace_id, account_id)
    actor.require(Permission.TRADE)
    form = ScheduleForm(submitted(request), initial=vars(ReportSchedule.of(account)))
    if form.is_valid():
        with refusals_shown_in(form):
            actions.set_schedule(actor, account_id, **form.cleaned_data)
            messages.success(request, f"Saved the schedule of {account.name}.")
            return redirect(reverse("reports", query={"account": account_id}))
    return show(request, "reports/schedule", form=form, account=account)
