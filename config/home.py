"""The folder in which one installation keeps its data, secrets, sockets and logs."""

import hashlib
import os
import re
import secrets
import stat
from pathlib import Path

from config.errors import CommandFailed

DATABASE_NAME = "tradehelm"
OWNER_ROLE = "tradehelm_owner"
APP_ROLE = "tradehelm_app"
WEB_ROLE = "tradehelm_web"
# The home's files of keys, and the variable that overrides each.
KEY_VARIABLES = {"secret_key": "SECRET_KEY", "encryption_keys": "TRADEHELM_ENCRYPTION_KEYS"}

# A socket's path holds 103 bytes on macOS and 107 on Linux, of which our names take 23. Plain
# characters spare every client from quoting, on which their URL parsers disagree.
_FIT_FOR_SOCKETS = re.compile(r"[A-Za-z0-9_./-]{1,80}")


class Home:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()

    def __repr__(self) -> str:
        return f"Home({str(self.path)!r})"

    @classmethod
    def current(cls) -> "Home":
        if chosen := os.environ.get("TRADEHELM_HOME"):
            return cls(chosen)
        if os.geteuid() == 0:
            return cls("/var/lib/tradehelm")
        return cls(Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "tradehelm")

    @property
    def sockets(self) -> Path:
        """The private folder that is the only way to reach the servers."""
        inside = self.path / "sockets"
        if _FIT_FOR_SOCKETS.fullmatch(str(inside)):
            return inside
        # Not TMPDIR: every process must arrive at the same path, whatever its environment.
        return Path("/tmp") / f"tradehelm-{hashlib.sha256(bytes(self.path)).hexdigest()[:20]}"

    @property
    def postgres_socket(self) -> Path:
        return self.sockets / "postgres" / ".s.PGSQL.5432"

    @property
    def redis_socket(self) -> Path:
        return self.sockets / "valkey.sock"

    @property
    def database_url(self) -> str:
        return self._database_url_for(WEB_ROLE)

    @property
    def database_owner_url(self) -> str:
        return self._database_url_for(OWNER_ROLE)

    @property
    def redis_url(self) -> str:
        return f"unix://{self.redis_socket}"

    def folder(self, name: str) -> Path:
        """Return a subfolder that only this user can enter, making it if need be."""
        self._create()
        return make_private_folder(self.path / name)

    def secret_key(self) -> str:
        return self._generated_once("secret_key")

    def encryption_keys(self) -> str:
        return self._generated_once("encryption_keys")

    def key_in_force(self, name: str) -> str:
        """As its file would hold it, and empty if there is none yet. Nothing is generated."""
        if chosen := os.environ.get(KEY_VARIABLES[name]):
            return (
                " ".join(chosen.replace(",", " ").split()) if name == "encryption_keys" else chosen
            )
        return self._generated_once(name) if (self.path / name).exists() else ""

    def keep_key(self, name: str, key: str) -> None:
        """Unless the home has that file already."""
        _write_once(self.path / name, key)

    def has_database(self) -> bool:
        return (self.path / "postgres" / "data").exists()

    def _generated_once(self, name: str) -> str:
        file = self.path / name
        try:
            if not file.exists():
                self._create()
                _write_once(file, secrets.token_urlsafe(48))
            key = file.read_text().strip()
        except OSError as error:
            raise self._unusable(error) from error
        if not key:
            raise CommandFailed(f"{file} is empty. Restore it, or delete it to get a new key.")
        return key

    def _database_url_for(self, role: str) -> str:
        # django-environ's form for a socket: the folder and the database as one path.
        return f"postgresql://{role}@:5432/{self.postgres_socket.parent}/{DATABASE_NAME}"

    def _create(self) -> None:
        # An existing folder keeps its mode: it may be shared, and all we put in it is private.
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise self._unusable(error) from error

    def _unusable(self, error: OSError) -> CommandFailed:
        return CommandFailed(
            f"Cannot keep data in {self.path}: {error.strerror}. "
            "Set TRADEHELM_HOME to a folder that you can write to."
        )


def borrow_secret_key() -> None:
    """For a command that signs nothing. A key left in a new home would stand in `restore`'s way."""
    if not Home.current().key_in_force("secret_key"):
        os.environ["SECRET_KEY"] = secrets.token_urlsafe(48)


def make_private_folder(path: Path) -> Path:
    try:
        path.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise CommandFailed(
            f"Cannot create {path}: {error.strerror}. "
            "Set TRADEHELM_HOME to a folder that you can write to."
        ) from error
    if {path.lstat().st_uid, path.stat().st_uid} != {os.geteuid()}:
        raise CommandFailed(
            f"{path} belongs to another user. Run the command as that user, "
            "or set TRADEHELM_HOME to a folder of your own."
        )
    if stat.S_IMODE(path.stat().st_mode) != 0o700:
        path.chmod(0o700)
    return path


def _write_once(file: Path, text: str) -> None:
    """Of several racing writers one wins, and no reader sees half a file."""
    draft = file.with_name(f".{file.name}-{secrets.token_hex(8)}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as out:
            out.write(text + "\n")
            out.flush()
            os.fsync(out.fileno())
        os.link(draft, file)
    except FileExistsError:
        pass
    finally:
        draft.unlink(missing_ok=True)
