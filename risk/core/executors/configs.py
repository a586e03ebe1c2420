"""What each kind of executor can be told."""

from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from brokers.core.book import LONG, SHORT
from brokers.core.intents import ENTRIES
from brokers.core.money import ZERO, to_decimal


class BadConfig(ValueError):
    """`faults` has a cause for each field, so that one correction can mend them all."""

    def __init__(self, faults: dict[str, str]) -> None:
        super().__init__(" ".join(f"{field}: {cause}." for field, cause in faults.items()))
        self.faults = faults


def _no_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


_NUMBER = BeforeValidator(_no_flag)
Price = Annotated[float, Field(ge=1e-12, le=1e15), _NUMBER]
Amount = Annotated[float, Field(ge=1e-6, le=1e15), _NUMBER]
Percentage = Annotated[float, Field(ge=0.001, lt=100), _NUMBER]
Seconds = Annotated[int, Field(ge=1, le=10 * 366 * 86_400), _NUMBER]
Count = Annotated[int, Field(ge=1, le=100), _NUMBER]

_TOTAL = "The most that it spends, fees included, in the account's currency."


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    symbol: str = Field(min_length=1, max_length=40, description="One of the agent's symbols.")
    stop_loss: Price | None = Field(
        None, description="The stop's price. Whatever opens a position needs this or stop_loss_pct."
    )
    stop_loss_pct: Percentage | None = Field(
        None, description="Or the stop's distance beyond the furthest entry. 2 is 2%."
    )

    @property
    def order_action(self) -> str:
        raise NotImplementedError

    @property
    def commitment(self) -> Decimal:
        raise NotImplementedError

    @property
    def opens(self) -> bool:
        return self.order_action in ENTRIES

    @property
    def direction(self) -> int:
        """Of the position that it opens or reduces."""
        return LONG if self.order_action in ("buy", "sell") else SHORT

    def _require(self, field: str, holds: object, cause: str) -> None:
        if not holds:
            raise BadConfig({field: cause})

    def _require_one_at_most(self, first: str, second: str) -> None:
        is_both = getattr(self, first) and getattr(self, second)
        self._require(second, not is_both, f"Give this or {first}, not both")

    @model_validator(mode="after")
    def _has_a_stop(self) -> Self:
        self._require_one_at_most("stop_loss", "stop_loss_pct")
        cause = "Give this or stop_loss_pct, since the venue holds a stop for every position"
        self._require("stop_loss", not self.opens or self.stop_loss or self.stop_loss_pct, cause)
        return self


class Errand(Config):
    """It ends once its orders have filled, and leaves the position to the agent."""

    action: Literal["buy", "short", "sell", "cover"] = Field(
        description="buy and short open a position or add to one. sell and cover reduce one."
    )
    total_amount_quote: Amount | None = Field(None, description=f"For buy and short. {_TOTAL}")
    quantity: Price | None = Field(
        None, description="For sell and cover. The units to close, by default all."
    )

    @property
    def order_action(self) -> str:
        return self.action

    @property
    def commitment(self) -> Decimal:
        return to_decimal(self.total_amount_quote) if self.total_amount_quote else ZERO

    @model_validator(mode="after")
    def _is_sized(self) -> Self:
        if self.opens:
            self._require("total_amount_quote", self.commitment, f"Required to {self.action}")
            self._require("quantity", not self.quantity, "An entry takes only total_amount_quote")
        for name in ("total_amount_quote", "stop_loss", "stop_loss_pct"):
            cause = f"Only buy and short have this, and {self.action} reduces a position"
            self._require(name, self.opens or not getattr(self, name), cause)
        return self


class OrderConfig(Errand):
    """One order. The position that it leaves keeps its stop, and is the agent's to manage."""

    order_type: Literal["market", "limit", "stop"] = Field(
        "market", description="sell and cover are always at market."
    )
    price: Price | None = Field(None, description="Of a limit or stop order.")
    time_limit_sec: Seconds | None = Field(None, description="Cancel it after this long.")

    @model_validator(mode="after")
    def _is_priced(self) -> Self:
        is_market = self.order_type == "market"
        cause = "An exit goes at market, since one that rests would take its shares from the stop"
        self._require("order_type", self.opens or is_market, cause)
        cause = "A limit or stop order needs one, and a market order has none"
        self._require("price", is_market == (self.price is None), cause)
        return self


class TwapConfig(Errand):
    """Equal market orders, spread over time. The position is then the agent's to manage."""

    slices: Annotated[int, Field(ge=2, le=1_000), _NUMBER] = Field(description="How many orders.")
    interval_sec: Seconds = Field(description="Between orders. At most one goes in each bar.")


class Managed(Config):
    """It opens a position from flat, and sees it closed."""

    side: Literal["long", "short"] = Field("long", description="Of its position.")
    total_amount_quote: Amount = Field(description=_TOTAL)
    time_limit_sec: Seconds | None = Field(
        None, description="Cancel its orders and close its position, this long after its start."
    )

    @property
    def order_action(self) -> str:
        return "buy" if self.side == "long" else "short"

    @property
    def commitment(self) -> Decimal:
        return to_decimal(self.total_amount_quote)


class Targeted(Managed):
    entry_price: Price | None = Field(
        None, description="The limit of its first order, which is otherwise at market."
    )
    take_profit: Price | None = Field(None, description="The target's price.")
    take_profit_pct: Percentage | None = Field(
        None, description="Or the target's distance from the average entry price. 2 is 2%."
    )
    trailing_stop_pct: Percentage | None = Field(
        None, description="Keep the stop within this distance of the best close. 2 is 2%."
    )
    trailing_activation_pct: Percentage | None = Field(
        None, description="Trail only from a close that has gained this much. 2 is 2%."
    )

    @model_validator(mode="after")
    def _has_sound_exits(self) -> Self:
        self._require_one_at_most("take_profit", "take_profit_pct")
        is_idle = self.trailing_activation_pct and not self.trailing_stop_pct
        self._require("trailing_stop_pct", not is_idle, "Required with trailing_activation_pct")
        return self


class PositionConfig(Targeted):
    """One entry, closed by its stop, target, trailing stop or time limit."""


class DcaConfig(Targeted):
    """Averages into a position at ever better prices, and closes it as a whole."""

    levels: Annotated[int, Field(ge=2, le=20), _NUMBER] = Field(description="How many entries.")
    step_pct: Percentage = Field(
        description="Between entries, as a share of the first one's price. 2 is 2%."
    )
    size_multiplier: Annotated[float, Field(ge=0.5, le=3), _NUMBER] = Field(
        1, description="Each entry's amount, as a multiple of the one before."
    )

    @model_validator(mode="after")
    def _stays_above_zero(self) -> Self:
        is_sound = self.side == "short" or self.step_pct * (self.levels - 1) < 100
        self._require("step_pct", is_sound, "The last entry's price would not be above 0")
        return self


class GridConfig(Managed):
    """Enters at each line of a range that the price crosses, and takes profit a line further on."""

    start_price: Price = Field(description="The bottom of the range.")
    end_price: Price = Field(description="The top of the range.")
    levels: Count = Field(description="Into how many equal steps the range and amount are divided.")
    take_profit_pct: Percentage | None = Field(
        None, description="Each level's target, from its line. By default, the next line. 2 is 2%."
    )
    max_open_orders: Count = Field(5, description="How many of the nearest entries rest at once.")

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        low, high, stop = self.start_price, self.end_price, self.stop_loss
        self._require("end_price", high > low, f"Must be above start_price, {low:g}")
        if self.side == "long":
            cause = f"Must be below start_price, {low:g}, on a long grid"
            self._require("stop_loss", stop is None or stop < low, cause)
        else:
            cause = f"Must be above end_price, {high:g}, on a short grid"
            self._require("stop_loss", stop is None or stop > high, cause)
        return self


class GridStrikeConfig(GridConfig):
    """Keeps a grid going: whenever none is at work and the price is in range, it starts one."""

    time_limit_sec: Seconds | None = Field(None, description="Of each of its grids.")
    cooldown_sec: Annotated[int, Field(ge=0, le=366 * 86_400), _NUMBER] = Field(
        0, description="The wait after a grid has been stopped out."
    )
    max_stop_outs: Count = Field(3, description="It ends when this many grids have hit their stop.")
