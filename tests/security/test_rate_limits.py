import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from jsonschema import validate

from accounts import rate_limits
from accounts.actions.tokens import create_token
from accounts.errors import TooMany
from accounts.rate_limits import network_of, spend
from accounts.rates import Limit, parse_rates
from config.asgi import application
from tests.cast import PASSWORD
from tests.frontend.test_mcp import URL, Program
from tests.inputs.limits import served_schema
from tests.security.signing_in import code_of, give_password, is_signed_in, sign_in, turn_on
from tests.signals import Listener
from tests.stack import eventually
from tests.trading import Trader

ELSEWHERE = {"REMOTE_ADDR": "192.0.2.1"}


@pytest.fixture(params=["with Redis", "without Redis"])
def either_way(database, request):
    if request.param == "without Redis":
        request.getfixturevalue("without_redis")


def assert_limited(response, cause, seconds=60):
    assert response.status_code == 429
    assert f"Too many {cause}" in response.text
    assert 0 < int(response.headers["Retry-After"]) <= seconds


def is_allowed(limit, who="someone"):
    try:
        spend(limit, who)
    except TooMany:
        return False
    return True


def over_asgi(path, headers, body=None, application=application):
    async def post():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(application)) as http:
            return await http.post(URL.replace("/mcp", path), headers=headers, json=body)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, post()).result()


def test_the_operators_words_are_read_or_refused():
    rates = parse_rates(["token=7/15m", "email=off"])
    assert (rates["TOKEN"], rates["EMAIL"], rates["LOGIN"]) == ((7, 900), None, (30, 60))
    assert None not in parse_rates([]).values()
    for word in ("tokens=1/m", "token=0/m", "token=5", "token=5/0m", "token=-1/m", "on"):
        with pytest.raises(ImproperlyConfigured, match=f"cannot read {word}"):
            parse_rates([word])


def test_an_ipv6_network_is_one_address():
    assert network_of("2001:db8::1") == network_of("2001:db8::2") != network_of("2001:db8:0:1::1")
    assert network_of("::ffff:192.0.2.1") == "192.0.2.1"


def test_parallel_attempts_stay_within_the_limit_and_a_window_ends(either_way, limits):
    limits("token=10/h", "user=1/s")
    with ThreadPoolExecutor(8) as threads:
        assert sum(threads.map(is_allowed, [Limit.TOKEN] * 40)) == 10
    eventually(lambda: not is_allowed(Limit.USER))
    eventually(lambda: is_allowed(Limit.USER))


def test_the_openapi_document_describes_both_refusals_of_a_token(owner, client, limits):
    limits("bad_secret=1/m")
    described = served_schema()["paths"]["/api/backtests"]["get"]["responses"]
    for status in ("401", "429"):
        reply = client.get("/api/backtests", headers={"Authorization": "Bearer unknown"})
        assert str(reply.status_code) == status
        validate(reply.json(), described[status]["content"]["application/json"]["schema"])
    assert set(described["429"]["headers"]) <= set(reply.headers)


def test_a_token_that_mcp_turns_away_is_counted_too(owner, limits):
    limits("token=1/h")
    headers = {"Authorization": f"Bearer {owner.do(create_token, 'no reading', ['trade'])}"}
    replies = [over_asgi("/mcp", headers, {"method": "initialize"}) for _ in range(2)]
    assert [each.status_code for each in replies] == [401, 429]


def test_web_servers_share_a_count(database, limits):
    limits("token=1/h")
    assert is_allowed(Limit.TOKEN)
    rate_limits._counter_at.cache_clear()  # As in another process.
    assert not is_allowed(Limit.TOKEN)


@pytest.mark.parametrize(
    ("limit", "path", "cause"),
    [
        ("login", "login/", "attempts to sign in"),
        ("sign_up", "signup/", "sign-ups"),
        ("reset", "password/reset/", "password resets"),
    ],
)
def test_each_entrance_is_limited_by_address(database, limits, client, limit, path, cause):
    limits(f"{limit}=2/m")
    path = f"/accounts/{path}"
    assert [client.post(path).status_code for _ in range(2)] == [200, 200]
    assert_limited(client.post(path, headers={"X-Forwarded-For": "192.0.2.1"}), cause)
    assert_limited(client.put(path), cause)
    assert client.get(path).status_code == 200
    assert Client(**ELSEWHERE).post(path).status_code == 200


def test_wrong_passwords_lock_out_their_sender_before_the_user(either_way, owner, limits):
    limits("password=2/m", "password_anywhere=3/m")
    assert all(is_signed_in(give_password(owner)) for _ in range(4))
    for _ in range(2):
        assert give_password(owner, "wrong", **ELSEWHERE).answer.status_code == 200
    for _ in range(3):
        assert_limited(give_password(owner, **ELSEWHERE).answer, "wrong passwords")
    assert is_signed_in(give_password(owner))
    give_password(owner, "wrong", REMOTE_ADDR="192.0.2.2")
    assert_limited(give_password(owner).answer, "wrong passwords for this account.")


def test_wrong_codes_are_limited_across_sign_ins(either_way, owner, limits):
    key, codes = turn_on(owner)
    limits("second_factor=2/15m")
    assert all(is_signed_in(sign_in(owner, code)) for code in codes[:3])
    assert [sign_in(owner, "1").answer.status_code for _ in range(2)] == [200, 200]
    assert_limited(sign_in(owner, code_of(key)).answer, "wrong codes", 900)


def test_an_inbox_cannot_be_flooded_and_the_limit_tells_no_accounts(
    owner, limits, mailoutbox, settings
):
    settings.ACCOUNT_PREVENT_ENUMERATION = True
    limits("email=1/m")
    for email in (owner.user.email, "nobody@example.com"):
        assert Client().post("/accounts/password/reset/", {"email": email}).status_code == 302
        again = Client(**ELSEWHERE).post("/accounts/password/reset/", {"email": email.upper()})
        assert_limited(again, "emails")
    assert len(mailoutbox) == 2


def test_a_session_cannot_guess_its_password_without_end_but_can_sign_out(owner, limits):
    limits("profile=1/m")
    change = {"oldpassword": "wrong", "password1": PASSWORD, "password2": PASSWORD}
    assert owner.web.post("/accounts/password/change/", change).status_code == 200
    assert_limited(owner.web.post("/accounts/password/change/", change), "changes")
    owner.web.post("/accounts/logout/")
    assert not is_signed_in(owner.web)


def test_the_api_is_limited_by_token_and_by_user_but_never_a_halt(
    either_way, owner, outsider, limits
):
    trader, second = Trader(owner).start(), owner.api_with(["read"])
    limits("token=2/m", "user=3/m")
    assert [owner.api.get(trader.path).status_code for _ in range(4)] == [200, 200, 429, 429]
    assert_limited(owner.post(f"{trader.path}/start"), "requests with this token")
    assert second.get(trader.path).status_code == 200
    assert_limited(second.get(trader.path), "requests with your tokens")
    assert outsider.get("/api/datasets")
    assert owner.create(f"{trader.path}/stop")["status"] == "stopped"
    assert owner.create(f"{trader.path}/kill", {"flatten": True})["status"] == "halted"
    for scope in (trader.account_path, "/api/workspace"):
        assert owner.post(f"{scope}/kill").status_code == 204
    assert owner.web.post("/risk/kill").status_code == 302


def test_unknown_secrets_are_limited_and_known_ones_from_there_are_not(owner, limits):
    listener, guess = Listener(owner).start(1), {"Authorization": "Bearer th_guess"}
    limits("bad_secret=3/m")
    guesses = [
        lambda: Client().get("/api/datasets", headers=guess),
        lambda: over_asgi("/mcp", guess),
        lambda: listener.post("{}", "/signals/guess"),
    ]
    assert [each().status_code for each in guesses] == [401, 401, 404]
    for each in guesses:
        assert_limited(each(), "unknown tokens")
    assert listener.alert(action="buy").status_code == 200
    assert listener.do("kill")["status"] == "halted"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_mcp_is_limited_but_never_a_stop(owner, limits, mode):
    trader, program = Trader(owner).start(), Program(owner, mode=mode)
    limits("token=1/m")
    assert program("manage_trading_agent", "list_agents")["agents"]
    call = {"method": "tools/call", "params": {"name": "get_available_models"}}
    assert_limited(over_asgi("/mcp", program._headers, call), "requests with this token")
    stopped = program("manage_trading_agent", "stop_agent", agent=str(trader.id))
    assert stopped["status"] == "stopped"
