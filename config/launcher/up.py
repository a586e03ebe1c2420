"""The `up` command: everything running, in the foreground, until it is told to stop."""

import argparse
import contextlib
import http.client
import os
import subprocess
from typing import NoReturn

import psutil

from config.environment import SOURCE_ROOT
from config.errors import CommandFailed
from config.home import Home
from config.launcher.binaries import Binaries
from config.launcher.ports import port_number, require_free_port
from config.launcher.programs import python_module
from config.launcher.roles import HOST, application_environment, application_programs
from config.launcher.signals import interrupt_on_stop_signals
from config.launcher.supervisor import Child, Supervisor, supervising
from config.launcher.terminal import say

HEALTHY_WITHIN_SECONDS = 120


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="up", description=f"Start Tradehelm on {HOST}. Ctrl+C stops it."
    )
    parser.add_argument("--port", type=port_number, default=8000, help="default: %(default)s")
    parser.add_argument(
        "--demo", action="store_true", help="add a workspace with trading agents; print its login"
    )
    options = parser.parse_args(argv)
    try:
        interrupt_on_stop_signals()
        _run(Home.current(), options.port, demo=options.demo)
    except KeyboardInterrupt:
        say("Stopped.")
    return 0


def _run(home: Home, port: int, *, demo: bool) -> NoReturn:
    # psycopg is slow to import, so it waits until a stop signal is handled.
    from config.launcher.servers import local_servers

    address = f"http://{HOST}:{port}"
    with supervising(home) as supervisor:
        require_free_port(HOST, port, command="up")
        _check_external_servers()
        env = _application_environment(home, address)
        say(f"Starting, with data in {home.path}")
        with local_servers(
            supervisor,
            postgres="DATABASE_URL" not in os.environ,
            valkey="REDIS_URL" not in os.environ,
        ):
            _migrate(supervisor, env)
            # Only migrations may log in as the owner, to whom row-level security is no limit.
            env.pop("DATABASE_OWNER_URL", None)
            require_free_port(HOST, port, command="up")
            with supervisor.running(*application_programs(port, env)) as children:
                web = next(child for child in children if child.role == "web")
                supervisor.wait_until(
                    lambda: _listens(web, port) and _is_healthy(port),
                    seconds=HEALTHY_WITHIN_SECONDS,
                    failure=f"{address}/healthz did not answer 200",
                )
                if demo:
                    _make_demo(env)
                say(f"Logs are in {home.folder('logs')}. Ctrl+C stops everything.")
                print(f"Tradehelm is running at {address}", flush=True)
                try:
                    supervisor.keep_alive()
                finally:
                    say("Stopping...")


def _migrate(supervisor: Supervisor, env: dict[str, str]) -> None:
    from config.backups.upgrades import made_before_upgrades
    from config.launcher.servers import migration

    earlier = made_before_upgrades(supervisor.home)
    try:
        supervisor.run_to_end(migration(env), failure="Could not migrate the database")
    finally:
        for file in made_before_upgrades(supervisor.home) - earlier:
            say(f"This version changes the database. Its earlier state is saved in {file}")


def _make_demo(env: dict[str, str]) -> None:
    """Not as a supervised child, whose log would keep the password."""
    say("Preparing the demo")
    if subprocess.run(python_module("config.cli", "demo"), env=env, cwd=SOURCE_ROOT).returncode:
        raise CommandFailed("Could not prepare the demo. Start without --demo.")


def _check_external_servers() -> None:
    databases = [name for name in ("DATABASE_URL", "DATABASE_OWNER_URL") if name in os.environ]
    if databases == ["DATABASE_OWNER_URL"]:
        raise CommandFailed("DATABASE_OWNER_URL is set without DATABASE_URL. Set both or neither.")
    if not databases and "REDIS_URL" not in os.environ:
        return

    from config.launcher import external

    for variable in databases:
        external.check_database(variable)
    if "REDIS_URL" in os.environ:
        external.check_redis()


def _application_environment(home: Home, address: str) -> dict[str, str]:
    if "TRADEHELM_ENCRYPTION_KEYS" not in os.environ:
        home.encryption_keys()  # Now, so that `backup` can tell a missing key from an unused one.
    return {
        "TRADEHELM_RUNTIME_ENABLED": "1",
        "TRADEHELM_SITE_URL": address,
        **application_environment(home),
        **Binaries.current().sandbox_variables(),
    }


def _listens(web: Child, port: int) -> bool:
    """Another program may have taken the port meanwhile, and its answers prove nothing."""
    with contextlib.suppress(psutil.Error):
        if web.process:
            sockets = psutil.Process(web.process.pid).net_connections("tcp4")
            return any(each.laddr == (HOST, port) for each in sockets)
    return False


def _is_healthy(port: int) -> bool:
    # Unlike urllib, http.client ignores proxy settings.
    with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=10)) as connection:
        try:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == http.HTTPStatus.OK
        except (OSError, http.client.HTTPException):
            return False
