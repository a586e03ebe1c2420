import pytest

from agents.starters import STARTERS
from tests.cast import BUYER

AGENTS = "/api/agent-studio"


def test_a_template_is_a_draft_until_it_is_saved_and_each_change_is_a_version(owner):
    agent = owner.create(AGENTS, {"name": "A", "template": "breakout"})
    path = f"{AGENTS}/{agent['id']}"
    assert (agent["status"], agent["code"]) == ("draft", STARTERS["breakout"].code)

    steps = [{"name": "B"}, {"code": agent["code"]}, {"code": BUYER}, {"code": BUYER}]
    replies = [owner.patch(path, step).json() for step in steps]
    assert [(each["status"], each["version"]) for each in replies] == [
        ("draft", 1),
        ("ready", 1),
        ("ready", 2),
        ("ready", 2),
    ]


def test_code_that_does_not_parse_is_kept_and_marked(owner):
    agent = owner.agent("x = 1\nclass Agent(:")
    assert (agent["status"], agent["code"]) == ("error", "x = 1\nclass Agent(:")
    assert "line 2" in agent["error_log"]
    fixed = owner.patch(f"{AGENTS}/{agent['id']}", {"code": BUYER}).json()
    assert (fixed["status"], fixed["error_log"]) == ("ready", "")


def test_saving_over_a_later_version_is_a_conflict(owner):
    path = f"{AGENTS}/{owner.agent()['id']}"
    assert owner.patch(path, {"code": BUYER + "#", "base_version": 1}).status_code == 200
    assert owner.patch(path, {"code": BUYER + "##", "base_version": 1}).status_code == 409
    assert owner.get(path)["code"] == BUYER + "#"


def test_null_returns_a_setting_to_its_default(owner):
    agent = owner.agent(fee=0, capital=500)
    changed = owner.patch(f"{AGENTS}/{agent['id']}", {"fee": None}).json()
    assert (agent["fee"], changed["fee"], changed["capital"]) == (0, 0.001, 500)


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"name": ""}, "name"),
        ({"name": "x" * 101}, "name"),
        ({"name": "two\nlines"}, "name"),
        ({"code": "\0"}, "code"),
        ({"code": "#" * 200_001}, "code"),
        ({"template": "blank"}, "code"),
        ({"kind": "oracle"}, "kind"),
        ({"params": [1]}, "params"),
        ({"params": {"a": ["\0"]}}, "params"),
        ({"fee": 5}, "fee"),
        ({"fee": True}, "fee"),
        ({"capital": "NaN"}, "capital"),
        ({"slipage_bps": 0}, "slipage_bps"),
    ],
)
def test_bad_input_names_its_field(owner, change, field):
    response = owner.post(AGENTS, {"name": "A", "code": BUYER, **change})
    assert (response.status_code, list(response.json())) == (400, [field])


@pytest.mark.parametrize("body", ["[]", "null", "{", "[" * 100_000, '{"fee": NaN}'])
def test_a_body_that_is_no_json_object_is_refused(owner, body):
    assert owner.api.post(AGENTS, body, "application/json").status_code == 400


def test_lists_come_in_pages(owner):
    for name in "ABC":
        owner.agent(name=name)
    first = owner.get(f"{AGENTS}?limit=2")
    second = owner.get(first["next"])
    assert [each["name"] for each in first["results"] + second["results"]] == ["C", "B", "A"]
    assert (list(second), second["next"]) == (["results", "next"], None)


def test_deleting_an_agent_deletes_its_backtests(owner):
    backtest = owner.backtest()
    assert owner.api.delete(f"{AGENTS}/{backtest['agent']}").status_code == 204
    assert owner.get("/api/backtests")["results"] == []
