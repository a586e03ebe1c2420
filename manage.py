#!/usr/bin/env python3
"""Run a Tradehelm command from a checkout, making its virtual environment first if need be.

Only the standard library is available here, and any Python 3 must be able to parse the file.
"""

import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(
        "Tradehelm needs Python 3.11 or later, and this is "
        + sys.version.split()[0]
        + ". Install a newer Python and run the command with it."
    )
if sys.platform == "win32":
    sys.exit("Tradehelm needs Linux or macOS. On Windows, run it in WSL.")

import os
import zlib
from collections.abc import Iterator
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
RUNTIME_PINS = CHECKOUT / "requirements.txt"
DEVELOPMENT_PINS = CHECKOUT / "requirements-dev.txt"
DEVELOPMENT_COMMANDS = ("test", "setup")


class InstallFailed(Exception):
    pass


class VirtualEnvironment:
    """A venv with a stamp: its location, then the pins it holds. An empty stamp means damaged."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.python = path / "bin" / "python"
        self.stamp = path / "tradehelm-stamp"

    def holds(self, pins: Path) -> bool:
        return self.is_intact() and fingerprint(pins) in self.read_stamp()

    def is_intact(self) -> bool:
        return self.read_stamp()[:1] == [str(self.path)] and os.access(self.python, os.X_OK)

    def is_writable(self) -> bool:
        return os.access(self.path if self.path.exists() else self.path.parent, os.W_OK)

    def is_running(self) -> bool:
        return self.path.samefile(sys.prefix)

    def read_stamp(self) -> list[str]:
        try:
            return os.fsdecode(self.stamp.read_bytes()).splitlines()
        except OSError:
            return []

    def write_stamp(self, *lines: str) -> None:
        self.stamp.write_bytes(os.fsencode("\n".join(lines)))

    def provide(self, pins: Path) -> None:
        import fcntl

        self.path.mkdir(parents=True, exist_ok=True)
        lock = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say("Waiting for another command to finish installing...")
                fcntl.flock(lock, fcntl.LOCK_EX)
            if self.holds(pins):
                return
            if not self.is_intact() and not self.is_made_by_user():
                self.create(lock)
            self.install(pins, lock)
        finally:
            os.close(lock)

    def is_made_by_user(self) -> bool:
        """Someone's own working `.venv` is added to, not replaced."""
        return not self.stamp.exists() and succeeds(
            self.python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"
        )

    def create(self, lock: int) -> None:
        import shutil

        say(f"Creating a Python environment in {self.path}")
        python = base_python()
        self.write_stamp()
        for entry in self.path.iterdir():
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            elif entry != self.stamp:
                entry.unlink()
        for _ in output_of([python, "-m", "venv", "--without-pip", self.path], lock):
            pass
        self.write_stamp(str(self.path))

    def pip_command(self) -> list[str | Path]:
        if succeeds(self.python, "-c", "import pip") or succeeds(self.python, "-m", "ensurepip"):
            return [self.python, "-m", "pip"]
        # Debian packages ensurepip separately, but the system's pip can fill a venv too.
        system_pip: list[str | Path] = [base_python(), "-m", "pip", "--python", self.python]
        if succeeds(*system_pip, "--version"):
            return system_pip
        raise InstallFailed(
            "This Python has neither ensurepip nor pip. Install one, then run the command again. "
            "On Debian and Ubuntu: sudo apt install python3-venv"
        )

    def install(self, pins: Path, lock: int) -> None:
        say(f"Installing the packages in {pins.name}")
        # The development pins include the runtime ones.
        held = [fingerprint(file) for file in {RUNTIME_PINS, pins}]
        options = ["--require-hashes", "--no-deps", "--no-compile", "--no-input", "-r"]
        for line in output_of([*self.pip_command(), "install", *options, pins], lock):
            if line.startswith("Collecting "):
                say(f"  fetching {line.split()[1]}")
            elif line.startswith("Installing collected"):
                # Until now pip has only downloaded, so a failure has damaged nothing.
                self.write_stamp()
                say("  unpacking")
        # Unlike pip, compileall uses every core. It may reject a package's test data: no harm.
        say("  compiling")
        succeeds(self.python, "-m", "compileall", "-qq", "-j0", self.path / "lib")
        self.write_stamp(str(self.path), *held)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def fingerprint(pins: Path) -> str:
    return f"{pins.name} {zlib.crc32(pins.read_bytes()):08x}"


def base_python() -> Path:
    """The interpreter behind any venv or `python3` link, which an upgrade may point elsewhere."""
    return Path(getattr(sys, "_base_executable", sys.executable)).resolve()


def output_of(command: list[str | Path], lock: int | None = None) -> Iterator[str]:
    """Yield the lines that a command prints. It shares the lock, in case it outlives us."""
    import contextlib
    import signal
    import subprocess

    lines = []
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        # A PYTHONPATH would make pip skip packages that the venv lacks.
        env={**os.environ, "PYTHONPATH": "", "PYTHONUNBUFFERED": "1", "PIP_USER": "0"},
        pass_fds=() if lock is None else (lock,),
        start_new_session=True,
    ) as process:
        try:
            for line in process.stdout or ():
                lines.append(line)
                yield line
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    if process.returncode:
        raise InstallFailed(
            "Could not install the Python packages:\n"
            + "".join("  " + line for line in lines[-6:])
            + "Check the network connection, any proxy or pip settings and the free disk space, "
            "then run the command again."
        )


def succeeds(*command: str | Path) -> bool:
    try:
        list(output_of(list(command)))
    except (InstallFailed, OSError):
        return False
    return True


def choose_environment(pins: Path) -> VirtualEnvironment:
    in_checkout = VirtualEnvironment(CHECKOUT / ".venv")
    if in_checkout.is_writable() or in_checkout.holds(pins):
        return in_checkout
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    return VirtualEnvironment(cache / "tradehelm" / f"venv-{zlib.crc32(bytes(CHECKOUT)):08x}")


def provide_or_exit(environment: VirtualEnvironment, pins: Path) -> None:
    import signal

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, signal.default_int_handler)
    try:
        environment.provide(pins)
    except InstallFailed as failure:
        sys.exit(str(failure))
    except OSError as error:
        sys.exit(f"Could not make a Python environment in {environment.path}: {error}")
    except KeyboardInterrupt:
        say("Stopped. Run the command again to finish installing.")
        sys.exit(130)


def main() -> int:
    command = sys.argv[1] if len(sys.argv) > 1 else ""
    pins = DEVELOPMENT_PINS if command in DEVELOPMENT_COMMANDS else RUNTIME_PINS
    environment = choose_environment(pins)
    was_ready = environment.holds(pins)
    if not was_ready:
        provide_or_exit(environment, pins)
    if not (was_ready and environment.is_running()):
        os.execv(environment.python, (environment.python, CHECKOUT / "manage.py", *sys.argv[1:]))

    from config.cli import main as run_command

    return run_command()


if __name__ == "__main__":
    sys.exit(main())
