"""Through the real web server, workers and websocket."""

import json
import zipfile

import pytest
from websockets.exceptions import ConnectionClosed

from tests.frontend.browsing import sign_up
from tests.frontend.test_event_stream import listen
from tests.remote import Remote
from tests.stack import eventually


def test_a_workspace_sees_its_usage_exports_and_closes(page, stack):
    remote = Remote(stack)
    remote.token = stack.token(sign_up(page, stack))
    agent = remote.create("/api/agent-studio", {"name": "Mine", "template": "sma_crossover"})
    job = {"agent": agent["id"], "dataset": remote.get("/api/datasets")["results"][0]["id"]}
    remote.wait_for(f"/api/backtests/{remote.create('/api/backtests', job)['id']}", "done")
    eventually(lambda: remote.get("/api/usage")["cpu_minutes"]["used"] > 0)

    page.goto(f"{stack.url}/workspace")
    page.locator("main").get_by_role("link", name="Usage").click()
    page.get_by_text("This workspace has no plan").wait_for()
    page.go_back()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export all data").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert json.load(archive.open("tables/agents.agent.jsonl"))["name"] == "Mine"
        name = json.load(archive.open("manifest.json"))["workspace"]["name"]

    page.get_by_role("link", name="Close the workspace").click()
    page.get_by_label("To confirm").fill(name)
    with listen(stack, remote.token) as stream:
        page.get_by_role("button", name="Close the workspace for good").click()
        with pytest.raises(ConnectionClosed):
            list(iter(lambda: stream.recv(30), None))
    page.get_by_text("You closed").wait_for()
    assert page.get_by_role("link", name="Mine").count() == 0
