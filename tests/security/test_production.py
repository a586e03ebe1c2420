"""The settings of a site at an https address, in processes of their own."""

import os
import subprocess
from contextlib import suppress

import httpx2
import pytest

from config.environment import SOURCE_ROOT
from config.launcher.roles import web_command
from tests.stack import MANAGE, eventually, free_port

SITE, PROXY = "https://trade.example", "127.0.0.2"
PRODUCTION = {
    "TRADEHELM_SITE_URL": SITE,
    "TRADEHELM_TRUSTED_PROXIES": PROXY,
    "TRADEHELM_RATE_LIMITS": "bad_secret=1/h",
}


def check(**variables):
    command = [*MANAGE, "check", "--deploy", "--fail-level", "WARNING"]
    env = os.environ | PRODUCTION | variables
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_djangos_deployment_checks_have_no_warning():
    result = check()
    assert result.returncode == 0, result.stderr
    assert "no issues (0 silenced)" in result.stdout


def test_a_mistyped_protection_is_refused_and_not_left_off():
    result = check(TRADEHELM_REQUIRE_TWO_FACTOR="staff,lvie")
    assert result.returncode
    assert "TRADEHELM_REQUIRE_TWO_FACTOR takes staff or live, not lvie." in result.stderr
    assert "Traceback" not in result.stderr


@pytest.fixture
def url(database):
    port = free_port()
    url = f"http://127.0.0.1:{port}"

    def answers():
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{url}/healthz", trust_env=False)

    env = os.environ | PRODUCTION
    with subprocess.Popen(web_command("127.0.0.1", port), env=env, cwd=SOURCE_ROOT) as server:
        try:
            eventually(answers, 120)
            yield url
        finally:
            server.terminate()


def test_behind_a_tls_proxy(url):
    def get(path, source="127.0.0.1", **headers):
        transport = httpx2.HTTPTransport(local_address=source)
        with httpx2.Client(transport=transport, trust_env=False, timeout=60) as http:
            return http.get(url + path, headers=headers)

    assert get("/healthz", host="10.0.0.7").json()["database"]
    assert not get("/metrics").is_redirect
    assert get("/accounts/login/").headers["Location"] == f"{SITE}/accounts/login/"
    forwarded = {"Host": "trade.example", "X-Forwarded-Proto": "https"}
    page = get("/accounts/login/", PROXY, **forwarded)
    assert page.status_code == 200
    assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
    assert "; Secure" in page.headers["Set-Cookie"]

    def guess(source, claimed):
        headers = forwarded | {"Authorization": "Bearer th_guess", "X-Forwarded-For": claimed}
        return get("/api/datasets", source, **headers).status_code

    assert [guess("127.0.0.1", each) for each in ("192.0.2.1", "192.0.2.2")] == [401, 429]
    # The proxy adds the address that it saw after whatever the client sent.
    chains = ("192.0.2.1", "192.0.2.2", "192.0.2.3, 192.0.2.2")
    assert [guess(PROXY, each) for each in chains] == [401, 401, 429]
