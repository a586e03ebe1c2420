"""Executors under the gate, a kill and a crash."""

import jsonschema
import pytest

from risk.core.executors.kinds import KINDS
from risk.executors import running as stepping
from tests.executors import GRID, POSITION, Working, plan, running


def test_the_whole_commitment_counts_from_the_start(owner):
    trader = running(owner, 99, limits={"max_open_exposure": 3_419})
    refusal = owner.post("/api/executors", plan(trader, "grid", **GRID, max_open_orders=1))
    assert (refusal.status_code, b"max_open_exposure" in refusal.content) == (409, True)
    assert trader.list("orders") == []


def test_each_child_order_passes_the_gate(owner):
    trader = running(owner, 109, limits={"max_orders_per_hour": 2})
    grid = Working(trader, "grid", **GRID)
    assert grid.resting == [100, 105]
    assert "max_orders_per_hour" in grid["reason"]
    assert trader.list("decisions", "verdict") == ["cleared", "cleared", "cleared", "refused"]


def test_under_approval_nothing_is_sent_until_a_person_approves_the_plan(owner):
    trader = running(owner, 99, autonomy="approval")
    grid = Working(trader, "grid", **GRID).after(1)
    assert (grid["status"], trader.list("orders")) == ("pending", [])
    trader.do(f"decisions/{grid['decision']}/approve")
    assert (grid["status"], grid.resting) == ("active", [90, 95])


def test_an_advisory_agents_executor_is_only_recorded(owner):
    trader = running(owner, 99, autonomy="advisory")
    grid = Working(trader, "grid", **GRID).after(1)
    assert (grid["status"], trader.list("orders")) == ("proposed", [])


@pytest.mark.parametrize("verb", ["kill", "stop"])
def test_it_ends_with_its_agent_and_its_position_keeps_the_stop(owner, verb):
    trader = running(owner, 99, (99, 99, 94, 94))
    grid = Working(trader, "grid", **GRID).after(1)
    trader.do(verb)
    assert (grid["status"], grid.resting, grid["reserved"]) == ("stopped", [], 0)
    assert trader.list("positions", "quantity", "stop_loss") == [(9, 80)]
    trader.verify()


def test_a_worker_that_dies_within_a_step_repeats_no_order(owner, monkeypatch):
    trader = running(owner, 100)
    spread = {"action": "buy", "slices": 2, "interval_sec": 1}
    twap = Working(trader, "twap", **POSITION, **spread)

    def die(*arguments):
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(stepping, "update", die)
        with pytest.raises(SystemExit):
            trader.play(1)
    assert twap.after(3).fills == [("buy", 5, 100), ("buy", 5, 100)]
    assert twap["status"] == "completed"
    trader.verify()


def test_each_kind_publishes_a_schema_and_a_bad_config_names_every_fault(owner):
    published = owner.get("/api/executor-schemas")
    assert published.keys() == KINDS.keys()
    for schema in published.values():
        jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema.validate({"symbol": "X", **GRID}, published["grid"])
    bad = plan(running(owner, 99), "grid", **GRID | {"levels": 0, "leverage": 5})
    assert not jsonschema.Draft202012Validator(published["grid"]).is_valid(bad["config"])
    refusal = owner.post("/api/executors", bad)
    assert (refusal.status_code, b"levels" in refusal.content) == (400, True)
    assert b"leverage" in refusal.content
