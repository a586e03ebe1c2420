"""cTrader's Open API on loopback: a demo host, a live host, and OAuth."""

import tempfile
import time
from collections import Counter, defaultdict, deque
from contextlib import ExitStack
from decimal import Decimal
from functools import partial
from pathlib import Path

from brokers.venues.ctrader.schema import make, name_of, pack, unpack
from tests.brokers.standins.base import HttpServer, StandIn
from tests.brokers.standins.ctrader_account import Account, Error, points, refusal
from tests.brokers.standins.ctrader_floor import CTraderFloor
from tests.brokers.standins.ctrader_oauth import CLIENT_ID, CLIENT_SECRET, Identity
from tests.brokers.standins.ctrader_tls import TlsServer, certify

HISTORY = (
    *("DealListReq", "OrderListReq", "OrderDetailsReq", "OrderListByPositionIdReq"),
    *("CashFlowHistoryListReq", "GetTrendbarsReq"),
)
TRADING = ("NewOrderReq", "CancelOrderReq", "AmendPositionSLTPReq")


class Client:
    """One connection."""

    def __init__(self, peer, live):
        self.peer, self.live = peer, live
        self.is_known = False
        # The access token of each account that is logged in.
        self.logins = {}
        self.subscriptions = set()
        self.recent = defaultdict(deque)
        # While a request is handled, what it is sent gathers here, to leave joined together.
        self.outbox = None

    def send(self, name, message_id=None, **fields):
        frame = pack(make(name, **fields), message_id)
        if self.outbox is None:
            self.peer.write(frame)
        else:
            self.outbox += frame

    def log_out(self, account_id):
        del self.logins[account_id]
        self.subscriptions = {each for each in self.subscriptions if each[0] != account_id}

    def drop(self):
        self.outbox = b""
        self.peer.drop()


class CTraderStandIn(StandIn):
    slug = "ctrader"
    symbol = "EURUSD"
    quantity = Decimal(4000)
    account_id = "41000001"
    second_account_id = "41000002"
    live_account_id = "42000001"

    def __init__(self, netted=False, certified_for="127.0.0.1"):
        self.floor = CTraderFloor(netted)
        self.second_floor = CTraderFloor(not netted, "EUR", money_digits=8)
        self.live_floor = CTraderFloor(netted)
        self.second_floor.lock = self.live_floor.lock = self.floor.lock
        self.account = Account(int(self.account_id), 5001, False, self.floor)
        others = (
            Account(int(self.second_account_id), 5002, False, self.second_floor),
            Account(int(self.live_account_id), 7001, True, self.live_floor),
        )
        self.accounts = {each.id: each for each in (self.account, *others)}
        for account in self.accounts.values():
            account.floor.tell = partial(self._tell, account)
        self.identity = Identity(self.floor, self._end_logins)
        self.clients, self.requests = [], []
        self.counts = Counter()
        # By a request's name, a function to run once just before it is handled. It may raise an
        # `Error`, or give True to leave the request unanswered.
        self.before = {}
        self._certified_for = certified_for

    def __enter__(self):
        self._stack = stack = ExitStack()
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        context = certify(self._folder, self._certified_for)
        stack.callback(self.drop_connections)
        self.web = stack.enter_context(HttpServer(self.identity.answer))
        self.demo = stack.enter_context(TlsServer(context, partial(self._serve, False)))
        self.live = stack.enter_context(TlsServer(context, partial(self._serve, True)))
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def environment(self):
        return {
            "TRADEHELM_CTRADER_CLIENT_ID": CLIENT_ID,
            "TRADEHELM_CTRADER_CLIENT_SECRET": CLIENT_SECRET,
            "TRADEHELM_CTRADER_CONSENT_URL": f"{self.web.url}/consent",
            "TRADEHELM_CTRADER_TOKEN_URL": f"{self.web.url}/token",
            "TRADEHELM_CTRADER_DEMO_ADDRESS": self.demo.address,
            "TRADEHELM_CTRADER_LIVE_ADDRESS": self.live.address,
            "SSL_CERT_FILE": str(self._folder / "authority.pem"),
        }

    def grant(self, may_trade=True):
        with self.floor.lock:
            issued = self.identity.authorise(may_trade)
        return {
            "access_token": issued["accessToken"],
            "refresh_token": issued["refreshToken"],
            "renew_at": str(int(time.time() + issued["expiresIn"] * 0.9)),
        }

    def secrets_in_use(self):
        return list(self.identity.issued)

    def drop_connections(self):
        for client in list(self.clients):
            client.peer.drop()

    def push(self, account, name, asker=(None, None), **fields):
        """To every connection on which the account is logged in."""
        with self.floor.lock:
            for client in self.clients:
                if account.id in client.logins:
                    message_id = asker[1] if client is asker[0] else None
                    client.send(name, message_id, ctidTraderAccountId=account.id, **fields)

    def _serve(self, live, peer):
        client = Client(peer, live)
        with self.floor.lock:
            self.counts["connections"] += 1
            self.clients.append(client)
        try:
            for frame in peer.frames():
                with self.floor.lock:
                    if self.floor.unreachable or not peer.is_open:
                        return
                    client.outbox = b""
                    self._handle(client, *unpack(frame))
                    peer.write(client.outbox)
                    client.outbox = None
        finally:
            with self.floor.lock:
                self.clients.remove(client)

    def _handle(self, client, request, message_id):
        name = name_of(request) if request is not None else ""
        self.counts[name] += 1
        if name == "ProtoHeartbeatEvent":
            return
        self.requests.append(request)
        account_id = getattr(request, "ctidTraderAccountId", None)
        try:
            if not name.endswith("Req") or not request.IsInitialized():
                raise Error("INVALID_REQUEST", message="ProtoErrorRes")
            self._check_pace(client, "all", 50)
            if name in HISTORY:
                self._check_pace(client, "history", 5)
            if name in self.before and self.before.pop(name)() is True:
                return
            fields = self._answer(client, name, request, message_id)
            if fields is not None:
                # Other frames come between a request and its reply.
                client.send("ProtoHeartbeatEvent")
                fields |= {"ctidTraderAccountId": account_id} if account_id else {}
                client.send(f"{name[:-3]}Res", message_id, **fields)
        except Error as error:
            self.counts[error.fields["errorCode"]] += 1
            about = {} if error.message == "ProtoErrorRes" else {"ctidTraderAccountId": account_id}
            client.send(error.message, message_id, **error.fields, **about)

    def _check_pace(self, client, kind, most):
        recent, now = client.recent[kind], time.time()
        while recent and recent[0] <= now - 1:
            recent.popleft()
        if len(recent) >= most:
            raise Error("REQUEST_FREQUENCY_EXCEEDED")
        recent.append(now)

    def _answer(self, client, name, request, message_id):
        """The reply's fields, unless it has been sent."""
        if name == "ApplicationAuthReq":
            if (request.clientId, request.clientSecret) != (CLIENT_ID, CLIENT_SECRET):
                raise Error("CH_CLIENT_AUTH_FAILURE", f"Wrong secret {request.clientSecret}")
            if client.is_known:
                raise Error("CH_CLIENT_ALREADY_AUTHENTICATED")
            client.is_known = True
            return {}
        if not client.is_known:
            raise Error("CH_CLIENT_NOT_AUTHENTICATED")
        if name == "GetAccountListByAccessTokenReq":
            return self._list_accounts(request.accessToken)
        if name == "AccountAuthReq":
            return self._log_in(client, request)
        account, grant = self._logged_in(client, request.ctidTraderAccountId)
        if name in TRADING:
            if not grant.may_trade:
                raise refusal("TRADING_NOT_ALLOWED")
            return self._trade(client, account, request, (client, message_id))
        if name == "AccountLogoutReq":
            client.send("AccountLogoutRes", message_id, ctidTraderAccountId=account.id)
            client.send("AccountDisconnectEvent", ctidTraderAccountId=account.id)
            return client.log_out(account.id)
        if name == "SubscribeSpotsReq":
            return self._subscribe(client, account, request, message_id)
        if name == "UnsubscribeSpotsReq":
            client.subscriptions -= {(account.id, account.symbol(n)) for n in request.symbolId}
            return {}
        return getattr(account, name)(request)

    def _grant(self, token):
        grant = self.identity.grant_of(token)
        if grant is None:
            raise Error("CH_ACCESS_TOKEN_INVALID", f"Invalid token {token}")
        if time.time() >= grant.expires:
            raise Error("OA_AUTH_TOKEN_EXPIRED")
        return grant

    def _list_accounts(self, token):
        rows = [
            {"ctidTraderAccountId": each.id, "isLive": each.live, "traderLogin": each.login}
            for each in self.accounts.values()
        ]
        scope = int(self._grant(token).may_trade)
        return {"accessToken": token, "permissionScope": scope, "ctidTraderAccount": rows}

    def _log_in(self, client, request):
        self._grant(request.accessToken)
        account = self.accounts.get(request.ctidTraderAccountId)
        if account is None:
            raise Error("CH_CTID_TRADER_ACCOUNT_NOT_FOUND")
        if account.live != client.live:
            raise Error("CANT_ROUTE_REQUEST", "The account is on the other host")
        if account.id in client.logins and self.identity.grant_of(client.logins[account.id]):
            raise Error("ALREADY_LOGGED_IN")
        client.logins[account.id] = request.accessToken
        return {}

    def _logged_in(self, client, account_id):
        if account_id not in client.logins:
            raise Error("ACCOUNT_NOT_AUTHORIZED")
        try:
            return self.accounts[account_id], self._grant(client.logins[account_id])
        except Error:
            self._end_logins(client.logins[account_id])
            raise Error("ACCOUNT_NOT_AUTHORIZED") from None

    def _end_logins(self, token):
        for client in self.clients:
            if ended := [number for number, used in client.logins.items() if used == token]:
                for number in ended:
                    client.log_out(number)
                client.send("AccountsTokenInvalidatedEvent", ctidTraderAccountIds=ended)

    def _trade(self, client, account, request, asker):
        if name_of(request) == "CancelOrderReq":
            account.cancel(request, asker)
        elif name_of(request) == "AmendPositionSLTPReq":
            self.push(account, "ExecutionEvent", asker, **account.amend(request))
        else:
            fault = account.floor.receive(request.clientOrderId)
            if fault == "throttle":
                raise Error("BLOCKED_PAYLOAD_TYPE", retryAfter=1)
            try:
                if fault != "lost_request":
                    account.place(request, "" if fault == "lost_reply" else fault, asker)
            finally:
                if fault in ("lost_request", "lost_reply"):
                    client.drop()

    def _subscribe(self, client, account, request, message_id):
        wanted = {(account.id, account.symbol(each)) for each in request.symbolId}
        if wanted & client.subscriptions:
            raise Error("ALREADY_SUBSCRIBED")
        client.subscriptions |= wanted
        client.send("SubscribeSpotsRes", message_id, ctidTraderAccountId=account.id)
        for _, symbol in wanted:
            self._send_spot(client, account, symbol)

    def _send_spot(self, client, account, symbol):
        """One side at a time. While the market is closed, the last tick is a day old."""
        floor, at = account.floor, time.time() - (86400 if account.market_closed else 0)
        about = {"ctidTraderAccountId": account.id, "symbolId": floor.listed[symbol].id}
        price = floor.prices[symbol]
        for side in ({"bid": points(price)}, {"ask": points(price + floor.spread)}):
            client.send("SpotEvent", **about, **side, timestamp=int(at * 1000))

    def _tell(self, account, news, subject):
        event = partial(self.push, account, "ExecutionEvent")
        if news == "price":
            for client in self.clients:
                if (account.id, subject) in client.subscriptions:
                    self._send_spot(client, account, subject)
        elif news == "cash":
            event(executionType=10)
        elif news == "swap":
            event(executionType=9, position=account.position(subject))
        elif news != "filled" or not subject.hidden:
            order = subject.order if news == "filled" else subject
            asker = order.notes.get("asker", (None, None))
            fields = {
                "order": account.order(order),
                "position": account.position(order.notes["position"]),
            }
            if news == "filled":
                event(
                    asker,
                    executionType=11 if order.left else 3,
                    deal=account.deal(subject),
                    **fields,
                )
            elif order.status == "rejected":
                event(asker, executionType=7, errorCode="NO_QUOTES", **fields)
            elif news == "ended":
                event(asker, executionType=5, **fields)
            elif not order.hidden:
                event(asker, executionType=2, **fields)
            elif asker[0]:
                # Only the one who sent it hears of an order that look-ups do not show yet.
                fields["ctidTraderAccountId"] = account.id
                asker[0].send("ExecutionEvent", asker[1], executionType=2, **fields)
