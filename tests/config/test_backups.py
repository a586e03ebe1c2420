"""One home goes from the first schema through an upgrade, a backup and a restore."""

import json
import random
import stat
import subprocess
import threading
import zipfile
from contextlib import ExitStack
from types import SimpleNamespace

import psycopg
import pytest

from config.backups import archive, backup, restore
from config.errors import CommandFailed
from config.home import OWNER_ROLE, WEB_ROLE, Home
from config.launcher import external
from config.launcher.binaries import Binaries
from config.launcher.database_roles import SUPERUSER, connect
from config.launcher.schema import applied_migrations, known_migrations
from config.launcher.servers import running_servers
from tests.config.databases import (
    ENCRYPTION_KEY,
    all_rows,
    fill_at_the_first_schema,
    losses,
    protections,
)
from tests.stack import Stack, eventually

# A migration that drops or rewrites stored data on purpose names it here, with the reason.
CHANGED_ON_PURPOSE = {
    "accounts_channel.kinds",  # Those that hear of stale feeds also hear of overdue ticks.
}


def succeeds(home, *arguments, env=None):
    result = Stack(home, env).run(*map(str, arguments))
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("original"))
    with running_servers(home, durable=False), connect(home, OWNER_ROLE) as database:
        fill_at_the_first_schema(home)
        first_rows, first_migrations = all_rows(database), applied_migrations(database)
        succeeds(home, "migrate")
        file = tmp_path_factory.mktemp("backups") / "a backup.zip"
        assert succeeds(home, "backup", file) == f"{file}\n"
        yield SimpleNamespace(**locals(), rows=all_rows(database), guards=protections(database))


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `backup` or `restore` in this process, on a new home."""
    monkeypatch.setenv("TRADEHELM_HOME", str(tmp_path / "home"))
    for module in (backup, restore):
        monkeypatch.setattr(module, "interrupt_on_stop_signals", lambda: None)
    return lambda module, *arguments: module.main([str(each) for each in arguments])


def edited(source, target, **members):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, members.get(name.partition(".")[0], bytes)(old.read(name)))
    return target


class TestAnUpgrade:
    def test_it_keeps_every_value_of_the_first_schema(self, original):
        assert sum(map(bool, original.first_rows.values())) > 70
        assert known_migrations() <= applied_migrations(original.database)
        assert losses(original.first_rows, original.rows) == CHANGED_ON_PURPOSE
        entries = len(original.rows["risk_ledgerentry"])
        assert f"All {entries} entries verify" in succeeds(original.home, "verify_ledger")

    @pytest.mark.parametrize(
        ("mistake", "lost"),
        [
            ("DELETE FROM memory_memory", "memory_memory"),
            ("DROP TABLE risk_disclaimer CASCADE", "risk_disclaimer"),
            ("ALTER TABLE brokers_order DROP price CASCADE", "brokers_order.price"),
            ("UPDATE agents_agent SET description = ''", "agents_agent.description"),
        ],
    )
    def test_a_loss_would_be_noticed(self, original, mistake, lost):
        with original.database.transaction(force_rollback=True):
            original.database.execute(mistake)
            assert losses(original.first_rows, all_rows(original.database)) == {
                lost,
                *CHANGED_ON_PURPOSE,
            }

    def test_it_is_backed_up_first_and_only_once(self, original):
        succeeds(original.home, "migrate")
        [file] = (original.home.path / "backups").iterdir()
        assert set(archive.read(file)[0].migrations) == original.first_migrations

    def test_an_older_version_leaves_a_newer_database_alone(self, original):
        original.database.execute(
            "INSERT INTO django_migrations VALUES (-1, 'risk', '9999_later', now())"
        )
        try:
            result = Stack(original.home).run("migrate")
        finally:
            original.database.execute("DELETE FROM django_migrations WHERE id = -1")
        assert result.returncode == 1
        assert "Another version of Tradehelm has migrated" in result.stderr


def test_a_restored_home_is_the_original_with_its_guards(original, command):
    command(restore, original.file, "--as-is")
    home = Home.current()
    assert {entry.name for entry in home.path.iterdir()} == {
        *("postgres", "run", "secret_key", "encryption_keys")
    }
    assert home.secret_key() == original.home.secret_key()
    assert home.encryption_keys() == ENCRYPTION_KEY

    command(backup)  # With its servers stopped.
    [again] = (home.path / "backups").iterdir()
    assert archive.read(again)[1] == archive.read(original.file)[1]

    with ExitStack() as stack:
        stack.enter_context(running_servers(home, durable=False))
        owner, web = (stack.enter_context(connect(home, role)) for role in (OWNER_ROLE, WEB_ROLE))
        assert all_rows(owner) == original.rows
        assert protections(owner) == original.guards
        assert web.execute("SELECT count(*) FROM agents_agent").fetchone() == (0,)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            web.execute("DELETE FROM risk_consent")
        with pytest.raises(psycopg.errors.RaiseException, match="only grows"):
            owner.execute("DELETE FROM risk_ledgerentry")
        assert "entries verify" in succeeds(home, "verify_ledger")
        succeeds(home, "reencrypt")  # It fails if the keys leave any secret unread.


def test_an_old_backup_goes_into_another_owners_database_disconnected(
    original, command, monkeypatch, capsys
):
    [old] = (original.home.path / "backups").iterdir()
    folder = original.home.postgres_socket.parent
    monkeypatch.setenv("DATABASE_URL", f"postgresql://firm@:5432/{folder}/hosted")
    with connect(original.home, SUPERUSER) as cluster:
        cluster.execute("CREATE ROLE firm LOGIN IN ROLE tradehelm_app")
        cluster.execute("CREATE DATABASE hosted OWNER firm")
    with pytest.raises(CommandFailed, match=r"As a superuser.*CREATE EXTENSION"):
        command(restore, old)
    with connect(original.home, SUPERUSER, "hosted") as database:
        database.execute("CREATE EXTENSION vector")

    finish = restore._finish

    def finish_while_a_role_starts(*arguments, **options):
        with pytest.raises(CommandFailed, match="A restore into this database is under way"):
            external.check_schema()
        return finish(*arguments, **options)

    monkeypatch.setattr(restore, "_finish", finish_while_a_role_starts)
    command(restore, old)
    external.check_schema()

    assert "1 disconnected" in capsys.readouterr().out
    with connect(original.home, "firm", "hosted") as database:
        assert protections(database)[:-1] == original.guards[:-1]  # Its counters have moved on.
        changed = losses(original.first_rows, all_rows(database)) - CHANGED_ON_PURPOSE
    assert {name.partition(".")[0] for name in changed} == {
        *("brokers_brokeraccount", "agents_toolrequest")
    }
    assert "entries verify" in succeeds(
        Home.current(),
        "verify_ledger",
        env={"DATABASE_URL": f"postgresql://firm@:5432/{folder}/hosted"},
    )
    with pytest.raises(CommandFailed, match="has tables"):
        command(restore, old)

    command(backup)
    (Home.current().path / "encryption_keys").unlink()
    with pytest.raises(CommandFailed, match="could open no stored secret"):
        command(backup)


def test_a_backup_is_of_one_instant(original, tmp_path):
    """Each transaction adds a row to the first table that is dumped, and to the last."""
    done = threading.Event()

    def write():
        with connect(original.home, OWNER_ROLE) as writer:
            while not done.wait(0.002):
                writer.execute("INSERT INTO aaa VALUES ('first'); INSERT INTO zzz VALUES ('last')")

    original.database.execute("CREATE TABLE aaa (word text); CREATE TABLE zzz (word text)")
    writer = threading.Thread(target=write)
    writer.start()
    try:
        eventually(lambda: original.database.execute("SELECT 1 FROM aaa").fetchone())
        backup.back_up(original.home, tmp_path / "busy.zip")
    finally:
        done.set()
        writer.join()
        [(written,)] = original.database.execute("SELECT count(*) FROM aaa")
        original.database.execute("DROP TABLE aaa, zzz")
    dump = archive.extract_dump(tmp_path / "busy.zip", tmp_path)
    reader = [Binaries.current().bin / "pg_restore", "-a", "-taaa", "-tzzz", "-f-", dump]
    lines = subprocess.check_output(reader, text=True).splitlines()
    assert 0 < lines.count("first") == lines.count("last") < written


def test_the_file_is_private_and_never_overwritten(original, command, monkeypatch):
    assert stat.S_IMODE(original.file.stat().st_mode) == 0o600
    with pytest.raises(CommandFailed, match="There is no database"):
        command(backup)
    monkeypatch.setenv("TRADEHELM_HOME", str(original.home.path))
    with pytest.raises(CommandFailed, match="overwrites nothing"):
        command(backup, original.file)
    with pytest.raises(CommandFailed, match="Cannot write the backup"):
        command(backup, original.file.parent / "missing" / "file")
    assert list(original.file.parent.iterdir()) == [original.file]


def test_a_home_whose_keys_are_elsewhere_is_not_backed_up(original, command, monkeypatch):
    monkeypatch.setenv("TRADEHELM_HOME", str(original.home.path))
    keys = original.home.path / "encryption_keys"
    aside = keys.rename(keys.with_name("aside"))
    try:
        with pytest.raises(CommandFailed, match="could open no stored secret"):
            command(backup)
    finally:
        aside.rename(keys)


def test_a_backup_under_the_wrong_key_is_saved_and_fails(original, command, monkeypatch, tmp_path):
    monkeypatch.setenv("TRADEHELM_HOME", str(original.home.path))
    monkeypatch.setenv("TRADEHELM_ENCRYPTION_KEYS", "a stale key")
    with pytest.raises(CommandFailed, match=r"(?s)is saved, but.*no key could read"):
        command(backup, tmp_path / "stale.zip")
    assert set(archive.read(tmp_path / "stale.zip")[0].migrations) >= known_migrations()


class TestARestoreRefuses:
    @pytest.mark.parametrize("name", ["postgres", "encryption_keys", "notes.txt"])
    def test_a_home_that_is_not_empty(self, original, command, name):
        path = Home.current().path
        path.mkdir()
        (path / name).write_text("precious")
        with pytest.raises(CommandFailed, match=f"is not empty: it has {name}"):
            command(restore, original.file)
        assert {each.name: each.read_text() for each in path.iterdir()} == {name: "precious"}

    def test_a_damaged_file(self, original, command, tmp_path):
        whole, dice = original.file.read_bytes(), random.Random(1)
        flipped = [
            whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
            for at in [
                *dice.sample(range(100, len(whole) - 5_000), 20),
                whole.rindex(ENCRYPTION_KEY.encode()),
            ]
        ]
        for damaged in [b"", b"text", whole[:-1_000], *flipped]:
            (tmp_path / "file").write_bytes(damaged)
            with pytest.raises(CommandFailed, match="is damaged"):
                command(restore, tmp_path / "file")
        with pytest.raises(CommandFailed, match="No such file"):
            command(restore, tmp_path / "missing")
        assert not Home.current().path.exists()

    @pytest.mark.parametrize("later", [{"format": 2}, {"migrations": ["risk.9999_later"]}])
    def test_a_newer_versions_backup(self, original, command, tmp_path, later):
        file = edited(
            original.file,
            tmp_path / "file",
            manifest=lambda old: json.dumps(json.loads(old) | later),
        )
        with pytest.raises(CommandFailed, match="A newer version"):
            command(restore, file)

    def test_keys_that_would_open_nothing(self, original, command, monkeypatch):
        monkeypatch.setenv("TRADEHELM_ENCRYPTION_KEYS", "another")
        with pytest.raises(CommandFailed, match="lacks a key of this backup"):
            command(restore, original.file)

    def test_a_dump_that_does_not_load_and_leaves_the_home_empty(self, original, command, tmp_path):
        file = edited(original.file, tmp_path / "file", database=lambda whole: whole[:-2_000])
        with pytest.raises(CommandFailed, match="nothing was restored"):
            command(restore, file)
        assert [entry.name for entry in Home.current().path.iterdir()] == ["run"]
