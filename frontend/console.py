"""The admin console: risk across workspaces. Nothing here edits a record; it calls actions."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast
from uuid import UUID

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods

from accounts.errors import Invalid, Refused
from accounts.models import User, Workspace
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from accounts.two_factor import may_use_console
from agents.runtime import control
from agents.runtime.overview import stalled_books
from brokers.models import Book
from frontend import plan_console
from frontend.usage import usage_of
from frontend.views.pages import page_of
from frontend.views.two_factor import console_entrance
from risk import consent, halts
from risk.models import Consent, Disclaimer, Halt, LedgerEntry, PlatformHalt
from risk.oversight import as_overseer, book_risks


class Console(admin.AdminSite):
    site_header = site_title = "Tradehelm risk oversight"
    enable_nav_sidebar = False

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return console_entrance(request)

    def has_permission(self, request: HttpRequest) -> bool:
        return super().has_permission(request) and may_use_console(cast(User, request.user))

    def get_urls(self) -> list[Any]:
        pages: list[tuple[str, Callable[..., HttpResponse], str]] = [
            ("workspaces/<uuid:workspace_id>", self.workspace, "workspace"),
            ("plans", partial(plan_console.plans, self), "plans"),
            ("plans/new", partial(plan_console.plan, self), "new-plan"),
            ("plans/<int:plan_id>", partial(plan_console.plan, self), "plan"),
        ]
        allowed = require_http_methods(["GET", "POST"])
        own = [
            path(route, self.admin_view(allowed(view)), name=name) for route, view, name in pages
        ]
        return [*own, *super().get_urls()]

    def index(self, request: HttpRequest, extra_context: Any = None) -> Any:
        if request.method == "POST":
            return _attempt(request, lambda: _act_on_platform(request))
        with across_workspaces(Crossing.OVERSIGHT):
            trading = Workspace.objects.filter(id__in=Book.objects.values("workspace_id"))
            workspaces = page_of(request, trading.order_by("name", "id"), 20)
            context = {
                "title": "All workspaces",
                "page": workspaces,
                "workspaces": [(w, book_risks(w.id), stalled_books(w.id)) for w in workspaces],
                "platform_halts": PlatformHalt.objects.order_by("-id")[:10],
                "disclaimers": Disclaimer.objects.order_by("-version")[:10],
            }
            return render(request, "admin/oversight.html", self.each_context(request) | context)

    def workspace(self, request: HttpRequest, workspace_id: UUID) -> HttpResponse:
        with workspace_scope(workspace_id):
            workspace = get_object_or_404(Workspace, pk=workspace_id)
            if request.method == "POST":
                return _attempt(request, lambda: _act_on_workspace(request, workspace))
            context = {
                "title": workspace.name,
                "workspace": workspace,
                "usage": usage_of(workspace_id),
                "risks": book_risks(workspace_id),
                "stalled": stalled_books(workspace_id),
                "killed": set(Halt.objects.within(workspace_id).values_list("target", flat=True)),
                "consents": Consent.objects.within(workspace_id).order_by("-time")[:50],
                "page": page_of(
                    request, LedgerEntry.objects.within(workspace_id).order_by("-number")
                ),
            }
            return render(request, "admin/workspace.html", self.each_context(request) | context)


def _attempt(request: HttpRequest, action: Callable[[], None]) -> HttpResponse:
    try:
        action()
        messages.success(request, "Done.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect(request.path)


def _act_on_platform(request: HttpRequest) -> None:
    staff, deed = cast(User, request.user), request.POST.get("do")
    if deed == "publish":
        consent.publish_disclaimer(staff, request.POST.get("text", ""))
    elif deed == "resume":
        halts.resume_platform(staff)
    elif deed in ("kill", "flatten"):
        halts.kill_platform(staff, flatten=deed == "flatten")
    else:
        raise Invalid("do", "Press one of the buttons.")


def _act_on_workspace(request: HttpRequest, workspace: Workspace) -> None:
    actor, deed = as_overseer(cast(User, request.user), workspace), request.POST.get("do")
    if agent_id := request.POST.get("agent"):
        target = control.halt_target(actor, agent_id)
    else:
        target = halts.account_or_workspace(actor, request.POST.get("account"))
    if deed == "resume":
        halts.resume(actor, *target)
    elif deed in ("kill", "flatten"):
        halts.kill(actor, *target, flatten=deed == "flatten")
    else:
        raise Invalid("do", "Press one of the buttons.")


console = Console()
