"""How an agent evolves. The pages and REST take their fields and help from here."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from accounts.errors import Invalid
from market.portfolios import MAX_DATASETS

USUAL_PERSONA_BARS = 500
MOST_TEST_BARS = 100_000
LEAST_BARS_A_FOLD = 10


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    window_days: int = Field(30, ge=1, le=365, title="Reflect on the last (days)")
    journal: bool = Field(
        False, title="Keep a daily journal", description="One request for each day of trading."
    )
    interval_days: int | None = Field(None, ge=1, le=365, title="Start every (days)")
    on_drawdown: float | None = Field(
        None, gt=0, lt=1, title="Start at a drawdown of", description="0.1 is 10%."
    )
    on_loss_streak: int | None = Field(None, ge=1, le=1_000, title="Start at losses in a row")
    after_run: bool = Field(
        False, title="Start after a run or backtest of at least seven trading days"
    )
    auto_promote: bool = Field(
        False, title="Promote automatically", description="Never for an agent with real money."
    )

    datasets: list[Annotated[str, Field(max_length=36)]] = Field(
        [],
        max_length=MAX_DATASETS,
        title="Test on",
        description="With none, the prices that it traded, or datasets of its symbols.",
    )
    test_bars: int | None = Field(
        None,
        ge=10,
        le=MOST_TEST_BARS,
        title="Most bars to test on",
        description=f"Empty is {USUAL_PERSONA_BARS} for a persona, {MOST_TEST_BARS:,} for code.",
    )
    folds: int = Field(3, ge=1, le=20, title="Folds")
    hypotheses: int = Field(4, ge=1, le=20, title="Most hypotheses")
    sampling_interval: int = Field(3, ge=1, le=10_000, title="Decide every (bars)")
    replies: Literal["recorded", "fresh"] = Field(
        "recorded", title="Replies", description="A recorded reply to the same prompt is free."
    )
    blind: bool = Field(
        True,
        title="Blind",
        description="Without it, only bars after the model's training cut-off are used.",
    )
    cost_cap: float | None = Field(20, ge=0, le=1e6, title="Cost cap for a cycle ($)")

    min_sharpe: float = Field(0.5, ge=-100, le=100, title="Least Sharpe ratio")
    min_sharpe_improvement: float = Field(0.1, ge=0, le=100, title="Least gain in Sharpe ratio")
    max_drawdown: float = Field(0.25, gt=0, le=1, title="Most drawdown", description="0.25 is 25%.")
    min_trades: int = Field(10, ge=1, le=10**6, title="Fewest trades")
    min_win_rate: float | None = Field(
        None, ge=0, le=1, title="Least win rate", description="0.5 is 50%."
    )
    min_deflated_sharpe: float = Field(
        0.95,
        ge=0,
        lt=1,
        title="Least deflated Sharpe",
        description="The confidence that it is more than the luck of many tries.",
    )

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> "Config":
        try:
            config = cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            is_unknown = first["type"] == "extra_forbidden"
            cause = f"Unknown field. Use: {', '.join(cls.model_fields)}" * is_unknown
            field = ascii(first["loc"][0])[1:-1][:100] if first["loc"] else "config"
            raise Invalid(field, f"{cause or first['msg']}.") from None
        if config.test_bars and config.test_bars < (needed := LEAST_BARS_A_FOLD * config.folds):
            raise Invalid("test_bars", f"{config.folds} folds need at least {needed} bars.")
        return config

    @property
    def is_watched(self) -> bool:
        triggers = (self.interval_days, self.on_drawdown, self.on_loss_streak, self.after_run)
        return self.journal or any(triggers)
