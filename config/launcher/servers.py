"""PostgreSQL and Valkey together, for `up` and for the tests."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from config.environment import SOURCE_ROOT
from config.errors import CommandFailed
from config.home import Home, make_private_folder
from config.launcher.binaries import Binaries
from config.launcher.postgres import running_postgres
from config.launcher.programs import Program, python_module
from config.launcher.supervisor import Supervisor, supervising
from config.launcher.valkey import running_valkey


@contextmanager
def running_servers(home: Home, *, durable: bool = True) -> Iterator[None]:
    """Run both servers of a home, with its roles and database made.

    Enter it from a thread that outlives the block: the servers stop when that thread ends.
    """
    with supervising(home) as supervisor, local_servers(supervisor, durable=durable):
        yield


@contextmanager
def local_servers(
    supervisor: Supervisor, *, postgres: bool = True, valkey: bool = True, durable: bool = True
) -> Iterator[None]:
    binaries = Binaries.current()
    with ExitStack() as stack:
        sockets = make_private_folder(supervisor.home.sockets)
        stack.callback(shutil.rmtree, sockets, ignore_errors=True)
        if valkey:
            stack.enter_context(running_valkey(supervisor, binaries.fetch()))
        if postgres:
            stack.enter_context(running_postgres(supervisor, binaries.fetch(), durable=durable))
        yield


def migration(env: Mapping[str, str]) -> Program:
    return Program("migrate", python_module("config.cli", "migrate", "--no-input"), env)


def migrate(env: Mapping[str, str] | None = None) -> None:
    """Migrate as the owner, in a process whose whole environment is `env` (by default, ours)."""
    failure = "Could not migrate the database"
    run_command(["migrate", "--no-input"], os.environ if env is None else env, failure=failure)


def run_command(arguments: list[str], env: Mapping[str, str], *, failure: str) -> str:
    """One of our own, to its end. Gives what it printed."""
    result = subprocess.run(
        python_module("config.cli", *arguments),
        env=env,
        cwd=SOURCE_ROOT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise CommandFailed(f"{failure}:\n{result.stdout}{result.stderr}".rstrip())
    return result.stdout
