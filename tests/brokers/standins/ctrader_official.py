"""Runs in the official package's own environment, and prints what it finds as JSON."""

import json
import os
import sys

import requests
from ctrader_open_api import Auth, Client, Protobuf, TcpProtocol
from ctrader_open_api.messages import (
    OpenApiCommonMessages_pb2,
    OpenApiMessages_pb2,
    OpenApiModelMessages_pb2,
)
from google.protobuf.json_format import MessageToDict
from twisted.internet import defer, task

REDIRECT = "http://127.0.0.1/callback"


def descriptors():
    messages, enums = {}, {}
    for module in (OpenApiCommonMessages_pb2, OpenApiMessages_pb2, OpenApiModelMessages_pb2):
        for name, message in module.DESCRIPTOR.message_types_by_name.items():
            messages[name] = {
                field.name: {
                    "number": field.number,
                    "type": field.type,
                    "label": field.label,
                    "of": getattr(field.message_type or field.enum_type, "name", None),
                    "default": field.default_value if field.has_default_value else None,
                }
                for field in message.fields
            }
        for name, enum in module.DESCRIPTOR.enum_types_by_name.items():
            enums[name] = {value.name: value.number for value in enum.values}
    return {"messages": messages, "enums": enums}


def setting(name):
    return os.environ[f"TRADEHELM_CTRADER_{name}"]


def tokens():
    auth = Auth(setting("CLIENT_ID"), setting("CLIENT_SECRET"), REDIRECT)
    consent = auth.getAuthUri(baseUri=setting("CONSENT_URL"))
    requests.get(consent).raise_for_status()
    allowed = consent.replace("/consent", "/decide") + "&answer=Allow"
    code = requests.get(allowed, allow_redirects=False).headers["Location"].split("code=")[1]
    first = auth.getToken(code, baseUri=setting("TOKEN_URL"))
    return [auth.refreshToken(first["refreshToken"], baseUri=setting("TOKEN_URL")) for _ in "12"]


class Prompt(TcpProtocol):
    """The package sends its queue once a second. This only hurries it."""

    def connectionMade(self):
        super().connectionMade()
        self._send_task.stop()
        self._send_task.start(0.005)


@defer.inlineCallbacks
def trade(reactor):
    renewed, reused = tokens()
    found = {**descriptors(), "reused": reused["errorCode"], "heard": []}
    host, port = setting("DEMO_ADDRESS").split(":")
    client, filled = Client(host, int(port), Prompt), defer.Deferred()

    def hear(client, envelope):
        message = Protobuf.extract(envelope)
        heard = {"name": message.DESCRIPTOR.name, "whole": message.IsInitialized()}
        found["heard"].append(heard | MessageToDict(message))
        if getattr(message, "executionType", None) == OpenApiModelMessages_pb2.ORDER_FILLED:
            filled.callback(None)

    def ask(name, **fields):
        return client.send(Protobuf.get(name, **fields))

    client.setMessageReceivedCallback(hear)
    client.startService()
    token, account = renewed["accessToken"], {"ctidTraderAccountId": int(sys.argv[1])}
    secret = setting("CLIENT_SECRET")
    yield ask("ApplicationAuthReq", clientId=setting("CLIENT_ID"), clientSecret=secret)
    yield ask("GetAccountListByAccessTokenReq", accessToken=token)
    yield ask("TraderReq", **account)
    yield ask("AccountAuthReq", accessToken=token, **account)
    order = {"symbolId": 1, "orderType": "MARKET", "tradeSide": "BUY", "volume": 100_000}
    yield ask("NewOrderReq", clientOrderId="official", relativeStopLoss=500, **order, **account)
    yield filled
    for name in ("TraderReq", "ReconcileReq", "SymbolsListReq", "GetPositionUnrealizedPnLReq"):
        yield ask(name, **account)
    yield ask("SymbolByIdReq", symbolId=[1], **account)
    print(json.dumps(found))


if __name__ == "__main__":
    task.react(trade)
