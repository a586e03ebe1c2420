"""The admin console's pages for plans."""

from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, Exists, OuterRef, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from accounts.errors import Conflict
from accounts.models import Membership, Role, User, Workspace
from accounts.plans import actions
from accounts.plans.models import QUOTAS, Plan, PlanChange
from accounts.tenancy import Crossing, across_workspaces
from frontend.forms.form import Form
from frontend.views.pages import page_of, refusals_shown_in, submitted

_FIELDS = ("name", *QUOTAS, "is_default")


class AssignmentForm(Form):
    workspace = forms.UUIDField()
    plan = forms.IntegerField(required=False)


def plans(site: admin.AdminSite, request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        form = AssignmentForm(request.POST)
        if form.is_valid():
            chosen = form.cleaned_data
            actions.assign_plan(cast(User, request.user), chosen["workspace"], chosen["plan"])
            messages.success(request, "Changed the workspace's plan.")
        else:
            messages.error(request, "Choose a workspace and a plan.")
        return redirect(request.get_full_path())
    sought = "".join(filter(str.isprintable, request.GET.get("q", "")))[:254].strip()
    with across_workspaces(Crossing.OVERSIGHT):
        owners = Membership.objects.filter(role=Role.OWNER)
        of_owner = Exists(owners.filter(workspace=OuterRef("pk"), user__email__icontains=sought))
        found = Workspace.objects.filter(Q(name__icontains=sought) | of_owner, closed_at=None)
        shown = page_of(request, found.order_by("name", "id"))
        emails = list(owners.filter(workspace__in=[*shown]).values_list("workspace", "user__email"))
        context = {
            "title": "Plans",
            "plans": Plan.objects.annotate(count=Count("workspaces")).order_by("name"),
            "sought": sought,
            "page": shown,
            "workspaces": [(w, [email for key, email in emails if key == w.id]) for w in shown],
            "changes": PlanChange.objects.select_related("user").order_by("-id")[:50],
        }
        return render(request, "admin/plans.html", site.each_context(request) | context)


def plan(site: admin.AdminSite, request: HttpRequest, plan_id: int | None = None) -> HttpResponse:
    staff, stored = cast(User, request.user), plan_id is not None and actions.plan_with(plan_id)
    if stored and request.POST.get("do") == "delete":
        try:
            actions.delete_plan(staff, stored.pk)
            messages.success(request, f"Deleted the plan {stored}.")
        except Conflict as refusal:
            messages.error(request, str(refusal))
        return redirect("admin:plans")
    form = forms.Form(submitted(request), initial=vars(stored) if stored else {})
    form.fields = cast(Any, forms.fields_for_model(Plan, _FIELDS))
    if form.is_valid():
        with refusals_shown_in(form):
            saved = actions.save_plan(staff, plan_id, **form.cleaned_data)
            messages.success(request, f"Saved the plan {saved}.")
            return redirect("admin:plans")
    title = f"The plan {stored}" if stored else "A new plan"
    context = site.each_context(request) | {"title": title, "plan": stored, "form": form}
    return render(request, "admin/plan.html", context, status=400 if form.errors else 200)
