"""Links Alpaca accounts, by OAuth or by API keys."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from urllib.parse import quote, urlencode

from brokers.venues.alpaca import PROFILE
from brokers.venues.alpaca.api import Api, Host, address, parse
from brokers.venues.alpaca.replies import Account, Token
from brokers.venues.alpaca.venue import AlpacaVenue
from brokers.venues.errors import LinkFailed, Revoked, VenueError
from brokers.venues.http import Http
from brokers.venues.messages import Offer
from brokers.venues.protocol import Consent, Secrets, Vault

_MODES: tuple[Host, ...] = ("paper", "live")


def consent(redirect_uri: str, state: str, live: bool) -> Consent:
    query = {
        "response_type": "code",
        "client_id": _app()["client_id"],
        "redirect_uri": redirect_uri,
        "state": state,
        "scope": "trading data",
        "env": "live" if live else "paper",
    }
    return Consent(f"{address('consent')}?{urlencode(query, quote_via=quote)}", {})


def finish(query: Mapping[str, str], redirect_uri: str, pending: Secrets) -> Secrets:
    if query.get("error") == "access_denied":
        raise LinkFailed("Access was denied at Alpaca")
    if not query.get("code"):
        raise LinkFailed("Alpaca sent back no code. Start again")
    form = {"grant_type": "authorization_code", "code": query["code"], "redirect_uri": redirect_uri}
    with closing(Http("Alpaca")) as http:
        reply = http.request("POST", f"{address('live')}/oauth/token", data=form | _app())
        if reply.status_code == 429:
            raise LinkFailed("Alpaca is limiting requests. Start again in a minute")
        if not reply.is_success:
            raise LinkFailed(
                "Alpaca refused the code. It may have expired, so start again. If that fails "
                "too, the app's id, secret or redirect address is wrong"
            )
        token = parse(Token, http.json(reply))
    if token.scope is not None and "trading" not in token.scope.split():
        raise LinkFailed("Alpaca did not grant permission to trade")
    return {"access_token": token.access_token}


def from_keys(fields: Mapping[str, str], live: bool) -> Secrets:
    secrets = {key.name: fields.get(key.name, "").strip() for key in PROFILE.keys}
    for key in PROFILE.keys:
        if not re.fullmatch(r"[!-~]{8,200}", secrets[key.name]):
            raise LinkFailed(f"{key.label}: paste all of it, as Alpaca shows it", key.name)
    return {**secrets, "mode": "live" if live else "paper"}


def offers(vault: Vault) -> list[Offer]:
    """Keys are for one mode. A token may be for both, and only each host can say."""
    only = vault.read().get("mode")
    found, failures = [], []
    for mode in [each for each in _MODES if only in (None, each)]:
        try:
            with closing(Api(vault, mode)) as api:
                account = api.get(Account, "/v2/account")
        except Revoked:
            continue
        except VenueError as error:
            failures.append(error)
            continue
        name = f"Alpaca {mode} {account.account_number}"
        found.append(Offer(account.id, name, account.currency, mode == "live"))
    if found:
        return found
    if failures:
        raise failures[0]
    if only:
        cause = f"Alpaca has no {only} account with these keys. Paper and live have their own"
        raise LinkFailed(cause, "key_id")
    raise LinkFailed("Alpaca opens no account with this grant")


def connect(vault: Vault, offer: Offer, wake: Callable[[], None]) -> AlpacaVenue:
    return AlpacaVenue(vault, offer)


def _app() -> dict[str, str]:
    if missing := PROFILE.missing_settings:
        raise LinkFailed(f"The operator has not set {' and '.join(missing)}")
    return {
        "client_id": os.environ["TRADEHELM_ALPACA_CLIENT_ID"],
        "client_secret": os.environ["TRADEHELM_ALPACA_CLIENT_SECRET"],
    }
