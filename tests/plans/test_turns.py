"""Each `take_turn` is a worker that got a message. `begin_turn` is one that is still at work."""

from collections import Counter
from datetime import timedelta
from functools import partial
from uuid import uuid4

import redis
from celery import current_app
from django.db.models.functions import Now

from backtests.models import Backtest
from backtests.turns.choosing import begin_turn
from backtests.turns.kinds import BACKTESTS, PERSONAS
from backtests.turns.models import Turn
from backtests.turns.taking import take_turn
from backtests.validation import lanes
from market.screening import work
from tests.cast import Person
from tests.evolving import RIDER, waves
from tests.races import at_once
from tests.trading import as_csv, open_account


def queue_many(person, count):
    first = person.queue_backtest()
    with person.scope():
        backtest = Backtest.objects.get(pk=first["id"])
        for _ in range(count - 1):
            backtest.id, backtest.created_at = uuid4(), Now()
            backtest.save(force_insert=True)
    return first


def start_work(queue=BACKTESTS):
    begun = begin_turn(queue)
    return begun and begun[0]


def end_work(turn, person):
    with person.scope():
        Backtest.objects.filter(pk=turn.job).update(status="done")
        Turn.objects.filter(pk=turn.pk).update(alive_at=None)


def test_a_single_backtest_runs_next_behind_another_workspaces_200(owner, outsider):
    first = queue_many(owner, 200)
    assert str(take_turn(BACKTESTS).job) == first["id"]
    single = outsider.queue_backtest()
    current_app.loader.import_default_modules()
    current_app.tasks["backtests.run"].run(str(owner.workspace_id), first["id"])
    assert outsider.get(f"/api/backtests/{single['id']}")["status"] == "done"
    assert owner.get("/api/usage")["concurrent_backtests"]["details"] == {"queued": 199}


def test_workspaces_go_round_and_one_that_holds_fewer_workers_goes_first(owner, outsider):
    people = {
        each.workspace_id: each for each in (owner, outsider, Person.sign_up("c@example.com"))
    }
    for person in people.values():
        queue_many(person, 9)

    def next_served():
        turn = start_work()
        end_work(turn, people[turn.workspace_id])
        return turn.workspace_id

    assert [next_served() for _ in range(6)] == [*people] * 2
    assert start_work().workspace_id == owner.workspace_id
    assert [next_served() for _ in range(4)] == [*people][1:] * 2


def test_workers_at_once_take_different_jobs_evenly_and_within_the_quota(owner, outsider, limit):
    for person in (owner, outsider):
        queue_many(person, 20)
    limit(concurrent_backtests=2)
    turns = at_once(*[start_work] * 8)
    assert len({turn.job for turn in turns}) == 8
    held = Counter(turn.workspace_id for turn in turns)
    assert held == {owner.workspace_id: 2, outsider.workspace_id: 6}
    assert owner.get("/api/usage")["concurrent_backtests"]["used"] == 2


def test_the_quota_spans_both_queues_but_not_screens_and_an_ended_turn_wakes_both(
    owner, limit, model, settings
):
    limit(concurrent_backtests=1)
    account = open_account(owner)
    persona = {"kind": "persona", "name": "P", "archetype": "swing_trader"}
    agent = owner.create("/api/agent-studio", persona | {"accounts": [account["id"]]})
    queue_many(owner, 2)
    waiting = owner.queue_backtest(agent)
    turn = start_work()
    owner.create("/api/screens", {"universe": "datasets"})
    assert [start_work().kind, start_work(), start_work(PERSONAS)] == ["screen", None, None]

    end_work(turn, owner)
    with redis.from_url(settings.REDIS_URL) as broker:
        broker.flushall()
        take_turn(BACKTESTS)
        assert [broker.llen(each) for each in (BACKTESTS, PERSONAS)] == [1, 1]
    assert str(start_work(PERSONAS).job) == waiting["id"]


def test_a_dead_workers_turn_lapses_and_its_job_goes_to_another(owner, limit):
    limit(concurrent_backtests=1)
    first = queue_many(owner, 2)
    start_work()
    assert take_turn(BACKTESTS) is None
    with owner.scope():
        Turn.objects.update(alive_at=Now() - timedelta(minutes=1))
    take_turn(BACKTESTS)
    assert owner.get(f"/api/backtests/{first['id']}")["status"] == "done"
    with owner.scope():
        assert Turn.objects.count() == 1


def test_optimisations_cycles_and_screens_take_turns_with_anothers_backtests(
    owner, outsider, monkeypatch
):
    monkeypatch.setattr(lanes, "TURN_SECONDS", 0)
    monkeypatch.setattr(work, "STRETCH_SECONDS", 0)
    agent, dataset = owner.agent(RIDER), owner.upload(as_csv(waves(150))).json()
    owner.backtest(agent, dataset)
    path = f"/api/agent-studio/{agent['id']}"
    owner.patch(f"{path}/evolution", {"folds": 1, "hypotheses": 1})
    search = {"agent": agent["id"], "dataset": dataset["id"], "folds": 1}
    jobs = {
        "optimisations": owner.create("/api/optimisations", search),
        "cycles": owner.create(f"{path}/cycles"),
        "screens": owner.create("/api/screens", {"universe": "datasets", "as_of": "2012-06-01"}),
    }
    queue_many(outsider, 3)

    turns = list(iter(partial(take_turn, BACKTESTS), None))
    assert [turn.workspace_id for turn in turns[:6]] == [
        owner.workspace_id,
        outsider.workspace_id,
    ] * 3
    assert [turn.kind for turn in turns[:6:2]] == ["optimisation", "cycle", "screen"]
    assert {owner.get(f"/api/{k}/{job['id']}")["status"] for k, job in jobs.items()} == {"done"}
    minutes = owner.get("/api/usage")["cpu_minutes"]["details"]
    assert minutes["optimisations"] > 0
    assert minutes["cycles"] > 0


def test_the_storage_quota_spares_an_optimisation_that_has_begun(owner, limit, monkeypatch):
    monkeypatch.setattr(lanes, "TURN_SECONDS", 0)
    agent, dataset = owner.agent(RIDER), owner.upload(as_csv(waves(150))).json()
    search = {"agent": agent["id"], "dataset": dataset["id"], "folds": 1}
    begun = f"/api/optimisations/{owner.create('/api/optimisations', search)['id']}"
    take_turn(BACKTESTS)
    assert owner.get(begun)["status"] == "running"
    queued = f"/api/optimisations/{owner.create('/api/optimisations', search)['id']}"
    limit(storage_mb=0)
    list(iter(partial(take_turn, BACKTESTS), None))
    assert owner.get(begun)["status"] == "done"
    assert "0 MB of storage" in owner.get(queued)["error"]


def test_an_optimisation_gets_as_many_workers_as_it_asked_for(owner):
    agent, dataset = owner.agent(RIDER), owner.upload(as_csv(waves(150))).json()
    space = {"follow": None, "n": [1, 2, 3]}
    body = {"agent": agent["id"], "dataset": dataset["id"], "space": space, "workers": 3}
    owner.create("/api/optimisations", body | {"folds": 1})
    take_turn(BACKTESTS)  # It lists the trials.
    assert sum(map(bool, at_once(*[start_work] * 5))) == 3
