"""Roles that run alone, each with a home of its own."""

import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from django.apps import apps
from django.conf import settings
from django.db.migrations.loader import MigrationLoader

from config.celery import app
from config.environment import SOURCE_ROOT
from config.home import Home
from config.launcher.roles import WORKERS
from config.launcher.schema import known_migrations
from tests.config.test_launcher_up import is_healthy
from tests.stack import MANAGE, Stack, eventually, free_port


@pytest.fixture
def shared(database):
    return {
        "DATABASE_URL": Home.current().database_url,
        "REDIS_URL": Home.current().redis_url,
        "SECRET_KEY": "s" * 64,
        "TRADEHELM_ENCRYPTION_KEYS": "e" * 64,
    }


@contextmanager
def running(stack, *arguments):
    with subprocess.Popen([*MANAGE, "run", *arguments], env=stack.env) as process:
        try:
            yield process
        finally:
            process.kill()


def refusal(tmp_path, env, *arguments):
    result = Stack(tmp_path / "home", env).run("run", *arguments)
    assert (result.returncode, result.stdout) == (1, "")
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "home").exists()
    return result.stderr


def test_roles_meet_through_the_servers_and_write_no_file(shared, tmp_path):
    web, *others = (Stack(tmp_path / str(number), shared) for number in range(4))
    with ExitStack() as started:
        started.enter_context(running(web, "web", "--port", str(web.port)))
        rest = [
            started.enter_context(running(stack, role))
            for stack, role in zip(others, ["feeds", "feeds", "beat"], strict=True)
        ]
        eventually(lambda: is_healthy(web), 180)
        eventually(lambda: len({name for reply in app.control.ping() for name in reply}) == 2)
        eventually(lambda: app.connection().default_channel.client.llen("housekeeping"))

        for process in rest:
            process.terminate()
        assert [process.wait(60) for process in rest] == [0, 0, 0]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "name", ["DATABASE_URL", "REDIS_URL", "SECRET_KEY", "TRADEHELM_ENCRYPTION_KEYS"]
)
def test_a_role_invents_no_key_and_no_server(shared, tmp_path, name):
    assert name in refusal(tmp_path, shared | {name: ""}, "ticks")


def test_a_database_that_is_behind_is_refused(shared, database, tmp_path):
    database.execute("UPDATE django_migrations SET app = 'hidden' WHERE app = 'memory'")
    try:
        assert "Run `migrate` first" in refusal(tmp_path, shared, "web", "--port", str(free_port()))
    finally:
        database.execute("UPDATE django_migrations SET app = 'memory' WHERE app = 'hidden'")


def test_a_database_that_is_ahead_is_refused(shared, database, tmp_path):
    database.execute("INSERT INTO django_migrations VALUES (DEFAULT, 'risk', '9999_later', now())")
    try:
        assert "lacks its risk.9999_later" in refusal(tmp_path, shared, "ticks")
    finally:
        database.execute("DELETE FROM django_migrations WHERE name = '9999_later'")


def test_every_queue_has_a_role():
    routed = {route["queue"] for route in settings.CELERY_TASK_ROUTES.values()}
    assert routed | {settings.CELERY_TASK_DEFAULT_QUEUE} == set(WORKERS)


def test_the_launcher_knows_the_migrations_that_django_does():
    ours = {
        each.label for each in apps.get_app_configs() if each.path == f"{SOURCE_ROOT}/{each.label}"
    }
    on_disk = MigrationLoader(None).disk_migrations
    assert known_migrations() == {f"{label}.{name}" for label, name in on_disk if label in ours}
