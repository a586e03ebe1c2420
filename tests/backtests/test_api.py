import io
from datetime import timedelta
from functools import partial

import pytest
import redis
from django.core.management import call_command
from django.utils import timezone

from accounts.errors import NotFound
from agents.actions import delete_agent
from backtests.actions import start_backtest
from backtests.models import Backtest
from backtests.sweep import sweep
from tests.cast import BUYER
from tests.prices import FREE
from tests.races import at_once


def test_a_result_records_its_trades_and_all_that_produced_them(owner):
    agent, dataset = owner.agent(params={"a": 1, "b": 1}, size=1), owner.upload().json()
    queued = owner.queue_backtest(agent, dataset, capital=1_100, params={"b": 2}, **FREE)
    owner.patch(f"/api/agent-studio/{agent['id']}", {"code": "raise SystemExit"})
    result = owner.work_on(queued)

    assert (queued["status"], result["status"], result["error"]) == ("queued", "done", None)
    assert (result["agent_version"], result["dataset_sha256"]) == (1, dataset["sha256"])
    assert result["params"] == {"a": 1, "b": 2}
    assert (result["settings"]["size"], result["settings"]["fill"]) == (1, "next_open")
    assert result["metrics"]["final_equity"] == 1_450
    assert (result["final_state"], len(result["snapshots"])) == ({"alive": True}, 5)
    assert result["output"].startswith("saw 105.0\n")
    (trade,) = owner.get(f"/api/backtests/{result['id']}/trades")["results"]
    assert (
        trade.items()
        >= {
            "symbol": "XYZ",
            "side": "long",
            "entry_time": "2024-01-02T00:00:00+00:00",
            "exit_time": "2024-01-05T00:00:00+00:00",
            "quantity": 10,
            "entry_price": 110,
            "exit_price": 145,
            "pnl": 350,
            "exit_reason": "end_of_data",
        }.items()
    )


def test_start_and_end_are_both_included(owner):
    result = owner.backtest(start="2024-01-02", end="2024-01-04")
    assert result["output"].split() == ["saw", "115.0", "saw", "125.0", "saw", "135.0"]


@pytest.mark.parametrize(
    "change",
    [{"size": 95}, {"start": "2030-01-01"}, {"end": "2000-01-01"}, {"agent": "x"}, {"fees": 0}],
)
def test_bad_input_names_its_field(owner, change):
    body = {"agent": owner.agent()["id"], "dataset": owner.upload().json()["id"], **change}
    response = owner.post("/api/backtests", body)
    assert (response.status_code, list(response.json())) == (400, list(change))


def test_another_workspaces_agent_or_dataset_is_not_found(owner, outsider):
    mine, theirs = (
        {"agent": person.agent()["id"], "dataset": person.upload().json()["id"]}
        for person in (owner, outsider)
    )
    for field in mine:
        assert owner.post("/api/backtests", mine | {field: theirs[field]}).status_code == 404


def test_a_failure_marks_the_agent_until_it_runs_cleanly(owner):
    code = BUYER + "    def initialize(self, context): print('hi'); 1 / context['params']['n']\n"
    agent = owner.agent(code, params={"n": 0})
    path = f"/api/agent-studio/{agent['id']}"

    failed = owner.backtest(agent, params={"n": 0})
    assert (failed["status"], failed["output"], failed["metrics"]) == ("failed", "hi\n", None)
    assert "ZeroDivisionError" in failed["error"]
    assert (owner.get(path)["status"], owner.get(path)["error_log"]) == ("error", failed["error"])
    owner.patch(path, {"params": {"n": 1}})
    owner.backtest(agent)
    assert owner.backtest(agent, params={"n": 0})["status"] == "failed"
    assert owner.get(path)["status"] == "ready"


def test_starting_a_backtest_while_its_agent_is_deleted_fails_cleanly(owner):
    dataset = owner.upload().json()["id"]
    for _ in range(8):
        agent = owner.agent()["id"]
        outcomes = at_once(
            partial(owner.do, start_backtest, agent, dataset),
            partial(owner.do, delete_agent, agent),
            partial(owner.do, start_backtest, agent, dataset),
        )
        assert {type(each) for each in outcomes} <= {Backtest, NotFound, type(None)}
    assert owner.get("/api/backtests")["results"] == []


def test_a_cancelled_backtest_never_runs_and_a_finished_one_stays_finished(owner):
    queued, done = owner.queue_backtest(), owner.backtest()
    assert owner.create(f"/api/backtests/{queued['id']}/cancel")["status"] == "cancelled"
    assert owner.work_on(queued)["started_at"] is None
    assert owner.post(f"/api/backtests/{done['id']}/cancel").status_code == 409
    assert owner.work_on(done) == done


def test_the_sweep_fails_the_abandoned_and_wakes_a_worker_for_the_lost(owner, settings):
    abandoned, alive, lost = (owner.queue_backtest()["id"] for _ in range(3))
    with owner.scope():
        Backtest.objects.exclude(pk=lost).update(status="running")
        Backtest.objects.exclude(pk=alive).update(
            heartbeat_at=timezone.now() - timedelta(minutes=1)
        )
    with redis.from_url(settings.REDIS_URL) as broker:
        broker.flushall()
        sweep()
        sweep()
        (message,) = broker.lrange("backtests", 0, -1)

    assert lost.encode() in message
    statuses = [owner.get(f"/api/backtests/{each}")["status"] for each in (abandoned, alive, lost)]
    assert statuses == ["failed", "running", "queued"]


def test_the_openapi_schema_is_valid_and_complete(database):
    schema = io.StringIO()
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=schema)
    assert "/api/backtests/{backtest_id}/trades" in schema.getvalue()
