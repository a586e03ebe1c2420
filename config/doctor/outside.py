"""Models and brokers. Only those that are in use are contacted, and brokers get no credentials."""

import socket
import time
from collections import Counter
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from pathlib import Path

import httpx2
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from accounts.tenancy import Crossing, across_workspaces
from agents.llm.errors import ModelError
from agents.llm.operator import operator_model, timeout_seconds
from agents.llm.providers import PROVIDERS
from brokers.models import BrokerAccount, Health
from brokers.venues.errors import VenueError
from brokers.venues.http import TIMEOUT_SECONDS, trusted_authorities
from brokers.venues.profiles import SLUGS, Profile, profile_of
from config.doctor.findings import Finding, Status, ok, problem, skipped, warning
from config.doctor.host import lead_of, skew_finding
from memory import encoder

_READY = {"type": "object", "properties": {"ready": {"type": "boolean"}}, "required": ["ready"]}


def check_model(*, offline: bool) -> Iterator[Finding]:
    try:
        model, seconds = operator_model(), timeout_seconds()
    except ImproperlyConfigured:
        yield skipped("Fix settings first.")
        return
    if model is None:
        yield skipped("TRADEHELM_MODEL is not set, so personas need a workspace's own model.")
        return
    if offline:
        yield skipped(f"{model.label} was not asked.")
        return
    from agents.llm.wire import complete

    started = time.monotonic()
    try:
        complete(model, "You reply in JSON.", 'Reply with {"ready": true}.', _READY, seconds)
    except ModelError as failure:
        prefix = PROVIDERS[model.provider].prefix
        yield problem(
            f"{model.label}: {failure}",
            f"Check the name in TRADEHELM_MODEL, {prefix}_API_KEY and any {prefix}_BASE_URL.",
        )
    else:
        yield ok(f"{model.label} answered in {time.monotonic() - started:.1f} s.")


def check_embeddings() -> Iterator[Finding]:
    """It looks for the files, since loading the model could download it."""
    chosen = settings.EMBEDDING_FOLDER
    folder = Path(chosen or settings.MODEL_CACHE).expanduser()
    fix = f"Let the host download {encoder.MODEL}, or name a copy in TRADEHELM_EMBEDDING_FOLDER."
    if encoder.failed_lately():
        yield problem("A worker could not load the model for memory. Its log says why.", fix)
    elif any(folder.rglob("*.onnx")):
        yield ok(f"The model for memory is in {folder}.")
    elif chosen:
        yield problem(f"There is no model in {folder}.", fix)
    else:
        yield skipped("The model for memory is downloaded when it is first needed.")


def check_brokers(*, offline: bool, has_database: bool) -> Iterator[Finding]:
    accounts = []
    if has_database:
        with across_workspaces(Crossing.OVERSIGHT):
            accounts = list(BrokerAccount.objects.exclude(link=None))
    findings = [
        finding
        for slug in SLUGS
        for finding in _check_broker(
            profile_of(slug), [each for each in accounts if each.broker == slug], offline=offline
        )
    ]
    yield from findings or [skipped("No real broker is set up or linked.")]


def _check_broker(
    profile: Profile, accounts: list[BrokerAccount], *, offline: bool
) -> Iterator[Finding]:
    name, missing = profile.name, profile.missing_settings
    is_set_up = len(missing) < len(profile.app_settings)
    guide = f"See the manual's page on {name}."
    if missing and (is_set_up or (accounts and not profile.keys)):
        yield problem(f"{name} lacks {', '.join(missing)}.", f"Set them. {guide}")
    elif is_set_up and profile.slug == "ibkr":
        from brokers.venues.ibkr.consumer import operators_consumer

        try:
            operators_consumer()
        except VenueError as error:
            yield problem(f"{error}.", f"Correct that file. {guide}")
    yield from _check_accounts(name, accounts)

    # In use: the kinds of account that are linked or, before any is, the demo.
    kinds = {(each.market, each.is_live) for each in accounts} or {("", False)}
    if not (accounts or is_set_up):
        return
    if offline:
        yield skipped(f"{name} was not contacted.")
        return
    try:
        addresses = {_address(profile.slug, market, live=live) for market, live in kinds}
    except VenueError as error:
        yield problem(f"{error}.", f"Correct it. {guide}")
        return
    for address in sorted(addresses):
        yield from _reach(name, address)


def _check_accounts(name: str, accounts: list[BrokerAccount]) -> Iterator[Finding]:
    healths = Counter(each.health for each in accounts)
    for health, fix in (
        (Health.REVOKED, "Each one's owner must link it again. The admin console shows which."),
        (Health.UNREACHABLE, "Each one's page gives the cause. Tradehelm keeps trying."),
    ):
        if healths[health]:
            yield warning(f"{name} accounts that are {health}: {healths[health]}.", fix)
    if not settings.LIVE_TRADING and any(each.live_confirmed for each in accounts):
        yield warning(
            f"Real money is allowed on an account at {name}, but this server sends it no order, "
            "not even a stop.",
            "Set TRADEHELM_LIVE_TRADING=1, if that is meant.",
        )


def _address(slug: str, market: str, *, live: bool) -> str:
    """Where its adapter sends orders. The adapters are slow to import."""
    if slug == "alpaca":
        from brokers.venues.alpaca.api import address

        return address("live" if live else "paper")
    if slug == "binance":
        from brokers.venues.binance.hosts import host_of

        api, path = ("spot", "/api/v3/time") if market == "spot" else ("futures", "/fapi/v1/time")
        return host_of(api, live).origin + path
    if slug == "ibkr":
        from brokers.venues.ibkr.wire import Wire

        return Wire().url
    from brokers.venues.ctrader import settings as ctrader

    return "tls://{}:{}".format(*ctrader.address(live))


def _reach(name: str, address: str) -> Iterator[Finding]:
    before, date = time.time(), None
    try:
        url = httpx2.URL(address)
        if url.scheme == "tls":
            with socket.create_connection((url.host, url.port), TIMEOUT_SECONDS) as plain:
                trusted_authorities().wrap_socket(plain, server_hostname=url.host).close()
        else:
            reply = httpx2.get(url, timeout=TIMEOUT_SECONDS, verify=trusted_authorities())
            date = reply.headers.get("Date")
    except (OSError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        yield problem(
            f"{name} cannot be reached: {error or type(error).__name__}",
            f"Check its address in the settings, any firewall or proxy, and SSL_CERT_FILE. "
            f"The orders worker must reach {address}",
        )
        return
    yield ok(f"{name} answers at {url.netloc.decode()}.")
    if date:
        # The header is rounded down to a second.
        lead = lead_of(parsedate_to_datetime(date).timestamp(), before - 1, time.time())
        if (finding := skew_finding(f"that of {name}", lead)).status != Status.OK:
            yield finding
