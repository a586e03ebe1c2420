"""Linking: by consent to the operator's consumer, or with a person's own."""

import hmac
import os
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from urllib.parse import urlencode

from brokers.venues.errors import LinkFailed, Revoked
from brokers.venues.ibkr import NAME, PROFILE, oauth
from brokers.venues.ibkr.client import Client
from brokers.venues.ibkr.consumer import consumer_of, operators_consumer
from brokers.venues.ibkr.venue import IbkrVenue
from brokers.venues.ibkr.wire import Wire, expected_shape
from brokers.venues.messages import Offer
from brokers.venues.protocol import Consent, Secrets, Vault, Venue


def consent(redirect_uri: str, state: str, live: bool) -> Consent:
    """The request token stands in for the state. The username decides between paper and live."""
    with closing(Wire()) as wire, expected_shape():
        consumer = operators_consumer()
        body = oauth.handshake(wire, consumer, "request_token", oauth_callback=redirect_uri)
        token = str(body["oauth_token"])
    page = os.environ.get("TRADEHELM_IBKR_CONSENT_URL")
    page = page or "https://www.interactivebrokers.com/authorize"
    return Consent(f"{page}?{urlencode({'oauth_token': token})}", {"request_token": token})


def finish(query: Mapping[str, str], redirect_uri: str, pending: Secrets) -> Secrets:
    token, verifier = pending["request_token"], query.get("oauth_verifier")
    if not verifier:
        raise LinkFailed(f"Access was not allowed at {NAME}")
    if not hmac.compare_digest(query.get("oauth_token", "").encode(), token.encode()):
        raise LinkFailed(f"This reply from {NAME} belongs to another attempt. Start again")
    with closing(Wire()) as wire, expected_shape():
        consumer = operators_consumer()
        try:
            body = oauth.handshake(
                wire, consumer, "access_token", oauth_token=token, oauth_verifier=verifier
            )
        except Revoked:
            raise LinkFailed("The consent has expired or has been used. Start again") from None
        return {
            "access_token": str(body["oauth_token"]),
            "access_token_secret": str(body["oauth_token_secret"]),
        }


def from_keys(fields: Mapping[str, str], live: bool) -> Secrets:
    secrets = {}
    for name, label, multiline in PROFILE.keys:
        text = fields.get(name, "")
        secrets[name] = text.strip() if multiline else "".join(text.split())
        if not secrets[name]:
            raise LinkFailed(f"{label} is missing", name)
    for name in ("consumer_key", "access_token"):
        if not re.fullmatch(r"[A-Za-z0-9]{1,100}", secrets[name]):
            raise LinkFailed(f"The {name.replace('_', ' ')} has only letters and digits", name)
    consumer_of(secrets).decrypt(secrets["access_token_secret"])
    return {**secrets, "mode": _mode(live)}


def offers(vault: Vault) -> list[Offer]:
    """It starts no brokerage session, so the person stays signed in to their own app."""
    stored = vault.read()
    mode = stored.get("mode")
    if "live_token" not in stored:
        _try_keys(vault, stored)
    with closing(Client(vault)) as client, expected_shape():
        found = [
            _offer(row["id"], row.get("accountAlias"), row["currency"])
            for row in client.portfolios()
        ]
    wanted = [offer for offer in found if mode in (None, _mode(offer.live))]
    if found and not wanted:
        raise LinkFailed(f"These keys open a {_mode(found[0].live)} account, not a {mode} one")
    return wanted


def connect(vault: Vault, offer: Offer, wake: Callable[[], None]) -> Venue:
    return IbkrVenue(Client(vault, wake), offer)


def _try_keys(vault: Vault, stored: Secrets) -> None:
    """Apart from the client, whose errors name no field."""
    try:
        with closing(Wire()) as wire:
            vault.renew(stored, lambda secrets: oauth.with_live_token(wire, secrets))
    except Revoked as error:
        if "consumer_key" in stored:
            raise LinkFailed(str(error), "access_token") from None
        raise


def _offer(account: str, alias: str | None, currency: str) -> Offer:
    # Paper accounts start with D. Anything else is taken for real money.
    name = f"{alias} ({account})" if alias else account
    return Offer(account, name, currency, live=not account.startswith("D"))


def _mode(live: bool) -> str:
    return "live" if live else "demo"
