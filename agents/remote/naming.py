import hashlib
import re

from agents.remote.models import RemoteServer

# What providers accept as a tool's name.
_UNFIT, _LENGTH = re.compile(r"[^A-Za-z0-9_-]"), 64


def prefix_of(server: RemoteServer) -> str:
    return f"{server.name}__"


def name_of(server: RemoteServer, tool: str) -> str:
    """As agents know it. Two tools never get the same."""
    name = prefix_of(server) + tool
    if len(name) <= _LENGTH and not _UNFIT.search(name):
        return name
    return f"{_UNFIT.sub('_', name)[: _LENGTH - 9]}_{hashlib.sha256(tool.encode()).hexdigest()[:8]}"
