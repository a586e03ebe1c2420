"""Keys stay secret, and tenants stay out of private networks. Only stand-ins are connected to."""

import io
import logging
import traceback
from ipaddress import ip_address, ip_network

import pytest
from django.core.management import CommandError, call_command

from accounts.errors import Invalid
from accounts.outbound import transport
from accounts.outbound.addresses import checked_address, is_permitted
from agents.llm.actions import update_model
from agents.llm.catalogue import model_for
from agents.llm.errors import MalformedReply, ProviderUnavailable
from tests.agents.llm.questions import TENANT_KEY, add, failure, put
from tests.furnished import contents
from tests.model_server import ModelServer, Status, in_turn


def test_addresses_are_classified_without_a_connection():
    private = """0.0.0.0 127.0.0.1 127.9.9.9 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254
        100.64.0.1 192.0.0.192 168.63.129.16 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1
        fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1
        2002:7f00:1::1 2001::1"""
    public = "8.8.8.8 172.32.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808"
    assert [each for each in private.split() if is_permitted(ip_address(each))] == []
    assert [each for each in public.split() if not is_permitted(ip_address(each))] == []
    allowed = [ip_network("10.0.0.0/24")]
    assert is_permitted(ip_address("10.0.0.9"), allowed)
    assert not is_permitted(ip_address("10.0.1.9"), allowed)


@pytest.mark.parametrize(
    "text",
    [
        *("models.example.com", "ftp://example.com", "http://", "http://[", "http://a b"),
        *("http://example.com:99999", "https://me:secret@example.com", "https://example.com?k=1"),
        *("http://10.0.0.1/v1", "http://[::1]/v1"),
    ],
)
def test_a_bad_address_is_refused_as_it_is_entered(text):
    with pytest.raises(Invalid):
        checked_address(text)


def test_a_private_address_is_refused_however_it_is_written(owner, server, monkeypatch):
    hosts = ("127.0.0.1", "localhost", "2130706433")
    models = [add(owner, server, address=f"http://{host}:{server.port}/v1") for host in hosts]
    models.append(add(owner, server, "anthropic"))
    monkeypatch.delenv("TRADEHELM_MODEL_PRIVATE_NETWORKS")
    for model in models:
        assert "private network" in str(failure(ProviderUnavailable, owner, model))
    assert server.requests == []
    server.become_default(monkeypatch)
    assert put(owner).model_key == "operator"


def test_the_address_that_was_checked_is_the_one_connected_to(owner, server, monkeypatch):
    lookups = []

    async def resolve(host):
        lookups.append(host)
        return ["127.0.0.1"]

    monkeypatch.setattr(transport, "resolve", resolve)
    # Only the guard's own look-up knows this name.
    model = add(owner, server, address=f"http://models.invalid:{server.port}/v1")
    put(owner, model)
    assert lookups == ["models.invalid"]
    assert server.requests[0].headers["host"] == f"models.invalid:{server.port}"
    monkeypatch.delenv("TRADEHELM_MODEL_PRIVATE_NETWORKS")
    assert "private network" in str(failure(ProviderUnavailable, owner, model))
    assert len(server.requests) == 1


def test_neither_a_redirect_nor_a_proxy_takes_a_request_elsewhere(owner, server, monkeypatch):
    with ModelServer() as elsewhere:
        monkeypatch.setenv("http_proxy", elsewhere.url)
        monkeypatch.setenv("no_proxy", "")
        for provider, path in [("custom", "chat/completions"), ("anthropic", "messages")]:
            server.script = in_turn(Status(307, headers={"location": f"{elsewhere.url}/v1/{path}"}))
            model = add(owner, server, provider)
            assert "redirect" in str(failure(ProviderUnavailable, owner, model))
    assert (len(server.requests), elsewhere.requests) == (2, [])


def test_a_huge_reply_is_dropped(owner, server):
    server.script = in_turn("x" * 3_000_000)
    assert "over 2 MB" in str(failure(ProviderUnavailable, owner, add(owner, server)))


def test_nothing_of_the_operators_goes_to_a_tenants_address(owner, outsider, server, monkeypatch):
    for variable in (
        *("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"),
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "DEEPSEEK_API_KEY", "CUSTOM_API_KEY"),
    ):
        monkeypatch.setenv(variable, "operators-secret")
    for variable in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(variable, "Authorization: operators-secret\nX-Pass: operators-secret")
    for provider in ("anthropic", "openai", "deepseek", "custom"):
        for key in ("", TENANT_KEY):
            model = add(owner, server, provider, api_key=key)
            put(owner, model)
            sent = str(server.requests[-1])
            assert "operators-secret" not in sent
            assert (TENANT_KEY in sent) == bool(key)
    assert model_for(outsider.workspace_id, model.key) is None
    assert "another workspace" in str(failure(RuntimeError, outsider, model))


def test_a_key_shows_nowhere_even_if_the_provider_quotes_it(database, owner, server, caplog):
    caplog.set_level(logging.INFO)
    model = add(owner, server)
    seen = [repr(model)]
    for reply in (Status(401, TENANT_KEY), Status(400, f"Too long, {TENANT_KEY}"), TENANT_KEY):
        server.script = in_turn(reply)
        error = failure((ProviderUnavailable, MalformedReply), owner, model)
        seen += [*traceback.format_exception(error), str(vars(error)), repr(error.__context__)]
    assert "Too long, [key]" in str(seen)
    seen += [caplog.text, contents(database, owner.workspace_id), owner.get("/api/models")]
    seen += [owner.web.get(path).text for path in ("/models", f"/models/{model.key}/edit")]
    refused = owner.web.post("/models/new", {"provider": "openai", "api_key": TENANT_KEY})
    assert refused.status_code == 400
    assert TENANT_KEY not in str([*seen, refused.text])


def test_a_stored_key_does_not_follow_a_changed_address(owner, server):
    model = add(owner, server)
    with pytest.raises(Invalid, match="Enter the key again"):
        owner.do(update_model, model.key, address=f"{server.url}/other")
    put(owner, owner.do(update_model, model.key, label="Renamed"))
    put(owner, owner.do(update_model, model.key, api_key="second"))
    sent = [request.headers["authorization"] for request in server.requests]
    assert sent == [f"Bearer {TENANT_KEY}", "Bearer second"]


def test_encryption_keys_can_be_rotated(owner, server, settings):
    settings.ENCRYPTION_KEYS = ["old"]
    add(owner, server)
    settings.ENCRYPTION_KEYS = ["new"]
    assert "Enter it again" in str(failure(ProviderUnavailable, owner))
    with pytest.raises(CommandError, match="left as they were: 1"):
        call_command("reencrypt", stdout=io.StringIO())
    settings.ENCRYPTION_KEYS = ["new", "old"]
    put(owner)
    call_command("reencrypt", stdout=io.StringIO())
    settings.ENCRYPTION_KEYS = ["new"]
    put(owner)
    assert [each.headers["authorization"] for each in server.requests] == [
        f"Bearer {TENANT_KEY}"
    ] * 2
