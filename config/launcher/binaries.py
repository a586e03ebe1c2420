"""The server programs, fetched once into a cache that all homes share."""

import fcntl
import os
import platform
import shutil
import signal
import sys
import tempfile
import zlib
from pathlib import Path

from config.errors import CommandFailed
from config.launcher.programs import Program, python_module
from config.launcher.terminal import say, without_passwords

PACKAGES = ["postgresql 18.*", "pgvector", "valkey-server"]
if sys.platform == "linux":
    PACKAGES.append("bubblewrap")
# Exact files and hashes. A platform that has none gets the newest packages that fit.
PINS = Path(__file__).with_name("pins") / f"{sys.platform}-{platform.machine()}.txt"


class Binaries:
    def __init__(self, cache: Path) -> None:
        self.cache = cache.expanduser().resolve()
        wanted = [PINS.read_text()] if PINS.exists() else PACKAGES
        recipe = " ".join([sys.platform, platform.machine(), *wanted])
        self.prefix = self.cache / f"servers-{zlib.crc32(recipe.encode()):08x}"
        self.bin = self.prefix / "bin"
        self._receipt = self.prefix / "installed-at"

    @classmethod
    def current(cls) -> "Binaries":
        if chosen := os.environ.get("TRADEHELM_CACHE"):
            return cls(Path(chosen))
        if os.geteuid() == 0:
            # Postgres then runs as another user, who cannot enter root's own folder.
            return cls(Path("/var/cache/tradehelm"))
        return cls(Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "tradehelm")

    def is_fetched(self) -> bool:
        # The programs hold their own location, so a cache that has moved is fetched again.
        try:
            return self._receipt.read_bytes() == bytes(self.prefix)
        except OSError:
            return False

    def fetch(self) -> "Binaries":
        if self.is_fetched():
            return self
        previous_umask = os.umask(0o022)
        try:
            self.cache.mkdir(parents=True, exist_ok=True)
            with (self.cache / "servers.lock").open("a") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    say("Waiting for another command to finish fetching the servers...")
                    fcntl.flock(lock, fcntl.LOCK_EX)
                if not self.is_fetched():
                    self._install(lock.fileno())
        except OSError as error:
            raise CommandFailed(
                f"Cannot keep the server programs in {self.cache}: {error.strerror}. "
                "Set TRADEHELM_CACHE to a folder that you can write to."
            ) from error
        finally:
            os.umask(previous_umask)
        return self

    def sandbox_variables(self) -> dict[str, str]:
        """Point the sandbox at our bubblewrap, where the machine has none."""
        if sys.platform != "linux" or os.environ.get("TRADEHELM_BWRAP") or shutil.which("bwrap"):
            return {}
        return {"TRADEHELM_BWRAP": str(self.fetch().bin / "bwrap")}

    def _install(self, lock: int) -> None:
        say(f"Fetching PostgreSQL, pgvector and Valkey into {self.cache}")
        # Whole packages from an interrupted attempt are reused; a half-made prefix is not.
        downloads = self.cache / "server-downloads"
        shutil.rmtree(self.prefix, ignore_errors=True)
        # In a process of its own, because rattler's native threads cannot be interrupted.
        download = Program(
            "download",
            python_module(
                "config.launcher.download", *map(str, (self.prefix, downloads, PINS)), *PACKAGES
            ),
            os.environ,
            stop_signal=signal.SIGKILL,
            inherited_fds=[lock],
        )
        with tempfile.TemporaryFile() as report:
            process = download.spawn(stdout=report, stderr=None)
            try:
                process.wait()
            finally:
                process.kill()
                process.wait()
            report.seek(0)
            reason = report.read().decode(errors="replace").strip()
        if process.returncode:
            raise CommandFailed(
                f"Could not download the servers: {without_passwords(reason) or 'interrupted'}\n"
                "Check the network connection and HTTPS_PROXY, then run the command again. "
                "TRADEHELM_CONDA_CHANNEL names a mirror of conda-forge; DATABASE_URL and "
                "REDIS_URL name servers of your own."
            )
        os.sync()  # or a power cut could leave the receipt without the programs
        self._receipt.write_bytes(bytes(self.prefix))
        shutil.rmtree(downloads, ignore_errors=True)
