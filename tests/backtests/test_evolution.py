from datetime import datetime, timedelta

import pytest

from agents.models import Run
from backtests.evolution import journal, triggers
from backtests.evolution.testing import Track
from brokers.models import BrokerAccount
from memory.recall import recall
from tests.evolving import (
    FINDING,
    FLAWED,
    RIDER,
    SOUND,
    USELESS,
    Scholar,
    evolve,
    waves,
    work_on_cycle,
)
from tests.model_server import BAD_KEY
from tests.personas import PersonaTrader
from tests.trading import Trader, as_csv, open_account

# A small test, for what does not depend on its result.
QUICK = {"test_bars": 10, "folds": 1, "sampling_interval": 10}


class Death(BaseException):
    pass


@pytest.fixture
def sage(owner, model):
    model.script = Scholar()
    return PersonaTrader(owner, series=waves(150), policy=FLAWED, decide_every=1)


@pytest.fixture
def rider(owner):
    """It has played bars 110 to 140, and lost on every trade."""
    trader = Trader(owner, series=waves(400), code=RIDER, params={}).start()
    with owner.scope():
        BrokerAccount.objects.update(bars_played=110, played_to="2024-04-19T00:00Z")
        Run.objects.update(first_bar=110, next_bar=110)
    return trader.play(30)


def choose(trader, **choices):
    assert trader.person.patch(f"{trader.path}/evolution", choices).status_code == 200


def backtested(trader, start="2024-05-10", **more):
    dataset = {"id": trader.account["replay"]["dataset"]}
    return trader.person.backtest(trader.agent, dataset, start=start, **more)["id"]


def results(trader, name):
    return trader.person.get(f"{trader.path}/{name}")["results"]


def test_a_flawed_policy_goes_through_a_whole_cycle_to_a_promotion(owner, sage, model):
    model.script = Scholar(SOUND, USELESS, FLAWED, "x" * 5_000)
    choose(sage, window_days=20, test_bars=108, sampling_interval=1)
    backtested(sage)
    asked = len(model.requests)
    cycle = evolve(owner, sage.path)
    assert [stage["status"] for stage in cycle["stages"]] == ["done"] * 6, cycle["error"]
    assert cycle["tested_to"] < cycle["seen_from"]
    assert not any("2024-" in each.prompt for each in model.requests[asked:])
    [finding] = cycle["findings"]
    assert (finding["text"], {each["action"] for each in finding["decisions"]}) == (
        FINDING,
        {"buy"},
    )
    current, sound, useless, merged = cycle["candidates"]
    assert current["metrics"]["sharpe"] < 0 < sound["metrics"]["sharpe"]
    assert [each["passed"] for each in cycle["candidates"]] == [False, True, False, True]
    assert useless["gates"][0] == {
        "gate": "min_sharpe_improvement",
        "passed": False,
        "text": "Both policies made the same trades.",
    }
    assert (merged["is_winner"], merged["metrics"]["counted_trials"]) == (True, 4)

    before = owner.get(sage.path)
    assert (before["policy"], cycle["promotion"]) == (FLAWED, None)
    promotion = owner.create(f"/api/cycles/{cycle['id']}/promote")["promotion"]
    assert promotion["diff"][1:] == [f"-{FLAWED}", f"+{model.script.merged}"]
    after = owner.get(sage.path)
    changed = {name for name in after if after[name] != before[name]}
    assert changed - {"updated_at", "prompt"} == {"policy", "version"}
    standings = owner.get(f"{sage.path}/readiness")["versions"]
    assert [each["steps"] for each in standings] == [["backtested", "validated"], ["backtested"]]
    assert owner.post(f"/api/cycles/{cycle['id']}/promote").status_code == 409
    owner.create(f"/api/promotions/{promotion['id']}/rollback")
    assert owner.get(sage.path)["policy"] == FLAWED


def test_a_finding_that_recurs_is_a_lesson_until_it_is_contradicted(owner, sage, model):
    choose(sage, window_days=10, **QUICK)
    first = backtested(sage, "2024-02-01", end="2024-02-10")
    evolve(owner, sage.path, backtest=first)
    evolve(owner, sage.path, backtest=first)
    assert results(sage, "lessons") == []
    model.script.finding = "The agent was buying although prices were still going down."
    model.script.repeats = "F1"
    second = backtested(sage, "2024-02-11", end="2024-02-20")
    evolve(owner, sage.path, backtest=second)
    [lesson] = results(sage, "lessons")
    assert {each["text"] for each in lesson["evidence"]} == {FINDING, model.script.finding}
    model.script.finding, model.script.repeats = "It bought while prices were still falling.", None
    evolve(owner, sage.path, backtest=backtested(sage, "2024-02-21", end="2024-02-29"))
    assert [len(each["evidence"]) for each in results(sage, "lessons")] == [4]

    def recalled(day):
        found = recall(owner.workspace_id, sage.id, "falling", datetime.fromisoformat(f"{day}T00Z"))
        return len(found.episodes), [each.text for each in found.lessons]

    assert recalled("2024-02-15") == (2, [])
    assert recalled("2024-05-01") == (0, [lesson["text"]])
    model.script.finding, model.script.contradicted = "Its positions were too large.", ["L1"]
    evolve(owner, sage.path, backtest=second)
    assert [each["retirement"]["text"] for each in results(sage, "lessons")] == ["It paid."]
    assert recalled("2024-05-01") == (0, [])


def test_the_cost_cap_holds_and_a_stopped_cycle_resumes(owner, sage, model):
    choose(sage, cost_cap=0.004, replies="fresh", **QUICK | {"sampling_interval": 1})
    backtested(sage, "2024-05-20")
    cycle = evolve(owner, sage.path)
    assert (cycle["status"], 0 < cycle["cost"] <= 0.004) == ("failed", True)
    assert "The cost cap of" in cycle["error"]
    choose(sage, cost_cap=None)
    script, model.script = model.script, lambda *_: BAD_KEY
    path = f"/api/cycles/{cycle['id']}"
    assert work_on_cycle(owner, owner.create(f"{path}/resume"))["status"] == "failed"
    model.script = script
    assert work_on_cycle(owner, owner.create(f"{path}/resume"))["status"] == "done"


def test_recorded_replies_are_free_and_hindsight_counts_only_blind(owner, sage, model, monkeypatch):
    choose(sage, **QUICK | {"sampling_interval": 3})
    backtested(sage, "2024-05-20")

    def decisions_asked():
        model.requests.clear()
        evolve(owner, sage.path)
        return sum("orders" in each.schema["properties"] for each in model.requests)

    assert (decisions_asked(), decisions_asked()) == (3, 0)
    choose(sage, replies="fresh")
    assert decisions_asked() == 3
    choose(sage, blind=False)
    assert "only in blind mode" in owner.post(f"{sage.path}/cycles").text
    monkeypatch.setenv("TRADEHELM_MODEL_CUTOFF", "2024-04-25")
    assert "after the model's training cut-off" in owner.post(f"{sage.path}/cycles").text
    monkeypatch.setenv("TRADEHELM_MODEL_CUTOFF", "2024-04-10")
    choose(sage, test_bars=100)
    assert owner.create(f"{sage.path}/cycles")["tested_from"][:10] == "2024-04-11"


def test_code_survives_its_workers_death_and_is_promoted_on_paper(
    owner, rider, monkeypatch, database
):
    choose(rider, auto_promote=True)
    cycle, run_fold, folds = rider.do("cycles"), Track.run_fold, []

    def dying(*arguments):
        folds.append(1)
        if len(folds) == 5:
            raise Death
        return run_fold(*arguments)

    monkeypatch.setattr(Track, "run_fold", dying)
    with pytest.raises(Death):
        work_on_cycle(owner, cycle)
    database.execute("UPDATE backtests_cycle SET heartbeat_at = now() - interval '1 min'")
    triggers.rescue()
    cycle = work_on_cycle(owner, cycle)
    assert len(folds) == 3 * len(cycle["candidates"]) + 1
    assert cycle["findings"][0]["text"] == "Most trades lost money."
    assert cycle["tested_to"] < cycle["seen_from"], "the rest of the replay is its future"
    assert cycle["promotion"]["after"] == {"params": {"follow": True}}
    assert "restarted" in cycle["stages"][-1]["summary"]
    assert (rider.status, len(results(rider, "runs"))) == ("running", 2)
    assert rider.play(12).list("trades", "pnl")[-1] > 0

    owner.create(f"/api/promotions/{cycle['promotion']['id']}/rollback")
    assert owner.get(rider.path)["params"] == {"follow": False}
    database.execute("UPDATE brokers_brokeraccount SET is_live = true")
    again = evolve(owner, rider.path)
    assert (again["promotion"], "a person must" in again["stages"][-1]["summary"]) == (None, True)
    promote = f"/api/cycles/{again['id']}/promote"
    assert owner.api_with(["read", "trade"]).post(promote).status_code == 403
    owner.patch(rider.path, {"params": {"idle": 2}})
    assert "changed since it was tested" in owner.post(promote).text
    owner.patch(rider.path, {"params": {}})
    assert owner.create(promote)["promotion"]["parent"] is None
    assert len(results(rider, "runs")) == 3, "real money is not restarted"


def test_a_promotion_neither_starts_nor_overwrites_other_edits(owner, rider):
    choose(rider, folds=1)
    stale, settings = evolve(owner, rider.path), rider.book.settings
    owner.patch(rider.path, {"size": 0.5})
    assert "changed since it was tested" in owner.post(f"/api/cycles/{stale['id']}/promote").text
    choose(rider, auto_promote=True)
    cycle = evolve(owner, rider.path)
    assert "until you restart it" in cycle["stages"][-1]["summary"]
    assert (len(results(rider, "runs")), rider.book.settings) == (1, settings)
    owner.patch(rider.path, {"params": {"follow": False}})
    refusal = owner.post(f"/api/promotions/{cycle['promotion']['id']}/rollback")
    assert "Edited since the promotion: follow" in refusal.text


def test_a_cycle_pays_the_costs_of_the_agents_account(owner):
    """A wave gains about 4%, and its two fills cost 8%."""
    account = open_account(owner, waves(100), fee=0.04)
    trader = Trader(owner, account=account, code=RIDER, params={})
    choose(trader, folds=1)
    cycle = evolve(owner, trader.path, backtest=backtested(trader, "2024-04-01"))
    assert cycle["settings"]["fee"] == 0.04
    assert max(each["metrics"]["total_return"] for each in cycle["candidates"]) < 0


def test_a_cycle_reads_the_replay_that_the_agent_is_on_now(owner, rider):
    rider.do("stop")
    rider.account = open_account(owner, waves(400), name="Second")
    owner.patch(rider.path, {"accounts": [rider.account["id"]]})
    choose(rider, interval_days=5, window_days=5, folds=1)
    rider.start(25)
    triggers.watch()
    [cycle] = results(rider, "cycles")
    assert cycle["tested_to"] < cycle["seen_from"] < cycle["seen_to"] < "2024-01-26"


def test_a_persona_reflects_only_on_what_its_present_policy_decided(owner, sage):
    choose(sage, **QUICK)
    old = backtested(sage, "2024-05-20")
    sage.start(20).do("stop")
    owner.patch(sage.path, {"policy": SOUND})
    assert "Backtest this policy" in owner.post(f"{sage.path}/cycles").text
    assert "present policy" in owner.post(f"{sage.path}/cycles", {"backtest": old}).text
    assert sage.start(5).do("cycles")["seen_from"][:10] >= "2024-01-20"


def test_a_test_keeps_to_the_bars_that_every_dataset_has(owner, sage):
    late = owner.upload(as_csv(waves(150)[100:]), symbol="Z").json()["id"]
    choose(sage, datasets=[sage.account["replay"]["dataset"], late], window_days=5)
    backtested(sage, "2024-05-25")
    assert sage.do("cycles")["tested_from"][:10] == "2024-04-10"
    assert "3 folds need" in owner.patch(f"{sage.path}/evolution", {"test_bars": 20}).text


@pytest.mark.parametrize(
    "gate",
    [
        {"min_sharpe": 99},
        {"min_sharpe_improvement": 99},
        {"max_drawdown": 0.01},
        {"min_trades": 99},
        {"min_win_rate": 1},
        {"min_deflated_sharpe": 0.99999999},
    ],
    ids=lambda gate: next(iter(gate)),
)
def test_each_gate_alone_rejects(owner, gate):
    trader = Trader(
        owner,
        series=waves(130, [13]),
        code=RIDER.replace('"default": 4', '"default": 4, "choices": [4]'),
        params={},
    )
    choose(trader, folds=1, **gate)
    backtested(trader, "2024-05-03", end="2024-05-06")
    cycle = evolve(owner, trader.path)
    failed = [each["gate"] for each in cycle["candidates"][1]["gates"] if not each["passed"]]
    assert (failed, owner.post(f"/api/cycles/{cycle['id']}/promote").status_code) == ([*gate], 409)


def test_cycles_start_by_themselves_once_for_each_cause(owner, rider, monkeypatch):
    monkeypatch.setattr(triggers, "REST", timedelta(0))

    def started(**choices):
        choose(rider, **choices)
        triggers.watch()
        queued = [each for each in results(rider, "cycles") if each["status"] == "queued"]
        return [owner.create(f"/api/cycles/{each['id']}/cancel")["trigger"] for each in queued]

    assert started(interval_days=200, on_drawdown=0.9, on_loss_streak=50, after_run=True) == []
    assert (started(interval_days=20), started()) == (["schedule"], [])
    assert (started(on_loss_streak=3), started()) == (["warning"], [])
    assert started(on_loss_streak=None) == []
    assert (started(on_drawdown=0.1), started()) == (["warning"], [])
    rider.do("stop")
    assert (started(), started()) == (["run"], [])
    backtested(rider, "2024-05-01", end="2024-05-06")
    assert started() == []
    backtested(rider, "2024-05-01", end="2024-05-07")
    assert started() == ["run"]
    rider.start(1)
    assert started(interval_days=1, folds=20) == []
    told = owner.get("/api/notifications?kind=evolution")["results"]
    assert "A test needs 200 bars" in told[0]["body"]


def test_the_journal_is_of_a_finished_day_and_the_reflection_reads_it(owner, sage, model):
    sage.start(14)
    journal.write_journal(owner.workspace_id, sage.id)
    assert results(sage, "daily-journal") == []
    choose(sage, journal=True, window_days=2, **QUICK)
    model.script.finding = "A calm day."
    for _ in range(2):
        journal.write_journal(owner.workspace_id, sage.id)
    note = {"day": "2024-01-13", "observations": ["A calm day."], "errors": [], "opportunities": []}
    assert results(sage, "daily-journal") == [note]
    model.requests.clear()
    evolve(owner, sage.path)
    assert "A calm day." in model.requests[0].prompt


def test_bad_choices_are_named(owner):
    path = f"/api/agent-studio/{owner.agent()['id']}"
    for field, value in [
        ("folds", 0),
        ("blind", 1),
        ("x", 1),
        ("datasets", ["a"]),
        ("journal", True),
    ]:
        assert list(owner.patch(f"{path}/evolution", {field: value}).json()) == [field]
    assert "nothing to reflect on" in owner.post(f"{path}/cycles").text
