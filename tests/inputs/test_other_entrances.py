"""Odd input where the workspace's routes do not reach: signing in, the console, alerts and MCP."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlencode

import httpx2
import pytest
from django.test import Client

from accounts.actions.tokens import create_token
from accounts.models import User
from config.asgi import application
from tests.cast import PASSWORD
from tests.frontend.test_mcp import URL
from tests.inputs import odd
from tests.inputs.forms import forms_in
from tests.inputs.offline import stay_offline
from tests.inputs.probing import Probe, as_json, as_multipart
from tests.security.signing_in import TWO_FACTOR, give_password, turn_on
from tests.signals import Listener

pytestmark = pytest.mark.timeout(300 * odd.EFFORT)

EMAILS = [f"{'a' * 300}@example.com", f"a@{'b.' * 140}com", "İ@example.com", '"a\\\n"@example.com']
ALWAYS = {"email": EMAILS, "login": EMAILS, "next": ["http://["]}
KNOWN = dict.fromkeys(("password", "password1", "password2", "oldpassword"), PASSWORD)


@pytest.fixture(autouse=True)
def offline(database, monkeypatch):
    stay_offline(monkeypatch)


def spoil_forms(client, *paths, signed_in=True):
    probe, answered = Probe(signed_in), set()
    for path in paths:
        page = client.get(path)
        assert page.status_code == 200, path
        for action, good in forms_in(path, page.content):
            good |= {name: KNOWN[name] for name in good.keys() & KNOWN}
            for name in [*good, "next"] if action.startswith(("/accounts", "/admin")) else ():
                for text in [*odd.some(odd.TEXTS, 3, (action, name)), *ALWAYS.get(name, ())]:
                    reply = probe.send(client, "POST", action, *as_multipart(good | {name: text}))
                    # Shown again with its errors, or sent back to itself with a message.
                    if reply and (reply.status_code in (200, 400) or reply.get("Location") == path):
                        answered.add(action)
        for text in odd.some(odd.TEXTS, 3, path):
            probe.send(client, "GET", f"{path}?{urlencode(dict.fromkeys(['next', 'q'], text))}")
    assert not probe.faults, probe.report()
    assert answered >= set(paths)


def test_a_strangers_pages(owner, client, mailoutbox):
    client.post("/accounts/password/reset/", {"email": owner.user.email})
    link = re.search(r"/accounts/password/reset/key/\S+", mailoutbox[0].body)[0]
    pages = (f"/accounts/{each}/" for each in ("login", "signup", "password/reset"))
    spoil_forms(client, *pages, client.get(link)["Location"], signed_in=False)

    probe = Probe(signed_in=False)
    for text in odd.some(odd.TEXTS, 10, "links"):
        for path in ("/accounts/confirm-email/{}/", "/accounts/password/reset/key/{0}-{0}/"):
            probe.send(Client(), "GET", path.format(quote(text)))
    assert not probe.faults, probe.report()


def test_a_users_own_pages(owner):
    owner.web.post("/accounts/reauthenticate/", {"password": PASSWORD})
    pages = (f"/accounts/{each}/" for each in ("email", "password/change", "reauthenticate"))
    spoil_forms(owner.web, *pages, f"{TWO_FACTOR}on/")
    turn_on(owner)
    spoil_forms(owner.web, f"{TWO_FACTOR}confirm/")
    spoil_forms(give_password(owner), f"{TWO_FACTOR}code/", signed_in=False)


def test_the_console(owner):
    User.objects.filter(pk=owner.user.pk).update(is_staff=True)
    Listener(owner)
    owner.web.post("/admin/plans/new", {"name": "Small"})
    pages = ("", "plans", "plans/new", f"workspaces/{owner.workspace_id}")
    spoil_forms(owner.web, *(f"/admin/{each}" for each in pages))


def test_alerts(owner):
    listener, probe = Listener(owner), Probe()
    good = {"action": "buy", "quantity": 1, "stop_loss": 1, "take_profit": 900, "id": "a"}
    listener.start(1)
    first = probe.attempt(lambda: listener.alert(**good), "good")
    assert first.status_code < 300, first.content
    for body in [*map(as_json, odd.some(odd.spoiled(good), 60, "alerts")), *odd.TEXTS, *odd.FILES]:
        reply = probe.attempt(lambda body=body: listener.post(body), ascii(body))
        assert reply is None or reply.status_code < 500, body
    assert not probe.faults, probe.report()


def test_mcp_messages(owner):
    call = {"name": "manage_trading_agent", "arguments": {"action": "list_agents"}}
    good = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    bodies = [as_json(good), *map(as_json, odd.some(odd.spoiled(good), 40, "mcp")), *odd.FILES]
    headers = {
        "Authorization": f"Bearer {owner.do(create_token, 'mcp', ['read'])}",
        **dict.fromkeys(("Content-Type", "Accept"), "application/json"),
    }

    async def send_all():
        transport = httpx2.ASGITransport(application)
        async with httpx2.AsyncClient(transport=transport, headers=headers) as http:
            return [await http.post(URL, content=body) for body in bodies]

    with ThreadPoolExecutor(1) as thread:
        replies = thread.submit(asyncio.run, send_all()).result()
    assert replies[0].json()["result"]["isError"] is False
    failed = [r for r in replies if r.status_code >= 500 or "itself failed" in r.text]
    assert [(each.request.content[:200], each.text) for each in failed] == []
