"""Plants hostile text all over a workspace, then reads all that leaves the server."""

import io
import json
import re
from collections import defaultdict, deque
from urllib.parse import parse_qsl, urljoin, urlsplit

import pytest
from django.core.management import call_command
from django.test import Client
from django.urls import is_valid_path
from lxml import html

from accounts.actions.invitations import invite
from accounts.models import User
from accounts.notifications import notify
from config.environment import SOURCE_ROOT
from tests.channels import CHATS, add_channel, deliver
from tests.frontend.test_every_route import path_of, routes
from tests.furnished import furnish
from tests.security.hostile import LONG, SHORT, faults_of_file, plant
from tests.security.signing_in import TWO_FACTOR, give_password, turn_on

POLICY = {"script-src 'self'", "object-src 'none'", "base-uri 'none'", "frame-ancestors 'none'"}
ENTRANCES = ["/", "/api/docs", "/nowhere"]
DECLARING = f"""class Agent:
    params = {{
        "period": {{"default": 10, "min": 2, "max": 50, "help": {SHORT!r}}},
        "side": {{"default": {SHORT!r}, "choices": [{SHORT!r}, "b"]}},
        {SHORT!r}: 1,
    }}

    def on_bar(self, bar):
        '''{LONG} '''
"""


def kind_of(path):
    """Links that differ only in ids and numbers lead to the same kind of page."""
    parts = urlsplit(path)
    query = sorted((k, v if v.isalpha() else "") for k, v in parse_qsl(parts.query))
    match = is_valid_path(parts.path)
    return match.route if match else parts.path, *query


def crawl(client_for, paths):
    """Those paths, and one of each other kind of page or download that they lead to."""
    waiting, seen = deque(dict.fromkeys(paths)), set(map(kind_of, paths))
    while waiting:
        path = waiting.popleft()
        response = client_for(path).get(path)
        content = response.getvalue()
        yield path, response, content
        links = [response.get("Location", "")]
        if "html" in response.get("Content-Type", "") and content.strip():
            links += html.fromstring(content).xpath("//a/@href | //@hx-get")
        for link in (urljoin(path, each).partition("#")[0] for each in links):
            if re.match("/(?!static/)", link) and kind_of(link) not in seen:
                seen.add(kind_of(link))
                waiting.append(link)


def test_in_every_page_and_export(owner, viewer):
    ids = furnish(owner)
    declaring = owner.agent(DECLARING)["id"]
    call_command("staff", owner.user.email, stdout=io.StringIO())
    turn_on(owner)
    halfway = give_password(owner)
    User.objects.filter(pk=viewer.user.pk).update(email=f"{SHORT}@example.com")
    assert {"Workspace.name", "Agent.description", "Decision.reasoning"} <= plant()

    variants = (ids, ids | ids["linked"], ids | {"agent_id": declaring})
    paths = [path_of(route, each) for route in routes() for each in variants]
    paths += [
        "/admin/",
        f"/admin/workspaces/{owner.workspace_id}",
        "/admin/password_change/",
        "/nowhere",
    ]
    walks = [
        (lambda path: owner.api if path.startswith("/api/") else owner.web, paths),
        (lambda path: Client(), ENTRANCES),
        (lambda path: halfway, [f"{TWO_FACTOR}code/"]),
    ]
    faults, showing = [], defaultdict(set)
    owner.web.raise_request_exception = owner.api.raise_request_exception = False
    for path, response, content in (each for walk in walks for each in crawl(*walk)):
        kind = response.get("Content-Type", "").partition(";")[0]
        found = list(faults_of_file(kind, content))
        if response.status_code >= 500:
            found.append(repr(response.exc_info[1]))
        if not set(response["Content-Security-Policy"].split("; ")) >= POLICY:
            found.append("a weak policy")
        if response["X-Content-Type-Options"] != "nosniff":
            found.append("a type that may be guessed")
        found += [f"the header {name}" for name, value in response.items() if "<x-s" in value]
        faults += [f"{path}: {each}" for each in dict.fromkeys(found)]
        if b"x-s" in content:
            showing[kind].add(path)
    everything = owner.web.post("/workspace/export")
    assert everything["Content-Type"] == "application/zip"
    faults += faults_of_file("zip", everything.getvalue())
    assert not faults, "\n".join(faults)
    # So the text did reach what was checked.
    assert {"/admin/", f"/admin/workspaces/{owner.workspace_id}"} <= showing["text/html"]
    assert len(showing["text/html"]) > 80
    assert all(showing[kind] for kind in ("text/csv", "text/markdown", "application/json"))


def test_in_every_email_and_chat_message(owner, receiver, mailbox):
    for service in CHATS:
        add_channel(owner, service)
    add_channel(owner, "email", email=owner.user.email)
    owner.actor.workspace.name = LONG
    owner.do(invite, "guest@example.com", "trader")
    # Several at once are worded as a digest. test_notifications.py sends one alone.
    with owner.scope():
        for kind in ("message", "kill"):
            notify(owner.workspace_id, kind, LONG, LONG, "/risk")
    deliver()

    assert [recipients for _, recipients, _ in mailbox] == [
        ["guest@example.com"],
        [owner.user.email],
    ]
    for *_, mail in mailbox:
        assert (mail.get_content_type(), mail["X-S"]) == ("text/plain", None)
        assert SHORT in mail.get_content()
    sent = {each.path.split("/")[1]: each.json for each in receiver.requests}
    telegram, slack = sent["telegram"]["text"], sent["slack"]["attachments"][0]["text"]
    assert re.findall("<[^>]*>", telegram) == ["<pre>", "</pre>"]
    assert "<" not in slack
    for text in (slack, sent["discord"]["content"]):
        before, words, after = text.split("```")
        assert (before, "x-s" in words, "x-s" in after) == ("", True, False)
    assert not re.search(r"@\w", json.dumps(sent, ensure_ascii=False))


def test_help_that_is_our_own_markup_stays_markup(database, client):
    assert "<li>Your password" in client.get("/accounts/signup/").text


@pytest.mark.parametrize(
    ("files", "forbidden"),
    [
        ("templates/**/*.html", r"<script(?![^>]*\bsrc=)|\s(hx-)?on[a-z:-]+=|javascript:"),
        ("templates/**/*.html", r"\|\s*safe|autoescape off"),
        ("static/frontend/**/*.js", r"(inner|outer|Adjacent)HTML|document\.write|\beval\("),
        ("**/*.py", r"mark_safe|SafeString\("),
    ],
)
def test_no_source_has_inline_script_or_turns_escaping_off(files, forbidden):
    """For the branches that no walk reaches. The report is one file, with its scripts inside."""
    found = list((SOURCE_ROOT / "frontend").glob(files))
    assert found
    report = SOURCE_ROOT / "frontend/templates/frontend/backtests/report.html"
    assert [
        each for each in found if each != report and re.search(forbidden, each.read_text())
    ] == []
