"""cTrader's consent page and token endpoint."""

import secrets
import time
from dataclasses import dataclass
from html import escape
from urllib.parse import urlencode

from tests.brokers.standins.base import Reply

CLIENT_ID = "1234_standin"
CLIENT_SECRET = "stand-in-client-secret-7f3a91"
TOKEN_SECONDS = 2_628_000
CODE_SECONDS = 60


@dataclass
class Grant:
    may_trade: bool
    access: str = ""
    refresh: str = ""
    expires: float = 0


class Identity:
    """One cTrader ID. `rotated` hears of each access token that a refresh has ended."""

    def __init__(self, floor, rotated):
        self._floor, self._rotated = floor, rotated
        self.grants, self._codes = [], {}
        self.issued = [CLIENT_SECRET]
        self.refreshes = 0
        self.echoes_state = False
        # What the token endpoint answers instead, while it is set.
        self.token_reply = None

    def authorise(self, may_trade=True):
        if self._floor.revoked:
            self.grants.clear()
            self._floor.revoked = False
        for earlier in self.grants:
            earlier.refresh = ""
        self.grants.append(Grant(may_trade))
        return self._issue(self.grants[-1])

    def grant_of(self, token):
        found = next((each for each in self.grants if each.access == token), None)
        return None if self._floor.revoked else found

    def answer(self, request):
        with self._floor.lock:
            if self._floor.unreachable:
                return None
            routes = {"/consent": self._consent, "/decide": self._decide, "/token": self._token}
            if request.method != "GET" or request.path not in routes:
                return Reply(404, "Not found")
            return routes[request.path](request.query)

    def _consent(self, query):
        if query.get("client_id") != CLIENT_ID or query.get("scope") not in ("accounts", "trading"):
            return Reply(400, "Unknown application or scope")
        hidden = "".join(
            f'<input type="hidden" name="{escape(name)}" value="{escape(value)}">'
            for name, value in query.items()
        )
        buttons = "".join(
            f'<button name="answer" value="{each}">{each}</button>' for each in ("Allow", "Deny")
        )
        title = "<!doctype html><title>Stand-in consent</title><h1>A stand-in for cTrader</h1>"
        return Reply(200, f'{title}<form action="/decide">{hidden}{buttons}</form>')

    def _decide(self, query):
        back = {"error": "access_denied"}
        if query["answer"] == "Allow":
            back = {"code": self._secret()}
            self._codes[back["code"]] = (query, time.time())
        if self.echoes_state and "state" in query:
            back["state"] = query["state"]
        return Reply(302, None, {"Location": f"{query['redirect_uri']}?{urlencode(back)}"})

    def _token(self, query):
        if self.token_reply:
            return self.token_reply
        if (query.get("client_id"), query.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            return _refusal("INVALID_CLIENT", query)
        if query.get("grant_type") == "authorization_code" and query.get("code") in self._codes:
            asked, at = self._codes.pop(query["code"])
            same_place = asked["redirect_uri"] == query.get("redirect_uri")
            if same_place and time.time() - at <= CODE_SECONDS:
                return Reply(200, self.authorise(asked["scope"] == "trading"))
        if query.get("grant_type") == "refresh_token" and not self._floor.revoked:
            for grant in self.grants:
                if grant.refresh and grant.refresh == query.get("refresh_token"):
                    self.refreshes += 1
                    self._rotated(grant.access)
                    return Reply(200, self._issue(grant))
        return _refusal("ACCESS_DENIED", query)

    def _issue(self, grant):
        grant.access, grant.refresh = self._secret(), self._secret()
        grant.expires = time.time() + TOKEN_SECONDS
        return {
            "accessToken": grant.access,
            "refreshToken": grant.refresh,
            "expiresIn": TOKEN_SECONDS,
            "tokenType": "bearer",
            "errorCode": None,
            "description": None,
        }

    def _secret(self):
        self.issued.append(secrets.token_urlsafe(32))
        return self.issued[-1]


def _refusal(code, query):
    """With status 200, and as indiscreet as it could be."""
    return Reply(200, {"errorCode": code, "description": f"Refused {' '.join(query.values())}"})
