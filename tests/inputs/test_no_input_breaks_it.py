"""Generated and odd input, to every REST operation, page and MCP tool: none may fail.

A route or a form that is added later is tried without being listed.
"""

import json
import pickle
import re
import socket
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest import mock
from urllib.parse import quote, urlencode

import pytest
from django.core.handlers.wsgi import WSGIRequest
from django.db import connections
from django.http import QueryDict
from django.test import override_settings
from django.urls import resolve

from accounts.errors import Refused
from agents.runtime import warm
from frontend.mcp import server
from frontend.mcp.catalogue import TOOLS
from tests.cast import Person
from tests.frontend.test_every_route import PARAMETER, routes
from tests.inputs import odd
from tests.inputs.forms import forms_in
from tests.inputs.limits import just_beyond, properties_of, served_schema
from tests.inputs.offline import stay_offline
from tests.inputs.probing import Probe, as_json, as_multipart
from tests.inputs.scene import Scene
from tests.model_server import ModelServer

pytestmark = pytest.mark.timeout(300 * odd.EFFORT)


@pytest.fixture(scope="module")
def scene(servers, empty_everything, django_db_blocker):
    with (
        ModelServer() as model,
        pytest.MonkeyPatch.context() as patch,
        override_settings(RUNTIME_ENABLED=True),
        django_db_blocker.unblock(),
    ):
        model.become_default(patch)
        patch.setattr("agents.llm.asking.RETRY_PAUSES", (0,))
        try:
            scene = Scene(Person.sign_up("owner@example.com"))
            assert scene.owner.web
            stay_offline(patch, model.port)
            yield scene
        finally:
            connections.close_all()
            for run_id in list(warm._idle):
                warm.discard(run_id)
            empty_everything()


@pytest.fixture
def probe():
    probe = Probe()
    yield probe
    print(f"{probe.count:,} requests", probe.report(), sep="\n")


class Operation:
    def __init__(self, scene, method, template, described):
        self.method, self.template, self.label = method, template, f"{method} {template}"
        self.ids = scene.ids_for(template.replace("{", "<").replace("}", ">"))
        self.path = template.format_map(self.ids)
        asked = [each["name"] for each in described.get("parameters", ()) if each["in"] == "query"]
        # Every list has the same two, so one list stands for all.
        common = () if template == "/api/agent-studio" else ("limit", "offset")
        self.query = [name for name in asked if name not in common]
        self.fields = properties_of(described)
        self.must_succeed = self.label in scene.bodies()
        self.bodies = (scene.bodies() | scene.unanswered_bodies()).get(self.label, [{}])
        self._client = scene.owner.api

    def send(self, probe, body, query=None, path=None):
        path = (path or self.path) + (f"?{urlencode(query, True)}" if query else "")
        if "file" not in self.fields:
            return probe.send(self._client, self.method, path, as_json(body))
        return probe.send(self._client, self.method, path, *as_multipart(body))


@pytest.fixture(scope="module")
def operations(scene):
    return [
        Operation(scene, method.upper(), template, described)
        for template, methods in served_schema()["paths"].items()
        for method, described in methods.items()
    ]


def test_only_the_stand_ins_can_be_reached(scene):
    refused = pytest.raises(ConnectionRefusedError, match="only its stand-ins")
    with socket.create_server(("127.0.0.1", 0)) as other, refused:
        socket.create_connection(other.getsockname())
    with pytest.raises(socket.gaierror, match="looks up no name"):
        socket.getaddrinfo("localhost", None)


def test_the_good_requests_reach_real_objects(operations, probe):
    statuses, missed = Counter(), {}
    for each in operations:
        for body in each.bodies:
            response = each.send(probe, body)
            status = response.status_code if response is not None else 500
            statuses[status // 100] += 1
            if status in (401, 404) or (each.must_succeed and status >= 300):
                missed[each.label] = response and response.content
    assert not probe.faults, probe.report()
    assert missed == {}
    # The others are refused for the state that their object is in.
    assert statuses[2] > 0.8 * statuses.total()


def test_schemathesis_finds_no_failure(scene, operations, probe, tmp_path):
    statuses = Counter()
    for each, cases in zip(operations, _generated(operations, tmp_path), strict=True):
        assert cases, each.label
        for path, body, headers, fields in cases:
            key = {name: headers[name] for name in headers.keys() & {"Idempotency-Key"}}
            kind = headers.get("Content-Type", "")
            response = probe.send(scene.owner.api, each.method, path, body, kind, headers=key)
            statuses[response and response.status_code] += 1
            # Most generated bodies fall at their first field, so one is also tried in a good body.
            if fields:
                [(name, value), *_] = odd.some(fields.items(), 1, body)
                response = each.send(probe, each.bodies[0] | {name: value})
                statuses[response and response.status_code] += 1
    assert not probe.faults, probe.report()
    assert statuses[200] + statuses[201] > 5 * statuses[404]


def _generated(operations, folder):
    wanted = []
    for each in operations:
        ids = {name: str(each.ids[name]) for name in re.findall(r"{(\w+)}", each.template)}
        # Without a body or a query of its own, an operation can be told little.
        count = 3 * odd.EFFORT if each.fields or each.query else 1
        wanted.append((each.method, each.template, ids, count))
    done = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("generate.py")],
        input=pickle.dumps((served_schema(), wanted, odd.SEED)),
        stdout=subprocess.PIPE,
        cwd=folder,
        check=True,
    )
    return pickle.loads(done.stdout)


def test_one_odd_field_breaks_no_operation(operations, probe):
    for each in operations:
        kinds = {name: _type_of(field) for name, field in each.fields.items()}
        bodies = [body for good in each.bodies for body in odd.spoiled(good, kinds)]
        bodies += [each.bodies[0] | {"file": file} for file in odd.FILES if "file" in kinds]
        for body in odd.some(bodies, 3, each.label):
            each.send(probe, body)
        for query in odd.some(({n: t} for n in each.query for t in odd.TEXTS), 3, each.label):
            each.send(probe, each.bodies[0], query)
        loose = re.findall(r"{(seq|number|learning_id|strategy_id|model_key)}", each.template)
        for ids in odd.some(({n: quote(t)} for n in loose for t in odd.TEXTS), 2, each.label):
            each.send(probe, each.bodies[0], path=each.template.format_map(each.ids | ids))
    assert not probe.faults, probe.report()


def _type_of(field):
    kind = field.get("type") or field.get("anyOf", [{}])[0].get("type")
    return kind[0] if isinstance(kind, list) else kind


def test_a_value_just_beyond_a_stated_limit_is_refused_by_name(operations, probe):
    tried, wrong = 0, {}
    for each in operations:
        beyond = [(name, v) for name, field in each.fields.items() for v in just_beyond(field)]
        for name, value in odd.some(beyond, 3, each.label):
            responses = [each.send(probe, good | {name: value}) for good in each.bodies]
            tried += 1
            if not any(r and r.status_code == 400 and name in r.json() for r in responses):
                wrong[f"{each.label} {name}={value!r:.30}"] = [
                    r and r.content[:99] for r in responses
                ]
    assert tried > 100
    assert wrong == {}


@pytest.mark.parametrize(
    ("query", "content_type", "body", "status", "words"),
    [
        ("?a=" + "x" * 8_000, "application/json", "{}", 414, "8,000 characters"),
        ("?a=" + "x" * 1_001, "application/json", "{}", 400, "at most 1,000 characters"),
        ("?a=%00", "application/json", "{}", 400, "NUL"),
        ("?" + "a=1&" * 1_001, "application/json", "{}", 400, "1,000 fields"),
        ("", "application/json; charset=hex", "{}", 415, "UTF-8"),
        ("", "application/json", "[" * 100_000, 400, "nested too deeply"),
        ("", "application/json", b'{"name": "\xff"}', 400, "JSON parse error"),
        ("", "application/json", '{"fee": NaN}', 400, "JSON parse error"),
        ("", "application/json", '{"fee": ' + "9" * 5_000 + "}", 400, "JSON parse error"),
        ("", "application/json", '{"params": {"a": 1e999}}', 400, "must be finite"),
        ("", "application/json", '{"kind": "\\ud800"}', 400, "invalid character"),
        ("", "application/json", as_json({"goals": odd.DEEP}), 400, "at most 10 levels"),
        ("", "application/json", as_json({"symbols": [[]] * 9_999}), 400, "at most 100, not 9,999"),
        ("", "application/json", as_json({"envelope": {"a": "x" * 200_000}}), 400, "200,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_general_limits(scene, probe, query, content_type, body, status, words):
    response = probe.send(scene.owner.api, "POST", f"/api/agent-studio{query}", body, content_type)
    assert not probe.faults, probe.report()
    assert response.status_code == status
    assert words in response.content.decode()
    assert len(response.content) < 300


@pytest.fixture(scope="module")
def pages(scene):
    """By its path, each page with the names that it looked for in its query string."""
    probe, found = Probe(), {}
    for route in (each for each in routes() if not each.startswith("/api/")):
        for ids in (scene.ids_for(route), scene.ids_for(route) | scene.ids["linked"]):
            path = PARAMETER.sub(lambda match, ids=ids: str(ids[match[1]]), route)
            if path not in found:
                query = _NotingQuery()
                with mock.patch.object(WSGIRequest, "GET", query):
                    found[path] = probe.send(scene.owner.web, "GET", path), query.asked
    assert not probe.faults, probe.report()
    return {path: each for path, each in found.items() if each[0].status_code == 200}


class _NotingQuery(QueryDict):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.asked = set()

    def __getitem__(self, name):
        self.asked.add(name)
        return super().__getitem__(name)

    def __contains__(self, name):
        self.asked.add(name)
        return False

    def getlist(self, name, default=None):
        self.asked.add(name)
        return []


def test_one_odd_query_value_breaks_no_page(scene, pages, probe):
    for route, (path, asked) in {resolve(p).route: (p, a) for p, (_, a) in pages.items()}.items():
        for query in odd.some(({n: t} for n in sorted(asked) for t in odd.TEXTS), 3, route):
            probe.send(scene.owner.web, "GET", f"{path}?{urlencode(query)}")
    assert not probe.faults, probe.report()
    assert probe.count > 50


def test_one_odd_field_breaks_no_form(scene, pages, probe):
    forms, accepted = {}, 0
    for path, (response, _) in pages.items():
        if "text/html" in response["Content-Type"]:
            for action, values in forms_in(path, response.content):
                forms.setdefault((resolve(action).route, *values), (action, values))
    for key, (action, good) in forms.items():
        response = probe.send(scene.owner.web, "POST", action, *as_multipart(good))
        accepted += response is not None and response.status_code < 400
        changes = [
            {name: value}
            for name in good
            for value in {"file": odd.FILES, "code": odd.CODES}.get(name, odd.TEXTS)
        ]
        for change in odd.some(changes, 1, key):
            probe.send(scene.owner.web, "POST", action, *as_multipart(good | change))
    assert not probe.faults, probe.report()
    # The others are refused for their state, or for a value that only a person would know.
    assert accepted > 0.7 * len(forms) > 70


def test_one_odd_argument_breaks_no_mcp_tool(scene, probe):
    outcomes = Counter()
    actor = replace(scene.owner.actor, scopes=frozenset({"read", "trade"}))

    def call(name, arguments):
        def deed():
            try:
                return json.loads(server._call(actor, name, arguments)) is not None
            except Refused as refusal:
                # The reply must be fit to send.
                f"{getattr(refusal, 'field', '')} {refusal}".encode()
                return False

        return probe.attempt(deed, f"{name} {arguments!a}")

    for name, tool in TOOLS.items():
        for action, shape in tool._shapes.items():
            fields = shape.model_json_schema()["properties"]
            good = {k: v for k, v in scene.tool_arguments(name).items() if k in fields}
            good |= {"action": action} if len(tool._shapes) > 1 else {}
            outcomes[call(name, good)] += 1
            kinds = {key: _type_of(field) for key, field in fields.items()}
            for arguments in odd.some(odd.spoiled(good, kinds), 3, (name, action)):
                call(name, arguments)
    assert not probe.faults, probe.report()
    assert outcomes[True] > 0.8 * outcomes.total()
