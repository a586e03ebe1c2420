"""What is let through to Django, which would keep all of it on disk."""

import pytest
from asgiref.sync import async_to_sync
from django.conf import settings
from django.db import OperationalError

from config.body_limit import limit_bodies

MEGABYTE = b"x" * 1_000_000


def upload(path, megabytes, is_chunked, **credentials):
    """Gives the refusal's status, or None, and the megabytes that the application read."""
    size = {"transfer-encoding": "chunked"} if is_chunked else {"content-length": megabytes * 10**6}
    headers = [(name.encode(), str(value).encode()) for name, value in (size | credentials).items()]
    unsent, read, replies = [MEGABYTE] * megabytes, [], []

    async def receive():
        return {"type": "http.request", "body": unsent.pop(), "more_body": bool(unsent)}

    async def send(message):
        replies.append(message.get("status"))

    async def application(scope, receive, send):
        while unsent and (message := await receive())["type"] == "http.request":
            read.append(message["body"])

    async_to_sync(limit_bodies(application))({"path": path, "headers": headers}, receive, send)
    return next(iter(replies), None), len(read)


@pytest.mark.parametrize("is_chunked", [False, True])
def test_only_a_user_may_send_over_two_megabytes(owner, is_chunked):
    token = {"authorization": owner.api.defaults["HTTP_AUTHORIZATION"]}
    name = settings.SESSION_COOKIE_NAME
    session = {"cookie": f"{name}={owner.web.cookies[name].value}"}
    read_of_a_refused_one = 2 if is_chunked else 0
    assert upload("/api/datasets", 5, is_chunked, **token) == (None, 5)
    assert upload("/datasets/upload", 5, is_chunked, **session) == (None, 5)
    assert upload("/api/backtests", 5, is_chunked, **token) == (413, read_of_a_refused_one)

    owner.web.logout()
    for stale in ({}, {"authorization": "Bearer unknown"}, session):
        assert upload("/api/datasets", 5, is_chunked, **stale) == (401, read_of_a_refused_one)
        assert upload("/datasets/upload", 5, is_chunked, **stale) == (303, read_of_a_refused_one)
        assert upload("/datasets/upload", 2, is_chunked, **stale) == (None, 2)


def test_a_token_that_only_reads_sends_nothing(owner):
    token = owner.api_with(["read"]).defaults["HTTP_AUTHORIZATION"]
    assert upload("/api/datasets", 5, False, authorization=token) == (403, 0)


def test_unknown_tokens_are_counted(database, limits):
    limits("bad_secret=2/m")
    replies = [upload("/api/datasets", 5, False, authorization="Bearer no") for _ in range(3)]
    assert replies == [(401, 0), (401, 0), (429, 0)]


def test_without_the_database_nothing_is_let_through(database, monkeypatch):
    def fail(secret):
        raise OperationalError

    monkeypatch.setattr("accounts.api.authentication.actor_for_token", fail)
    assert upload("/api/datasets", 5, False, authorization="Bearer any") == (503, 0)
