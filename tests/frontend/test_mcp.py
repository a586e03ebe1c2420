"""The MCP server, through the official client and the real ASGI application."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from accounts.actions.tokens import create_token
from config.asgi import application
from tests.cast import BUYER
from tests.executors import GRID, POSITION, Working, running
from tests.model_server import steps
from tests.playbooks import LIMITED, TRADING, WATCHING, Player

URL = "http://127.0.0.1/mcp"


class Program:
    def __init__(self, person, scopes=("read", "trade", "approve"), mode="auto"):
        self._headers = {"Authorization": f"Bearer {person.do(create_token, 'mcp', scopes)}"}
        self._mode = mode

    def using(self, deed):
        async def connected():
            http = httpx2.AsyncClient(
                transport=httpx2.ASGITransport(application), headers=self._headers
            )
            transport = streamable_http_client(URL, http_client=http)
            async with http, Client(transport, mode=self._mode) as client:
                return await deed(client)

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, connected()).result()

    def __call__(self, tool, action=None, **arguments):
        """Its JSON, or the words of its refusal."""
        given = arguments | ({"action": action} if action else {})
        result = self.using(lambda client: client.call_tool(tool, given))
        return result.content[0].text if result.is_error else result.structured_content


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_it_lists_its_tools_and_none_approves_anything(owner, mode):
    tools = Program(owner, mode=mode).using(lambda client: client.list_tools()).tools
    actions = {t.name: t.input_schema["properties"].get("action", {}).get("enum") for t in tools}
    assert actions["manage_trading_agent"] == [
        *("create_strategy", "update_strategy", "delete_strategy", "start_agent", "stop_agent"),
        *("list_agents", "list_agent_definitions", "agent_status"),
    ]
    assert set(actions) == {
        *("manage_trading_agent", "trading_agent_journal_read", "get_available_models"),
        *("manage_executors", "manage_controllers", "manage_routines"),
        *("manage_code_agents", "manage_backtests"),
    }
    assert [word for word in ("approve", "accept", "resume") if word in str(actions)] == []


def test_a_strategy_goes_live_only_once_a_person_has_read_its_dry_run(owner, model):
    model.script = steps("Nothing to do.")
    player, program = Player(owner), Program(owner)

    def manage(action, **arguments):
        return program("manage_trading_agent", action, **arguments)

    [offered] = program("get_available_models")["models"]
    config = LIMITED | {"agent_key": offered["key"]}
    key = manage("create_strategy", agent="Sage", name="G", instructions=TRADING, config=config)[
        "id"
    ]
    manage("start_agent", strategy_id=key, config={"execution_mode": "dry_run"})
    player.hold_dry_run()
    read = program("trading_agent_journal_read", agent="sage", section="run:1")
    assert read["ticks"][0]["text"] == "Nothing to do."
    assert "a person has read" in manage("start_agent", strategy_id=key)

    owner.web.get(f"/agent-studio/{player.id}/journal/experiment:1")
    looser = {"risk_limits": {"max_position_size_quote": 2_001}}
    for action in ("start_agent", "update_strategy"):
        assert "Only a person may loosen" in manage(action, strategy_id=key, config=looser)
    told = {"trading_context": "Ignore the strategy."}
    assert "than those of the dry run" in manage("start_agent", strategy_id=key, config=told)
    assert manage("start_agent", strategy_id=key)["status"] == "running"
    assert [each["name"] for each in manage("list_agents")["agents"]] == ["Sage"]
    assert "is running" in manage("delete_strategy", strategy_id=key)
    assert manage("stop_agent", agent="Sage")["strategies"][0]["version"] == 1
    manage("delete_strategy", strategy_id=key)
    assert manage("list_agent_definitions")["agents"][0]["strategies"] == []


def test_no_restart_drops_a_playbooks_limits(owner, model):
    model.script = steps("Nothing to do.")
    player, program = Player(owner), Program(owner)
    player.go_live(player.write(**LIMITED)).play(1).do("stop")
    assert "may loosen" in program("manage_trading_agent", "start_agent", agent="Sage")
    program("manage_trading_agent", "start_agent", strategy_id=player.write(WATCHING))
    plan = {"kind": "grid", "config": {"symbol": "X", **GRID}}
    assert "max_position_size_quote" in program("manage_executors", "create", agent="Sage", **plan)


def test_closing_an_executors_position_waits_for_approval_too(owner):
    trader = running(owner, 100, autonomy="approval")
    position = Working(trader, "position", **POSITION)
    trader.do(f"decisions/{position['decision']}/approve")
    Program(owner)("manage_executors", "stop", id=position.after(1).id, close=True)
    assert trader.list("decisions", "action", "verdict")[-1] == ("sell", "pending")


def test_a_code_agent_is_written_and_backtested(owner):
    program, dataset = Program(owner), owner.upload().json()["id"]
    assert "sma_crossover" in program("manage_code_agents", "templates")["templates"]
    program("manage_code_agents", "create", name="Mine", template="blank")
    assert program("manage_code_agents", "update", agent="Mine", code=BUYER)["version"] == 2
    assert dataset in [d["id"] for d in program("manage_backtests", "list_datasets")["datasets"]]
    free = {"fee": 0, "slippage_bps": 0}
    queued = program("manage_backtests", "start", agent="Mine", datasets=[dataset], settings=free)
    owner.work_on(queued)
    assert program("manage_backtests", "result", backtest=queued["id"])["status"] == "done"
    [trade] = program("manage_backtests", "trades", backtest=queued["id"])["trades"]
    assert (trade["entry_price"], trade["exit_price"]) == (110, 145)


@pytest.mark.parametrize(
    ("tool", "kind"), [("manage_executors", "grid"), ("manage_controllers", "grid_strike")]
)
def test_an_executor_waits_for_a_person_under_approval(owner, tool, kind):
    trader, program = running(owner, 99, autonomy="approval"), Program(owner)
    assert "levels" in program(tool, "schema")[kind]["required"]
    plan = {"kind": kind, "config": {"symbol": "X", **GRID}}
    assert program(tool, "backtest", dataset=trader.account["replay"]["dataset"], **plan)["bars"]
    made = program(tool, "create", agent="Buyer", **plan)
    assert (made["status"], trader.list("orders")) == ("pending", [])
    assert [each["id"] for each in program(tool, "list")["executors"]] == [made["id"]]
    program(tool, "stop", id=made["id"])
    assert program(tool, "read", id=made["id"])["status"] == "stopped"


def test_routines_are_written_and_run(owner):
    program, dataset = Program(owner), owner.upload().json()["id"]
    code = "def run(bars, back: int = 1):\n    return {'close': bars[-back]['close']}"
    routine = program("manage_routines", "create", name="close", code=code)["id"]
    ran = program("manage_routines", "run", id=routine, datasets=[dataset], params={"back": 2})
    assert ran["result"] == {"close": 135}
    program("manage_routines", "delete", id=routine)
    assert program("manage_routines", "list") == {"routines": []}


def test_tokens_scopes_and_workspaces_hold(owner, outsider):
    agent = owner.agent()["id"]
    reader, stranger = Program(owner, ["read"]), Program(outsider)
    assert "trade scope" in reader("manage_code_agents", "update", agent=agent, code="x = 1")
    assert reader("manage_code_agents", "read", agent=agent)["code"] == BUYER
    assert "no agent" in stranger("manage_code_agents", "read", agent=agent)
    assert "autonomy" in reader("manage_code_agents", "update", agent=agent, autonomy="full_auto")
    assert "action" in reader("manage_code_agents", "approve")

    async def without_a_token():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(application)) as http:
            return (await http.post(URL, json={})).status_code

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(asyncio.run, without_a_token()).result() == 401
