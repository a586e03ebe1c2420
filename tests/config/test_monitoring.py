"""Metrics, the watchdog and the log."""

import asyncio
import io
import json
import logging
import re
import socket
from decimal import Decimal

import pytest
import redis
import yaml
from celery import current_app
from django.test import Client, override_settings
from prometheus_client.parser import text_string_to_metric_families

from accounts.events import enqueue
from accounts.log_context import log_context
from accounts.models import User
from accounts.notifications.models import Notification
from accounts.threads import Threads
from agents.llm.models import ModelCharge
from agents.llm.spending import month_start
from agents.runtime import watchdog
from config import logs
from config.celery import app
from config.environment import SOURCE_ROOT
from config.request_log import log_requests
from tests.brokers.standins.base import Reply
from tests.channels import add_channel
from tests.config.test_cluster import add_worker
from tests.feeds import FeedTrader, scripted
from tests.races import at_once
from tests.stack import eventually
from tests.trading import Trader

TOKEN = "a-token-for-prometheus"
OVERDUE = "/api/notifications?kind=overdue"
A_UUID = "0b0e7f0e-51d6-4c6b-8d0e-2f1f6b1c9a11"


@pytest.fixture
def scrape(database, settings):
    settings.METRICS_TOKEN = TOKEN

    def samples():
        reply = Client().get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
        return {
            " ".join([each.name.removeprefix("tradehelm_"), *each.labels.values()]): each.value
            for family in text_string_to_metric_families(reply.content.decode())
            for each in family.samples
        }

    return samples


@pytest.fixture
def refusing_address():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{ours.getsockname()[1]}"


@pytest.fixture
def logged():
    """Gives the lines so far, as the server writes them."""
    root, handler = logging.getLogger(), logging.StreamHandler(io.StringIO())
    handler.setFormatter(logs.JsonLines())
    level = root.level
    root.addHandler(handler)
    root.setLevel(logging.INFO)
    yield lambda: list(map(json.loads, handler.stream.getvalue().splitlines()))
    root.removeHandler(handler)
    root.setLevel(level)


def make_overdue(database, seconds=100):
    database.execute("UPDATE agents_run SET due_at = now() - make_interval(secs => %s)", [seconds])


def test_metrics_are_off_without_a_token_and_refuse_any_other(database, settings):
    def status(token):
        return Client().get("/metrics", headers={"Authorization": f"Bearer {token}"}).status_code

    assert status("") == 404
    settings.METRICS_TOKEN = TOKEN
    assert [status(each) for each in ("", "é", TOKEN + "x", TOKEN)] == [401, 401, 401, 200]


def test_metrics_add_up_every_workspace(database, owner, outsider, scrape, settings):
    Trader(owner, "buy", "buy", "buy", limits={"max_position_size": 1}).start(2)
    Trader(outsider, "buy").start(1)
    make_overdue(database)
    database.execute("UPDATE brokers_order SET status = 'unknown', sent_at = now() - interval '1h'")
    last_month = month_start().replace(year=2020)
    for person, key, cost, when in (
        (owner, "operator", "0.25", {}),
        (outsider, "operator", "0.5", {}),
        (outsider, "own", "2", {}),
        (outsider, "own", "100", {"time": last_month}),
    ):
        with person.scope():
            ModelCharge.objects.create(
                workspace_id=person.workspace_id, model_key=key, cost=Decimal(cost), **when
            )
    add_worker(database, "busy", queue="orders", backlog=4)
    add_worker(database, "dead", -1, queue="orders", backlog=100)
    with redis.from_url(settings.REDIS_URL) as client:
        client.flushall()
    for queue in ("orders", "orders", "busy"):
        app.send_task("risk.tend", [], queue=queue)

    seen = scrape()
    expected = {
        "server_up database": 1,
        "server_up redis": 1,
        "runs": 2,
        "runs_overdue": 2,
        "tick_overdue_seconds": pytest.approx(115, abs=15),
        "refusals_last_hour refused": 2,
        "refusals_last_hour halted": 0,
        "unknown_orders": 1,
        "unknown_order_age_seconds": pytest.approx(3_615, abs=15),
        "model_spend_month_dollars operator": 0.75,
        "model_spend_month_dollars workspaces": 2,
        "workers orders": 1,
        "workers ticks": 0,
        "queue_depth orders": 2 + 1 + 4,
        "queue_depth models": 0,
        "brokers_held": 0,
    }
    assert {name: seen[name] for name in expected} == expected


def test_tick_lag_is_from_the_bars_close_to_its_decision(database, owner, exchange, clock, scrape):
    exchange.minutes["BTC"] = scripted(*[(100, 100, 100, 100)] * 3)
    FeedTrader(owner, clock).start(2)
    database.execute(
        "UPDATE agents_call SET decided_at = (bar ->> 0)::timestamptz + interval '63 seconds'"
    )
    assert scrape()["tick_lag_seconds 1"] == 3


def test_metrics_answer_without_redis(owner, scrape, refusing_address):
    Trader(owner).start()
    with override_settings(REDIS_URL=f"redis://{refusing_address}"):
        seen = scrape()
    assert (seen["server_up redis"], seen["runs"]) == (0, 1)
    assert "queue_depth ticks" not in seen


def test_the_manual_lists_each_metric_and_its_rules_use_only_those(scrape):
    manual = (SOURCE_ROOT / "docs/monitoring.md").read_text()
    served = {name.split()[0] for name in scrape()} | {"tick_lag_seconds"}
    assert set(re.findall(r"^\| `tradehelm_(\w+)", manual, re.M)) == served
    [group] = yaml.safe_load(re.findall(r"```yaml\n(.*?)```", manual, re.S)[-1])["groups"]
    used = set(re.findall(r"tradehelm_(\w+)", " ".join(rule["expr"] for rule in group["rules"])))
    assert used
    assert used <= served


def test_two_watchdogs_tell_the_workspace_and_the_operator_once_without_redis(
    database, owner, outsider, receiver, mailbox, settings, monkeypatch, logged
):
    def refuse(*arguments, **options):
        raise redis.ConnectionError

    def paths():
        return sorted(request.path.split("/")[1] for request in receiver.requests)

    settings.ALERT_WEBHOOK = f"{receiver.url}/operator"
    User.objects.create_user("staff@example.com", is_staff=True)
    add_channel(owner, "slack")
    Trader(owner, name="Slow <b>").start()
    make_overdue(database, 20)
    Trader(outsider).start()
    monkeypatch.setattr(current_app, "send_task", refuse)
    watchdog.look()
    assert (mailbox, receiver.requests) == ([], [])

    database.execute("UPDATE agents_run SET due_at = due_at - interval '20 seconds'")
    at_once(watchdog.look, watchdog.look)
    watchdog.look()
    eventually(lambda: database.execute("SELECT delivered_at FROM accounts_channel").fetchone()[0])
    assert paths() == ["operator", "slack"]
    assert [recipients for _, recipients, _ in mailbox] == [["staff@example.com"]]
    assert sum("Ticks are overdue" in line["message"] for line in logged()) == 1
    with owner.scope():
        assert [each.title for each in Notification.objects.all()] == ["Slow <b> is overdue"]
    assert outsider.get("/api/notifications")["results"] == []


def test_a_run_whose_ticks_keep_failing_is_overdue_until_one_ends(database, owner, monkeypatch):
    trader = Trader(owner).start(1)

    def overdue():
        with owner.scope():
            return watchdog.overdue_runs().count()

    with monkeypatch.context() as broken:
        broken.setattr("agents.runtime.tick.ReplayTick.work", lambda self: 1 / 0)
        for age in (20, 20):
            assert overdue() == 0
            with pytest.raises(ZeroDivisionError):
                trader.play()
            aging = "UPDATE agents_run SET failing_since = failing_since - %s * interval '1 s'"
            database.execute(aging, [age])
    assert overdue() == 1
    trader.play()
    assert overdue() == 0


def test_an_alert_that_failed_is_tried_again_and_a_later_outage_has_its_own(
    database, owner, receiver, settings
):
    settings.ALERT_WEBHOOK = f"{receiver.url}/operator"
    trader = Trader(owner).start()
    make_overdue(database)
    for status in (500, 200, 200):
        receiver.answer = lambda request, status=status: Reply(status, "")
        watchdog.look()
    assert len(receiver.requests) == 2

    database.execute("UPDATE accounts_notification SET created_at = now() - interval '1 hour'")
    watchdog.look()
    assert len(owner.get(OVERDUE)["results"]) == 1
    trader.play()
    database.execute("UPDATE accounts_duty SET until = now()")
    make_overdue(database)
    watchdog.look()
    assert (len(receiver.requests), len(owner.get(OVERDUE)["results"])) == (3, 2)


def test_a_decision_is_logged_with_its_run(database, owner, logged):
    Trader(owner, "buy").start(1)
    [line] = [each for each in logged() if "decision_id" in each]
    stored = database.execute(
        "SELECT run.id::text, d.id::text, order_id::text FROM agents_run run, risk_decision d"
    )
    assert [(line["run_id"], line["decision_id"], line["order_id"])] == stored.fetchall()
    assert line["message"] == "Decision 1, to buy X, is cleared"


@pytest.mark.parametrize(
    ("given", "expected"), [(b"from-a-proxy", "from-a-proxy"), (b"a\nb" * 9, "[0-9a-f]{32}")]
)
def test_a_request_gets_an_id_which_its_reply_and_its_line_carry(logged, given, expected):
    async def application(scope, receive, send):
        await send({"type": "http.response.start", "status": 202})

    async def send(message):
        replies.append(message)

    replies, path = [], f"/signals/{'7f' * 24}"
    scope = {"type": "http", "method": "POST", "path": path, "raw_path": path.encode()}
    scope["headers"] = [(b"x-request-id", given)]
    asyncio.run(log_requests(application)(scope, None, send))
    request_id = dict(replies[0]["headers"])[b"x-request-id"].decode()
    [line] = logged()
    assert re.fullmatch(expected, request_id)
    assert (line["request_id"], line["path"], line["status"]) == (
        request_id,
        "/signals/[hidden]",
        202,
    )


def test_a_request_id_follows_its_task_onto_a_thread_and_into_an_error(database, logged):
    def fail():
        with log_context(run_id="run"):
            raise ValueError("broken")

    @app.task(name="test.failing", shared=False)
    def failing():
        Threads(1, "test").submit(fail)

    with log_context(request_id="request"):
        enqueue("test.failing", queue="test")
    with app.connection() as broker:
        message = broker.default_channel.basic_get("test", no_ack=True)
    failing.apply(headers={"request_id": message.headers["request_id"]})
    [line] = eventually(lambda: [each for each in logged() if "exception" in each])
    assert (line["request_id"], line["task"], line["run_id"]) == ("request", "test.failing", "run")
    assert "ValueError: broken" in line["exception"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at redis://:hunter2@cache:6379/0", "at redis://[hidden]@cache:6379/0"),
        ("GET https://x.test/news?token=abc&a=1 failed", "GET https://x.test/news?[hidden] failed"),
        ("'Bearer abc.def'", "'Bearer [hidden]'"),
        (f"token th_{'a1' * 24}.", "token [hidden]."),
        (f"Server Error: /invitations/{'a1' * 24}", "Server Error: /invitations/[hidden]"),
        (f"/password/reset/key/1-cxyz-{'a1' * 16}/", "/password/reset/key/[hidden]/"),
        ("the key sk-of-the-operator", "the key [hidden]"),
        (f"/api/backtests/{A_UUID}/trades", f"/api/backtests/{A_UUID}/trades"),
        ("Is it up? a=1", "Is it up? a=1"),
    ],
)
@pytest.mark.parametrize("formatter", [logs.JsonLines, logs.TextLines])
def test_secrets_are_hidden_in_messages_and_errors(formatter, text, shown, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-of-the-operator")
    logs._own_secrets.cache_clear()
    failure = (ValueError, ValueError(text), None)
    facts = {"msg": "%s", "args": (text,), "exc_info": failure, "request": text}
    assert formatter().format(logging.makeLogRecord(facts)).count(shown) == 2
