from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from accounts.actions import invitations, members, workspaces
from accounts.errors import NotFound
from accounts.middleware import switch_workspace
from accounts.models import AuditEntry, Invitation, Membership, Role
from frontend.forms.workspace import InviteForm, WorkspaceNameForm
from frontend.views.pages import page, page_of, refusals_shown_in, show, submitted


@page("GET", "POST", to_change=Permission.MANAGE)
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = InviteForm(submitted(request))
    context: dict[str, Any] = {}
    if form.is_valid():
        with refusals_shown_in(form):
            # Shown in this reply and not after a redirect, so that the link is stored nowhere.
            context["invited"] = invitations.invite(actor, **form.cleaned_data)
            form = InviteForm()
    return show(
        request,
        "workspace/overview",
        **context,
        form=form,
        name_form=WorkspaceNameForm(initial={"name": actor.workspace.name}),
        roles=Role.choices,
        members=Membership.objects.within(actor.workspace_id)
        .select_related("user")
        .order_by("created_at"),
        invitations=Invitation.objects.within(actor.workspace_id).order_by("email"),
    )


@page("GET")
def activity(request: HttpRequest, actor: Actor) -> HttpResponse:
    entries = AuditEntry.objects.within(actor.workspace_id).select_related("user").order_by("-id")
    return show(request, "workspace/activity", page=page_of(request, entries))


@page("POST", to_change=Permission.MANAGE)
def rename(request: HttpRequest, actor: Actor) -> HttpResponse:
    workspaces.rename_workspace(actor, request.POST.get("name", ""))
    messages.success(request, "Renamed the workspace.")
    return redirect("workspace")


@page("POST", to_change=Permission.READ)
def switch(request: HttpRequest, actor: Actor, workspace_id: UUID) -> HttpResponse:
    for membership in workspaces.memberships_of(actor.user):
        if membership.workspace_id == workspace_id:
            switch_workspace(request, membership)
            return redirect("agents")
    raise NotFound("You are not a member of that workspace.")


@page("POST", to_change=Permission.MANAGE)
def change_role(request: HttpRequest, actor: Actor, member_id: UUID) -> HttpResponse:
    members.change_role(actor, member_id, request.POST.get("role", ""))
    messages.success(request, "Changed the role.")
    return redirect("workspace")


@page("POST", to_change=Permission.READ)
def remove_member(request: HttpRequest, actor: Actor, member_id: UUID) -> HttpResponse:
    members.remove_member(actor, member_id)
    left = member_id == actor.membership.id
    messages.success(request, "You left the workspace." if left else "Removed the member.")
    return redirect("workspace")


@page("POST", to_change=Permission.MANAGE)
def withdraw(request: HttpRequest, actor: Actor, invitation_id: UUID) -> HttpResponse:
    invitations.withdraw_invitation(actor, invitation_id)
    messages.success(request, "Withdrew the invitation.")
    return redirect("workspace")


@page("GET", "POST", to_change=Permission.READ)
def join(request: HttpRequest, actor: Actor, secret: str) -> HttpResponse:
    if request.method == "POST":
        membership = invitations.accept_invitation(actor.user, secret)
        switch_workspace(request, membership)
        messages.success(request, f"You joined {membership.workspace.name}.")
        return redirect("agents")
    return show(
        request, "workspace/join", invitation=invitations.invitation_for(actor.user, secret)
    )
