import pytest

from accounts.errors import Invalid
from agents.routines.example import EXAMPLE
from agents.routines.signature import parameters_of
from tests.model_server import call, steps
from tests.playbooks import WATCHING, Player, results_of
from tests.prices import bars
from tests.trading import as_csv

LAST = """def run(bars, market, times: float = 1):
    print("looked")
    return {"last": bars[-1]["close"] * times, "symbols": list(market)}
"""


def add(owner, code=LAST, name="last", **fields):
    return owner.create("/api/routines", {"name": name, "code": code, **fields})


def trial(owner, routine, series=None, **body):
    dataset = owner.upload(as_csv(series or bars(1, 2)), symbol="X").json()["id"]
    return owner.post(f"/api/routines/{routine['id']}/run", {"datasets": [dataset], **body})


def test_parameters_are_typed_by_their_annotations_or_defaults():
    code = "def run(bars, a: float = 2, b=3, *, c: Literal['x', 'y'] = 'y', d: bool = False): ..."
    found = [(each.kind, each.default, each.choices) for each in parameters_of(code).values()]
    assert found == [
        ("number", 2, None),
        ("integer", 3, None),
        ("text", "y", ["x", "y"]),
        ("boolean", False, None),
    ]


@pytest.mark.parametrize(
    "signature",
    [
        "",
        "bars, a",
        "bars, a: int = 1.5",
        "bars, a: list = []",
        "bars, a=f()",
        "bars, a=1e999",
        "(",
    ],
)
def test_a_signature_that_cannot_be_typed_is_refused(signature):
    with pytest.raises(Invalid):
        parameters_of(f"def run({signature}): ...")


def test_the_example_gives_three_ranges_on_each_side(owner):
    routine, series = add(owner, EXAMPLE), bars(*[(100, 101, 99, 100)] * 20)
    assert trial(owner, routine, series).json()["result"] == {"start_price": 94, "end_price": 106}
    for params in ({"period": 1.5}, {"perod": 2}):
        assert list(trial(owner, routine, params=params).json()) == ["params"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return 1 / 0", "ZeroDivisionError: division by zero (line 2)"),
        ("return [1]", "must return a dict, not list"),
        ("return {'a': 'x' * 20_000}", "over 12,000 characters"),
        ("import socket; socket.socket()", "PermissionError"),
    ],
)
def test_a_routine_that_fails_says_why(owner, body, cause):
    response = trial(owner, add(owner, f"def run(bars):\n    {body}"))
    assert response.status_code == 409
    assert cause in response.json()["detail"]
    assert "get_state" not in response.json()["detail"]


def test_a_tick_runs_the_workspaces_and_its_own_on_closed_bars(owner, model):
    player, other = Player(owner, series=bars(100, 101, 102, 103)), Player(owner, name="Other")
    add(owner)
    add(owner, name="theirs", agent=other.agent["id"])
    player.do("start", {"strategy": player.write(WATCHING)})
    ran, foreign = player.ticks_with(
        model,
        call("run_routine", name="last", params={"times": 2}),
        call("run_routine", name="theirs"),
    )
    assert ran == {"result": {"last": 200, "symbols": ["X"]}, "output": "looked\n"}
    assert "You have these routines: last." in foreign
    add(owner, "def run(bars):\n    return {'own': True}", agent=player.agent["id"])
    assert player.ticks_with(model, call("run_routine", name="last"))[0]["result"] == {"own": True}


def test_a_worker_saves_a_routine_only_once_it_has_run(owner, model):
    player = Player(owner)
    add(owner, name="by_hand")
    [given] = player.uses(model, call("write_routine", text="The last close."))

    def save(code, name="last"):
        return call("save_routine", name=name, description="The last close.", code=code)

    attempts = [save("def run("), save("def run(bars): 1 / 0"), save(LAST, "by_hand"), save(LAST)]
    model.script = steps(*attempts, "Call last.")
    *refused, saved = results_of(player.work_on(given["task"])["transcript"])
    for cause, told in zip(("SyntaxError", "ZeroDivision", "A person"), refused, strict=True):
        assert cause in told
    assert saved["test"]["result"]["last"] == 100
    listed = [(r["name"], r["agent"], r["by_agent"]) for r in owner.get("/api/routines")["results"]]
    assert listed == [("by_hand", None, False), ("last", player.agent["id"], True)]

    assert "no tool" in player.uses(model, save(LAST, "direct"))[0]
    model.script = steps("I saved it, honestly.")
    assert "No routine was saved" in player.ask(kind="routine")["error"]
