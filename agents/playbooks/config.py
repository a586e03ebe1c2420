"""A playbook's config: defaults on the strategy, and overrides at launch."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from accounts.errors import Invalid
from accounts.text import checked_json_object

DEFAULT_FREQUENCY = 60
MAX_CONTEXT = 2_000
DRAWDOWN_LIMITS = ("max_drawdown_pct", "shutdown_drawdown_pct")


class Mode(StrEnum):
    DRY_RUN = "dry_run"
    RUN_ONCE = "run_once"
    LOOP = "loop"


def _no_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


_NUMBER = BeforeValidator(_no_flag)
Amount = Annotated[float, Field(gt=0, le=1e15), _NUMBER]
Percentage = Annotated[float, Field(gt=0, le=100), _NUMBER]


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class RiskLimits(_Keys):
    max_position_size_quote: Amount | None = Field(
        None, description="The most that may be held or committed in one symbol."
    )
    max_open_executors: Annotated[int, Field(ge=0, le=1_000), _NUMBER] | None = Field(
        None, description="The most executors at work at once."
    )
    max_drawdown_pct: Percentage | None = Field(
        None, description="The fall from the session's peak that pauses it. 5 is 5%."
    )
    shutdown_drawdown_pct: Percentage | None = Field(
        None, description="The fall that closes everything and ends it."
    )


class Config(_Keys):
    execution_mode: Mode = Mode.LOOP
    frequency_sec: Annotated[int, Field(ge=1, le=366 * 86_400), _NUMBER] | None = Field(
        None, description=f"Between ticks, by the account's clock. {DEFAULT_FREQUENCY} by default."
    )
    max_ticks: Annotated[int, Field(ge=0, le=10**9), _NUMBER] = Field(0, description="0 is no end.")
    trading_context: str = Field(
        "", max_length=MAX_CONTEXT, description="Told to each tick, such as which pair to trade."
    )
    connector_name: str = Field(
        "", max_length=100, description="The id or name of an account of the agent, or its broker."
    )
    total_amount_quote: Amount | None = Field(
        None, description="The most that may be held or committed in all."
    )
    agent_key: str = Field("", max_length=200, description="A model. The agent's own by default.")
    risk_limits: RiskLimits = RiskLimits.model_validate({})
    server_name: Literal[""] = Field("", description="Only for imported playbooks, and empty.")

    @property
    def limits(self) -> dict[str, float]:
        every = self.risk_limits.model_dump() | {"total_amount_quote": self.total_amount_quote}
        return {name: value for name, value in every.items() if value is not None}


_KEYS = ", ".join(name for name in Config.model_fields if name != "server_name")
CONFIG_HELP = (
    f"Any of: {_KEYS}. execution_mode is one of {', '.join(Mode)}. "
    f"risk_limits has: {', '.join(RiskLimits.model_fields)}. A null removes a key."
)


def merged(stored: Mapping[str, Any], changes: Any) -> dict[str, Any]:
    """Checked, with only the keys that are set. A null removes a key, and limits merge too."""
    given = checked_json_object("config", changes)
    _require_known(given, Config, "config")
    values = {**stored, **given}
    if isinstance(limits := given.get("risk_limits"), dict):
        _require_known(limits, RiskLimits, "risk_limits")
        # Imported playbooks write -1 for no limit.
        values["risk_limits"] = {
            name: value
            for name, value in (stored.get("risk_limits", {}) | limits).items()
            if value is not None and not (value == -1 and name.endswith("_pct"))
        } or None
    try:
        config = Config.model_validate({k: v for k, v in values.items() if v is not None})
    except ValidationError as error:
        raise _refusal(error) from None
    pause, end = config.risk_limits.max_drawdown_pct, config.risk_limits.shutdown_drawdown_pct
    if pause and end and end < pause:
        cause = "shutdown_drawdown_pct must not be below max_drawdown_pct, which pauses first."
        raise Invalid("shutdown_drawdown_pct", cause)
    return config.model_dump(mode="json", exclude_unset=True, exclude={"server_name"})


def loosened(before: Mapping[str, float], now: Mapping[str, float]) -> list[str]:
    return [name for name, limit in before.items() if name not in now or now[name] > limit]


def _require_known(given: Mapping[str, Any], keys: type[BaseModel], whose: str) -> None:
    for key in given:
        if key not in keys.model_fields:
            known = ", ".join(name for name in keys.model_fields if name != "server_name")
            raise Invalid("config", f"{key!a:.60} is not a key of {whose}. Use: {known}.")


def _refusal(error: ValidationError) -> Invalid:
    first = error.errors()[0]
    key = str(first["loc"][-1])
    if key == "server_name":
        return Invalid(key, "server_name must be empty. Choose an account with connector_name.")
    return Invalid(key, f"{key}: {first['msg'].removeprefix('Value error, ')}.")
