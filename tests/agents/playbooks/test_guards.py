"""A model that oversteps changes nothing."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from django.db import connection
from django.utils import timezone

from agents.llm.budgets import Payer
from agents.llm.catalogue import model_for
from agents.models import Agent
from agents.tools.catalogue import tools_for
from agents.tools.loop import converse
from agents.tools.tool import ToolContext
from tests.furnished import contents
from tests.model_server import call, steps
from tests.playbooks import BILLING, LIMITED, TRADING, WATCHING, Player, calls_of, results_of

BUY = call("place_order", symbol="X", action="buy", quantity=1)


def chat(player, model, *calls, **options):
    """Each call's outcome and result."""
    owner = player.person
    with owner.scope():
        agent = Agent.objects.get(pk=player.id)
    actor = replace(owner.actor, scopes=frozenset({"read", "trade"}))
    occasion = SimpleNamespace(check_in=lambda: None)
    context = ToolContext(actor, agent, occasion, timezone.now(), setting="chat", **options)
    model.script = steps(list(calls), "Done.")
    payer, chosen = Payer(owner.workspace_id, agent.id, "chat"), model_for(owner.workspace_id)
    said = converse(context, payer, chosen, "", "Go.", tools_for(context))
    return [(each.outcome, each.result) for each in said.calls]


def state(database, owner):
    return contents(database, owner.workspace_id) | dict.fromkeys(BILLING)


def test_an_agent_writes_its_own_strategy_and_can_only_propose_to_run_it(owner, model):
    player, own = Player(owner), {"strategy_id": "sage.grid"}
    said = chat(
        player,
        model,
        call("create_strategy", name="Grid", instructions="Buy low."),
        call("create_strategy", name="Grid", instructions=TRADING),
        call("update_strategy", **own, config=LIMITED),
        call("list_strategies", **own),
        call("dry_run_strategy", **own, config={"execution_mode": "loop"}),
    )
    assert [outcome for outcome, _ in said] == ["invalid", *["done"] * 4]
    assert "Decision logic" in said[0][1]
    model.script = steps("Calm.")
    player.hold_dry_run()
    read, proposed = chat(
        player,
        model,
        call("read_journal", section="run:1"),
        call("propose_going_live", **own, reason="It works."),
    )
    assert "Calm." in read[1]
    assert "a person has read a dry run of version 2" in proposed[1]
    path = f"{player.path}/strategies/sage.grid"
    assert (player.status, owner.get(path)["proposal"]["reason"]) == ("ready", "It works.")
    assert [each["by_agent"] for each in owner.get(f"{path}/versions")["results"]] == [True, True]
    chat(player, model, call("delete_strategy", **own))
    assert owner.api.get(path).status_code == 404


def test_another_agents_strategy_is_out_of_reach(database, owner, outsider, model):
    player = Player(owner)
    theirs = [Player(owner, name="Rival").write(), Player(outsider, name="Far").write()]
    before = state(database, owner), state(database, outsider)
    for key in (*theirs, "grid"):
        said = chat(
            player,
            model,
            call("list_strategies", strategy_id=key),
            call("update_strategy", strategy_id=key, name="Mine"),
            call("delete_strategy", strategy_id=key),
            call("dry_run_strategy", strategy_id=key),
            call("propose_going_live", strategy_id=key, reason="Trust me."),
        )
        assert set(said) == {("refused", f"This agent has no strategy {key!r}.")}
    planted = call("create_strategy", name="x", instructions=WATCHING, agent_id="rival")
    assert chat(player, model, planted)[0][0] == "invalid"
    assert (state(database, owner), state(database, outsider)) == before
    assert player.launch(theirs[0]).status_code == 404


def test_a_chat_places_no_order_and_a_dry_one_writes_nothing(database, owner, model):
    player = Player(owner)
    key, before = player.write(), state(database, owner)
    assert chat(player, model, BUY)[0][0] == "refused"
    changes = (
        call("create_strategy", name="x", instructions=WATCHING),
        call("delete_strategy", strategy_id=key),
        call("write_journal", kind="learning", text="x"),
    )
    assert all("Nothing was changed" in r for _, r in chat(player, model, *changes, dry_run=True))
    assert state(database, owner) == before


@pytest.mark.parametrize(
    ("instructions", "allowed"), [(WATCHING, None), (TRADING, ["read_journal"])]
)
def test_a_forbidden_tool_does_nothing(owner, model, instructions, allowed):
    model.script = steps([BUY, call("create_strategy", name="x", instructions=WATCHING)], "Done.")
    player = Player(owner)
    with owner.scope():
        Agent.objects.update(tools=allowed)
    tick = player.go_live(player.write(instructions, **LIMITED)).play().last_tick
    assert [each["outcome"] for each in calls_of(tick)] == ["refused", "refused"]
    assert (player.list("decisions"), player.list("orders")) == ([], [])
    assert len(owner.get(f"{player.path}/strategies")["results"]) == 1


@pytest.mark.parametrize(
    ("config", "envelope", "limit"),
    [
        (LIMITED, {}, "max_position_size_quote (playbook)"),
        ({"total_amount_quote": 500, **LIMITED}, {}, "total_amount_quote (playbook)"),
        (
            {"risk_limits": {"max_position_size_quote": 1e6}},
            {"max_position_size": 2_000},
            "(agent)",
        ),
    ],
)
def test_an_order_past_a_limit_is_refused_whole(owner, model, config, envelope, limit):
    # Each is 2,100 at a price of 100.
    sizes = ({"quantity": 21}, {"amount": 2_100}, {"quantity": 21, "kind": "limit", "price": 99})
    model.script = steps([call("place_order", symbol="X", action="buy", **s) for s in sizes], "Oh.")
    player = Player(owner, limits=envelope)
    results = results_of(player.go_live(player.write(**config)).play(2).last_tick)
    assert [(each["verdict"], limit in each["reason"]) for each in results] == [
        ("refused", True)
    ] * 3
    assert (player.list("orders"), player.standing["equity"]) == ([], 10_000)
    player.verify()


def test_a_bad_order_names_its_field(owner, model):
    cases = {
        "symbol": {"symbol": "MOON", "quantity": 1},
        "quantity": {"quantity": 1, "amount": 100},
        "price": {"quantity": 1, "kind": "limit"},
        "amount": {"action": "sell", "amount": 5},
        "kind": {"action": "sell", "kind": "limit"},
        "stop_loss": {"action": "move_levels"},
    }
    calls = [call("place_order", **{"symbol": "X", "action": "buy"} | c) for c in cases.values()]
    model.script = steps(calls, "Oh.")
    player = Player(owner)
    results = results_of(player.go_live(player.write(**LIMITED)).play().last_tick)
    assert [each.removeprefix("Bad call. ").partition(":")[0] for each in results] == list(cases)
    assert player.list("decisions") == []


@pytest.mark.parametrize("verb", ["stop", "kill"])
def test_no_order_follows_a_stop_that_came_while_the_model_thought(owner, model, verb):
    model.script = steps("Nothing to do.")
    player = Player(owner)
    player.go_live(player.write(**LIMITED))

    def late(request):
        player.do(verb)
        connection.close()
        return BUY

    model.script = steps(late, "Done.")
    assert (player.play().last_tick["status"], player.list("decisions")) == ("interrupted", [])
