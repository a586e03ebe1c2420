from tests.executors import GRID
from tests.furnished import contents
from tests.model_server import call, steps
from tests.playbooks import BILLING, Player, results_of
from tests.prices import bars

ROOMY = {"risk_limits": {"max_position_size_quote": 5_000}}
DIP = bars(99, (99, 99, 94, 94), 100, 100, 111, 111, 111)


def grid(tool="manage_executors", kind="grid", **changes):
    return call(tool, action="create", kind=kind, config={"symbol": "X", **GRID, **changes})


def test_a_dry_run_has_the_gate_judge_an_executor_and_creates_none(database, owner, model):
    model.script = steps([grid(), grid(), call("manage_executors", action="list")], "Done.")
    player = Player(owner)
    key, before = player.write(**ROOMY), contents(database, owner.workspace_id)
    first, second, listed = results_of(player.dry_run(key)["ticks"][0])
    assert (first["status"], second["status"]) == ("active", "refused")
    assert [each["number"] for each in listed["unfinished"]] == [1]
    after = contents(database, owner.workspace_id)
    changed = {table for table in before if before[table] != after[table]}
    assert changed == {"agents_session", "agents_tick", "accounts_auditentry", *BILLING}


def test_a_dry_run_beside_a_running_agent_sees_its_executors_at_work(owner, model):
    model.script = steps(grid(), "Done.")
    player = Player(owner)
    key = player.write(**ROOMY)
    [tick] = player.go_live(key).play(1).dry_run(key)["ticks"]
    assert (tick["risk"]["executors"], results_of(tick)[0]["status"]) == (
        ["Grid 1 in X"],
        "refused",
    )


def test_stopping_and_starting_forgives_no_drawdown(owner, model):
    model.script = steps(call("place_order", symbol="X", action="buy", quantity=19), "Done.")
    player = Player(owner, series=bars(100, 100, 96, 92, 92, 92))
    limits = ROOMY["risk_limits"] | {"shutdown_drawdown_pct": 5}
    key = player.write(total_amount_quote=2_000, risk_limits=limits)
    player.go_live(key).play(3).do("stop")  # 76 of 2,000 is lost, and 152 after the next bar.
    player.launch(key)
    assert "the drawdown is 7.60%" in player.play(1).journal("run:2")["ending"]


def test_a_single_run_lasts_until_its_executor_has_finished_without_the_model(owner, model):
    model.script = steps(grid(), "Started.")
    player = Player(owner, series=DIP)
    player.go_live(player.write(**ROOMY), execution_mode="run_once").play(1)
    asked = len(model.requests)
    assert player.play(3).status == "running"
    assert (player.play(1).status, len(model.requests)) == ("stopped", asked)
    assert player.list("trades", "pnl") == [9 * (100 - 95)]


def test_a_bad_config_can_be_corrected_once_and_the_playbooks_limits_bind(owner, model):
    model.script = steps("Nothing.")
    player = Player(owner, series=DIP)
    player.go_live(player.write(risk_limits={"max_position_size_quote": 2_000}))
    model.script = steps(grid(levels=0), grid(), grid(stop_loss=95), grid(), "Gave up.")
    bad, large, worse, closed = results_of(player.play(1).last_tick)
    assert ("levels" in bad, "correct it once" in bad, "now closed" in worse) == (True,) * 3
    assert (large["status"], "max_position_size_quote" in large["reason"]) == ("refused", True)
    assert "Nothing was done" in closed
    assert player.list("orders") == []


def test_max_open_executors_binds_controllers_too(owner, model):
    model.script = steps("Nothing.")
    player = Player(owner, series=DIP)
    player.go_live(player.write(risk_limits=ROOMY["risk_limits"] | {"max_open_executors": 0}))
    [strike] = player.ticks_with(model, grid("manage_controllers", "grid_strike"))
    assert (strike["status"], "max_open_executors" in strike["reason"]) == ("refused", True)


def test_a_tick_stops_only_its_own_executors(owner, model):
    model.script = steps("Nothing.")
    first, second = (Player(owner, name=name) for name in "AB")
    for player in (first, second):
        player.go_live(player.write(**ROOMY))
    stop = call("manage_executors", action="stop", number=1)
    first.ticks_with(model, grid())
    assert second.ticks_with(model, stop) == ["You have no executor 1 on this account."]
    assert first.ticks_with(model, stop)[0]["status"] == "stopped"
    assert set(first.list("orders", "status")) == {"cancelled"}
