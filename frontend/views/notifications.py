from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from accounts.errors import NotFound
from accounts.notifications import actions, reading
from accounts.notifications.destinations import NO_MAIL_SERVER, has_smtp_server
from accounts.notifications.models import Channel, NotificationKind, Service
from accounts.notifications.outcome import Outcome
from frontend.forms.channels import ChannelForm
from frontend.views.pages import back, page, page_of, refusals_shown_in, show, submitted


@page("GET")
def inbox(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows, kind = reading.notifications_for(actor), request.GET.get("kind", "")
    return show(
        request,
        "notifications/inbox",
        page=page_of(request, rows.filter(kind=kind) if kind in NotificationKind.values else rows),
        newest_unread=reading.unread_for(actor).first(),
        kinds=NotificationKind.choices,
        kind=kind,
    )


@page("GET")
def bell(request: HttpRequest, actor: Actor) -> HttpResponse:
    return show(request, "notifications/bell")


@page("POST", to_change=Permission.READ)
def mark_read(request: HttpRequest, actor: Actor) -> HttpResponse:
    with back(request, "notifications") as response:
        reading.mark_read(actor, request.POST.get("through"))
    return response


@page("GET")
def channels(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows = actions.channels_of(actor.workspace_id)
    return show(request, "notifications/channels", channels=rows, services=Service.choices)


@page("GET", "POST", to_change=Permission.CHANNELS)
def new_channel(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Permission.CHANNELS)
    if (named := request.GET.get("service", Service.WEBHOOK)) not in Service.values:
        raise NotFound("There is no such service.")
    service = Service(named)
    form = ChannelForm(service, submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            added, secret = actions.add_channel(actor, service, **form.cleaned_data)
            if secret:
                return show(request, "notifications/signing_secret", channel=added, secret=secret)
            messages.success(request, f"Added {added.name}. Press Test to try it.")
            return redirect("channel", added.id)
    obstacle = NO_MAIL_SERVER if service == Service.EMAIL and not has_smtp_server() else ""
    return show(request, "notifications/edit", form=form, service=service, obstacle=obstacle)


@page("GET")
def channel(request: HttpRequest, actor: Actor, channel_id: UUID) -> HttpResponse:
    row = Channel.objects.fetch(actor.workspace_id, channel_id)
    log = page_of(request, actions.deliveries_of(row))
    return show(request, "notifications/channel", channel=row, page=log)


@page("GET", "POST", to_change=Permission.CHANNELS)
def edit_channel(request: HttpRequest, actor: Actor, channel_id: UUID) -> HttpResponse:
    row = Channel.objects.fetch(actor.workspace_id, channel_id)
    actor.require(Permission.CHANNELS)
    initial = {"name": row.name, "kinds": row.kinds, "enabled": row.enabled}
    form = ChannelForm(Service(row.service), submitted(request), initial)
    if form.is_valid():
        with refusals_shown_in(form):
            saved = actions.update_channel(actor, channel_id, **form.cleaned_data)
            messages.success(request, f"Saved {saved.name}.")
            return redirect("channel", channel_id)
    return show(request, "notifications/edit", form=form, channel=row)


@page("POST", to_change=Permission.CHANNELS)
def delete_channel(request: HttpRequest, actor: Actor, channel_id: UUID) -> HttpResponse:
    actions.delete_channel(actor, channel_id)
    messages.success(request, "Deleted the channel, its secrets and its log.")
    return redirect("channels")


@page("POST", to_change=Permission.CHANNELS)
def test_channel(request: HttpRequest, actor: Actor, channel_id: UUID) -> HttpResponse:
    def report(outcome: Outcome) -> None:
        if outcome.ok:
            messages.success(request, "The test was delivered.")
        else:
            messages.error(request, f"The test failed. {outcome.message}")

    with back(request, "channels") as response:
        actions.try_channel(actor, channel_id, report)
    return response


@page("POST", to_change=Permission.CHANNELS)
def replace_secret(request: HttpRequest, actor: Actor, channel_id: UUID) -> HttpResponse:
    secret = actions.replace_signing_secret(actor, channel_id)
    row = Channel.objects.fetch(actor.workspace_id, channel_id)
    return show(request, "notifications/signing_secret", channel=row, secret=secret)


@page("POST", to_change=Permission.CHANNELS)
def redeliver(request: HttpRequest, actor: Actor, delivery_id: UUID) -> HttpResponse:
    with back(request, "channels") as response:
        actions.redeliver(actor, delivery_id)
        messages.success(request, "It is on its way.")
    return response
