import random
import resource
import time
from datetime import timedelta
from decimal import Decimal
from functools import partial

import pytest
import time_machine
from django.utils import timezone

from accounts.plans.actions import save_plan
from accounts.plans.quotas import QuotaExceeded
from agents.actions import create_agent
from agents.llm.actions import add_model
from agents.llm.budgets import Payer, reserve
from agents.llm.catalogue import model_for
from agents.llm.errors import BudgetExhausted
from backtests.demo import prepare_demo, running_agents
from backtests.quota import add_cpu_seconds
from backtests.turns import taking
from backtests.turns.kinds import BACKTESTS
from backtests.turns.taking import take_turn
from market.uploads.actions import upload_dataset
from tests.cast import BUYER
from tests.evolving import RIDER, waves
from tests.frontend.test_mcp import Program
from tests.market.outside import as_file, upload
from tests.prices import bars
from tests.races import at_once
from tests.trading import Trader, as_csv, open_account

# It burns this much CPU time at each of RISING's five bars, and then rests.
BURNER = """import time
class Agent:
    def on_bar(self, bar):
        until = time.process_time() + {}
        while time.process_time() < until:
            pass
        time.sleep({})
"""


def refusal(response):
    assert response.status_code == 409, response.content
    return response.json()["detail"]


def noise(count, seed=1):
    """Prices that do not compress: about 30 bytes a bar."""
    rng = random.Random(seed)
    rows = (
        f"{1_600_000_000 + 60 * n},{5 + rng.random()},{7 + rng.random()},{3 + rng.random()},"
        f"{5 + rng.random()},1\n"
        for n in range(count)
    )
    return "time,open,high,low,close,volume\n" + "".join(rows)


def test_every_way_to_make_an_agent_stops_at_the_quota(owner, limit):
    agent, account = owner.agent(), open_account(owner)
    backtest = owner.backtest(agent)
    limit(agents=1)
    words = (
        "The plan Small allows 1 agent, and this workspace has 1. "
        "Delete an agent, or ask the operator for a larger plan."
    )
    persona = {"kind": "persona", "archetype": "swing_trader", "accounts": [account["id"]]}
    for path, body in (
        ("/api/agent-studio", {"kind": "code", "name": "A", "code": BUYER}),
        ("/api/agent-studio", {"kind": "signal", "name": "A"}),
        ("/api/agent-studio", {"name": "A", **persona}),
        (f"/api/agent-studio/{agent['id']}/fork", {}),
        (f"/api/backtests/{backtest['id']}/fork", {}),
    ):
        assert refusal(owner.post(path, body)) == words
    assert words in owner.web.post("/agent-studio/new", {"name": "A", "template": "blank"}).text
    assert words in Program(owner)("manage_code_agents", "create", name="A", code=BUYER)

    owner.api.delete(f"/api/agent-studio/{agent['id']}")
    assert owner.agent()


def test_concurrent_requests_get_only_the_agents_that_are_left(owner, outsider, limit):
    limit(agents=3)
    outcomes = at_once(*[partial(owner.do, create_agent, "A", template="blank")] * 8)
    assert sum(isinstance(each, QuotaExceeded) for each in outcomes) == 5
    assert owner.get("/api/usage")["agents"] == {"used": 3, "limit": 3, "details": {}}
    assert outsider.get("/api/usage")["agents"] == {"used": 0, "limit": None, "details": {}}


def test_storage_holds_under_concurrent_uploads_and_a_deletion_makes_room(owner, limit):
    limit(storage_mb=1)
    prices = noise(14_000)  # Two fit, and three do not.
    outcomes = at_once(
        *(partial(owner.do, upload_dataset, as_file(prices), symbol="X") for _ in range(4))
    )
    stored = [each for each in outcomes if not isinstance(each, QuotaExceeded)]
    assert len(stored) == 2
    with owner.scope():
        packed = sum(len(each.load().pack()) for each in stored) / 1e6
    assert owner.get("/api/usage")["storage_mb"]["used"] == pytest.approx(packed, rel=0.02)
    assert "1 MB of storage, and with this the workspace would use 1." in refusal(
        owner.upload(prices)
    )
    owner.api.delete(f"/api/datasets/{stored[0].id}")
    assert owner.upload(prices).status_code == 201


def test_a_full_workspace_stores_and_starts_nothing_more(owner, limit):
    agent, dataset = owner.agent(), owner.upload(as_csv(waves(150))).json()
    queued = owner.queue_backtest(agent, dataset)
    limit(storage_mb=0)
    job = {"agent": agent["id"], "dataset": dataset["id"]}
    download = {"source": "binance", "symbol": "BTC/USDT", "start": "2024-01-01"}
    for response in (
        upload(owner, "/api/uploads", noise(5)),
        upload(owner, "/api/news-files", "time,symbol,headline\n2024-01-02,X,Up"),
        upload(owner, "/api/indexes", "symbol,from\nX,2020-01-01"),
        owner.post(f"/api/datasets/{dataset['id']}/resample", {"interval": "1w"}),
        owner.post("/api/downloads", download),
        owner.post("/api/backtests", job),
        owner.post("/api/optimisations", job),
    ):
        assert "0 MB of storage" in refusal(response)
    take_turn(BACKTESTS)
    assert "0 MB of storage" in owner.get(f"/api/backtests/{queued['id']}")["error"]


def test_cpu_time_is_the_kernels_count_for_worker_and_sandbox_and_not_the_wait(owner):
    def kernels_count():
        guests = resource.getrusage(resource.RUSAGE_CHILDREN)
        return guests.ru_utime + guests.ru_stime + time.thread_time()

    backtest = owner.queue_backtest(owner.agent(BURNER.format(0.15, 0.25)))
    before = kernels_count()
    take_turn(BACKTESTS)
    expected = kernels_count() - before
    owner.api.delete(f"/api/backtests/{backtest['id']}")

    seconds = owner.get("/api/usage")["cpu_minutes"]["details"]["backtests"] * 60
    assert seconds > 5 * 0.15
    # Choosing the job, and a guest's own exit, are free.
    assert expected - 0.6 < seconds < expected + 0.05


def test_spent_cpu_time_ends_what_runs_and_refuses_more_until_next_month(owner, limit, monkeypatch):
    monkeypatch.setattr(taking, "REPORT_SECONDS", 0.1)
    rider, dataset = owner.agent(RIDER), owner.upload(as_csv(waves(150))).json()
    done = owner.backtest(rider, dataset)
    job = {"agent": rider["id"], "dataset": dataset["id"]}
    cycles = f"/api/agent-studio/{rider['id']}/cycles"
    running = owner.queue_backtest(owner.agent(BURNER.format(1, 0)), dataset)
    optimisation, cycle = owner.create("/api/optimisations", job), owner.create(cycles)
    limit(cpu_minutes=1)
    add_cpu_seconds(owner.workspace_id, "cycle", 59.5)

    while take_turn(BACKTESTS):
        pass
    words = "The plan Small allows 1 minute of CPU time a month, and this workspace has used 1."
    for kind, each in (("backtests", running), ("optimisations", optimisation), ("cycles", cycle)):
        assert words in owner.get(f"/api/{kind}/{each['id']}")["error"]
    for path, body in (
        ("/api/backtests", job),
        (f"/api/backtests/{done['id']}/repeat", {}),
        ("/api/optimisations", job),
        (f"/api/optimisations/{optimisation['id']}/resume", {}),
        (cycles, {}),
        (f"/api/cycles/{cycle['id']}/resume", {}),
    ):
        assert words in refusal(owner.post(path, body))
    with time_machine.travel(timezone.now() + timedelta(days=31)):
        assert owner.get("/api/usage")["cpu_minutes"]["used"] == 0
        owner.create(f"/api/optimisations/{optimisation['id']}/resume")


def test_model_spend_is_reserved_under_the_quota_and_own_keys_are_outside_it(owner, limit, model):
    limit(model_spend=1)
    payer, operators = Payer(owner.workspace_id, None, "test"), model_for(owner.workspace_id, "")
    outcomes = at_once(*[partial(reserve, payer, operators, Decimal("0.3"))] * 6)
    refused = [str(each) for each in outcomes if isinstance(each, BudgetExhausted)]
    assert len(refused) == 3
    assert "The plan Small's model spend of $1.00 a month" in refused[0]
    assert "$0.90 is spent" in refused[0]

    reserve(payer, owner.do(add_model, provider="anthropic", name="a", api_key="k"), Decimal(7))
    spend = owner.get("/api/usage")["model_spend"]
    assert spend == {"used": 0.9, "limit": 1, "details": {"own_models": 7}}


def test_no_quota_blocks_an_exit_a_stop_a_kill_or_the_ledger(owner, limit):
    stopped = {"action": "buy", "stop_loss": 95}
    traders = [
        Trader(owner, "buy", "hold", "sell").start(2),
        Trader(owner, stopped, series=bars(100, 100, 90, 90, 90)).start(2),
        *(Trader(owner, "buy").start(2) for _ in "12"),
    ]
    assert [len(each.list("positions")) for each in traders] == [1] * 4
    limit(agents=0, concurrent_backtests=1, cpu_minutes=0, storage_mb=0, model_spend=0)

    owner.post(f"/api/positions/{traders[2].list('positions', 'id')[0]}/close")
    traders[3].do("kill", {"flatten": True})
    for trader in traders[:3]:
        trader.play(2).do("stop")
    assert [each.list("positions") for each in traders] == [[]] * 4
    traders[0].verify()


def test_the_demo_is_made_whatever_the_default_plan(operator):
    save_plan(operator, None, name="Free", is_default=True, agents=1)
    assert running_agents(prepare_demo()[0]) == 3
