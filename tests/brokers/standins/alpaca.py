"""Alpaca's consent page and its paper, live and data hosts, as paths of one loopback server."""

import secrets
import time
from collections import Counter
from decimal import Decimal
from html import escape
from urllib.parse import urlencode

from tests.brokers.standins.alpaca_account import AlpacaAccount, Refusal, require
from tests.brokers.standins.alpaca_data import AlpacaData
from tests.brokers.standins.base import HttpServer, Reply, StandIn

CLIENT_ID = "stand-in-app"
CODE_SECONDS = 600


class AlpacaStandIn(StandIn):
    slug = "alpaca"
    symbol = "IBM"
    quantity = Decimal(10)

    def __init__(self):
        self.accounts = {"paper": AlpacaAccount(1, 100_000), "live": AlpacaAccount(2, 25_000)}
        self.floor, self.account_id = self.accounts["paper"].floor, self.accounts["paper"].id
        self.data = AlpacaData(self.floor)
        # Requests that each host allows in a minute, those it has had, and those it turned away.
        self.limit, self.used, self.throttled = 200, Counter(), 0
        self._issued, self._grants, self._codes = [], {}, {}
        self._client_secret = self._issue()
        self._server = HttpServer(lambda request: self.answer(request))
        self.url = self._server.url

    def __enter__(self):
        self._server.__enter__()
        return self

    def __exit__(self, *exception):
        self._server.__exit__()

    def environment(self):
        return {
            "TRADEHELM_ALPACA_CLIENT_ID": CLIENT_ID,
            "TRADEHELM_ALPACA_CLIENT_SECRET": self._client_secret,
            "TRADEHELM_ALPACA_CONSENT_URL": f"{self.url}/app/oauth/authorize",
            "TRADEHELM_ALPACA_PAPER_URL": f"{self.url}/paper",
            "TRADEHELM_ALPACA_LIVE_URL": f"{self.url}/live",
            "TRADEHELM_ALPACA_DATA_URL": f"{self.url}/data",
        }

    def grant(self, hosts=("paper", "live", "data")):
        token = self._issue()
        self._admit(f"Bearer {token}", hosts)
        return {"access_token": token}

    def keys(self, live=False):
        """What a person would paste into the form."""
        fields = {"key_id": self._issue("AK" if live else "PK"), "secret_key": self._issue()}
        self._admit(tuple(fields.values()), ("live" if live else "paper", "data"))
        return fields

    def secrets_in_use(self):
        return list(self._issued)

    def answer(self, request):
        host, _, path = request.path[1:].partition("/")
        with self.floor.lock:
            if self.floor.unreachable:
                return None
            try:
                if (host, path) == ("app", "oauth/authorize"):
                    return self._consent(request)
                if (host, path, request.method) == ("live", "oauth/token", "POST"):
                    return self._token(request.form)
            except Refusal as refusal:
                return refusal.reply
            if host not in self._hosts_open_to(request.headers):
                unknown = {"code": 40110000, "message": "request is not authorized"}
                return Reply(401, "<h1>401</h1>" if host == "data" else unknown)
            return self._metered(host, f"/{path}", request)

    def _metered(self, host, path, request):
        minute = int(time.time() // 60)
        self.used[host, minute] += 1
        left = self.limit - self.used[host, minute]
        if left < 0:
            self.throttled += 1
            return self._too_many(60 * (minute + 1))
        try:
            reply = (
                self._data(path, request) if host == "data" else self._trade(host, path, request)
            )
        except Refusal as refusal:
            reply = refusal.reply
        if reply is None or reply.headers:
            return reply
        return reply._replace(headers=self._allowance(left, 60 * (minute + 1)))

    def _trade(self, host, path, request):
        account, query = self.accounts[host], request.query
        floor = account.floor
        match request.method, path.split("/")[1:]:
            case "GET", ["v2", "account"]:
                body = account.summary()
            case "GET", ["v2", "account", "activities"]:
                body = account.activities(query)
            case "GET", ["v2", "positions"]:
                body = account.positions()
            case "GET", ["v2", "assets", symbol]:
                body = account.asset(symbol)
            case "GET", ["v2", "orders"]:
                body = account.orders(query)
            case "GET", ["v2", "orders:by_client_order_id"]:
                # The specification promises no legs here.
                body = account.order(floor.by_client_id.get(query["client_order_id"]), False)
            case "GET", ["v2", "orders", order_id]:
                nested = query.get("nested", "").lower() == "true"
                body = account.order(floor.by_id.get(order_id), nested)
            case "DELETE", ["v2", "orders", order_id]:
                account.cancel(order_id)
                return Reply(204)
            case "POST", ["v2", "orders"]:
                return self._place(account, request.json)
            case _:
                raise Refusal(404, "endpoint not found")
        return Reply(200, body)

    def _place(self, account, body):
        fault = account.floor.receive(body.get("client_order_id", ""))
        if fault == "lost_request":
            return None
        if fault == "throttle":
            return self._too_many(int(time.time()) + 2)
        order = account.place(body, "" if fault == "lost_reply" else fault)
        return None if fault == "lost_reply" else Reply(200, order)

    def _data(self, path, request):
        routes = {
            "/v2/stocks/bars": self.data.bars,
            "/v2/stocks/trades/latest": self.data.latest_trades,
            "/v1beta1/news": self.data.news,
        }
        require(request.method == "GET" and path in routes, 404, "endpoint not found")
        return Reply(200, routes[path](request.query))

    def _consent(self, request):
        query = request.query
        require(query.get("client_id") == CLIENT_ID, 400, "unknown client")
        require(query.get("response_type") == "code", 400, "unsupported response_type")
        if request.method == "GET":
            return Reply(
                200,
                f"<title>Alpaca stand-in</title><p>Grant {escape(query.get('scope', ''))}?</p>"
                '<form method="post"><button name="choice" value="allow">Allow</button> '
                '<button name="choice" value="deny">Deny</button></form>',
            )
        outcome = {"error": "access_denied"}
        if request.form.get("choice") == "allow":
            outcome = {"code": self._issue()}
            self._codes[outcome["code"]] = (query, time.time() + CODE_SECONDS)
        back = urlencode({**outcome, "state": query.get("state", "")})
        return Reply(302, headers={"Location": f"{query['redirect_uri']}?{back}"})

    def _token(self, form):
        app = (form.get("client_id"), form.get("client_secret"))
        require(app == (CLIENT_ID, self._client_secret), 401, "invalid client")
        require(form.get("grant_type") == "authorization_code", 400, "unsupported grant_type")
        asked, expires = self._codes.pop(form.get("code"), ({}, 0))
        require(time.time() < expires, 400, "invalid code")
        require(form.get("redirect_uri") == asked["redirect_uri"], 400, "invalid redirect_uri")
        scope = asked.get("scope", "")
        hosts = [asked["env"]] if "env" in asked else ["paper", "live"]
        token = self.grant(hosts + ["data"] * ("data" in scope.split()))
        return Reply(200, {**token, "token_type": "bearer", "scope": scope})

    def _hosts_open_to(self, headers):
        keys = (headers.get("APCA-API-KEY-ID"), headers.get("APCA-API-SECRET-KEY"))
        hosts = self._grants.get(headers.get("Authorization") or keys, ())
        return () if self.floor.revoked else hosts

    def _admit(self, credentials, hosts):
        with self.floor.lock:
            if self.floor.revoked:
                self._grants.clear()
                self.floor.revoked = False
            self._grants[credentials] = hosts

    def _issue(self, prefix=""):
        self._issued.append(prefix + secrets.token_hex(12))
        return self._issued[-1]

    def _too_many(self, reset):
        return Reply(429, {"message": "too many requests."}, self._allowance(0, reset))

    def _allowance(self, left, reset):
        values = {"Limit": self.limit, "Remaining": left, "Reset": reset}
        return {f"X-RateLimit-{name}": value for name, value in values.items()}
