"""Which layers of isolation this host offers, and what the guest may read."""

import compileall
import os
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from agents.sandbox.errors import SandboxUnavailable
from agents.sandbox.guest import landlock, seccomp

UNCONFINED_SWITCH = "TRADEHELM_SINGLE_USER_NO_SANDBOX"

_GUEST = Path(__file__).resolve().parent / "guest"
_PROJECT = _GUEST.parents[2]
# A virtual environment's own executable would need that whole environment to be readable.
_PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
_PACKAGES = ("augy_indicators", "brokers.core", "numpy", "pandas", "dateutil", "six", "tzdata")
_SYSTEM_FILES = ("/etc/ld.so.cache", "/usr/share/zoneinfo")
_SYSTEM_FOLDERS = ("/usr/lib", "/usr/lib64", "/lib", "/lib64")


@dataclass(frozen=True)
class Isolation:
    landlock: bool
    seccomp: bool
    bubblewrap: str | None

    @property
    def confines(self) -> bool:
        """seccomp stops sockets and processes; either of the others hides the files."""
        return self.seccomp and (self.landlock or self.bubblewrap is not None)

    def require_confinement(self) -> None:
        if not self.confines and os.environ.get(UNCONFINED_SWITCH, "").lower() not in ("1", "true"):
            raise SandboxUnavailable(
                "Code agents cannot run on this host, because it cannot isolate them. That needs "
                "Linux on x86-64 or ARM64 with seccomp, and Landlock or bubblewrap. If you are "
                f"the only user and trust every agent's code, set {UNCONFINED_SWITCH}=1."
            )

    def command(self, request_fd: int, reply_fd: int) -> list[str]:
        python = [str(_PYTHON), "-S", "-P", "-B", "-X", "utf8", str(_GUEST / "start.py")]
        python += [str(_PROJECT), str(request_fd), str(reply_fd)]
        return [*_bubblewrap_command(self.bubblewrap), *python] if self.bubblewrap else python


@cache
def host_isolation() -> Isolation:
    # The guest may not write bytecode, and would otherwise compile itself at every start.
    for folder in (_GUEST, _PROJECT / "augy_indicators", _PROJECT / "brokers" / "core"):
        compileall.compile_dir(folder, quiet=2)
    if sys.platform != "linux":
        return Isolation(landlock=False, seccomp=False, bubblewrap=None)
    has_filters = "\nSeccomp:" in Path("/proc/self/status").read_text()
    return Isolation(
        landlock=landlock.version() > 0,
        seccomp=has_filters and os.uname().machine in seccomp.MACHINES,
        bubblewrap=_working_bubblewrap(),
    )


def guest_environment() -> dict[str, str]:
    """Just what starting Python needs. The guest clears it before the agent loads."""
    libraries = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    # A fixed seed makes sets iterate in the same order on every run.
    return {"PYTHONHASHSEED": "0", "TZ": "UTC", **libraries}


@cache
def package_origins() -> dict[str, str]:
    specs = {name: find_spec(name) for name in ("brokers", *_PACKAGES)}
    return {
        name: str(Path(spec.origin).resolve())
        for name, spec in specs.items()
        if spec and spec.origin
    }


@cache
def readable_paths() -> list[str]:
    """The standard library, the allowed packages and shared libraries: no data and no settings."""
    standard = Path(sysconfig.get_path("stdlib"))
    paths = [entry for entry in standard.iterdir() if not entry.name.endswith("-packages")]
    paths += Path(sys.base_prefix, "lib").glob("*.so*")
    return [*map(str, paths), *_package_paths(), *_system_library_folders(), *_SYSTEM_FILES]


def _package_paths() -> list[str]:
    origins = package_origins()
    paths = [origins["brokers"], str(_GUEST)]
    for origin in (Path(origins[name]) for name in _PACKAGES if name in origins):
        if origin.name == "__init__.py":
            # Wheels keep their shared libraries beside the package.
            paths += [str(origin.parent), f"{origin.parent}.libs"]
        else:
            paths.append(str(origin))
    return paths


def _system_library_folders() -> list[str]:
    mapped = Path("/proc/self/maps").read_text().split()
    return sorted({str(Path(word).parent) for word in mapped if "/libc." in word or "/ld-" in word})


def _bubblewrap_command(program: str) -> list[str]:
    command = [program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    command += ["--as-pid-1", "--hostname", "sandbox", "--chdir", "/"]
    python = (str(_PYTHON), str(Path(sys.base_prefix, "lib")), sysconfig.get_path("stdlib"))
    for path in (*_SYSTEM_FOLDERS, *_SYSTEM_FILES, *python, *_package_paths()):
        command += ["--ro-bind-try", path, path]
    return [*command, "--remount-ro", "/", "--"]


def _working_bubblewrap() -> str | None:
    """Many hosts and most containers forbid the namespaces that it needs."""
    program = os.environ.get("TRADEHELM_BWRAP") or shutil.which("bwrap")
    if not program:
        return None
    trial = [*_bubblewrap_command(program), str(_PYTHON), "-S", "-c", ""]
    try:
        subprocess.run(trial, env=guest_environment(), capture_output=True, check=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return None
    return program
