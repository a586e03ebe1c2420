"""The home's own PostgreSQL cluster."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil

from config.errors import CommandFailed
from config.home import Home
from config.launcher import database_roles
from config.launcher.binaries import Binaries
from config.launcher.programs import Account, Program, server_environment
from config.launcher.supervisor import Supervisor
from config.launcher.terminal import say

SETTINGS = {
    "listen_addresses": "",
    "unix_socket_permissions": "0700",
    "max_connections": "200",
    "timezone": "UTC",
    "log_timezone": "UTC",
    "log_checkpoints": "off",
    "jit": "off",
}
DISPOSABLE_SETTINGS = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off"}
RECOVERY_SECONDS = 600
# A group that no account has. Other processes of `nobody` differ from Postgres in their group,
# so the kernel denies them its memory and its open folders.
UNSHARED_GID = 65431


@contextmanager
def running_postgres(
    supervisor: Supervisor, binaries: Binaries, *, durable: bool
) -> Iterator[None]:
    home = supervisor.home
    account = _account_for(binaries)
    data = home.folder("postgres") / "data"
    if not data.exists():
        _create_cluster(supervisor, binaries, data, account, durable=durable)
    with (
        _handed_over(data, account) as (data_path, data_fd),
        _handed_over(home.postgres_socket.parent, account) as (socket_path, socket_fd),
    ):
        settings = SETTINGS | {"unix_socket_directories": socket_path}
        if not durable:
            settings |= DISPOSABLE_SETTINGS
        options = [f"--{name}={value}" for name, value in settings.items()]
        server = Program(
            "postgres",
            [binaries.bin / "postgres", "-D", data_path, *options],
            server_environment(),
            cwd=Path("/"),
            stop_signal=signal.SIGINT,  # a fast shutdown, which does not wait for clients
            grace_seconds=60,
            account=account,
            inherited_fds=[data_fd, socket_fd],
            before_start=partial(_remove_stale_locks, home, data),
        )
        with supervisor.running(server):
            supervisor.wait_until(
                partial(database_roles.accepts_connections, home),
                seconds=RECOVERY_SECONDS,
                failure="PostgreSQL did not start",
            )
            database_roles.provision(home)
            yield


def _create_cluster(
    supervisor: Supervisor,
    binaries: Binaries,
    data: Path,
    account: Account | None,
    *,
    durable: bool,
) -> None:
    say("Creating the database")
    # Made under another name, so that an interrupted attempt is never taken for a cluster.
    draft = data.with_name("data.new")
    shutil.rmtree(draft, ignore_errors=True)
    with _handed_over(draft, account) as (path, fd):
        options = [
            f"--pgdata={path}",
            f"--username={database_roles.SUPERUSER}",
            "--encoding=UTF8",
            "--locale=C",
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
            # Whoever can enter the socket's folder can read the data files anyway.
            "--auth-local=trust",
            "--auth-host=reject",
            *([] if durable else ["--no-sync"]),
        ]
        initdb = Program(
            "initdb",
            [binaries.bin / "initdb", *options],
            server_environment(),
            cwd=Path("/"),
            account=account,
            inherited_fds=[fd],
        )
        supervisor.run_to_end(initdb, failure="Could not create the database")
    draft.rename(data)


def _account_for(binaries: Binaries) -> Account | None:
    """Postgres refuses to run as root, so root runs it as `nobody`."""
    if os.geteuid() != 0:
        return None
    if sys.platform != "linux":
        raise CommandFailed("PostgreSQL refuses to run as root. Run this as an ordinary user.")
    try:
        account = Account(pwd.getpwnam("nobody").pw_uid, UNSHARED_GID)
        subprocess.run(
            [binaries.bin / "postgres", "--version"],
            user=account.uid,
            group=account.gid,
            extra_groups=[],
            cwd="/",
            capture_output=True,
            check=True,
        )
    except (KeyError, OSError, subprocess.CalledProcessError) as error:
        raise CommandFailed(
            "PostgreSQL refuses to run as root, and the user `nobody` cannot run it from "
            f"{binaries.cache}. Set TRADEHELM_CACHE to a folder that every user can reach, "
            "or run this as an ordinary user."
        ) from error
    return account


@contextmanager
def _handed_over(folder: Path, account: Account | None) -> Iterator[tuple[str, int]]:
    """Give Postgres a folder. Yield the path by which it gets there, and a descriptor to inherit.

    Another account goes in through the descriptor, so the folders above can stay closed to it.
    """
    folder.mkdir(mode=0o700, exist_ok=True)
    fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if account:
            os.fchown(fd, account.uid, account.gid)
        yield f"/proc/self/fd/{fd}" if account else str(folder), fd
    finally:
        os.close(fd)


def _remove_stale_locks(home: Home, data: Path) -> None:
    """Postgres takes any process with the pid in its lock files, even a zombie, for a server."""
    pid_file = data / "postmaster.pid"
    try:
        if Path(psutil.Process(int(pid_file.read_text().split()[0])).cwd()) == data.resolve():
            return  # A server that we did not start is using the cluster; Postgres will say so.
    except (OSError, ValueError, IndexError, psutil.Error):
        pass
    pid_file.unlink(missing_ok=True)
    Path(f"{home.postgres_socket}.lock").unlink(missing_ok=True)
