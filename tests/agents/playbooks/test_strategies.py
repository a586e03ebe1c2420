"""Writing strategies: their outline, config, versions and files."""

import io

import pytest

from accounts.errors import Invalid
from agents.playbooks import files
from agents.playbooks.config import merged
from agents.playbooks.sections import BASIC, outline, require_sections, trades
from tests.playbooks import LIMITED, TRADING, WATCHING, Player
from tests.trading import open_account


def upload(player, content):
    file = io.BytesIO(content)
    file.name = "strategy.md"
    return player.person.api.post(f"{player.path}/strategy-files", {"file": file})


@pytest.mark.parametrize(
    ("instructions", "missing"),
    [
        ("Buy low.", "Objective, Analysis, Decision logic."),
        (outline(BASIC), "Objective, Analysis, Decision logic."),
        (WATCHING.replace("## Analysis", "```\n## Analysis\n```"), ": Analysis."),
        (f"{WATCHING}## Executor config\nA grid.", "Parameter inference, Risk rules, Error"),
        (f"{WATCHING}Then call place_order.", "Executor config, Parameter inference"),
    ],
)
def test_missing_sections_are_named(instructions, missing):
    with pytest.raises(Invalid, match=missing):
        require_sections(instructions)


@pytest.mark.parametrize("form", ["# {}\nx", "**{}**: x", "{}: x", "### 1. {} (short)\nx"])
def test_headings_take_the_usual_forms(form):
    text = "\n".join(form.format(title.upper()) for title in BASIC)
    require_sections(text)
    assert (trades(text), trades(TRADING)) == (False, True)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"frequency": 5}, "'frequency' is not a key of config"),
        ({"risk_limits": {"max_loss": 5}}, "'max_loss' is not a key of risk_limits"),
        ({"execution_mode": "live"}, "execution_mode"),
        ({"frequency_sec": 0}, "frequency_sec"),
        ({"max_ticks": True}, "max_ticks"),
        ({"server_name": "prod"}, "server_name must be empty"),
        ({"risk_limits": {"max_drawdown_pct": 9, "shutdown_drawdown_pct": 5}}, "pauses first"),
        ([], "JSON object"),
    ],
)
def test_a_bad_config_is_refused_by_name(config, words):
    with pytest.raises(Invalid, match=words):
        merged({}, config)


def test_overrides_merge_and_a_null_removes():
    stored = {"max_ticks": 3, "risk_limits": {"max_open_executors": 2, "max_drawdown_pct": 5}}
    changes = {"max_ticks": None, "server_name": "", "risk_limits": {"max_open_executors": 1}}
    assert merged(stored, changes) == {
        "risk_limits": {"max_open_executors": 1, "max_drawdown_pct": 5}
    }


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"## Objective", "Begin it with front matter"),
        (b"---\nname: [\n---\n", "not YAML"),
        (b"---\nname: \xe9\n---\n", "UTF-8"),
        (b"---\nname: 7\n---\n", "name must be text"),
        (b"---\na: &a [1]\nb: *a\n---\n", "no aliases"),
        (b"---\nname: x\ncolour: red\n---\n", "'colour'"),
    ],
)
def test_a_bad_file_says_why(content, words):
    with pytest.raises(Invalid, match=words):
        files.parsed(content)


def test_each_change_is_a_version_and_the_id_stays(owner):
    player = Player(owner, name="Grid Trader")
    key = player.write(name="BTC/USDT grid", **LIMITED)
    assert (key, player.write(name="BTC/USDT grid")) == ("grid-trader.btc-usdt-grid", f"{key}-2")
    assert Player(owner, name="Grid Trader").write() == "grid-trader-2.grid"
    path = f"{player.path}/strategies/{key}"

    changed = owner.patch(path, {"name": "Wide", "config": {"max_ticks": 2}}).json()
    assert (changed["id"], changed["version"]) == (key, 2)
    assert changed["config"] == {"max_ticks": 2, **LIMITED}
    assert owner.patch(path, {"name": "Wide"}).json()["version"] == 2
    assert owner.patch(path, {"name": "Late", "base_version": 1}).status_code == 409
    assert owner.patch(path, {"instructions": "Buy."}).status_code == 400
    versions = owner.get(f"{path}/versions")["results"]
    assert [each["name"] for each in versions] == ["BTC/USDT grid", "Wide"]
    assert owner.api.delete(path).status_code == 204
    assert owner.api.get(path).status_code == 404
    coder = f"/api/agent-studio/{owner.agent()['id']}/strategies"
    assert owner.post(coder, {"name": "x", "instructions": WATCHING}).status_code == 409


def test_a_running_strategy_is_stopped_before_it_changes(owner, model):
    player = Player(owner)
    path = f"{player.path}/strategies/{player.write(WATCHING)}"
    player.do("start", {"strategy": "grid"})
    assert owner.patch(path, {"name": "New"}).status_code == 409
    assert owner.api.delete(path).status_code == 409
    player.do("stop")
    assert owner.api.delete(path).status_code == 204
    assert player.journal("run:1")["strategy"] == "sage.grid"
    assert owner.api.delete(player.path).status_code == 204


def test_a_file_survives_export_and_import(owner, model):
    player = Player(owner)
    key = player.write(f"{TRADING}---\nÉtude", "Grid: no. 1", "Two\n---\nlines", **LIMITED)
    exported = owner.api.get(f"{player.path}/strategies/{key}/strategy.md").content
    copy, original = upload(player, exported).json(), owner.get(f"{player.path}/strategies/{key}")
    for field in ("name", "description", "instructions", "config"):
        assert copy[field] == original[field]

    foreign = "---\nname: Old\nagent_key: {}\ndefault_config:\n  server_name: ''\n---\n" + WATCHING
    assert upload(player, foreign.format("null").encode()).json()["config"] == {}
    for key in ("claude-code", "copilot"):
        refusal = upload(player, foreign.format(key).encode())
        assert (refusal.status_code, b"unrestricted" in refusal.content) == (400, True)
    assert b"has no model" in upload(player, foreign.format("gpt-0").encode()).content


def test_a_connector_names_one_of_the_agents_accounts(owner, model):
    first, second = (open_account(owner, name=name) for name in ("First", "Second"))
    player = Player(owner, account=first)
    key = player.write(WATCHING)
    assert b"no account of this agent" in player.launch(key, connector_name="Second").content
    owner.patch(player.path, {"accounts": [player.account["id"], second["id"]]})
    assert b"choose one account" in player.launch(key).content
    assert b"fits several" in player.launch(key, connector_name="paper").content
    assert player.launch(key, connector_name="second").status_code == 200
    assert player.journal("run:1")["account"] == second["id"]
