"""The messages that we use, built from a table, so that there is nothing to generate.

A message is its name, its payload type if it travels alone, and its fields as number:name:type.
After a type, ! means required and * repeated. Names are the official ones, less `ProtoOA`.
"""

import re
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from brokers.venues.ctrader import enums

# Classes that are made at run time have no static type.
Message = Any

_ACCOUNT = "2:ctidTraderAccountId:int64!"
_SPAN = "3:fromTimestamp:int64! 4:toTimestamp:int64!"
_TABLE = f"""
ProtoMessage 1:payloadType:uint32! 2:payload:bytes 3:clientMsgId:string
ProtoErrorRes=50 2:errorCode:string! 3:description:string
ProtoHeartbeatEvent=51
ErrorRes=2142 2:ctidTraderAccountId:int64 3:errorCode:string! 4:description:string
    6:retryAfter:uint64
OrderErrorEvent=2132 2:errorCode:string! 3:orderId:int64 5:ctidTraderAccountId:int64!
    7:description:string

ApplicationAuthReq=2100 2:clientId:string! 3:clientSecret:string!
ApplicationAuthRes=2101
GetAccountListByAccessTokenReq=2149 2:accessToken:string!
GetAccountListByAccessTokenRes=2150 2:accessToken:string! 3:permissionScope:ClientPermissionScope
    4:ctidTraderAccount:CtidTraderAccount*
CtidTraderAccount 1:ctidTraderAccountId:uint64! 2:isLive:bool 3:traderLogin:int64
AccountAuthReq=2102 {_ACCOUNT} 3:accessToken:string!
AccountAuthRes=2103 {_ACCOUNT}
AccountLogoutReq=2162 {_ACCOUNT}
AccountLogoutRes=2163 {_ACCOUNT}
AccountsTokenInvalidatedEvent=2147 2:ctidTraderAccountIds:int64*
ClientDisconnectEvent=2148
AccountDisconnectEvent=2164 {_ACCOUNT}

TraderReq=2121 {_ACCOUNT}
TraderRes=2122 {_ACCOUNT} 3:trader:Trader!
Trader 1:ctidTraderAccountId:int64! 2:balance:int64! 7:accessRights:AccessRights
    8:depositAssetId:int64! 15:accountType:AccountType 16:brokerName:string 18:isLimitedRisk:bool
    20:moneyDigits:uint32
GetPositionUnrealizedPnLReq=2187 {_ACCOUNT}
GetPositionUnrealizedPnLRes=2188 {_ACCOUNT} 3:positionUnrealizedPnL:PositionUnrealizedPnL*
    4:moneyDigits:uint32!
PositionUnrealizedPnL 1:positionId:int64! 2:grossUnrealizedPnL:int64! 3:netUnrealizedPnL:int64!
ReconcileReq=2124 {_ACCOUNT}
ReconcileRes=2125 {_ACCOUNT} 3:position:Position* 4:order:Order*
Position 1:positionId:int64! 2:tradeData:TradeData! 3:positionStatus:PositionStatus! 4:swap:int64!
    5:price:double 6:stopLoss:double 7:takeProfit:double 13:usedMargin:uint64 15:moneyDigits:uint32
TradeData 1:symbolId:int64! 2:volume:int64! 3:tradeSide:TradeSide! 5:label:string

AssetListReq=2112 {_ACCOUNT}
AssetListRes=2113 {_ACCOUNT} 3:asset:Asset*
Asset 1:assetId:int64! 2:name:string!
SymbolsListReq=2114 {_ACCOUNT} 3:includeArchivedSymbols:bool
SymbolsListRes=2115 {_ACCOUNT} 3:symbol:LightSymbol* 4:archivedSymbol:ArchivedSymbol*
LightSymbol 1:symbolId:int64! 2:symbolName:string 4:baseAssetId:int64 5:quoteAssetId:int64
ArchivedSymbol 1:symbolId:int64! 2:name:string! 3:utcLastUpdateTimestamp:int64!
SymbolByIdReq=2116 {_ACCOUNT} 3:symbolId:int64*
SymbolByIdRes=2117 {_ACCOUNT} 3:symbol:Symbol*
Symbol 1:symbolId:int64! 2:digits:int32! 3:pipPosition:int32! 4:enableShortSelling:bool
    9:maxVolume:int64 10:minVolume:int64 11:stepVolume:int64 13:schedule:Interval*
    26:scheduleTimeZone:string 27:tradingMode:TradingMode 30:lotSize:int64
Interval 3:startSecond:uint32! 4:endSecond:uint32!
SymbolChangedEvent=2120 {_ACCOUNT} 3:symbolId:int64*
SymbolsForConversionReq=2118 {_ACCOUNT} 3:firstAssetId:int64! 4:lastAssetId:int64!
SymbolsForConversionRes=2119 {_ACCOUNT} 3:symbol:LightSymbol*

SubscribeSpotsReq=2127 {_ACCOUNT} 3:symbolId:int64* 4:subscribeToSpotTimestamp:bool
SubscribeSpotsRes=2128 {_ACCOUNT}
UnsubscribeSpotsReq=2129 {_ACCOUNT} 3:symbolId:int64*
UnsubscribeSpotsRes=2130 {_ACCOUNT}
SpotEvent=2131 {_ACCOUNT} 3:symbolId:int64! 4:bid:uint64 5:ask:uint64 8:timestamp:int64
GetTrendbarsReq=2137 {_ACCOUNT} {_SPAN} 5:period:TrendbarPeriod! 6:symbolId:int64!
GetTrendbarsRes=2138 {_ACCOUNT} 3:period:TrendbarPeriod! 5:trendbar:Trendbar* 7:hasMore:bool
Trendbar 3:volume:int64! 5:low:int64 6:deltaOpen:uint64 7:deltaClose:uint64 8:deltaHigh:uint64
    9:utcTimestampInMinutes:uint32

NewOrderReq=2106 {_ACCOUNT} 3:symbolId:int64! 4:orderType:OrderType! 5:tradeSide:TradeSide!
    6:volume:int64! 7:limitPrice:double 8:stopPrice:double 9:timeInForce:TimeInForce
    11:stopLoss:double 12:takeProfit:double 16:label:string 17:positionId:int64
    18:clientOrderId:string 19:relativeStopLoss:int64 20:relativeTakeProfit:int64
CancelOrderReq=2108 {_ACCOUNT} 3:orderId:int64!
AmendPositionSLTPReq=2110 {_ACCOUNT} 3:positionId:int64! 4:stopLoss:double 5:takeProfit:double
ExecutionEvent=2126 {_ACCOUNT} 3:executionType:ExecutionType! 4:position:Position 5:order:Order
    6:deal:Deal 9:errorCode:string
Order 1:orderId:int64! 2:tradeData:TradeData! 3:orderType:OrderType! 4:orderStatus:OrderStatus!
    8:executedVolume:int64 13:limitPrice:double 14:stopPrice:double 17:clientOrderId:string
    19:positionId:int64 22:isStopOut:bool

OrderListReq=2175 {_ACCOUNT} {_SPAN}
OrderListRes=2176 {_ACCOUNT} 3:order:Order* 4:hasMore:bool!
OrderDetailsReq=2181 {_ACCOUNT} 3:orderId:int64!
OrderDetailsRes=2182 {_ACCOUNT} 3:order:Order!
OrderListByPositionIdReq=2183 {_ACCOUNT} 3:positionId:int64!
OrderListByPositionIdRes=2184 {_ACCOUNT} 3:order:Order* 4:hasMore:bool!
DealListReq=2133 {_ACCOUNT} {_SPAN}
DealListRes=2134 {_ACCOUNT} 3:deal:Deal* 4:hasMore:bool!
Deal 1:dealId:int64! 2:orderId:int64! 3:positionId:int64! 4:volume:int64! 5:filledVolume:int64!
    6:symbolId:int64! 7:createTimestamp:int64! 8:executionTimestamp:int64! 10:executionPrice:double
    11:tradeSide:TradeSide! 12:dealStatus:DealStatus! 13:marginRate:double 14:commission:int64
    16:closePositionDetail:ClosePositionDetail 17:moneyDigits:uint32
ClosePositionDetail 1:entryPrice:double! 2:grossProfit:int64! 3:swap:int64! 4:commission:int64!
    5:balance:int64! 6:quoteToDepositConversionRate:double 9:moneyDigits:uint32
    10:pnlConversionFee:int64
CashFlowHistoryListReq=2143 {_ACCOUNT} {_SPAN}
CashFlowHistoryListRes=2144 {_ACCOUNT} 3:depositWithdraw:DepositWithdraw*
DepositWithdraw 1:operationType:ChangeBalanceType! 2:balanceHistoryId:int64! 3:balance:int64!
    4:delta:int64! 5:changeBalanceTimestamp:int64! 9:moneyDigits:uint32
"""

_Field = descriptor_pb2.FieldDescriptorProto
_LABELS = {"": _Field.LABEL_OPTIONAL, "!": _Field.LABEL_REQUIRED, "*": _Field.LABEL_REPEATED}


class Schema(NamedTuple):
    classes: dict[str, Any]
    payload_types: dict[str, int]
    # Enumerations are read as int32, which is the same on the wire: protobuf would hide a value
    # that is new to us behind the default. This has their names, by message and field.
    enum_fields: dict[tuple[str, str], str]


def _build() -> Schema:
    schema = Schema({}, {}, {})
    file = descriptor_pb2.FileDescriptorProto(name="ctrader.proto", syntax="proto2")
    for row in re.split(r"\n+(?=\S)", _TABLE.strip()):
        head, *fields = row.split()
        name, _, payload_type = head.partition("=")
        if payload_type:
            schema.payload_types[name] = int(payload_type)
        message = file.message_type.add(name=name)
        for each in fields:
            number, field_name, marked = each.split(":")
            kind = marked.rstrip("!*")
            label = _LABELS[marked.removeprefix(kind)]
            field = message.field.add(name=field_name, number=int(number), label=label)
            if hasattr(enums, kind):
                field.type = _Field.TYPE_INT32
                schema.enum_fields[name, field_name] = kind
            elif kind.islower():
                field.type = _Field.Type.Value(f"TYPE_{kind.upper()}")
            else:
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".{kind}"
    built = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
    for name, descriptor in built.message_types_by_name.items():
        schema.classes[name] = message_factory.GetMessageClass(descriptor)
    return schema


SCHEMA = _build()
_NAMES = {number: name for name, number in SCHEMA.payload_types.items()}


def make(name: str, /, **fields: Any) -> Message:
    """A field that is None is left out."""
    return SCHEMA.classes[name](**fields)


def name_of(message: Message) -> str:
    return str(message.DESCRIPTOR.name)


def pack(message: Message, message_id: str | None = None) -> bytes:
    """A whole frame."""
    body: bytes = make(
        "ProtoMessage",
        payloadType=SCHEMA.payload_types[name_of(message)],
        payload=message.SerializeToString(),
        clientMsgId=message_id,
    ).SerializeToString()
    return len(body).to_bytes(4, "big") + body


def unpack(body: bytes) -> tuple[Message | None, str]:
    """The message, unless it is of a type that we do not use, and the id that it answers."""
    envelope = SCHEMA.classes["ProtoMessage"].FromString(body)
    name = _NAMES.get(envelope.payloadType)
    return SCHEMA.classes[name].FromString(envelope.payload) if name else None, envelope.clientMsgId
