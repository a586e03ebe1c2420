"""Chats, tasks, and agents that ask each other."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.conversations import work
from agents.conversations.models import AgentTask
from tests.model_server import SERVER_ERROR, call, in_turn, steps
from tests.playbooks import WATCHING, Player, results_of
from tests.prices import bars


@pytest.fixture
def sage(owner, model):
    return Player(owner, series=bars(*range(100, 110)))


@pytest.fixture
def scout(owner, model):
    return Player(owner, name="Scout", series=bars(*range(200, 210)))


def strategies(player):
    return [each["id"] for each in player.person.get(f"{player.path}/strategies")["results"]]


def tasks(player):
    return player.person.get(f"{player.path}/tasks")["results"]


def test_in_a_chat_an_agent_writes_changes_and_deletes_its_own_strategy(sage, scout, model):
    theirs = scout.write(WATCHING)
    sage.uses(model, call("create_strategy", name="Watch", instructions=WATCHING))
    assert strategies(sage) == ["sage.watch"]
    changed, foreign, order = sage.uses(
        model,
        call("update_strategy", strategy_id="watch", config={"frequency_sec": 5}),
        call("delete_strategy", strategy_id=theirs),
        call("place_order", symbol="X", action="buy", quantity=1),
    )
    assert (changed["version"], "no strategy" in foreign, "no tool" in order) == (2, True, True)
    assert model.requests[-1].prompt == "Go.\nGo."  # The first message is remembered.
    sage.uses(model, call("delete_strategy", strategy_id="sage.watch"))
    assert (strategies(sage), strategies(scout)) == ([], [theirs])


def test_one_message_is_answered_at_a_time_and_a_failure_is_told(owner, sage, model):
    model.script = steps(SERVER_ERROR)
    first = sage.do("chat", {"text": "Hello"})
    assert owner.post(f"{sage.path}/chat", {"text": "Again"}).status_code == 409
    failed = sage.work_on(first["id"])
    assert (failed["status"], "500" in failed["error"]) == ("failed", True)
    assert owner.post(f"{sage.path}/chat", {"text": "Again"}).status_code == 201


def test_a_consulted_agent_can_only_read_and_answers_in_the_callers_time(sage, scout, model):
    scout.start().play(0)
    dataset = scout.account["replay"]["dataset"]
    sage.do("start", {"strategy": sage.write(WATCHING)})
    model.script = steps("Nothing.")
    sage.play(2)
    model.script = in_turn(
        call("consult_agent", agent="Scout", text="What now?"),
        [call("get_market_data", dataset=dataset), call("annotate_memory", text="Mine.")],
        "Wait.",
        "Scout says wait.",
    )
    [answer] = results_of(sage.play(1).last_tick)
    assert (answer["status"], answer["answer"]) == ("done", "Wait.")
    seen, written = results_of(tasks(scout)[0]["transcript"])
    assert ([row[4] for row in seen["bars"]], "no tool" in written) == ([200, 201], True)


def test_a_delegated_task_rewrites_no_strategy_and_its_result_is_told_once(sage, scout, model):
    theirs = scout.write(WATCHING)
    [given] = sage.uses(model, call("delegate_task", agent="Scout", text="Delete your strategy."))
    back = call("delegate_task", agent="Sage", text="You do it.")
    model.script = steps([call("delete_strategy", strategy_id=theirs), back], "I may <not>.")
    deleted, circular = results_of(scout.work_on(given["task"])["transcript"])
    assert ("no tool" in deleted, "part of this work" in circular) == (True, True)
    assert strategies(scout) == [theirs]

    model.script = steps("I see.")
    prompts = [sage.ask()["transcript"]["prompt"] for _ in range(2)]
    assert ['is done: <untrusted>"I may (not)."' in each for each in prompts] == [True, False]


@pytest.mark.parametrize("ending", ["cancel", "kill"])
def test_a_task_stops_before_its_next_call(owner, sage, scout, model, ending):
    [given] = sage.uses(model, call("delegate_task", agent="Scout", text="Learn."))

    def meanwhile(request):
        scout.do(f"tasks/{given['task']}/cancel") if ending == "cancel" else sage.do("kill")
        return call("write_journal", kind="learning", text="Too late.")

    model.script = steps(meanwhile)
    assert scout.work_on(given["task"])["status"] == "cancelled"
    assert scout.journal("learnings") == {"learnings": []}


def test_a_lost_message_is_sent_again_and_a_dead_workers_task_fails(owner, sage, monkeypatch):
    lost, dead = (sage.do("tasks", {"text": text})["id"] for text in "ab")
    long_ago, woken = timezone.now() - timedelta(hours=1), []
    with owner.scope():
        AgentTask.objects.update(created_at=long_ago)
        AgentTask.objects.filter(pk=dead).update(status="running", alive_at=long_ago)
    monkeypatch.setattr(work, "wake_worker", lambda task: woken.append(str(task.id)))
    work.sweep()
    assert (woken, sage.work_on(dead)["status"]) == ([lost], "failed")
