"""The parts of Alpaca's replies that we read."""

from decimal import Decimal
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field

from brokers.core.money import ZERO


class Token(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$", repr=False)
    scope: str | None = None


class Account(BaseModel):
    id: str
    account_number: str
    status: str
    currency: str
    cash: Decimal
    equity: Decimal
    non_marginable_buying_power: Decimal
    shorting_enabled: bool = False
    trading_blocked: bool = False
    account_blocked: bool = False
    trade_suspended_by_user: bool = False


class Position(BaseModel):
    symbol: str
    asset_class: str
    side: Literal["long", "short"]
    qty: Decimal
    avg_entry_price: Decimal
    current_price: Decimal | None


class Asset(BaseModel):
    asset_class: str = Field(alias="class")
    status: str
    tradable: bool
    fractionable: bool
    shortable: bool
    borrow_status: str | None = None


class Order(BaseModel):
    id: str
    client_order_id: str
    created_at: AwareDatetime
    symbol: str
    type: str
    order_class: str
    status: str
    filled_qty: Decimal
    replaces: str | None = None
    replaced_by: str | None = None
    legs: list["Order"] | None = None

    @property
    def level(self) -> Literal["stop_loss", "take_profit"]:
        """Of an exit. Alpaca turns a stop that buys into a stop-limit."""
        return "take_profit" if self.type == "limit" else "stop_loss"

    @property
    def is_complete(self) -> bool:
        """It is not a leg, and any legs that it has are here."""
        return self.order_class in ("", "simple") or bool(self.legs)


class Fill(BaseModel):
    activity_type: Literal["FILL"]
    id: str
    order_id: str
    transaction_time: AwareDatetime
    symbol: str
    side: Literal["buy", "sell", "sell_short"]
    qty: Decimal
    price: Decimal


class Entry(BaseModel):
    """An activity that is no trade."""

    activity_type: str
    id: str
    date: str
    created_at: AwareDatetime | None = None
    status: str | None = None
    net_amount: Decimal = ZERO
    symbol: str | None = None
    qty: Decimal | None = None
    description: str | None = None


class Bar(BaseModel):
    start: AwareDatetime = Field(alias="t")
    open: float = Field(alias="o")
    high: float = Field(alias="h")
    low: float = Field(alias="l")
    close: float = Field(alias="c")
    volume: float = Field(alias="v")


class Page(BaseModel):
    next_page_token: str | None = None


class BarPage(Page):
    bars: dict[str, list[Bar]] | None


class Story(BaseModel):
    id: int
    created_at: AwareDatetime
    updated_at: AwareDatetime
    headline: str
    summary: str | None = None
    source: str
    url: str | None = None


class NewsPage(Page):
    news: list[Story]


class Trade(BaseModel):
    price: Decimal = Field(alias="p")


class LatestTrades(BaseModel):
    trades: dict[str, Trade]
