from uuid import UUID

import pytest

from backtests.validation import lanes
from market.models import Dataset
from tests.evolving import RIDER, evolve, optimise, waves, work_on_optimisation
from tests.trading import as_csv

SPACE = {"follow": None, "idle": "1:3:1"}
# Training on the first quarter picks the setting that loses after it.
LATE_BLOOMER = """class Agent:
    params = {"late": False, "idle": 4}

    def initialize(self, context):
        self.late = context["params"]["late"]

    def on_bar(self, bar):
        early = bar["timestamp"] < "2024-04-01"
        if not (self.late and early):
            follows = self.late or early
            return {"action": "buy" if (bar["close"] > bar["open"]) == follows else "sell"}
"""


@pytest.fixture
def rider(owner):
    return owner.agent(RIDER), owner.upload(as_csv(waves(200))).json()


def start(owner, rider, **body):
    body = {"agent": rider[0]["id"], "dataset": rider[1]["id"], "space": SPACE, "folds": 1} | body
    return owner.post("/api/optimisations", body)


def turn(owner, optimisation):
    lanes.take_turn(owner.workspace_id, UUID(optimisation["id"]))


def test_it_is_cancelled_and_resumed_and_loads_its_data_once(owner, rider, monkeypatch):
    monkeypatch.setattr(lanes, "TURN_SECONDS", 0)
    started, loads, load = start(owner, rider).json(), [], Dataset.load
    monkeypatch.setattr(Dataset, "load", lambda self: loads.append(self) or load(self))
    path = f"/api/optimisations/{started['id']}"
    for _ in range(3):
        turn(owner, started)
    assert owner.create(f"{path}/cancel")["progress"] == 2 / 8
    turn(owner, started)
    assert len(owner.get(f"{path}/trials")["results"]) == 2
    assert owner.post(f"{path}/adopt").status_code == 409
    owner.create(f"{path}/resume")
    done = work_on_optimisation(owner, started)
    assert (done["verdict"], done["report"]["trials"], len(loads)) == ("robust", 6, 1)

    heat = owner.get(f"{path}/heat-map?x=idle")
    assert (heat["y"], heat["rows"], heat["columns"]) == (
        "follow",
        [[False], [True]],
        [[1], [2], [3]],
    )
    assert [[cell > 0 for cell in row] for row in heat["cells"]] == [[False] * 3, [True] * 3]
    owner.create(f"{path}/adopt")
    assert owner.get(f"/api/agent-studio/{rider[0]['id']}")["params"] == {"follow": True, "idle": 1}


def test_a_dead_workers_trial_is_run_by_another_unless_it_keeps_killing(owner, rider, database):
    started = start(owner, rider).json()
    turn(owner, started)
    held = "UPDATE backtests_trial SET claims = %s, claimed_at = now() - %s::interval"
    held += " WHERE number = %s"
    database.execute(held, [1, "0s", 1])
    database.execute(held, [3, "1min", 2])
    turn(owner, started)
    trials = owner.get(f"/api/optimisations/{started['id']}/trials")["results"]
    assert [each["number"] for each in trials] == [2, 3, 4, 5, 6]
    assert "worker stopped 3 times" in trials[0]["error"]
    database.execute(held, [1, "1min", 1])
    assert work_on_optimisation(owner, started)["report"]["failed_trials"] == 1


def test_trials_count_across_versions_forks_and_deletions_on_overlapping_data(owner, rider):
    agent, dataset = rider

    def counted(agent, **body):
        return optimise(owner, agent, dataset, folds=1, **body)["report"]["counted_trials"]

    first = optimise(owner, agent, dataset, folds=1, space=SPACE, end="2024-03-31")
    owner.api.delete(f"/api/optimisations/{first['id']}")
    owner.patch(f"/api/agent-studio/{agent['id']}", {"code": RIDER + "#"})
    owner.backtest(agent, dataset, params={"idle": 9}, end="2024-01-31")
    fork = owner.create(f"/api/agent-studio/{agent['id']}/fork")
    owner.api.delete(f"/api/agent-studio/{agent['id']}")
    assert counted(fork, start="2024-04-01") == 1
    assert counted(fork) == 6 + 1 + 1
    assert counted(owner.agent(RIDER)) == 1


def test_a_search_that_failed_is_not_undone_by_retesting_its_winner(owner):
    agent, dataset = owner.agent(LATE_BLOOMER), owner.upload(as_csv(waves(300))).json()
    path = f"/api/agent-studio/{agent['id']}"

    def failed(**body):
        report = optimise(owner, agent, dataset, folds=1, **body)["report"]
        return [each["check"] for each in report["reasons"] if not each["passed"]]

    owner.patch(path, {"params": {"late": True}})
    assert "walk_forward" in failed(space={"late": None}, end="2024-08-31")
    assert "unseen" not in failed(train_share=0.85)
    assert failed() == failed(space={"idle": [5, 6]}) == ["unseen"]
    owner.backtest(agent, dataset, params={"idle": 7})
    owner.patch(path, {"params": {"late": True, "idle": 7}})
    owner.patch(f"{path}/evolution", {"hypotheses": 1, "folds": 1})
    assert evolve(owner, path)["candidates"][0]["passed"]
    assert owner.get(f"{path}/readiness")["steps"] == ["backtested"]


def test_an_optuna_search_makes_its_trials_in_rounds(owner, rider):
    space = {"follow": None, "idle": "1:9:1"}
    done = optimise(owner, *rider, space=space, method="optuna", trials=12, folds=1)
    tried = owner.get(f"/api/optimisations/{done['id']}/trials")["results"]
    assert len({str(each["params"]) for each in tried}) == done["report"]["trials"] == 12


def test_bad_choices_and_failures_name_their_cause(owner, rider):
    for field, value in [
        ("space", {"idle": "0:5:1"}),
        ("space", {"a": "1:100:1", "b": "1:100:1"}),
        ("space", {"a": ["\0"]}),
        ("method", "best"),
        ("folds", 40),
        ("workers", 0),
    ]:
        assert list(start(owner, rider, **{field: value}).json()) == [field]
    broken = owner.agent(RIDER.replace("return", "return 1 / 0 and"))
    assert "Every trial failed" in optimise(owner, broken, rider[1])["error"]
    started = start(owner, rider).json()
    owner.api.delete(f"/api/datasets/{rider[1]['id']}")
    assert "has been deleted" in work_on_optimisation(owner, started)["error"]


def test_a_bare_name_is_searched_around_its_default(owner):
    agent, dataset = owner.agent(LATE_BLOOMER), owner.upload(as_csv(waves(100))).json()
    started = start(owner, (agent, dataset), space={"idle": None}).json()
    assert work_on_optimisation(owner, started)["report"]["trials"] == len(range(1, 13))
