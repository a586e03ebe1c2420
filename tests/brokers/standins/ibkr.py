"""Interactive Brokers' Web API on loopback: sessions, pacing, and orders with their questions."""

import math
import re
import secrets
import tempfile
import time
from collections import deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from tests.brokers.standins.base import HttpServer, Reply, StandIn
from tests.brokers.standins.ibkr_desk import CONTRACTS, DOLLARS, NEW_YORK, SYMBOLS, Desk
from tests.brokers.standins.ibkr_oauth import CONSUMER_KEY, DH_PARAMETERS, Authority, Refused, pem

KINDS = {"MKT": "market", "LMT": "limit", "STP": "stop"}
IDLE_SECONDS = 300
SPACING = {"iserver/account/orders": 5, "iserver/account/trades": 5, "pa/transactions": 900}
QUESTIONS = {
    "o163": "The price exceeds the Percentage constraint of 3%.",
    "o383": "The size exceeds the Size Limit of 500.",
    "o10331": "<h4>Stop orders</h4>A stop may fill far from its price.",
}


@dataclass
class Login:
    """What the broker keeps for one access token."""

    started: float | None = None
    used: float = 0
    selected: str = ""
    portfolios_listed: bool = False
    loaded: set = field(default_factory=set)
    turns: dict = field(default_factory=dict)
    # The one order that waits for an answer.
    asking: dict | None = None


class IbkrStandIn(StandIn):
    slug = "ibkr"
    symbol = "IBM"
    quantity = Decimal(10)
    account_id = "DU1000001"
    live_account_id = "U2000002"

    def __init__(self):
        demo, live = Desk(self.account_id, "USD"), Desk(self.live_account_id, "EUR")
        self.desks = {desk.account: desk for desk in (demo, live)}
        self.floor, self.live_floor = demo.floor, live.floor
        self.authority, self.logins = Authority(), {}
        # The person's own app has the session.
        self.competing = False
        # The consumer key cannot start a session without ending any other.
        self.must_compete = False
        # Pairs of id and text, asked of the next order before any that it earns.
        self.questions = []
        # Its next pair is refused after the first order has been placed.
        self.refuse_second_leg = False
        # By path: replies to give in place of the next real ones.
        self.scripted = {}
        self.calls, self.answers, self.violations, self.placed = [], [], [], []
        self._recent, self._used_ids = deque(maxlen=10), {}
        self._server = HttpServer(self._answer)
        # The adapter paces by address, and a later stand-in may get the same port.
        self._root = f"/{secrets.token_hex(4)}/v1/api/"
        self.url = self._server.url + self._root

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        for name, text in self._key_texts().items():
            Path(self._folder.name, name).write_text(text)
        self._server.__enter__()
        return self

    def __exit__(self, *exception):
        self._server.__exit__()
        self._folder.cleanup()

    def environment(self):
        return {
            "TRADEHELM_IBKR_URL": self.url,
            "TRADEHELM_IBKR_CONSENT_URL": self._server.url + "/authorize",
            "TRADEHELM_IBKR_CONSUMER_KEY": CONSUMER_KEY,
            **{
                f"TRADEHELM_IBKR_{name.upper()}_FILE": str(Path(self._folder.name, name))
                for name in self._key_texts()
            },
        }

    def grant(self):
        with self.floor.lock:
            if self.floor.revoked:
                self.authority.grants.clear()
            self.floor.revoked = False
            return self.authority.grant()

    def keys(self):
        """What a person pastes into the form."""
        return {"consumer_key": CONSUMER_KEY, **self.grant(), **self._key_texts()}

    def secrets_in_use(self):
        lines = [pem(purpose).splitlines()[2] for purpose in ("signature", "encryption")]
        return [*self.authority.issued, *lines]

    def compete(self):
        """The person signs in to their own app."""
        self.competing = True
        for login in self.logins.values():
            login.started = None

    def _key_texts(self):
        keys = {f"{purpose}_key": pem(purpose) for purpose in ("signature", "encryption")}
        return {**keys, "dh_parameters": DH_PARAMETERS}

    def _answer(self, request):
        with self.floor.lock, self.live_floor.lock:
            if self.floor.unreachable:
                return None
            if request.path == "/authorize":
                return self.authority.consent_page(request)
            try:
                body = self._serve(request, request.path.removeprefix(self._root).strip("/"))
            except Refused as refusal:
                return refusal.reply
            return body if body is None or isinstance(body, Reply) else Reply(200, body)

    def _serve(self, request, path):
        url = self._server.url + request.path
        self.calls.append(path)
        if len(self._recent) == 10 and 0 <= time.time() - self._recent[0] < 1:
            raise self._too_many(path, 1)
        self._recent.append(time.time())
        if self.floor.revoked:
            self.authority.grants.clear()
        if self.scripted.get(path):
            return self.scripted[path].pop(0)
        match request.method, path:
            case "POST", "oauth/request_token":
                return self.authority.request_token(request, url)
            case "POST", "oauth/access_token":
                self.authority.redeem(request, url)
                token, secret = self.grant().values()
                return {"oauth_token": token, "oauth_token_secret": secret, "is_paper": True}
            case "POST", "oauth/live_session_token":
                return self.authority.live_session_token(request, url)
        login = self.logins.setdefault(self.authority.verify(request, url), Login())
        self._age(login)
        if path.startswith("iserver/") and path != "iserver/auth/ssodh/init":
            if login.started is None:
                raise Refused(400, "Bad Request: no bridge")
            if not login.selected and path != "iserver/accounts":
                raise Refused(500, "Please query /accounts first")
        if path in SPACING:
            if (early := login.turns.get(path, 0) - time.time()) > 0:
                raise self._too_many(path, early)
            login.turns[path] = time.time() + SPACING[path]
        route = self._trading if path.startswith("iserver/") else self._reading
        return route(request, login, path.split("/"))

    def _too_many(self, path, seconds):
        self.violations.append(path)
        return Refused(429, "Too many requests", {"Retry-After": math.ceil(seconds)})

    def _age(self, login):
        """A session ends when idle, and at 01:00 in New York, when ended orders are forgotten."""
        now = time.time()
        if login.used and _trading_day(login.used) != _trading_day(now):
            login.started = None
            for desk in self.desks.values():
                desk.forget_ended()
        if now - login.used > IDLE_SECONDS:
            login.started = None
        login.used = now

    def _status(self, login):
        ready = login.started is not None
        return {"authenticated": ready, "connected": True, "competing": self.competing}

    def _desk(self, account):
        if account not in self.desks:
            raise Refused(400, f"Invalid account {account}")
        return self.desks[account]

    def _reading(self, request, login, parts):
        query = request.query
        match request.method, *parts:
            case "POST", "tickle":
                return {"session": "synthetic", "iserver": {"authStatus": self._status(login)}}
            case "GET", "portfolio", "accounts":
                login.portfolios_listed = True
                desks = self.desks.values()
                return [
                    {"id": d.account, "accountAlias": None, "currency": d.currency} for d in desks
                ]
            case "GET", "portfolio2", account, "positions":
                return self._desk(account).positions() if login.portfolios_listed else []
            case "GET", "portfolio", account, "summary":
                return self._desk(account).summary() if login.portfolios_listed else {}
            case "GET", "trsrv", "stocks":
                return {ticker: _companies(ticker) for ticker in query["symbols"].split(",")}
            case "GET", "trsrv", "secdef":
                conid, ticker, _, currency, _ = CONTRACTS[SYMBOLS[int(query["conids"])]]
                return {"secdef": [{"conid": conid, "ticker": ticker, "currency": currency}]}
            case "POST", "pa", "transactions":
                (account,), (conid,) = request.json["acctIds"], request.json["conids"]
                rows = self._desk(account).transactions(SYMBOLS[conid], request.json["days"])
                return {"currency": request.json["currency"], "transactions": rows}
        raise Refused(404, "Resource not found")

    def _trading(self, request, login, parts):
        query, desk = request.query, self.desks.get(login.selected)
        match request.method, *parts[1:]:
            case "POST", "auth", "ssodh", "init":
                return self._init(login, request.json)
            case "GET", "accounts":
                login.selected = login.selected or self.account_id
                return {"accounts": list(self.desks), "selectedAccount": login.selected}
            case "POST", "account":
                if request.json["acctId"] == login.selected:
                    raise Refused(500, "Account already set")
                login.selected, login.loaded = self._desk(request.json["acctId"]).account, set()
                return {"set": True, "acctId": login.selected}
            case "GET", "account", "orders":
                loaded = _load(login, "orders")
                return {"orders": desk.orders() if loaded else [], "snapshot": loaded}
            case "GET", "account", "trades":
                if (days := int(query.get("days", 1))) > 7:
                    raise Refused(400, "days must be at most 7")
                return desk.trades(days) if _load(login, "trades") else []
            case "GET", "account", "order", "status", order_id:
                order = desk.order(int(order_id))
                if not order or order.hidden:
                    raise Refused(503, f"Order {order_id} is not found")
                return {"order_status": desk.status(order), "cum_fill": str(order.filled)}
            case "POST", "account", account, "orders":
                return self._order(login, self._desk(account), request.json["orders"])
            case "POST", "reply", question_id:
                return self._reply(login, question_id, request.json["confirmed"])
            case "DELETE", "account", account, "order", order_id:
                return _cancel(self._desk(account), int(order_id))
            case "GET", "exchangerate":
                return {"rate": DOLLARS[query["source"]] / DOLLARS[query["target"]]}
            case "GET", "marketdata", "history":
                return self._history(query)
        raise Refused(404, "Resource not found")

    def _init(self, login, body):
        if body.get("publish") is not True:
            raise Refused(400, "publish must be true")
        if self.must_compete and not body["compete"]:
            fail = "Force compete capability must be used together with compete flag"
            return {**self._status(login), "competing": False, "fail": fail}
        if body["compete"] or not self.competing:
            self.competing = False
            login.started, login.selected, login.asking = time.time(), "", None
            login.loaded = set()
        return self._status(login)

    def _history(self, query):
        if query.get("outsideRth") != "false" or not re.fullmatch(r"\d+d", query["period"]):
            raise Refused(400, "The stand-in has whole days of the regular session only")
        until = math.inf
        if "startTime" in query:
            named = datetime.strptime(query["startTime"], "%Y%m%d-%H:%M:%S").replace(tzinfo=UTC)
            until = named.timestamp()
        symbol, days = SYMBOLS[int(query["conid"])], int(query["period"][:-1])
        bars = self.desks[self.account_id].bars(symbol, query["bar"], days, until)
        return {"data": bars, "volumeFactor": 100, "points": len(bars)}

    def _order(self, login, desk, orders):
        fault = desk.floor.receive(orders[0].get("cOID", ""))
        if fault == "lost_request":
            return None
        if fault == "throttle":
            raise Refused(429, "Too many requests", {"Retry-After": 1})
        if len(orders) > 1 and not all(order.get("isSingleGroup") for order in orders):
            raise Refused(400, "parentId parameter is required and not set for child order(s)")
        questions, self.questions = self.questions, []
        for order in orders:
            if refusal := self._refusal(order):
                return {"error": refusal}
            questions += [(each, QUESTIONS[each]) for each in _earned(order, desk.floor)]
        login.asking = {"desk": desk, "orders": orders, "fault": fault, "questions": questions}
        return self._proceed(login)

    def _refusal(self, order):
        name, price = order.get("cOID"), order.get("price")
        if name and time.time() < self._used_ids.get(name, 0):
            return f"Order couldn't be submitted: Local order ID={name} is already registered."
        if not isinstance(order["conid"], int) or order["conid"] not in SYMBOLS:
            return "Invalid conid"
        if order["side"] not in ("BUY", "SELL") or order["tif"] not in ("DAY", "GTC"):
            return "Invalid side or time in force"
        if order["quantity"] <= 0 or order["quantity"] % 1:
            return "Fractional shares are not enabled for this account"
        if (price is None) != (order["orderType"] == "MKT"):
            return "Invalid order price fields"
        if price is not None and price % Decimal("0.01"):
            return "The price does not conform to the minimum price variation of 0.01"
        return ""

    def _reply(self, login, question_id, confirmed):
        if not login.asking or login.asking["id"] != question_id:
            raise Refused(400, f"reply id not found: '{question_id}'")
        self.answers.append((login.asking["questions"].pop(0)[0], confirmed))
        if not confirmed:
            login.asking = None
            return {"error": "Order discarded"}
        return self._proceed(login)

    def _proceed(self, login):
        asking = login.asking
        if asking["questions"]:
            asking["id"] = secrets.token_hex(8)
            message_id, text = asking["questions"][0]
            return [{"id": asking["id"], "message": [text], "messageIds": [message_id]}]
        login.asking = None
        desk, orders, fault = asking["desk"], asking["orders"], asking["fault"]
        group, placed = object() if len(orders) > 1 else None, []
        for order in orders:
            if placed and self.refuse_second_leg:
                self.refuse_second_leg = False
                return {"error": "The second order was refused"}
            placed.append(self._place(desk.floor, order, group, fault, placed))
        rows = [
            {"order_id": str(o.id), "local_order_id": o.client_id, "order_status": "PreSubmitted"}
            for o in placed
        ]
        return None if fault == "lost_reply" else rows

    def _place(self, floor, order, group, fault, earlier):
        name, price = order.get("cOID", ""), order.get("price")
        self._used_ids[name] = time.time() + 86400
        self.placed.append(order)
        # An order whose partner has already traded must not trade too.
        too_late = any(each.status == "filled" for each in earlier)
        placed = floor.place(
            name,
            SYMBOLS[order["conid"]],
            1 if order["side"] == "BUY" else -1,
            Decimal(int(order["quantity"])),
            KINDS[order["orderType"]],
            None if price is None else Decimal(price),
            group=group,
            fault="reject_later" if too_late else fault,
        )
        if too_late:
            floor.cancel(placed)
        return placed


def _trading_day(moment):
    return datetime.fromtimestamp(moment - 3600, NEW_YORK).date()


def _load(login, name):
    """Whether a list had been asked for already. The first request only starts loading it."""
    loaded = name in login.loaded
    login.loaded.add(name)
    return loaded


def _earned(order, floor):
    market = floor.prices[SYMBOLS[order["conid"]]]
    earned = {
        "o163": abs(order.get("price", market) / market - 1) > Decimal("0.03"),
        "o383": order["quantity"] > 500,
        "o10331": order["orderType"] == "STP",
    }
    return [message_id for message_id, applies in earned.items() if applies]


def _cancel(desk, order_id):
    order = desk.order(order_id)
    if not order:
        raise Refused(400, f"OrderID {order_id} doesn't exist")
    if order.status != "open":
        return {"error": "Order is filled or canceled"}
    desk.floor.cancel_alone(order)
    return {"msg": "Request was submitted", "order_id": order_id}


def _companies(wanted):
    return [
        {
            "name": f"SYNTHETIC {symbol}",
            "assetClass": kind,
            "contracts": [{"conid": conid, "exchange": exchange, "isUS": currency == "USD"}],
        }
        for symbol, (conid, ticker, kind, currency, exchange) in CONTRACTS.items()
        if ticker == wanted and kind == "STK"
    ]
