"""A request that succeeds, for each operation and MCP tool that needs more than ids."""

from agents.reports.models import Report
from tests.cast import BUYER, RISING
from tests.evolving import waves
from tests.executors import GRID, POSITION
from tests.frontend.test_every_route import FOR_PERSONAS
from tests.furnished import furnish
from tests.playbooks import LIMITED, TRADING, Player
from tests.trading import WIDE, Trader, as_csv

ROUTINE = "def run(bars, back: int = 2):\n    return {}"
INDICATOR = "def {}(prices):\n    return 1"
GOALS = [{"metric": "max_drawdown", "at_most": 0.5, "hard": True}]
ENVELOPE = WIDE | {"allowed_symbols": ["X"], "max_quantity": {"X": 1e6}}
CONFIG = {
    "frequency_sec": 60,
    "max_ticks": 1,
    "trading_context": "X",
    "total_amount_quote": 1_000,
    "execution_mode": "dry_run",
    "connector_name": "Paper",
    **LIMITED,
}
DAYS = {"start": "2000-01-01", "end": "2030-01-01"}


class Scene:
    """A furnished workspace, with a few more things in the states that some operations need."""

    def __init__(self, owner):
        self.owner, self.ids = owner, furnish(owner)
        self.trader = Trader(owner, "buy", name="Trading", size=0.1, capital=5_000).start(2)
        self.idle = Player(owner, name="Idle")
        self.strategy = self.idle.write(TRADING, **LIMITED)
        self.entry = {"agent": str(self.trader.id), "symbol": "X", "action": "buy", "quantity": 1}
        resting = Trader(owner, name="Resting").start(1)
        entry = self.entry | {"agent": str(resting.id), "kind": "limit", "price": 50}
        owner.create(f"{resting.account_path}/entries", entry)
        self.order = resting.list("orders", "id")[0]
        self.flat = Trader(owner, name="Flat").start(1)
        self.dataset = self.trader.account["replay"]["dataset"]
        self.waves = owner.upload(as_csv(waves(150))).json()["id"]
        self.position = self.trader.list("positions", "id")[0]
        with owner.scope():
            Report.objects.update(due_at=None)  # Only a few may wait for a worker.

    def ids_for(self, route):
        """`route` has its parameters as Django writes them."""
        ids = self.ids
        idle = {"agent_id": self.idle.id, "strategy_id": self.strategy}
        special = {
            "/alerts": ids["signal"],
            "real-money": ids["linked"],
            "/unlink": ids["linked"],
            "/start": idle,
            "/amend": {"order_id": self.order},
            "/entries": {"account_id": self.flat.account["id"]},
            "positions/<": {"position_id": self.position},
            "/resample": {"dataset_id": self.waves},
        }
        found = ids | ids["persona"] if FOR_PERSONAS.search(route) else ids
        return found | next((own for words, own in special.items() if words in route), {})

    def bodies(self):
        """Bytes are a file."""
        agent, dataset, account = str(self.trader.id), self.dataset, self.trader.account["id"]
        flat, one = str(self.flat.id), "/api/agent-studio/{agent_id}"
        run = {"agent": agent, "datasets": [dataset], "params": {"a": 1}, **DAYS}
        plan = {"agent": flat, "kind": "position", "config": {"symbol": "X", **POSITION}}
        trading = {"symbols": ["X"], "envelope": ENVELOPE, "goals": GOALS, "params": {"a": 1}}
        strategy = {"name": "New", "instructions": TRADING, "config": CONFIG}
        prices = {"file": RISING.encode(), "symbol": "Z"}
        persona = {"kind": "persona", "archetype": "scalper", "attitude": {"patience": 0.5}}
        entry = {"agent": flat, "kind": "limit", "price": 50, "stop_loss": 40, "take_profit": 60}
        paper = {"broker": "paper", "name": "P"}
        return {
            "POST /api/agent-studio": [
                {"name": "New", "code": BUYER, "accounts": [account], **trading},
                {"name": "New", "accounts": [account], **persona},
            ],
            f"PATCH {one}": [trading],
            f"POST {one}/chat": [{"text": "Hello"}],
            f"POST {one}/tasks": [{"text": "Hello"}],
            f"POST {one}/dry-run": [{"datasets": [dataset], "bars": 5, "params": {"a": 1}}],
            f"PATCH {one}/evolution": [{"datasets": [dataset]}],
            f"POST {one}/fork": [{"params": {"a": 1}}],
            f"PUT {one}/model-budget": [{"monthly_budget": 5}],
            f"POST {one}/start": [{"strategy": self.strategy, "config": CONFIG}],
            f"POST {one}/strategies": [strategy],
            f"PATCH {one}/strategies/{{strategy_id}}": [strategy],
            f"POST {one}/strategy-files": [{"file": f"---\nname: F\n---\n{TRADING}".encode()}],
            f"PATCH {one}/tools": [{"tools": ["plot_series"], "budget": {"steps": 3, "cost": 1}}],
            "POST /api/backtests": [run | {"envelope": ENVELOPE, "goals": GOALS}],
            "POST /api/backtests/estimate": [
                {"agent": str(self.idle.id), "dataset": dataset, **DAYS}
            ],
            "POST /api/broker-accounts": [
                paper | {"replay": {"datasets": [dataset], "bars_per_second": 1}},
                paper | {"feed": "binance"},
            ],
            "POST /api/broker-accounts/{account_id}/entries": [self.entry | entry],
            "PUT /api/broker-accounts/{account_id}/envelope": [{"envelope": ENVELOPE}],
            "POST /api/channels": [
                {"service": "webhook", "name": "C", "address": "https://a.invalid"},
                {
                    "service": "telegram",
                    "name": "C",
                    "bot_token": f"123456:{'a' * 35}",
                    "chat_id": "1",
                },
            ],
            "POST /api/custom-indicators": [{"name": "new", "code": INDICATOR.format("new")}],
            "PATCH /api/custom-indicators/{indicator_id}": [
                {"code": INDICATOR.format("confidential")}
            ],
            "POST /api/datasets": [prices],
            "POST /api/uploads": [prices],
            "POST /api/datasets/{dataset_id}/resample": [{"interval": "1w"}],
            f"PATCH {one}/drift-rule": [{"drop_to_approval": True}],
            "POST /api/disclaimer/accept": [{"version": 1}],
            "POST /api/downloads": [
                {"source": "binance", "symbol": "ETH/USDT", "start": "2024-01-01"}
            ],
            "POST /api/executors": [plan],
            "POST /api/executors/foresee": [
                plan | {"kind": "grid", "config": {"symbol": "X", **GRID}}
            ],
            "POST /api/executors/backtest": [{"kind": "grid", "config": GRID, "dataset": dataset}],
            "POST /api/indexes": [{"file": b"symbol,from\nX,2020-01-01"}],
            "POST /api/news-files": [{"file": b"time,symbol,headline\n2024-01-02,X,News"}],
            "POST /api/models": [
                {
                    "provider": "openai",
                    "name": "m",
                    "api_key": "k",
                    "input_price": 1,
                    "output_price": 1,
                }
            ],
            "POST /api/optimisations": [
                run | {"datasets": [self.waves], "space": {"a": "1:2:1", "b": [1, 2]}, "folds": 1}
            ],
            "POST /api/orders/{order_id}/amend": [{"price": 51}],
            "POST /api/positions/{position_id}/stop": [{"stop_loss": 50}],
            "POST /api/reports": [{"account": account, "kind": "end_of_day"}],
            "POST /api/routines": [{"name": "new", "code": ROUTINE}],
            "POST /api/routines/{routine_id}/run": [{"datasets": [dataset]}],
            "POST /api/screens": [{"universe": "list", "symbols": ["X"]}],
            "PUT /api/workspace/envelope": [{"envelope": ENVELOPE}],
            "PUT /api/workspace/model-budget": [{"monthly_budget": 5}],
            "PUT /api/workspace/second-person": [{"required": True}],
        }

    def unanswered_bodies(self):
        """Well formed, but refused further on, as for a broker that is not there."""
        keys = {"key_id": "A" * 20, "secret_key": "b" * 40}
        return {
            "POST /api/differences/{difference_id}/resolve": [{"explanation": "trade", "price": 1}],
            "POST /api/broker-accounts/{account_id}/allow-real-money": [{"confirmation": "a"}],
            "POST /api/agent-studio/{agent_id}/strategies/{strategy_id}/confirm": [
                {"proposal": "a"}
            ],
            "POST /api/broker-links": [{"broker": "alpaca", "keys": keys}],
            "POST /api/broker-links/{link_id}/accounts": [{"accounts": ["a"]}],
            "POST /api/mcp-servers": [{"name": "a", "address": "https://a.invalid"}],
            "PATCH /api/mcp-servers/{server_id}": [{"read_only_tools": ["a"]}],
        }

    def tool_arguments(self, tool):
        """Values by name. An action takes those that it has."""
        ids, is_code = self.ids, tool in ("manage_code_agents", "manage_backtests")
        usual = {
            "agent": "Trading" if is_code else "Idle",
            "name": "new",
            "code": BUYER if is_code else ROUTINE,
            "instructions": TRADING,
            "config": CONFIG,
            "strategy_id": self.strategy,
            "datasets": [self.dataset],
            "dataset": self.dataset,
            "backtest": ids["backtest_id"],
            "id": ids["routine_id"],
            "section": "runs",
            **({"params": {"a": 1}, "settings": {"fee": 0.01, "capital": 10}} if is_code else {}),
            **DAYS,
        }
        plan = {"agent": "Flat", "id": ids["executor_id"]}
        return usual | {
            "manage_executors": plan | {"kind": "position", "config": {"symbol": "X", **POSITION}},
            "manage_controllers": plan | {"kind": "grid_strike", "config": {"symbol": "X", **GRID}},
        }.get(tool, {})
