import pytest

from risk.core.loosening import loosened
from tests.trading import Trader

RULE = "/api/workspace/second-person"
DRAWDOWN = {"metric": "max_drawdown", "at_most": 0.1, "hard": True}
BEFORE = {"max_leverage": 1, "allowed_symbols": ["A", "B"], "max_quantity": {"A": 5}}


@pytest.mark.parametrize(
    ("envelope", "goals", "count"),
    [
        (BEFORE, [DRAWDOWN], 0),
        (
            BEFORE | {"max_leverage": 0.5, "allowed_symbols": ["A"], "max_position_size": 1},
            [DRAWDOWN],
            0,
        ),
        (BEFORE, [DRAWDOWN | {"at_most": 0.05}], 0),
        (BEFORE | {"max_leverage": 1.1}, [DRAWDOWN], 1),
        (BEFORE | {"allowed_symbols": ["C"]}, [DRAWDOWN], 1),
        (BEFORE | {"max_quantity": {"B": 1}}, [DRAWDOWN], 1),
        (BEFORE, [DRAWDOWN | {"at_most": 0.2}], 1),
        (BEFORE, [DRAWDOWN | {"hard": False}], 1),
        ({}, [], 4),
    ],
)
def test_what_counts_as_loosening(envelope, goals, count):
    before = {"envelope": BEFORE, "goals": [DRAWDOWN]}
    assert len(loosened(before, {"envelope": envelope, "goals": goals})) == count


def put(person, path, body):
    return person.api.put(path, body, "application/json").json()


def waiting(person):
    return [
        f"/api/limit-changes/{each['id']}" for each in person.get("/api/limit-changes")["results"]
    ]


@pytest.fixture
def officer(owner):
    officer = owner.invite("officer@example.com", "risk_officer")
    assert put(officer, RULE, {"required": True}) == {"required": True}
    return officer


def test_an_agents_looser_limit_waits_for_someone_else_and_a_tighter_one_does_not(owner, officer):
    trader = Trader(owner, "buy", "buy").start()
    owner.patch(trader.path, {"envelope": {"max_position_size": 100}})
    held = owner.patch(trader.path, {"envelope": {"max_position_size": 20_000}}).json()
    assert held["envelope"]["max_position_size"] == 100
    assert "max_position_size goes from 100 to 20,000" in held["waiting_change"]
    trader.play()

    (change,) = waiting(owner)
    assert owner.post(f"{change}/approve").status_code == 403
    assert officer.post(f"{change}/approve").status_code == 204
    assert trader.play().list("decisions", "verdict") == ["refused", "cleared"]
    assert officer.post(f"{change}/approve").status_code == 404


def test_a_later_change_withdraws_the_one_that_was_waiting(owner, officer):
    path = "/api/workspace/envelope"
    for most in (2, 3, 1):
        put(owner, path, {"envelope": {"max_leverage": most}})
    assert (waiting(owner), owner.get(path)["envelope"]) == ([], {"max_leverage": 1})

    assert put(owner, path, {"envelope": {}})["waiting_change"]
    officer.web.post(waiting(owner)[0].removeprefix("/api") + "/approve")
    assert owner.get(path)["envelope"] == {}


def test_dropping_the_rule_needs_a_second_person_too(owner, officer):
    assert put(officer, RULE, {"required": False}) == {"required": True}
    owner.post(f"{waiting(owner)[0]}/reject")
    assert owner.get(RULE) == {"required": True}
    put(officer, RULE, {"required": False})
    owner.post(f"{waiting(owner)[0]}/approve")
    assert owner.get(RULE) == {"required": False}
