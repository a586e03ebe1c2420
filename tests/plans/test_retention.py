from datetime import timedelta

import pytest
import time_machine
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from accounts import retention
from accounts.retention import EXPIRED, expire
from agents.models import Call
from agents.runtime import warm
from config.settings.retention import _days
from tests.model_server import call, steps
from tests.personas import PersonaTrader, by_schema, order, proposal
from tests.playbooks import WATCHING, Player
from tests.trading import Trader


def expire_after(days):
    with time_machine.travel(timezone.now() + timedelta(days=days)):
        return expire()


def count_calls(person, trader):
    with person.scope():
        return Call.objects.filter(run__agent=trader.id).count()


def test_logs_and_snapshots_expire_each_in_its_time_and_say_so(owner, settings):
    backtest = owner.backtest()
    path = f"/backtests/{backtest['id']}"
    assert backtest["snapshots"]

    expire_after(89)
    assert owner.get(f"/api{path}") == backtest
    expire_after(91)
    assert owner.get(f"/api{path}") == backtest | {"output": EXPIRED}
    settings.KEPT_DAYS = {"logs": 90, "snapshots": 0}
    expire_after(9_000)
    assert owner.get(f"/api{path}")["snapshots"] == backtest["snapshots"]
    settings.KEPT_DAYS = {"logs": 90, "snapshots": 100}
    expire_after(101)
    gone = {"output": EXPIRED, "snapshots": [], "snapshots_expired": True}
    assert owner.get(f"/api{path}") == backtest | gone
    page = owner.web.get(path).text
    assert "[Expired:" in page
    assert "They have expired" in page


def test_an_ended_runs_calls_go_in_batches_and_a_running_agent_is_still_rebuilt(owner, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    monkeypatch.setattr(retention, "_BATCHES_A_SWEEP", 2)
    ended, running = Trader(owner, "buy").start(5), Trader(owner, "buy", "hold", "sell").start(2)
    ended.do("stop")
    assert (expire_after(400), count_calls(owner, ended)) == (True, 1)
    assert (expire_after(400), count_calls(owner, ended)) == (False, 0)

    for run_id in list(warm._idle):
        warm.discard(run_id)
    assert len(running.play(2).list("trades")) == 1
    running.verify()


def test_a_personas_context_expires_and_its_reasoning_stays(owner, model):
    model.script = by_schema(proposal(order()))
    persona = PersonaTrader(owner).start(1)
    insight, debate = persona.insight(), persona.debate()
    tested = f"/backtests/{owner.backtest(persona.agent)['id']}"
    decisions = owner.get(f"/api{tested}/decisions")["results"]
    expire_after(366)

    gone = {"context": EXPIRED}
    assert persona.insight() == insight | gone
    assert owner.get(f"{persona.path}/debate/{debate['id']}") == debate | gone
    assert owner.get(f"/api{tested}/decisions")["results"] == [each | gone for each in decisions]
    assert "[Expired:" in owner.web.get(f"/agent-studio/{persona.id}/insights/{insight['id']}").text
    asked = len(model.requests)
    again = owner.work_on(owner.create(f"/api{tested}/repeat"))
    assert (again["status"], len(model.requests)) == ("done", asked)
    owner.backtest(persona.agent)
    assert len(model.requests) > asked


def test_a_tick_keeps_its_answer_and_a_dry_run_keeps_everything(owner, model):
    model.script = steps(call("plot_series", title="A", values=[1, 2]), "Quiet.")
    player = Player(owner)
    strategy = player.write(WATCHING)
    player.dry_run(strategy)
    player.launch(strategy)
    player.play(1)
    task, dry_run = player.ask("Well?"), player.journal("experiment:1")
    expire_after(91)

    [tick] = player.journal("run:1")["ticks"]
    assert (tick["text"], tick["expired"], "steps" in tick) == ("Quiet.", EXPIRED, False)
    assert player.journal("experiment:1") == dry_run
    transcript = owner.get(f"{player.path}/tasks/{task['id']}")["transcript"]
    assert transcript == {"text": "Quiet.", "expired": EXPIRED}
    assert "have expired" in owner.web.get(f"/agent-studio/{player.id}/journal/run:1").text
    player.play(1)
    assert {each["status"] for each in player.journal("run:1")["ticks"]} == {"done"}
    assert len(player.journal("run:1")["ticks"]) == 2


@pytest.mark.parametrize("text", ["-1", "soon", "1e3", "99999999"])
def test_a_bad_period_is_refused(monkeypatch, text):
    monkeypatch.setenv("DAYS", text)
    with pytest.raises(ImproperlyConfigured, match="DAYS must be a number of days"):
        _days("DAYS", 1)
