"""Dry runs, going live, loops and their limits."""

import pytest

from accounts.errors import Conflict
from agents.playbooks import actions
from agents.playbooks.proposals import propose_going_live
from tests.furnished import contents
from tests.model_server import SERVER_ERROR, call, steps
from tests.personas import by_schema, order, proposal
from tests.playbooks import BILLING, LIMITED, WATCHING, FeedPlayer, Player, results_of
from tests.prices import bars

JOURNAL = {"agents_session", "agents_tick", "accounts_auditentry", *BILLING}


def buy(**fields):
    return call("place_order", **{"symbol": "X", "action": "buy", **fields})


def test_a_dry_run_records_what_it_would_place_and_changes_nothing(database, owner, model):
    learn = call("write_journal", kind="learning", text="Flat.")
    model.script = steps([buy(quantity=15), buy(amount=900), learn], "Bought.")
    player = Player(owner)
    key = player.write(trading_context="Trade X.", **LIMITED)
    before = contents(database, owner.workspace_id)

    run = player.dry_run(key)

    after = contents(database, owner.workspace_id)
    assert {table for table in before if before[table] != after[table]} == JOURNAL
    [tick] = run["ticks"]
    first, second, note = tick["withheld"]
    assert (first["result"]["verdict"], first["result"]["quantity"]) == ("cleared", 15)
    assert second["result"]["verdict"] == "held"
    assert note["arguments"]["text"] == "Flat."
    assert ("Trade X." in tick["system"], "X.price = 100" in tick["prompt"]) == (True, True)
    assert (tick["risk"]["equity"], tick["text"], tick["cost"] > 0) == (10_000, "Bought.", True)
    assert player.journal("run:1") == run
    assert player.journal("runs")["sessions"] == []


def test_a_dry_run_of_the_default_playbook_changes_nothing_either(owner, model):
    model.script = by_schema(proposal(order(size=0.1)))
    player = Player(owner)
    [withheld] = player.dry_run(None)["ticks"][0]["withheld"]
    assert (withheld["result"]["verdict"], withheld["result"]["quantity"]) == ("cleared", 10)
    assert (player.list("decisions"), player.status) == ([], "ready")
    assert player.start(2).journal("run:1")["tick_count"] == 2


def test_trading_for_real_needs_limits_and_a_dry_run_that_a_person_read(owner, viewer, model):
    model.script = steps(SERVER_ERROR)
    player = Player(owner)
    key = player.write()
    refusal = player.launch(key, execution_mode="run_once")
    assert (refusal.status_code, b"risk_limits" in refusal.content) == (409, True)
    assert player.dry_run(key)["status"] == "failed"
    model.script = steps("Nothing to do.")
    player.launch(key, execution_mode="dry_run")
    address = f"{player.path}/journal?section={player.hold_dry_run()}"
    for client in (viewer.api, owner.api_with(["read", "trade"])):
        assert client.get(address).status_code == 200
    player.journal("summary")
    assert b"a person has read a dry run" in player.launch(key, **LIMITED).content

    owner.get(address)
    assert player.launch(key).status_code == 409
    assert player.launch(key, **LIMITED).status_code == 200
    player.do("stop")
    owner.patch(f"{player.path}/strategies/{key}", {"config": LIMITED})
    assert b"dry run of version 2" in player.launch(key).content


def test_only_a_person_loosens_a_limit_or_confirms_a_proposal(owner, model):
    model.script = steps("Nothing to do.")
    player = Player(owner)
    key, looser = player.write(**LIMITED), {"risk_limits": {"max_position_size_quote": 2_001}}
    path = f"{player.path}/strategies/{key}"
    stale = owner.do(propose_going_live, player.id, key, "Ready.", {}).proposal["id"]
    assert owner.post(f"{path}/confirm", {"proposal": stale}).status_code == 409
    player.dry_run(key)
    with pytest.raises(Conflict, match="Only a person may loosen max_position_size_quote"):
        owner.do(actions.start, player.id, key, looser)

    body = {"proposal": owner.do(propose_going_live, player.id, key, "", looser).proposal["id"]}
    assert owner.post(f"{path}/confirm", {"proposal": stale}).status_code == 409
    unable = owner.api_with(["read", "trade"])
    assert unable.post(f"{path}/confirm", body, "application/json").status_code == 403
    assert player.status == "ready"
    assert owner.create(f"{path}/confirm", body)["status"] == "running"
    assert player.journal("run:1")["config"] == {"execution_mode": "loop", **looser}
    assert owner.get(path)["proposal"] is None


def test_a_loop_follows_the_accounts_clock_and_remembers_by_its_journal(owner, model):
    notes = [call("write_journal", kind=kind, text=f"A {kind}.") for kind in ("note", "learning")]
    model.script = steps(notes, "All quiet.")
    player = Player(owner)
    player.launch(player.write(WATCHING, frequency_sec=2 * 86_400), max_ticks=2)

    assert (player.play(2).status, player.play().status) == ("running", "stopped")

    run = player.journal("run:1")
    first, second = run["ticks"]
    assert (first["time"][8:10], second["time"][8:10]) == ("01", "03")
    for words in ("A note.", "A learning.", "All quiet."):
        assert (words in first["prompt"], words in second["prompt"]) == (False, True)
    assert "place_order" not in second["tools"]
    assert run["ending"] == "It finished its 2 ticks"
    [learning] = player.journal("learnings")["learnings"]
    assert owner.api.delete(f"{player.path}/journal/learnings/{learning['id']}").status_code == 204
    assert player.journal("summary")["learnings"] == 0
    for section, status in (("run:2", 404), ("run:x", 400)):
        assert owner.api.get(f"{player.path}/journal?section={section}").status_code == status


def test_a_single_run_is_an_experiment_and_sees_its_order_filled(owner, model):
    model.script = steps(buy(quantity=7, stop_loss=90, reason="Cheap."), "Bought.")
    player = Player(owner)
    player.go_live(player.write(**LIMITED), execution_mode="run_once").play(3)
    assert player.list("positions", "quantity", "stop_loss") == [(7, 90)]
    assert (player.status, player.journal("run:1")["section"]) == ("stopped", "experiment:2")
    assert player.last_tick["decisions"][0]["verdict"] == "cleared"
    player.verify()


def test_orders_rest_are_cancelled_and_close(owner, model):
    model.script = steps("Nothing to do.")
    player = Player(owner)
    player.go_live(player.write(**LIMITED))
    for asked in (
        lambda: buy(quantity=5, kind="limit", price=90),
        lambda: call("cancel_order", client_id=results_of(player.last_tick)[0]["client_id"]),
        lambda: buy(amount=1_000),
        lambda: buy(action="move_levels", stop_loss=95),
        lambda: buy(action="sell", quantity=4),
    ):
        model.script = steps(asked(), "Done.")
        player.play()
    model.script = steps("Nothing to do.")
    assert player.play().list("positions", "quantity", "stop_loss") == [(6, 95)]
    assert "cancelled" in player.list("orders", "status")
    player.verify()


def test_a_drawdown_pauses_and_a_deeper_one_winds_down(owner, model):
    model.script = steps(buy(quantity=10), "Bought.")
    player = Player(owner, series=bars(100, 100, 96, 95, 91, 89, 89, 89, 89))
    limits = {"max_drawdown_pct": 5, "shutdown_drawdown_pct": 10, **LIMITED["risk_limits"]}
    player.go_live(player.write(total_amount_quote=1_000, risk_limits=limits)).play(3)
    # Ten units lose 40, 50, 90 and 110 of the 1,000 that it was given.
    assert player.last_tick["risk"]["drawdown_pct"] == 4
    run = player.play(2).journal("run:1")
    assert (run["status"], run["tick_count"]) == ("paused", 3)
    assert "max_drawdown_pct" in player.standing["breaker"]
    assert "shutdown_drawdown_pct" in player.play().journal("run:1")["ending"]
    assert (player.status, player.list("trades", "pnl")) == ("stopped", [-110])
    player.verify()


def test_resetting_the_breaker_resumes_a_paused_session(owner, model):
    model.script = steps(buy(quantity=10), "Bought.")
    player = Player(owner, series=bars(100, 100, *[90] * 5))
    limits = {"max_drawdown_pct": 1, **LIMITED["risk_limits"]}
    assert player.go_live(player.write(risk_limits=limits)).play(3).last_tick["number"] == 2
    player.do("reset-breaker")
    assert (player.play().last_tick["number"], player.standing["breaker"]) == (3, "")


def test_on_current_prices_it_ticks_at_its_frequency(owner, model, clock, exchange):
    model.script = steps(buy(symbol="BTC/USDT", quantity=2), "Bought.")
    player = FeedPlayer(owner, clock, interval="1m")
    player.go_live(player.write(frequency_sec=120, **LIMITED)).work().play(3)
    assert player.journal("run:1")["tick_count"] == 2
    assert player.list("positions", "quantity") == [2]
    player.verify()
