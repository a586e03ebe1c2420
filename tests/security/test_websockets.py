import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from asgiref.testing import ApplicationCommunicator
from channels.db import database_sync_to_async
from django.contrib.sessions.models import Session
from django.utils import timezone

from accounts import events
from accounts.actions.members import remove_member
from accounts.actions.tokens import revoke_token
from accounts.models import ApiToken, User
from config.asgi import application
from frontend import consumers
from frontend.consumers import is_our_origin
from risk.closing import close_workspace
from tests.cast import PASSWORD


def remove(person):
    person.do(remove_member, person.actor.membership.id)


def revoke(person):
    person.do(lambda actor: revoke_token(actor, ApiToken.objects.get().id))


def deactivate(person):
    User.objects.filter(pk=person.user.pk).update(is_active=False)


def sign_out(person):
    person.web.post("/accounts/logout/")


def change_password(person):
    new = dict.fromkeys(["password1", "password2"], "another long phrase")
    person.web.post("/accounts/password/change/", {"oldpassword": PASSWORD, **new})


def expire(person):
    Session.objects.update(expire_date=timezone.now() - timedelta(seconds=1))


def page(person):
    cookie = f"sessionid={person.web.cookies['sessionid'].value}".encode()
    headers = [(b"origin", b"http://127.0.0.1:8000"), (b"cookie", cookie)]
    return {"path": f"/ws/workspaces/{person.workspace_id}", "headers": headers}


def program(person):
    token = person.api.defaults["HTTP_AUTHORIZATION"]
    return {"path": "/api/events", "headers": [(b"authorization", token.encode())]}


def next_event(scope, person, deed, past=()):
    """The first thing that an open socket is told after the deed, past those topics."""

    async def listen():
        socket = ApplicationCommunicator(application, {"type": "websocket", **scope})
        await socket.send_input({"type": "websocket.connect"})
        assert (await socket.receive_output(10))["type"] == "websocket.accept"
        assert await socket.receive_nothing(0.2)
        await database_sync_to_async(deed)(person)
        event = await socket.receive_output(20)
        while json.loads(event.get("text", "{}")).get("topic") in past:
            event = await socket.receive_output(20)
        await socket.send_input({"type": "websocket.disconnect", "code": 1000})
        await socket.wait(5)
        return event

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, listen()).result()


@pytest.mark.parametrize(
    ("kind", "loss"),
    [
        (page, remove),
        (page, sign_out),
        (page, change_password),
        (program, remove),
        (program, revoke),
    ],
)
def test_an_announced_loss_of_access_closes_it_at_once(viewer, monkeypatch, kind, loss):
    monkeypatch.setattr(consumers, "RECHECK_SECONDS", 3600)
    assert next_event(kind(viewer), viewer, loss)["type"] == "websocket.close"


@pytest.mark.parametrize(
    ("kind", "loss"),
    [
        *((page, loss) for loss in (remove, deactivate, sign_out, expire)),
        *((program, loss) for loss in (remove, deactivate, revoke)),
    ],
)
def test_it_closes_even_if_no_announcement_comes(viewer, monkeypatch, kind, loss):
    monkeypatch.setattr(consumers, "RECHECK_SECONDS", 0.05)
    monkeypatch.setattr(events._Announcer, "add", lambda *lost: None)
    assert next_event(kind(viewer), viewer, loss)["type"] == "websocket.close"


@pytest.mark.parametrize("kind", [page, program])
def test_closing_the_workspace_closes_it_at_once(owner, viewer, monkeypatch, kind):
    def close(person):
        person.do(close_workspace, person.actor.workspace.name)

    monkeypatch.setattr(consumers, "RECHECK_SECONDS", 3600)
    scope = kind(viewer)
    assert (
        next_event(scope, owner, close, past=("trading", "notifications"))["type"]
        == "websocket.close"
    )


def test_another_members_sign_out_is_neither_told_nor_closes_it(owner, viewer):
    def deed(other):
        sign_out(other)
        events.announce(other.workspace_id, "agent")

    assert next_event(page(owner), viewer, deed)["text"] == '{"topic": "agent"}'


@pytest.mark.parametrize(
    ("site", "ours", "others"),
    [
        (
            "https://trade.example",
            ["https://trade.example", "https://trade.example:443"],
            ["http://trade.example", "https://trade.example:8443", "https://a.trade.example"],
        ),
        (
            "http://127.0.0.1:8000",
            ["http://127.0.0.1:8000", "http://localhost:8000"],
            ["http://127.0.0.1:8001", "https://127.0.0.1:8000", "http://trade.example:8000"],
        ),
    ],
)
def test_only_the_sites_own_origin_passes(settings, site, ours, others):
    settings.SITE_URL = site
    never = ["", "null", "http://localhost", "http://[", "http://127.0.0.1:port"]
    assert list(filter(is_our_origin, [*ours, *others, *never])) == ours
