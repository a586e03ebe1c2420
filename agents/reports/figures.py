"""What a report says of an account. Amounts are in its currency, and stored as decimal strings."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, PlainSerializer

from brokers.core.money import in_digits

Amount = Annotated[Decimal, PlainSerializer(in_digits, when_used="json")]
Time = Annotated[datetime, PlainSerializer(datetime.isoformat, when_used="json")]


class BookFigures(BaseModel):
    agent: UUID | None
    name: str
    equity: Amount
    pnl: Amount
    total_pnl: Amount
    exposure: Amount
    max_drawdown: float
    tightest_limit: str
    limit_use: Amount | None
    # A halt, a breaker, unknown orders or a difference from the broker.
    warnings: list[str]
    goals: list[dict[str, Any]]


class TradeFigures(BaseModel):
    name: str
    symbol: str
    side: str
    quantity: Amount
    entry_price: Amount
    exit_price: Amount
    exit_time: Time
    pnl: Amount
    exit_reason: str


class PositionFigures(BaseModel):
    name: str
    symbol: str
    side: str
    quantity: Amount
    entry_price: Amount
    price: Amount
    unrealised: Amount
    stop_loss: Amount | None


class SymbolData(BaseModel):
    symbol: str
    bars: int
    price: Amount | None
    time: Time | None
    condition: str


class ModelUse(BaseModel):
    requests: int
    tokens: int
    # US dollars, of the requests whose price is known.
    cost: Amount
    unpriced: int


class Figures(BaseModel):
    # None if the period began when the account was opened.
    since: Time | None
    ledger_entry: int
    ledger_hash: str
    equity: Amount
    pnl: Amount
    realised: Amount
    fees: Amount
    fills: int
    trade_count: int
    decisions: dict[str, int]
    books: list[BookFigures]
    # The latest, if there are too many.
    trades: list[TradeFigures]
    positions: list[PositionFigures]
    source: str
    synthetic: bool
    data: list[SymbolData]
    models: ModelUse
