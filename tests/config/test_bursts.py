"""What many open pages at once must not cause."""

import asyncio

from redis import RedisError

from accounts import events
from config.refetching import AT_ONCE, in_turns
from tests.stack import eventually


def test_refetches_take_turns_and_hold_up_no_other_request():
    async def scenario():
        begun, may_answer, never = [], asyncio.Event(), asyncio.Event()

        async def application(scope, receive, send):
            begun.append(scope["method"])
            await may_answer.wait()
            await send({"type": "http.response.start"})

        async def settle():
            for _ in range(20):
                await asyncio.sleep(0)

        serve, headers = in_turns(application), [(b"hx-request", b"true")]
        requests = [
            asyncio.create_task(
                serve({"method": method, "headers": headers}, None, lambda message: never.wait())
            )
            for method in ["GET"] * 10 + ["POST"]
        ]
        await settle()
        assert begun == ["GET"] * AT_ONCE + ["POST"]
        may_answer.set()
        await settle()
        assert len(begun) == len(requests)

    asyncio.run(scenario())


def test_announcements_that_redis_did_not_take_are_sent_again(monkeypatch):
    class Layer:
        async def group_send(self, group, message):
            attempts.append(group)
            if len(attempts) == 2:
                raise RedisError

    attempts = []
    monkeypatch.setattr(events, "get_channel_layer", Layer)
    announcer = events._Announcer()
    for group in "abc":
        announcer.add(group, "{}")
    eventually(lambda: len(attempts) == 4)
    assert attempts == list("abbc")
