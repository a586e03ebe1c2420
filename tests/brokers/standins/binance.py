"""Binance's four hosts, spot and futures for demo and live, each under a path of one server.

This is their gateway: keys, signatures, receive windows, weights and faults.
"""

import hashlib
import hmac
import math
import re
import secrets
import time
from collections import Counter, deque
from contextlib import suppress
from decimal import Decimal

from tests.brokers.standins.base import HttpServer, Reply, StandIn
from tests.brokers.standins.binance_floor import BinanceFloor
from tests.brokers.standins.binance_markets import Futures, Query, Refusal, Spot, now

USER = 354_937_868
DENIED = (-2015, "Invalid API-key, IP, or permissions for action.", 401)
ORDERS_IN_TEN_SECONDS = 50


class BinanceStandIn(StandIn):
    slug = "binance"
    quantity = Decimal("0.04")

    def __init__(self, market="spot"):
        self.market = market
        self.hosts = {}
        for mode in ("demo", "live"):
            self.hosts[mode, "spot"] = Spot(BinanceFloor("spot"), USER)
            self.hosts[mode, "perpetual"] = Futures(BinanceFloor("perpetual"))
        self.floor = self.hosts["demo", market].floor
        self.live_floor = self.hosts["live", market].floor
        self.symbol = "BTC" + self.floor.suffix
        self.account_id = f"demo-{market}-{USER}"
        # What live keys may do.
        self.rights = self.hosts["live", "spot"].rights
        # Each request, as "GET /api/v3/order", and how many came during a pause or over a limit.
        self.requests, self.hasty = deque(maxlen=10_000), 0
        # By request, what to answer the next ones with. A function is given the real answer's.
        self.scripted = {}
        self.weights, self._orders, self._paused_until = Counter(), Counter(), {}
        self._keys, self._issued = {}, []
        self._server = HttpServer(self._answer)
        # A port may be used again, and the adapter keeps what it knows of a host by its address.
        self.url = f"{self._server.url}/{secrets.token_hex(4)}"

    def __enter__(self):
        self._server.__enter__()
        return self

    def __exit__(self, *exception):
        self._server.__exit__(*exception)

    def environment(self):
        return {
            "TRADEHELM_BINANCE_SPOT_URL": f"{self.url}/live/spot",
            "TRADEHELM_BINANCE_FUTURES_URL": f"{self.url}/live/perpetual",
            "TRADEHELM_BINANCE_DEMO_SPOT_URL": f"{self.url}/demo/spot",
            "TRADEHELM_BINANCE_DEMO_FUTURES_URL": f"{self.url}/demo/perpetual",
        }

    def keys(self, live=False):
        """What a person would paste into the form."""
        mode = "live" if live else "demo"
        if self._floor_of(mode).revoked:
            self._keys = {key: kept for key, kept in self._keys.items() if kept[0] != mode}
            self._floor_of(mode).revoked = False
        key, secret = secrets.token_hex(32), secrets.token_hex(32)
        self._keys[key] = mode, secret
        self._issued += [key, secret]
        return {"api_key": key, "secret": secret}

    def grant(self, live=False):
        return {**self.keys(live), "mode": "live" if live else "demo"}

    def secrets_in_use(self):
        return list(self._issued)

    def _floor_of(self, mode):
        return self.live_floor if mode == "live" else self.floor

    def _answer(self, request):
        _, _, mode, market, path = request.path.split("/", 4)
        if self._floor_of(mode).unreachable:
            return None
        route, host = f"{request.method} /{path}", self.hosts[mode, market]
        self.requests.append(route)
        if route not in host.routes or (mode == "demo" and "/sapi/" in route):
            return Reply(404, "<html>Not found</html>")

        def really():
            with host.floor.lock:
                return self._serve(request, route, mode, host)

        if script := self.scripted.get(route):
            step = script.pop(0)
            return step(really) if callable(step) else step
        return really()

    def _serve(self, request, route, mode, host):
        method, weight, is_signed = host.routes[route]
        query, minute = Query({**request.form, **request.query}), (host, now() // 60_000)
        self.weights[minute] += weight
        headers = {"X-MBX-USED-WEIGHT-1M": self.weights[minute]} if weight else {}
        try:
            if self.weights[minute] > host.weight_a_minute:
                self._paused_until[host] = (minute[1] + 1) * 60
            if (left := self._paused_until.get(host, 0) - time.time()) > 0.001:
                self.hasty += 1
                raise Refusal(-1003, "Too many requests.", 429, {"Retry-After": math.ceil(left)})
            if is_signed:
                self._authenticate(request, query, mode, host)
            if request.method != "POST":
                return Reply(200, getattr(host, method)(query), headers)
            return self._place(getattr(host, method), query, host, headers)
        except Refusal as refusal:
            body = {"code": refusal.code, "msg": refusal.message}
            return Reply(refusal.status, body, {**headers, **refusal.headers})

    def _authenticate(self, request, query, mode, host):
        key = request.headers.get("X-MBX-APIKEY", "")
        if len(key) != 64:
            raise Refusal(-2014, "API-key format invalid.", 401)
        keys_mode, secret = self._keys.get(key, ("", ""))
        if keys_mode != mode or self._floor_of(mode).revoked:
            raise Refusal(*((-2008, "Invalid Api-Key ID.") if "/sapi/" in request.path else DENIED))
        signed = re.sub(r"&?signature=\w+", "", request.raw_query + request.body.decode())
        signature = hmac.new(secret.encode(), signed.encode(), hashlib.sha256).hexdigest()
        if query["signature"].lower() != signature:
            raise Refusal(-1022, "Signature for this request is not valid.")
        window = min(float(query.get("recvWindow", 5_000)), 60_000)
        if not -1_000 < now() - int(query["timestamp"]) <= window:
            raise Refusal(-1021, "Timestamp for this request is outside of the recvWindow.")
        if host.floor.is_spot:
            allowed = request.method == "GET" or self.rights["enableSpotAndMarginTrading"]
        else:
            allowed = self.rights["enableFutures"]
        if mode == "live" and not allowed:
            raise Refusal(*DENIED)

    def _place(self, place, query, host, headers):
        names = ("listClientOrderId", "clientAlgoId", "newClientOrderId")
        fault = host.floor.receive(next((query[each] for each in names if each in query), ""))
        if fault == "lost_request":
            return None
        if fault == "throttle":
            self._paused_until[host] = time.time() + 1
            raise Refusal(-1003, "Too many requests.", 429, {"Retry-After": 1})
        self._orders[host, now() // 10_000] += 1
        if self._orders[host, now() // 10_000] > ORDERS_IN_TEN_SECONDS:
            self.hasty += 1
            raise Refusal(-1015, "Too many new orders.", 429)
        if fault != "lost_reply":
            return Reply(200, place(query, fault), headers)
        with suppress(Refusal):
            place(query, "")
        return None
