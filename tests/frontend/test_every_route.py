"""Walks every page, REST route and websocket. A route added later is walked without being listed.

A new kind of parameter fails here until `furnish` gives it a value.
"""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from asgiref.testing import ApplicationCommunicator
from django.test import Client
from django.urls import URLResolver, get_resolver

from config.asgi import application
from frontend.consumers import websocket_routes
from tests.furnished import MARK, contents, furnish

PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")
FOR_PERSONAS = re.compile(
    "/(persona|prompt|insights|desk|debate|strateg|journal|chat|tasks|tools"
    "|backtests/<[^>]+>/(equity|decisions))"
)
CHANGES = ("POST", "PUT", "PATCH", "DELETE")
PUBLIC = {"/", "/api/schema", "/api/docs"}
# What any member may do, since it concerns only themselves.
SELF_SERVICE = {"/tokens", "/notifications/read", "/workspace/switch/<uuid:workspace_id>"}


def routes(patterns=None, prefix="/"):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        if not isinstance(each, URLResolver):
            # Its address is its credential, and it has tests of its own.
            if "<str:signal_secret>" not in str(each.pattern):
                yield prefix + str(each.pattern)
        # Signing in concerns no workspace, and the admin console has tests of its own.
        elif str(each.pattern) not in ("accounts/", "admin/"):
            yield from routes(each.url_patterns, prefix + str(each.pattern))


@pytest.fixture
def ids(owner, viewer):
    return furnish(owner)


def path_of(route, ids):
    values = ids | ids["persona"] if FOR_PERSONAS.search(route) else ids
    values = ids | ids["signal"] if "/alerts" in route else values
    return PARAMETER.sub(lambda match: str(values[match[1]]), route)


def walk(person, ids, methods):
    for route in routes():
        paths = dict.fromkeys([path_of(route, ids), path_of(route, ids | ids["linked"])])
        client = Client() if person is None else person.api if "/api/" in route else person.web
        for path, method in product(paths, methods):
            yield route, method, client.generic(method, path, "{}", "application/json")


def test_an_outsider_finds_nothing_and_changes_nothing(database, owner, outsider, ids):
    before = contents(database, owner.workspace_id)
    for route, method, response in walk(outsider, ids, ("GET", *CHANGES)):
        assert b"confidential" not in response.getvalue(), (method, route)
        assert response.status_code < 500, (method, route)
        # A broker is no workspace's object.
        if set(PARAMETER.findall(route)) - {"broker"}:
            # Holding an invitation's link is no secret from its holder.
            refusals = (403, 405) if "/join/" in route else (404, 405)
            assert response.status_code in refusals, (method, route)
    assert contents(database, owner.workspace_id) == before


def test_a_stranger_is_asked_to_sign_in(ids):
    for route, method, response in walk(None, ids, ("GET", *CHANGES)):
        if route.startswith("/api/") and route not in PUBLIC:
            assert response.status_code == 401, (method, route)
        elif route not in PUBLIC:
            assert "/login/" in response["Location"], (method, route)


def test_a_viewer_changes_nothing(database, owner, viewer, ids):
    assert viewer.api
    before = contents(database, owner.workspace_id)
    for route, method, response in walk(viewer, ids, CHANGES):
        if route not in SELF_SERVICE:
            assert response.status_code in (403, 405), (method, route)
    assert contents(database, owner.workspace_id) == before


def test_a_read_only_token_changes_nothing(database, owner, ids):
    owner.api = owner.api_with(["read"])
    before = contents(database, owner.workspace_id)
    for route in (route for route in routes() if route.startswith("/api/")):
        path = path_of(route, ids)
        for method in CHANGES:
            assert owner.api.generic(method, path).status_code in (403, 405), (method, route)
    assert contents(database, owner.workspace_id) == before


@pytest.mark.parametrize("reader", ["owner", "viewer"])
def test_members_read_every_page_and_users_text_stays_text(database, owner, ids, request, reader):
    person = request.getfixturevalue(reader)
    assert person.api
    before = contents(database, owner.workspace_id)
    shown = set()
    for route, _, response in walk(person, ids, ["GET"]):
        assert response.status_code in (200, 302, 403, 405), route
        if "text/html" in response["Content-Type"]:
            assert MARK.encode() not in response.content, route
        if response.status_code == 200 and b"confidential" in response.content:
            shown.add(route)
    # So the outsider's refusals were for things that really exist.
    assert {"/agent-studio/<uuid:agent_id>", "/api/backtests/<uuid:backtest_id>"} <= shown
    assert contents(database, owner.workspace_id) == before


def connects(path, client, origin=b"http://127.0.0.1:8000"):
    cookies = "; ".join(f"{name}={each.value}" for name, each in client.cookies.items())
    headers = [(b"origin", origin), (b"cookie", cookies.encode())]

    async def connect():
        scope = {"type": "websocket", "path": path, "headers": headers, "query_string": b""}
        socket = ApplicationCommunicator(application, scope)
        await socket.send_input({"type": "websocket.connect"})
        reply = await socket.receive_output(10)
        await socket.send_input({"type": "websocket.disconnect", "code": 1000})
        await socket.wait(0.5)
        return reply["type"] == "websocket.accept"

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, connect()).result()


def test_websockets_admit_members_only(viewer, outsider, ids):
    *real, catch_all = (f"/{route.pattern}" for route in websocket_routes)
    assert real
    assert not connects(catch_all, viewer.web)
    for route in real:
        path = path_of(route, ids)
        assert connects(path, viewer.web), route
        assert not connects(path, outsider.web), route
        assert not connects(path, Client()), route
        assert not connects(path, viewer.web, b"https://elsewhere.example"), route
