"""The `restore` command. It works in a draft home, so that a failure leaves the real one empty."""

import argparse
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from config.backups import archive, dumps
from config.errors import CommandFailed
from config.home import Home
from config.launcher import external
from config.launcher.roles import application_environment
from config.launcher.servers import local_servers, migrate, run_command
from config.launcher.signals import interrupt_on_stop_signals, stop_signals_deferred
from config.launcher.supervisor import supervising
from config.launcher.terminal import say

_DRAFT = "restoring"
# A restore neither reads nor replaces these.
_HARMLESS = {_DRAFT, "backups", "beat", "logs", "run", "sockets", "yfinance", "lost+found"}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="restore",
        description="Fill an empty home, or the empty database in DATABASE_URL, from a backup.",
    )
    parser.add_argument("file", type=Path, help="what `backup` wrote")
    parser.add_argument(
        "--as-is",
        action="store_true",
        help="carry on trading at real brokers. Only if the original was stopped before the "
        "backup and will never run again; otherwise orders could be sent twice.",
    )
    options = parser.parse_args(argv)
    interrupt_on_stop_signals()
    home = Home.current()
    manifest, keys = archive.read(options.file)
    _require_room(home, keys, options.file)
    if variable := external.owner_variable():
        external.check_database(variable)
        dumps.require_empty(dumps.owner_login(home))

    say(f"Restoring the backup of {manifest.made_at:%Y-%m-%d %H:%M:%S %Z}")
    with supervising(home), _draft_of(home) as draft:
        _require_room(home, keys, options.file)  # Again, now that nothing else can start here.
        dump = archive.extract_dump(options.file, draft.path)
        _keep(draft, keys)
        if variable:
            _keep(home, keys)
            with external.restoring(variable):
                dumps.load(dumps.owner_login(home), dump)
                report = _finish(draft, as_is=options.as_is)
        else:
            with supervising(draft) as supervisor, local_servers(supervisor, valkey=False):
                dumps.load(dumps.owner_login(draft), dump)
                report = _finish(draft, as_is=options.as_is)
            with stop_signals_deferred():
                _keep(home, keys)
                (draft.path / "postgres").rename(home.path / "postgres")
                archive.sync_folder(home.path)
    place = f"the database in {variable}, with its keys in {home.path}" if variable else home.path
    print(f"{report}Restored into {place}. Start Tradehelm, then run `verify_ledger`.")
    return 0


def _require_room(home: Home, keys: dict[str, str], file: Path) -> None:
    entries = home.path.iterdir() if home.path.is_dir() else ()
    in_the_way = sorted(
        entry.name
        for entry in entries
        if entry.name not in _HARMLESS
        and entry != file.resolve()
        and not (entry.name in keys and entry.read_text().strip() == keys[entry.name])
    )
    if in_the_way:
        raise CommandFailed(
            f"{home.path} is not empty: it has {', '.join(in_the_way[:5])}. A restore overwrites "
            "nothing, so set TRADEHELM_HOME to a new folder."
        )
    needed = set(keys["encryption_keys"].split())
    if (ours := home.key_in_force("encryption_keys")) and not needed <= set(ours.split()):
        raise CommandFailed(
            "TRADEHELM_ENCRYPTION_KEYS lacks a key of this backup, so its stored secrets could not "
            "be read. Unset it, or add the keys that this prints: unzip -p BACKUP encryption_keys"
        )


@contextmanager
def _draft_of(home: Home) -> Iterator[Home]:
    shutil.rmtree(home.path / _DRAFT, ignore_errors=True)
    try:
        yield Home(home.folder(_DRAFT))
    except OSError as error:
        raise CommandFailed(f"Cannot restore into {home.path}: {error.strerror}.") from error
    finally:
        shutil.rmtree(home.path / _DRAFT, ignore_errors=True)


def _keep(home: Home, keys: dict[str, str]) -> None:
    for name, key in keys.items():
        if key:
            home.keep_key(name, key)


def _finish(draft: Home, *, as_is: bool) -> str:
    env = application_environment(draft)
    env.pop("REDIS_URL", None)  # It may be the original's.
    if not external.owner_variable():
        # Named outright, so that `migrate` does not back up what has just come from a backup.
        env |= {"DATABASE_URL": draft.database_url, "DATABASE_OWNER_URL": draft.database_owner_url}
    migrate(env)
    if as_is:
        return ""
    return run_command(["after_restore"], env, failure="Could not disconnect the brokers")
