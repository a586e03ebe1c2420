import json

import httpx2
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.frontend.browsing import sign_up


def listen(stack, token):
    headers = {"Authorization": f"Bearer {token}"}
    return connect(
        f"ws://127.0.0.1:{stack.port}/api/events", additional_headers=headers, proxy=None
    )


def create_agent(stack, token):
    headers, body = {"Authorization": f"Bearer {token}"}, {"name": "New", "template": "blank"}
    return httpx2.post(f"{stack.url}/api/agent-studio", json=body, headers=headers).json()["id"]


def test_a_token_hears_only_its_own_workspace(stack):
    ours, theirs = stack.token("listener@example.com"), stack.token("neighbour@example.com")
    with pytest.raises(InvalidStatus, match="403"):
        listen(stack, "th_unknown")
    with listen(stack, ours) as stream:
        create_agent(stack, theirs)
        agent = create_agent(stack, ours)
        assert json.loads(stream.recv(30)) == {"topic": "agent", "id": agent}


def test_revoking_the_token_closes_the_stream(page, stack):
    token = stack.token(sign_up(page, stack))
    with listen(stack, token) as stream:
        page.goto(f"{stack.url}/tokens")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Revoke").click()
        with pytest.raises(ConnectionClosed):
            stream.recv(30)
