"""The local PostgreSQL and Valkey, and the checks of external ones."""

import stat

import environ
import psycopg
import pytest
import redis

from config.errors import CommandFailed
from config.home import APP_ROLE, OWNER_ROLE, WEB_ROLE, Home
from config.launcher import external
from config.launcher.database_roles import connect
from config.launcher.ledger import Ledger
from config.launcher.servers import running_servers
from tests.config.other_user import IS_ROOT, nobody_can


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("servers") / ("a long, awkward + 100% naïve name " * 4))
    with running_servers(home, durable=False):
        yield home


def connect_as_django_would(url):
    config = environ.Env.db_url_config(url)
    return psycopg.connect(
        host=config["HOST"], port=config["PORT"], user=config["USER"], dbname=config["NAME"]
    )


def test_the_urls_reach_the_servers(home):
    for url, role in [(home.database_url, WEB_ROLE), (home.database_owner_url, OWNER_ROLE)]:
        with connect_as_django_would(url) as database:
            assert database.execute("SELECT current_user").fetchone() == (role,)
    with redis.from_url(home.redis_url) as client:
        assert client.config_get("save", "appendonly") == {"save": "", "appendonly": "no"}


def test_the_database_has_vectors_unicode_and_utc(home):
    with connect(home, WEB_ROLE) as database:
        row = database.execute(
            "SELECT '[3,0]'::vector <-> '[0,4]', upper('é'), current_setting('TimeZone')"
        ).fetchone()
    assert row == (5, "É", "UTC")


def test_no_role_of_ours_is_privileged(home):
    with connect(home, WEB_ROLE) as database:
        rows = database.execute(
            "SELECT rolname, rolcanlogin, rolsuper OR rolbypassrls OR rolcreaterole OR rolcreatedb"
            " FROM pg_roles WHERE rolname LIKE 'tradehelm%'"
        ).fetchall()
    assert set(rows) == {
        (OWNER_ROLE, True, False),
        (APP_ROLE, False, False),
        (WEB_ROLE, True, False),
    }


def test_the_serving_login_is_bound_by_row_level_security(home):
    with connect(home, OWNER_ROLE) as owner:
        owner.execute(
            "CREATE TABLE notes AS SELECT generate_series(1, 3) AS tenant;"
            "ALTER TABLE notes ENABLE ROW LEVEL SECURITY;"
            "CREATE POLICY first_only ON notes USING (tenant = 1);"
            f"GRANT SELECT ON notes TO {APP_ROLE}"
        )
    with connect(home, WEB_ROLE) as web:
        assert web.execute("SELECT tenant FROM notes").fetchall() == [(1,)]
        for statement in [
            f"SET ROLE {OWNER_ROLE}",
            "ALTER TABLE notes DISABLE ROW LEVEL SECURITY",
            "SET row_security = off; SELECT * FROM notes",
        ]:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                web.execute(statement)


def test_other_users_are_kept_out(home):
    for folder in [home.path, home.sockets, *home.path.iterdir()]:
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    if IS_ROOT:
        postgres = Ledger(home).families["postgres"][0].pid
        assert not nobody_can("ls", home.postgres_socket.parent)
        assert not nobody_can("ls", f"/proc/{postgres}/cwd/")


def test_a_second_home_runs_beside_it_and_keeps_its_own_data(home, tmp_path):
    second = Home(tmp_path)
    with running_servers(second, durable=False), connect(second, OWNER_ROLE) as database:
        database.execute("CREATE TABLE only_here AS SELECT 1 AS one")
    # As after a reboot: the pid in the lock file now belongs to some other process.
    (second.path / "postgres/data/postmaster.pid").write_text(
        f"{Ledger(home).families['postgres'][0].pid}\n"
    )

    with running_servers(second, durable=False), connect(second, OWNER_ROLE) as database:
        assert database.execute("SELECT one FROM only_here").fetchall() == [(1,)]
    with connect(home, OWNER_ROLE) as database:
        assert database.execute("SELECT to_regclass('only_here')").fetchone() == (None,)


def test_working_external_servers_pass_and_a_missing_database_does_not(home, monkeypatch):
    monkeypatch.setenv("REDIS_URL", home.redis_url)
    monkeypatch.setenv("DATABASE_URL", home.database_url)
    external.check_redis()
    external.check_database("DATABASE_URL")

    monkeypatch.setenv("DATABASE_URL", home.database_url + "_absent")
    with pytest.raises(CommandFailed, match="does not exist"):
        external.check_database("DATABASE_URL")


@pytest.mark.parametrize(
    "url", ["hunter2", "mysql://me:hunter2@127.0.0.1/db", "postgresql://me:hunter2/@127.0.0.1/db"]
)
def test_a_malformed_url_is_explained_but_not_quoted(url, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", url)
    with pytest.raises(CommandFailed, match="must look like") as failure:
        external.check_database("DATABASE_URL")
    assert "hunter2" not in str(failure.value)
