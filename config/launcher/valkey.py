"""The home's own Valkey, which saves nothing to disk."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from config.home import Home
from config.launcher.binaries import Binaries
from config.launcher.programs import Program, server_environment
from config.launcher.supervisor import Supervisor


@contextmanager
def running_valkey(supervisor: Supervisor, binaries: Binaries) -> Iterator[None]:
    home = supervisor.home
    settings = {
        "port": "0",
        "unixsocket": str(home.redis_socket),
        "unixsocketperm": "700",
        "save": "",
        "appendonly": "no",
    }
    options = [word for name, value in settings.items() for word in (f"--{name}", value)]
    server = Program(
        "valkey", [binaries.bin / "valkey-server", *options], server_environment(), cwd=home.sockets
    )
    with supervisor.running(server):
        supervisor.wait_until(partial(_listens, home), seconds=60, failure="Valkey did not start")
        yield


def _listens(home: Home) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(home.redis_socket)) == 0
