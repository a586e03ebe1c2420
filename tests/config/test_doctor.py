"""`doctor`, against the tests' own servers and stand-ins on loopback."""

import json
import socket
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from agents.llm.actions import add_model
from agents.sandbox import isolation
from config.doctor import host, outside, servers
from config.doctor.command import examine
from config.home import Home
from config.launcher.database_roles import SUPERUSER, connect
from tests.brokers.desks import desk_at
from tests.brokers.standins.alpaca import AlpacaStandIn
from tests.brokers.standins.ibkr import IbkrStandIn
from tests.linked import standing_in
from tests.model_server import API_KEY, BAD_KEY, ModelServer, in_turn
from tests.security.signing_in import turn_on
from tests.stack import Stack


def faults(findings):
    """Each problem and warning, as one text. None may come without a fix."""
    found = [each for each in findings if each.status in ("problem", "warning")]
    assert all(each.fix for each in found)
    return [f"{each.status}: {each.detail} Fix: {each.fix}" for each in found]


def brokers(offline=False):
    return list(outside.check_brokers(offline=offline, has_database=True))


@contextmanager
def altered(change, undo):
    with connect(Home.current(), SUPERUSER) as superuser:
        superuser.execute(change)
        try:
            yield
        finally:
            superuser.execute(undo)


@pytest.fixture
def closed_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_without_servers_it_says_what_to_start_and_creates_nothing(tmp_path, closed_port):
    env = {"REDIS_URL": f"redis://:hunter2@127.0.0.1:{closed_port}/0"}
    result = Stack(tmp_path / "home", env).run("doctor", "--json")

    report = json.loads(result.stdout)
    found = {each["check"]: each for each in report["findings"]}
    assert (result.returncode, report["ok"]) == (1, False)
    assert result.stderr.endswith("Found 2 problems.\n")
    assert "Start `up`" in found["database"]["fix"]
    assert "Correct REDIS_URL" in found["redis"]["fix"]
    assert [found[name]["status"] for name in ("roles", "workers", "sandbox")] == [
        *("skipped", "skipped", "ok")
    ]
    assert "hunter2" not in result.stdout + result.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_setting_that_stops_django_is_a_finding(tmp_path):
    result = Stack(tmp_path, {"EMAIL_URL": "pigeon://"}).run("doctor")
    assert result.returncode == 1
    assert result.stdout.startswith("PROBLEM  settings")
    assert "Fix: " in result.stdout


def test_with_servers_alone_only_the_workers_are_a_problem(database, monkeypatch):
    monkeypatch.setattr(servers, "REPLY_SECONDS", 0.05)
    problems = [(n, f.detail) for n, f in examine(offline=True) if f.status == "problem"]
    assert [name for name, _ in problems] == ["workers"]
    assert "ticks, orders" in problems[0][1]


@pytest.mark.parametrize(
    ("change", "undo", "named"),
    [
        ("ALTER ROLE tradehelm_app BYPASSRLS", "ALTER ROLE tradehelm_app NOBYPASSRLS", "NOBYPASS"),
        (
            "ALTER TABLE brokers_order DISABLE ROW LEVEL SECURITY",
            "ALTER TABLE brokers_order ENABLE ROW LEVEL SECURITY",
            "ALTER TABLE brokers_order ENABLE",
        ),
        (
            "ALTER TABLE risk_ledgerentry DISABLE TRIGGER append_only",
            "ALTER TABLE risk_ledgerentry ENABLE TRIGGER append_only",
            "ENABLE TRIGGER",
        ),
        (
            "GRANT tradehelm_owner TO tradehelm_web",
            "REVOKE tradehelm_owner FROM tradehelm_web",
            "DATABASE_OWNER_URL",
        ),
    ],
)
def test_a_weakened_database_is_found(database, change, undo, named):
    with altered(change, undo):
        [fault] = faults(servers.check_roles())
    assert named in fault
    assert faults(servers.check_roles()) == []


def test_secrets_under_a_lost_key_are_counted(owner, settings):
    owner.do(add_model, provider="anthropic", name="a", api_key="a-secret-key")
    turn_on(owner)  # An app's secret, and the seed of the recovery codes.
    assert faults(servers.check_secrets()) == []
    settings.ENCRYPTION_KEYS = ["another"]
    assert "opens 3 of the 3 stored" in faults(servers.check_secrets())[0]


def test_a_site_that_does_not_answer(settings, monkeypatch, closed_port):
    settings.SITE_URL = f"http://127.0.0.1:{closed_port}"
    monkeypatch.setenv("TRADEHELM_SITE_URL", settings.SITE_URL)
    assert "does not answer" in faults(servers.check_web(offline=False))[0]
    assert faults(servers.check_web(offline=True)) == []


def test_a_readable_key_is_a_problem(tmp_path, monkeypatch):
    monkeypatch.setenv("TRADEHELM_HOME", str(tmp_path))
    Home(tmp_path).secret_key()
    assert "chmod" not in str(faults(host.check_home()))
    (tmp_path / "secret_key").chmod(0o644)
    assert "chmod 600" in faults(host.check_home())[0]


def test_a_host_without_isolation(monkeypatch):
    bare = isolation.Isolation(landlock=False, seccomp=False, bubblewrap=None)
    for name, value in vars(bare).items():
        monkeypatch.setitem(vars(isolation.host_isolation()), name, value)
    assert faults(host.check_sandbox())[0].startswith("problem: This host cannot isolate")
    monkeypatch.setenv(isolation.UNCONFINED_SWITCH, "1")
    assert faults(host.check_sandbox())[0].startswith("warning: Agents run unconfined")


@pytest.mark.parametrize(("shift", "said"), [(600, "s ahead of"), (-600, "s behind")])
def test_a_wrong_clock_is_told_from_the_databases_and_a_brokers(database, monkeypatch, shift, said):
    for module in (host, outside):
        monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: time.time() + shift))
    assert f"600 {said} the database's" in faults(host.check_clock(has_database=True))[0]
    with standing_in(AlpacaStandIn()):
        assert f"{said} that of Alpaca" in faults(brokers())[0]


def test_the_model_is_asked_once_and_a_bad_key_is_not_shown(monkeypatch):
    with ModelServer(in_turn({"ready": True}, BAD_KEY)) as server:
        server.become_default(monkeypatch)
        assert [each.status for each in outside.check_model(offline=True)] == ["skipped"]
        assert [each.status for each in outside.check_model(offline=False)] == ["ok"]
        [fault] = faults(outside.check_model(offline=False))
        assert len(server.requests) == 2
    assert "OPENAI_API_KEY" in fault
    assert API_KEY not in fault


def test_a_folder_without_the_embedding_model(database, settings, tmp_path):
    settings.EMBEDDING_FOLDER = str(tmp_path)
    assert "There is no model" in faults(outside.check_embeddings())[0]


@pytest.mark.parametrize("name", ["alpaca", "ctrader", "ibkr", "binance-perpetual"])
def test_a_linked_broker_is_reached(owner, database, clock, monkeypatch, name):
    with desk_at(name, owner, clock, monkeypatch):
        assert [(f.status, "answers at" in f.detail) for f in brokers()] == [("ok", True)]
        database.execute("UPDATE brokers_brokeraccount SET health = 'revoked'")
        assert "link it again" in faults(brokers(offline=True))[0]


def test_a_broker_that_is_half_set_up_or_out_of_reach(database, monkeypatch, closed_port):
    assert [each.status for each in brokers()] == ["skipped"]
    monkeypatch.setenv("TRADEHELM_ALPACA_PAPER_URL", f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("TRADEHELM_ALPACA_CLIENT_ID", "an id")
    lacking, unreachable = faults(brokers())
    assert "lacks TRADEHELM_ALPACA_CLIENT_SECRET" in lacking
    assert "cannot be reached" in unreachable


def test_a_wrong_key_file_is_named(database, tmp_path):
    with standing_in(IbkrStandIn()), pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRADEHELM_IBKR_SIGNATURE_KEY_FILE", str(tmp_path / "missing"))
        assert "TRADEHELM_IBKR_SIGNATURE_KEY_FILE cannot be read" in faults(brokers())[0]
