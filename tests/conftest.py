"""Tests commit for real, as the serving role, so that row-level security and locks are in force."""

import os
from unittest import mock

import psycopg
import pytest
import redis
from django.conf import settings as django_settings
from django.db import connections
from playwright.sync_api import sync_playwright

from agents.runtime import warm
from config.home import DATABASE_NAME, OWNER_ROLE, Home
from config.launcher.database_roles import SUPERUSER, connect
from config.launcher.servers import migrate, running_servers
from tests.brokers.standins.ctrader import CTraderStandIn
from tests.channels import mailbox, receiver  # noqa: F401
from tests.feeds import clock, exchange, yahoo  # noqa: F401
from tests.frontend.browsing import chromium_program
from tests.model_server import ModelServer
from tests.personas import model  # noqa: F401
from tests.stack import Stack

FILLED_BY_MIGRATIONS = ["django_migrations", "django_content_type", "auth_permission"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"In CI a skip is a failure: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    """`monkeypatch` outlives other fixtures, and would put back a variable that one had set."""
    with mock.patch.dict(os.environ):
        yield
        monkeypatch.undo()


@pytest.fixture(scope="session")
def servers():
    home = Home.current()
    with running_servers(home, durable=False):
        migrate()
        folder = str(home.postgres_socket.parent)
        with psycopg.connect(
            host=folder, dbname=DATABASE_NAME, user=OWNER_ROLE, autocommit=True
        ) as owner:
            yield owner


@pytest.fixture(scope="session")
def empty_everything(servers):
    """As the superuser, past keys and the ledger's guard. TRUNCATE would take far longer."""
    tables = servers.execute(
        "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename <> ALL(%s)",
        [FILLED_BY_MIGRATIONS],
    )
    kept = {"risk_disclaimer": "WHERE version > 1"}
    deletions = ";".join(f"DELETE FROM {table} {kept.get(table, '')}" for (table,) in tables)
    with connect(Home.current(), SUPERUSER) as superuser:
        superuser.execute("SET session_replication_role = replica")
        yield lambda: superuser.execute(deletions)


@pytest.fixture
def database(servers, empty_everything, django_db_blocker, settings):
    """An empty database and Redis. Gives the owner's connection, which sees every row."""
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    settings.RUNTIME_ENABLED = True
    with django_db_blocker.unblock():
        yield servers
        connections.close_all()
    for run_id in list(warm._idle):
        warm.discard(run_id)
    empty_everything()
    with redis.from_url(django_settings.REDIS_URL) as client:
        client.flushall()


@pytest.fixture
def owner(database):
    from tests.cast import Person

    return Person.sign_up("owner@example.com")


@pytest.fixture
def outsider(database):
    from tests.cast import Person

    return Person.sign_up("outsider@example.com")


@pytest.fixture
def viewer(owner):
    return owner.invite("viewer@example.com", "viewer")


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """The whole platform, as `up` runs it."""
    home = tmp_path_factory.mktemp("stack")
    with ModelServer() as server, CTraderStandIn() as ctrader:
        aimed = server.environment() | ctrader.environment()
        with Stack(home, {"TRADEHELM_AGENT_CALL_SECONDS": "3", **aimed}) as running:
            running.model, running.ctrader = server, ctrader
            yield running


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running, so its modules cannot use `database` too."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_program())


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a blocked resource or a request to another host."""
    context = browser.new_context(viewport={"width": 1360, "height": 900})
    page = context.new_page()
    problems = []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda m: "Content Security" in m.text and problems.append(m.text))
    local = ("http://127.0.0.1", "data:", "file:", "blob:")
    page.on("request", lambda r: r.url.startswith(local) or problems.append(r.url))
    yield page
    context.close()
    assert problems == []
