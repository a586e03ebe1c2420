import io
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from accounts.locks import try_request_lock
from tests.cast import BUYER, RISING

AGENT = {"name": "Once", "code": BUYER}


def post(person, key, body=AGENT, path="/api/agent-studio"):
    return person.api.post(path, body, "application/json", headers={"Idempotency-Key": key})


def agents(person):
    return [each["id"] for each in person.get("/api/agent-studio")["results"]]


def test_a_repeat_gets_the_first_reply_and_does_nothing(owner, database):
    first, second = post(owner, "a"), post(owner, "a")
    assert (first.status_code, second.status_code) == (201, 201)
    assert second.json() == first.json()
    assert [each.get("Idempotent-Replayed") for each in (first, second)] == [None, "true"]
    assert agents(owner) == [first.json()["id"]]
    assert "Once" not in str(database.execute("SELECT * FROM accounts_keptreply").fetchall())


@pytest.mark.parametrize("other", [{"body": AGENT | {"name": "Twice"}}, {"path": "/api/backtests"}])
def test_a_key_serves_one_request(owner, other):
    post(owner, "a")
    refusal = post(owner, "a", **other)
    assert refusal.status_code == 422
    assert "different request" in refusal.json()["detail"]
    assert len(agents(owner)) == 1


def test_a_refusal_leaves_the_key_free(owner):
    assert post(owner, "a", AGENT | {"name": ""}).status_code == 400
    assert post(owner, "a").status_code == 201


def test_keys_are_each_members_own(owner, outsider):
    trader = owner.invite("trader@example.com", "trader")
    people = {"One": owner, "Two": trader, "Three": outsider}
    names = [
        post(each, "a", AGENT | {"name": name}).json()["name"] for name, each in people.items()
    ]
    assert names == [*people]


def test_a_key_lasts_a_day(owner, database):
    post(owner, "a")
    post(owner, "b", AGENT | {"name": "Other"})
    with time_machine.travel(timezone.now() + timedelta(hours=24, minutes=1)):
        assert post(owner, "a", AGENT | {"name": "Later"}).status_code == 201
    assert database.execute("SELECT key FROM accounts_keptreply").fetchall() == [("a",)]


def test_a_repeat_is_refused_while_the_first_is_under_way(owner):
    def repeat():
        try:
            return post(owner, "a")
        finally:
            connection.close()

    assert agents(owner) == []
    with owner.scope(), ThreadPoolExecutor(1) as thread:
        assert try_request_lock(f"{owner.actor.membership.id} a")
        assert thread.submit(repeat).result().status_code == 409
    assert agents(owner) == []


def test_an_upload_is_known_by_its_contents(owner):
    def upload(text):
        file = io.BytesIO(text.encode())
        file.name = "prices.csv"
        fields = {"file": file, "symbol": "XYZ"}
        return owner.api.post("/api/datasets", fields, headers={"Idempotency-Key": "a"})

    first = upload(RISING).json()
    assert first["bars"] == 5
    assert upload(RISING).json() == first
    assert upload(RISING.replace("1000", "2000")).status_code == 422


@pytest.mark.parametrize("key", ["", "é", "a" * 256])
def test_a_bad_key_is_named(owner, key):
    assert [*post(owner, key).json()] == ["Idempotency-Key"]
    assert agents(owner) == []
