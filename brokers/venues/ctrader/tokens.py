"""The token endpoint. Its URL holds secrets, so it goes into no error."""

import time
from contextlib import closing

from brokers.venues.ctrader import settings
from brokers.venues.ctrader.refusals import Refused, without
from brokers.venues.errors import Revoked, Throttled, VenueError
from brokers.venues.http import Http
from brokers.venues.protocol import Secrets

# Of a token's 30 days, this leaves three in which to try again.
_RENEW_AFTER = 0.9


def exchange(code: str, redirect_uri: str) -> Secrets:
    return _fetch(grant_type="authorization_code", code=code, redirect_uri=redirect_uri)


def refresh(spent: Secrets) -> Secrets:
    """Only for `Vault.renew` to call, since a refresh token works once."""
    try:
        return _fetch(grant_type="refresh_token", refresh_token=spent["refresh_token"])
    except Refused as error:
        if error.code.upper() in ("ACCESS_DENIED", "INVALID_GRANT"):
            raise Revoked("cTrader no longer accepts this link. Link the account again.") from None
        raise


def is_due(secrets: Secrets) -> bool:
    return time.time() >= int(secrets["renew_at"])


def _fetch(**query: str) -> Secrets:
    client_id, secret = settings.application()
    with closing(Http("cTrader")) as http:
        credentials = {"client_id": client_id, "client_secret": secret}
        reply = http.request("GET", settings.token_url(), params=query | credentials)
        if reply.status_code == 429:
            raise Throttled("cTrader is limiting requests", 60)
        body = http.json(reply)
    match body:
        case {"errorCode": code} if code:
            sent = (secret, query.get("code", ""), query.get("refresh_token", ""))
            raise Refused(without(sent, code), without(sent, body.get("description") or ""))
        case {"accessToken": str(access), "refreshToken": str(again), "expiresIn": int(seconds)}:
            renew_at = int(time.time() + seconds * _RENEW_AFTER)
            return {"access_token": access, "refresh_token": again, "renew_at": str(renew_at)}
    raise VenueError(f"cTrader answered status {reply.status_code} without tokens")
