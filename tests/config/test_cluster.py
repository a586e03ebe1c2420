"""The rules by which several workers and beats share the work, in one process."""

import threading
import time
from types import SimpleNamespace
from uuid import uuid4

import pytest
import redis
from celery import current_app

from accounts.cluster import duties, workers
from accounts.cluster.tasks import forget_workers
from accounts.locks import sweep_turn
from accounts.threads import Threads
from agents import tasks
from agents.models import Run
from agents.runtime import warm
from brokers.linked import holder
from brokers.venues.errors import Declined
from brokers.venues.http import Http
from config.beat import SharedScheduler
from config.celery import app
from risk.tasks import tend_account
from tests.feeds import FeedTrader, scripted
from tests.trading import Trader


@pytest.fixture
def sent(monkeypatch):
    """Each message's task and queue."""
    messages = []
    monkeypatch.setattr(
        current_app, "send_task", lambda task, ids, queue=None, **_: messages.append((task, queue))
    )
    return messages


def add_worker(database, name, seconds=60, queue="ticks", backlog=0):
    database.execute(
        "INSERT INTO accounts_worker (name, queue, backlog, alive_until) "
        "VALUES (%s, %s, %s, now() + make_interval(secs => %s))",
        [name, queue, backlog, seconds],
    )


def test_a_waiting_run_stays_with_its_worker_and_moves_before_its_bar_if_that_dies(
    database, owner, exchange, clock, sent
):
    exchange.minutes["BTC"] = scripted(*[(100, 100, 100, 100)] * 3)
    trader = FeedTrader(owner, clock).start(1)
    database.execute("UPDATE agents_run SET worker = 'first', due_at = now() + interval '1 hour'")
    for name in ("first", "second"):
        add_worker(database, name)
    sent.clear()
    tasks.sweep()
    assert sent == []

    database.execute("UPDATE accounts_worker SET alive_until = now() WHERE name = 'first'")
    tasks.sweep()
    tasks.sweep()
    assert sent == [("agents.tick", "second")]

    database.execute("UPDATE accounts_worker SET alive_until = now() + interval '1 hour'")
    trader.do("stop")
    assert [each for each in sent if each[0] == "agents.tick"][1:] == [("agents.tick", "first")]


def test_a_worker_closes_the_sandbox_of_a_run_that_has_moved(database, owner):
    kept, moved = Trader(owner).start(1), Trader(owner).start(1)
    database.execute("UPDATE agents_run SET worker = 'another' WHERE agent_id = %s", [moved.id])
    assert len(warm._idle) == 2
    warm.discard_departed()
    with owner.scope():
        assert list(warm._idle) == [Run.objects.get(agent=kept.id).id]


def test_a_duty_changes_hands_only_when_it_lapses_or_is_given_up(database, monkeypatch):
    def ask(name, seconds=60):
        monkeypatch.setattr(duties, "process_name", lambda: name)
        return duties.ask_for("duty", seconds)

    assert [ask("a"), ask("b"), ask("a", 0), ask("b"), ask("a")] == ["a", "a", "a", "b", "b"]
    duties.give_up("duty")
    assert [ask("a"), ask("b")] == ["b", "b"]
    duties.give_up("duty")
    assert ask("a") == "a"


def test_a_standby_passes_a_brokers_message_to_the_holder(database, sent, monkeypatch):
    begun = []
    monkeypatch.setattr(holder.broker_threads, "submit", lambda *work: begun.append(work))
    monkeypatch.setattr(holder, "_held_until", 0)
    database.execute(
        "INSERT INTO accounts_duty (name, holder, until) "
        "VALUES ('brokers', 'another', now() + interval '1 hour')"
    )
    ids = [str(uuid4()), str(uuid4())]
    tend_account.apply(ids, throw=True)
    assert (sent, begun, holder.is_held_here()) == ([("risk.tend", "another")], [], False)

    database.execute("UPDATE accounts_duty SET until = now()")
    tend_account.apply(ids, throw=True)
    assert (len(sent), len(begun), holder.is_held_here()) == (1, 1, True)


def test_a_holder_that_was_cut_off_drops_the_work_that_was_waiting(database, monkeypatch):
    monkeypatch.setattr(holder, "_held_until", 0)
    done = []
    holder.renew()
    holder._while_held(done.append, "in time")
    later = time.monotonic() + workers.SILENCE_SECONDS
    monkeypatch.setattr(holder, "time", SimpleNamespace(monotonic=lambda: later))
    holder._while_held(done.append, "too late")
    assert done == ["in time"]


@pytest.mark.parametrize("name", ["reports", "monitor"])
def test_two_beats_send_a_turn_once_and_either_carries_on(database, settings, name):
    senders = []
    first, second = SharedScheduler(app), SharedScheduler(app)
    second.name = "second"

    def reach_the_turn(*beats):
        for beat in beats:
            beat.producer = None
            beat.apply_async = lambda *_, beat=beat, **__: senders.append(beat)
            beat.apply_entry(beat.schedule[name])

    reach_the_turn(first, second, first, second)
    assert senders == [first, first]
    with redis.from_url(settings.REDIS_URL) as client:
        assert 20 < client.ttl(f"beat:{name}") <= 50
        client.delete(f"beat:{name}")  # As its period ends.
    reach_the_turn(second)
    assert senders[2:] == [second]


def test_a_sweep_is_made_by_one_connection_at_a_time(database):
    def try_elsewhere(name):
        def attempt():
            with sweep_turn(name) as is_ours:
                outcomes.append(is_ours)

        thread = threading.Thread(target=attempt)
        thread.start()
        thread.join()

    outcomes = []
    with sweep_turn("embed"):
        try_elsewhere("embed")
        try_elsewhere("remember")
    try_elsewhere("embed")
    assert outcomes == [False, True, True]


def test_a_worker_that_is_long_gone_is_forgotten_with_its_queue(database, settings):
    for name, seconds in (("gone", -3 * 3_600), ("away", -60)):
        add_worker(database, name, seconds)
        app.send_task("agents.tick", [], queue=name)
    forget_workers()
    with redis.from_url(settings.REDIS_URL) as client:
        assert (client.keys("*gone*"), client.llen("away")) == ([], 1)
    assert database.execute("SELECT name FROM accounts_worker").fetchall() == [("away",)]


def test_a_holder_that_has_handed_over_does_no_more(database, monkeypatch):
    for name in ("broker_threads", "download_threads"):
        monkeypatch.setattr(holder, name, Threads(1, name))
    monkeypatch.setattr(holder, "_held_until", 0)
    holder.renew()
    assert holder.is_held_here()
    holder.hand_over()
    assert (holder.is_held_here(), duties.is_held(holder.DUTY)) == (False, False)
    with pytest.raises(RuntimeError, match="after shutdown"):
        holder.download_threads.submit(print)


def test_an_order_for_a_closed_connection_is_declined_and_not_unknown(receiver):
    connection = Http("Broker")
    connection.close()
    with pytest.raises(Declined, match="was closed"):
        connection.request("POST", receiver.url)
    assert receiver.requests == []
