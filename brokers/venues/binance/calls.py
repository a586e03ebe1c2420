"""The requests that we make, by ccxt's names for them, with the weight that each read costs."""

from typing import NamedTuple


class Call(NamedTuple):
    name: str
    weight: int = 0

    @property
    def api(self) -> str:
        return {"fapi": "futures", "sapi": "wallet"}.get(self.name[:4], "spot")

    @property
    def is_signed(self) -> bool:
        return "public" not in self.name.lower()

    @property
    def places(self) -> bool:
        return "Post" in self.name


class Market(NamedTuple):
    """What spot and perpetuals both have."""

    # After a coin's name, it makes our symbol.
    suffix: str
    # The longest stretch that one request for trades may cover.
    window_hours: int
    time: Call
    listings: Call
    bars: Call
    account: Call
    place: Call
    cancel: Call
    order: Call
    open_orders: Call
    all_orders: Call
    trades: Call


SPOT = Market(
    suffix="/USDT",
    window_hours=24,
    time=Call("publicGetTime", 1),
    listings=Call("publicGetExchangeInfo", 20),
    bars=Call("publicGetKlines", 2),
    account=Call("privateGetAccount", 20),
    place=Call("privatePostOrder"),
    cancel=Call("privateDeleteOrder"),
    order=Call("privateGetOrder", 4),
    open_orders=Call("privateGetOpenOrders", 6),
    all_orders=Call("privateGetAllOrders", 20),
    trades=Call("privateGetMyTrades", 20),
)
PRICES = Call("publicGetTickerPrice", 4)
PLACE_PAIR = Call("privatePostOrderListOco")
PAIR = Call("privateGetOrderList", 4)

PERPETUAL = Market(
    suffix="/USDT:USDT",
    window_hours=7 * 24,
    time=Call("fapiPublicGetTime", 1),
    listings=Call("fapiPublicGetExchangeInfo", 1),
    bars=Call("fapiPublicGetKlines", 5),
    account=Call("fapiPrivateV3GetAccount", 5),
    place=Call("fapiPrivatePostOrder"),
    cancel=Call("fapiPrivateDeleteOrder"),
    order=Call("fapiPrivateGetOrder", 1),
    open_orders=Call("fapiPrivateGetOpenOrders", 1),
    all_orders=Call("fapiPrivateGetAllOrders", 5),
    trades=Call("fapiPrivateGetUserTrades", 5),
)
CONFIGURATION = Call("fapiPrivateGetAccountConfig", 5)
INCOME = Call("fapiPrivateGetIncome", 30)
PLACE_ALGO = Call("fapiPrivatePostAlgoOrder")
CANCEL_ALGO = Call("fapiPrivateDeleteAlgoOrder")
ALGO = Call("fapiPrivateGetAlgoOrder", 1)
OPEN_ALGOS = Call("fapiPrivateGetOpenAlgoOrders", 1)
ALL_ALGOS = Call("fapiPrivateGetAllAlgoOrders", 5)

KEY_RIGHTS = Call("sapiGetAccountApiRestrictions", 1)
DEPOSITS = Call("sapiGetCapitalDepositHisrec", 1)
# The account may also ask for it only ten times a minute.
WITHDRAWALS = Call("sapiGetCapitalWithdrawHistory", 1)
MOVES = Call("sapiGetAssetTransfer", 1)
