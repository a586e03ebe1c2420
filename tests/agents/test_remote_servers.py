from uuid import UUID

import pytest

from agents.remote import confirming
from agents.remote.models import RemoteServer
from agents.remote.naming import name_of
from agents.reports import finishing
from tests.channels import told
from tests.furnished import contents
from tests.mcp_server import TOKEN, ResearchServer
from tests.model_server import call, steps
from tests.playbooks import WATCHING, FeedPlayer, Player

SEARCH, POST = (name_of(RemoteServer(name="web"), each) for each in ("search", "post.message"))


@pytest.fixture
def remote(request, monkeypatch):
    monkeypatch.setenv("TRADEHELM_MODEL_PRIVATE_NETWORKS", "127.0.0.1")
    with ResearchServer(getattr(request, "param", False)) as server:
        yield server


@pytest.fixture
def player(owner, model, exchange, clock):
    return FeedPlayer(owner, clock)


def attach(owner, remote, **fields):
    body = {"name": "web", "address": remote.url, "token": TOKEN}
    return owner.post("/api/mcp-servers", body | fields)


def equipped(player, remote, **marks):
    path = f"/api/mcp-servers/{attach(player.person, remote).json()['id']}"
    assert player.person.patch(path, {"read_only_tools": ["search"], **marks}).status_code == 200
    player.person.patch(f"{player.path}/tools", {"tools": [SEARCH, POST]})
    return path


def make_call(owner, request):
    confirming.make_call(owner.workspace_id, UUID(request["id"]))


@pytest.mark.parametrize("remote", [False, True], ids=["current", "old"], indirect=True)
def test_a_marked_tool_is_called_and_no_secret_is_shown(
    database, owner, player, model, remote, caplog
):
    caplog.set_level("INFO")  # As on a worker.
    equipped(player, remote)
    [found] = player.uses(model, call(SEARCH, query="IBM"))
    assert (remote.calls, found["answer"][:23]) == (["IBM"], '<untrusted>"(b)Calm(/b)')
    stored = str(contents(database, owner.workspace_id))
    stored += str([each.getMessage() for each in caplog.records if "uvicorn" not in each.name])
    assert (TOKEN in stored, "in-the-address" in stored) == (False, False)


def test_any_other_is_called_once_after_a_person_confirms_it(owner, viewer, player, model, remote):
    equipped(player, remote)
    player.uses(model, *(call(POST, text=text) for text in ("yes", "yes", "no")))
    refused, wanted = sorted(
        owner.get("/api/tool-calls")["results"], key=lambda r: str(r["arguments"])
    )
    make_call(owner, wanted)
    assert (remote.calls, len(told(owner, "?kind=approval"))) == ([], 2)
    assert viewer.post(f"/api/tool-calls/{wanted['id']}/approve").status_code == 403
    owner.create(f"/api/tool-calls/{wanted['id']}/approve")
    owner.create(f"/api/tool-calls/{refused['id']}/reject")
    for request in (wanted, wanted, refused):
        make_call(owner, request)
    assert remote.calls == ["yes"]
    model.script = steps("Good.")
    prompt = player.ask()["transcript"]["prompt"]
    assert ('is done: <untrusted>"Posted."' in prompt, "is rejected" in prompt) == (True, True)


def test_a_kill_or_an_hour_ends_a_call_that_waits(owner, player, model, remote, clock):
    equipped(player, remote)
    player.uses(model, call(POST, text="a"), call(POST, text="b"))
    approved, _ = owner.get("/api/tool-calls")["results"]
    owner.create(f"/api/tool-calls/{approved['id']}/approve")
    player.do("kill")
    make_call(owner, approved)
    clock.shift(3_600)
    confirming.sweep()
    statuses = sorted(each["status"] for each in owner.get("/api/tool-calls")["results"])
    assert (statuses, remote.calls) == (["expired", "failed"], [])


def test_a_replay_has_no_remote_tool_and_nor_has_an_agent_by_default(owner, player, model, remote):
    player, other = Player(owner, name="Replayed"), player
    equipped(player, remote)
    player.do("start", {"strategy": player.write(WATCHING)})
    assert "no tool" in player.ticks_with(model, call(SEARCH, query="the future"))[0]
    assert "no tool" in player.uses(model, call(SEARCH, query="the future"))[0]
    assert "no tool" in other.uses(model, call(SEARCH, query="IBM"))[0]
    assert remote.calls == []


def test_a_tool_that_changes_loses_its_mark_and_a_removed_server_its_agents(owner, player, remote):
    path = equipped(player, remote, research_tool="search")
    assert owner.create(f"{path}/refresh")["read_only_tools"] == ["search"]
    remote.mcp.remove_tool("search")
    remote.mcp.add_tool(lambda query: "", name="search", description="Now it buys.")
    refreshed = owner.create(f"{path}/refresh")
    assert (refreshed["read_only_tools"], refreshed["research_tool"]) == ([], "")
    owner.api.delete(path)
    assert owner.get(f"{player.path}/tools")["tools"] == []


def test_the_address_rules_hold_and_a_failure_names_its_cause(owner, remote, monkeypatch):
    assert b"refused the token" in attach(owner, remote, token="wrong").content
    remote.redirects = True
    assert b"redirect" in attach(owner, remote).content
    monkeypatch.delenv("TRADEHELM_MODEL_PRIVATE_NETWORKS")
    for address in (remote.url, remote.url.replace("127.0.0.1", "localhost")):
        assert b"private network" in attach(owner, remote, address=address).content
    assert owner.get("/api/mcp-servers")["results"] == []


def test_a_briefing_cites_its_research(owner, model, remote, exchange, clock):
    player = FeedPlayer(owner, clock).start(1)
    equipped(player, remote, research_tool="search")
    report = owner.create("/api/reports", {"account": player.account["id"], "kind": "briefing"})
    finishing.finish(owner.workspace_id, UUID(report["id"]))
    [finding] = owner.get(f"/api/reports/{report['id']}")["research"]
    assert remote.calls == [finding["query"]] == ["BTC/USDT market news 2026-03-04"]
    assert finding["links"] == ["https://news.example.com/a?b=1"]
    shown = owner.web.get(f"/reports/{report['id']}").text
    assert ("&lt;b&gt;Calm" in shown, TOKEN in shown) == (True, False)
