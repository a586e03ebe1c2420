"""Signed requests, with the token and the brokerage session that they need kept alive."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from brokers.venues import pacing
from brokers.venues.errors import Declined
from brokers.venues.ibkr import NAME, oauth
from brokers.venues.ibkr.session import Session, session_of
from brokers.venues.ibkr.wire import Answer, Wire, before_sending
from brokers.venues.protocol import Secrets, Vault

TICKLE_SECONDS = 50
RENEW_EARLY_SECONDS = 600
TAKE_OVER_SECONDS = 1800
NO_SESSION = re.compile(r"not authenticated|no bridge|query /accounts first", re.I)
COMPETING = (
    f"This {NAME} username is signed in to trade somewhere else, and can have only one such"
    " session. Sign out there, or link a second username"
)


class Client:
    def __init__(self, vault: Vault, wake: Callable[[], None] | None = None) -> None:
        self._vault, self._wake, self._wire = vault, wake, Wire()
        self._secrets: Secrets = {}
        self._session: Session | None = None

    @property
    def session(self) -> Session:
        return self._session or self._adopt(self._vault.read())

    def get(self, path: str, **query: object) -> Any:
        return self.request("GET", path, params=query).accepted()

    def request(self, method: str, path: str, **options: Any) -> Answer:
        """Sent again only after a refusal for want of a token or a session."""
        if not path.startswith("iserver/"):
            return self._signed(method, path, **options)
        self.keep_alive()
        answer = self._signed(method, path, **options)
        if NO_SESSION.search(answer.refusal):
            self.session.check_at = 0
            self.keep_alive()
            answer = self._signed(method, path, **options)
            if NO_SESSION.search(answer.refusal):
                raise Declined(f"{NAME} has ended the trading session")
        return answer

    def portfolios(self) -> Any:
        with self.session.turn("portfolio/accounts"):
            accounts = self.get("portfolio/accounts")
        self.session.portfolios_until = self._secrets["live_until"]
        return accounts

    def portfolio(self, path: str) -> Any:
        """Until the accounts have been listed, it would come back empty with no error."""
        if self.session.portfolios_until != self._live_secrets()["live_until"]:
            self.portfolios()
        return self.get(path)

    def listing(self, account: str, path: str, **query: object) -> Any:
        """Orders or trades. The first request for either may only start loading them."""
        self.keep_alive()
        session = self.session
        with session.selecting:
            self._select(account)
            for _ in range(3):
                with session.turn(path):
                    body = self.get(path, accountId=account, **query)
                first = (account, path) not in session.loaded
                session.loaded.add((account, path))
                loading = not body.get("snapshot") if isinstance(body, dict) else first and not body
                if not loading:
                    return body
        raise Declined(f"{NAME} is still loading the account's orders")

    def take_turn(self, name: str, seconds: float) -> bool:
        """For a limit that outlasts a process, so the vault has the last turn."""
        taken = False

        def is_due(secrets: Secrets) -> bool:
            return time.time() >= float(secrets.get(name, 0)) + seconds

        def take(secrets: Secrets) -> Secrets:
            nonlocal taken
            taken = True
            return {**secrets, name: str(time.time())}

        if is_due(self._secrets):
            stored = self._vault.read()
            self._adopt(self._vault.renew(stored, take) if is_due(stored) else stored)
        return taken

    def keep_alive(self) -> None:
        with before_sending():
            self._live_secrets()
            session, started = self.session, False
            with session.upkeep:
                if time.time() >= session.check_at:
                    started = self._check(session)
                if session.trouble:
                    raise Declined(session.trouble)
        for wake in list(session.wakes) if started else []:
            wake()

    def close(self) -> None:
        """The session is left to lapse: other processes may be using it."""
        self._leave()
        self._wire.close()

    def _check(self, session: Session) -> bool:
        """Whether the session is new."""
        status = self._tickle()
        started = not _is_ready(status)
        if started:
            status = self._start(session, status)
        if _is_ready(status):
            accounts = self._signed("GET", "iserver/accounts").accepted()["accounts"]
            session.accounts, session.trouble = list(accounts), ""
        elif status.get("competing"):
            session.trouble = COMPETING
        else:
            session.trouble = f"{NAME} has not started a trading session. It may be resetting"
        session.check_at = time.time() + TICKLE_SECONDS
        return started and not session.trouble

    def _start(self, session: Session, before: dict[str, Any]) -> dict[str, Any]:
        session.loaded.clear()
        status = self._init(compete=False)
        # Some consumer keys can start a session only by ending any other, seen or not.
        if "force compete" in str(status.get("fail")).lower():
            if before.get("competing") or status.get("competing"):
                session.take_over_at = time.time() + TAKE_OVER_SECONDS
            if time.time() < session.take_over_at:
                return {"competing": True}
            status = self._init(compete=True)
            session.take_over_at = time.time() + TAKE_OVER_SECONDS
        for _ in range(3):
            if _is_ready(status) or status.get("competing"):
                break
            pacing.sleep(1.1)
            status = self._tickle()
        return status

    def _init(self, compete: bool) -> dict[str, Any]:
        body = {"publish": True, "compete": compete}
        return dict(self._signed("POST", "iserver/auth/ssodh/init", json=body).accepted())

    def _tickle(self) -> dict[str, Any]:
        answer = self._signed("POST", "tickle")
        if NO_SESSION.search(answer.refusal):
            return {}
        return dict(answer.accepted().get("iserver", {}).get("authStatus", {}))

    def _select(self, account: str) -> None:
        if account not in self.session.accounts:
            raise Declined(f"This {NAME} username may not trade account {account}")
        # Asked each time, since another process may have switched.
        several = len(self.session.accounts) > 1
        if several and self.get("iserver/accounts")["selectedAccount"] != account:
            self.request("POST", "iserver/account", json={"acctId": account}).accepted()
            self.session.loaded.clear()

    def _signed(self, method: str, path: str, **options: Any) -> Answer:
        def send(secrets: Secrets) -> Answer:
            header = oauth.authorization(method, self._wire.url + path, secrets)
            return self._wire.send(method, path, header, **options)

        secrets = self._live_secrets()
        answer = send(secrets)
        if answer.status == 401 and not NO_SESSION.search(answer.refusal):
            answer = send(self._live_secrets(refused=secrets["live_token"]))
        if answer.status == 401:
            # Their words may repeat what was signed.
            return answer._replace(refusal="not authenticated")
        return answer

    def _live_secrets(self, refused: str = "") -> Secrets:
        def is_live(secrets: Secrets) -> bool:
            left = int(secrets.get("live_until", 0)) - time.time()
            return left > RENEW_EARLY_SECONDS and secrets["live_token"] != refused

        secrets = self._secrets
        if is_live(secrets):
            return secrets
        with before_sending():
            secrets = self._vault.read()
            # Twice, since what replaced the secrets first may have been only a turn.
            for _ in range(2):
                if not is_live(secrets):
                    secrets = self._vault.renew(secrets, self._with_live_token)
            if "live_token" not in secrets:
                raise Declined(f"{NAME} has not signed us in yet")
        self._adopt(secrets)
        return secrets

    def _with_live_token(self, secrets: Secrets) -> Secrets:
        return oauth.with_live_token(self._wire, secrets)

    def _adopt(self, secrets: Secrets) -> Session:
        """After a new link, the vault has another grant."""
        session = session_of(self._wire.url, secrets["access_token"])
        if session is not self._session:
            self._leave()
            if self._wake:
                session.wakes.append(self._wake)
        self._secrets, self._session = secrets, session
        return session

    def _leave(self) -> None:
        if self._session and self._wake:
            with suppress(ValueError):
                self._session.wakes.remove(self._wake)


def _is_ready(status: dict[str, Any]) -> bool:
    return bool(status.get("authenticated") and status.get("connected"))
