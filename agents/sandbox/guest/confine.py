"""Everything that is given up before the agent's code arrives. Any failure ends the process."""

import os
import resource
import signal
import struct
import sys
from typing import Any

from agents.sandbox.guest import landlock, seccomp
from agents.sandbox.guest.imports import PackageFinder
from agents.sandbox.guest.kernel import call

_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS = 1, 38
_CAPABILITY_VERSION_3 = 0x20080522

_NETWORK, _PROCESSES = "use the network", "start processes"
# The kernel refuses all of these, but with a bare error code, or none: os.system just returns.
_REFUSED_EVENTS = {
    "socket.__new__": _NETWORK,
    "socket.getaddrinfo": _NETWORK,
    "socket.gethostbyname": _NETWORK,
    "os.exec": _PROCESSES,
    "os.fork": _PROCESSES,
    "os.forkpty": _PROCESSES,
    "os.posix_spawn": _PROCESSES,
    "os.system": _PROCESSES,
    "subprocess.Popen": _PROCESSES,
}


def confine(policy: dict[str, Any]) -> None:
    os.environ.clear()
    # Set for C libraries only: numpy would otherwise try to start threads.
    os.putenv("OPENBLAS_NUM_THREADS", "1")
    os.putenv("TZ", "UTC")
    sys.meta_path.insert(0, PackageFinder(policy["packages"]))
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_NOFILE, 64)
    _limit(resource.RLIMIT_CPU, policy["cpu_seconds"])
    if sys.platform == "linux":
        _limit(resource.RLIMIT_AS, policy["memory_bytes"])
        call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    if policy["landlock"]:
        landlock.restrict_to(policy["readable"])
    if policy["seccomp"]:
        call("capset", struct.pack("=Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
        seccomp.restrict()
    sys.addaudithook(_explain_refusal)


def _limit(kind: int, most: int) -> None:
    _, inherited = resource.getrlimit(kind)
    if inherited != resource.RLIM_INFINITY:
        most = min(most, inherited)
    resource.setrlimit(kind, (most, most))


def _explain_refusal(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _REFUSED_EVENTS:
        raise PermissionError(f"the sandbox does not let agents {_REFUSED_EVENTS[event]}")
