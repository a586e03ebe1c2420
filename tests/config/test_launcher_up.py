"""The whole of `up`, with its real servers and application processes."""

import http.client
import os
import shutil
import signal
import socket
import sys
import sysconfig
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from config.environment import SOURCE_ROOT
from config.home import OWNER_ROLE
from config.launcher.binaries import Binaries
from config.launcher.database_roles import connect
from tests.config.other_user import IS_ROOT, as_nobody, nobody_can
from tests.stack import Stack, eventually, is_alive

ROLES = ["postgres", "valkey", "web", "backtests", "housekeeping", "beat"]


def is_healthy(stack):
    with closing(http.client.HTTPConnection("127.0.0.1", stack.port, timeout=10)) as connection:
        try:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200
        except OSError:
            return False


def survivors(processes):
    return [process for process in processes if is_alive(process)]


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def failure_of(stack):
    assert stack.launch().process.wait(60) == 1
    assert "Traceback" not in stack.output
    return stack.output


@pytest.fixture(scope="module")
def refusing_port():
    """Held by us, with nothing listening."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


class TestWhileRunning:
    @pytest.fixture(scope="class")
    @classmethod
    def stack(cls, tmp_path_factory, refusing_port):
        # The launcher must not ask a proxy for /healthz.
        env = {"http_proxy": f"http://127.0.0.1:{refusing_port}", "no_proxy": ""}
        Binaries.current().fetch()
        with Stack(tmp_path_factory.mktemp("up") / "my home", env) as stack:
            yield stack

    def test_it_is_healthy_and_quiet(self, stack):
        assert is_healthy(stack)
        assert all(stack.pid_of(role) for role in ROLES)
        assert len(stack.output.splitlines()) <= 6

    def test_children_learn_the_address_and_that_agents_may_run(self, stack):
        env = psutil.Process(stack.pid_of("web")).environ()
        assert env["TRADEHELM_SITE_URL"] == stack.url
        assert env["TRADEHELM_RUNTIME_ENABLED"] == "1"
        assert "TRADEHELM_LIVE_TRADING" not in env

    def test_only_the_web_server_has_a_port(self, stack):
        listening = {
            tuple(connection.laddr)
            for role in ROLES
            for connection in psutil.Process(stack.pid_of(role)).net_connections("tcp")
            if connection.status == psutil.CONN_LISTEN
        }
        assert listening == {("127.0.0.1", stack.port)}

    def test_a_second_up_on_the_home_is_refused(self, stack):
        assert "already running" in failure_of(Stack(stack.home))
        assert is_healthy(stack)

    def test_dead_children_are_restarted_without_their_orphans(self, stack):
        roles = ["postgres", "valkey", "web", "backtests"]
        victims = {role: psutil.Process(stack.pid_of(role)) for role in roles}
        orphans = eventually(victims["backtests"].children) + victims["postgres"].children()

        kill_all(victims.values())

        eventually(lambda: all(stack.pid_of(r) not in (None, victims[r].pid) for r in roles))
        eventually(lambda: is_healthy(stack))
        assert survivors(orphans) == []
        assert "web was killed by signal 9" in stack.output

    def test_data_and_key_survive_a_hard_kill_of_everything(self, stack):
        key = stack.home.secret_key()
        with connect(stack.home, OWNER_ROLE) as database:
            database.execute("CREATE TABLE kept AS SELECT 42 AS answer")
        processes = stack.descendants()
        stack.process.send_signal(signal.SIGSTOP)
        kill_all(processes)
        stack.stop(signal.SIGKILL)

        stack.start()

        with connect(stack.home, OWNER_ROLE) as database:
            assert database.execute("SELECT answer FROM kept").fetchall() == [(42,)]
        assert stack.home.secret_key() == key

    def test_it_starts_again_though_a_hung_orphan_holds_the_port(self, stack):
        processes = stack.descendants()
        psutil.Process(stack.pid_of("web")).suspend()
        stack.stop(signal.SIGKILL)

        stack.start()

        assert is_healthy(stack)
        assert survivors(processes) == []


@pytest.fixture
def ordinary_users_stack(tmp_path):
    if not IS_ROOT:
        yield Stack(tmp_path)
        return
    # pytest's own temporary folders are closed to other users.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        shutil.chown(folder, as_nobody()["user"])
        import_path = [
            readable_by_nobody(SOURCE_ROOT, Path(folder, "source")),
            readable_by_nobody(sysconfig.get_path("purelib"), Path(folder, "packages")),
        ]
        python = python_for_nobody(Path(folder, "python"))
        env = {
            "HOME": folder,
            "LD_LIBRARY_PATH": str(python.parent.parent / "lib"),
            "PYTHONPATH": os.pathsep.join(import_path),
            "TRADEHELM_CACHE": str(Binaries.current().fetch().cache),
        }
        yield Stack(Path(folder, "home"), env, command=[python, "-m", "config.cli"], **as_nobody())


def python_for_nobody(spare_place):
    """This interpreter, or a copy if it is installed in root's own folder."""
    python = Path(sys.executable).resolve()
    if nobody_can(python, "-c", ""):
        return python
    unneeded = shutil.ignore_patterns("site-packages", "test", "config-*", "*.opt-?.pyc")
    shutil.copytree(Path(sys.base_prefix, "lib"), spare_place / "lib", ignore=unneeded)
    (spare_place / "bin").mkdir()
    return Path(shutil.copy(python, spare_place / "bin"))


def readable_by_nobody(folder, spare_place):
    if nobody_can("ls", folder):
        return str(folder)
    return str(shutil.copytree(folder, spare_place, ignore=shutil.ignore_patterns(".*")))


def test_an_ordinary_user_can_run_it_and_stop_it_cleanly(ordinary_users_stack):
    with ordinary_users_stack as stack:
        assert is_healthy(stack)
        processes = stack.descendants()
        assert psutil.Process(stack.process.pid).uids().real != 0

        assert stack.stop(signal.SIGINT) == 0

    assert survivors(processes) == []
    assert "database system is shut down" in (stack.home.path / "logs/postgres.log").read_text()
    assert not stack.home.sockets.exists()


@pytest.mark.parametrize(
    ("role", "signal_number"), [("initdb", signal.SIGTERM), ("migrate", signal.SIGHUP)]
)
def test_it_stops_cleanly_while_starting(tmp_path, role, signal_number):
    stack = Stack(tmp_path).launch()
    eventually(lambda: stack.pid_of(role))
    processes = stack.descendants()

    assert stack.stop(signal_number) == 0

    assert survivors(processes) == []
    assert "Traceback" not in stack.output


def test_a_taken_port_is_reported_before_anything_starts(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        message = failure_of(Stack(tmp_path, port=port))
    assert f"Port {port} is already in use" in message
    assert "--port" in message
    assert not (tmp_path / "postgres").exists()


@pytest.mark.parametrize(
    ("variable", "url"),
    [
        ("DATABASE_URL", "postgresql://me:hunter2@127.0.0.1:{port}/db"),
        ("REDIS_URL", "redis://:hunter2@127.0.0.1:{port}/0"),
    ],
)
def test_an_unreachable_external_server_is_reported_without_its_password(
    tmp_path, refusing_port, variable, url
):
    message = failure_of(Stack(tmp_path, {variable: url.format(port=refusing_port)}))
    assert f"server in {variable}" in message
    assert "hunter2" not in message
