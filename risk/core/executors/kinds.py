"""The kinds of executor and controller, their schemas, and the check of a config."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from pydantic import ValidationError

from brokers.core.intents import Intent
from brokers.core.money import to_decimal
from brokers.core.orders import Status
from risk.core.executors import configs
from risk.core.executors.configs import BadConfig, Config
from risk.core.executors.desk import Child, Desk
from risk.core.executors.errands import OrderLogic, TwapLogic
from risk.core.executors.grids import GridLogic, GridStrikeLogic
from risk.core.executors.logic import Logic, Memory
from risk.core.executors.positions import DcaLogic, PositionLogic

_MOST_FAULTS = 10


class Kind(NamedTuple):
    label: str
    config: type[Config]
    logic: type[Logic[Any]]


EXECUTORS = {
    "order": Kind("Order", configs.OrderConfig, OrderLogic),
    "position": Kind("Position", configs.PositionConfig, PositionLogic),
    "dca": Kind("DCA", configs.DcaConfig, DcaLogic),
    "twap": Kind("TWAP", configs.TwapConfig, TwapLogic),
    "grid": Kind("Grid", configs.GridConfig, GridLogic),
}
CONTROLLERS = {"grid_strike": Kind("Grid strike", configs.GridStrikeConfig, GridStrikeLogic)}
KINDS = EXECUTORS | CONTROLLERS


def schemas() -> dict[str, dict[str, Any]]:
    """The JSON schema of each kind's config."""
    return {name: _schema(name, kind.config) for name, kind in KINDS.items()}


def parse_config(kind: object, values: object) -> Config:
    """Raises BadConfig. A null is the same as leaving the key out."""
    if not isinstance(kind, str) or kind not in KINDS:
        raise BadConfig({"kind": f"Choose one of {', '.join(KINDS)}"})
    if not isinstance(values, Mapping):
        raise BadConfig({"config": "Give a JSON object"})
    model = KINDS[kind].config
    given = {k: v for k, v in values.items() if v is not None or k not in model.model_fields}
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise BadConfig(_faults(error, kind)) from None


def logic_of(kind: str, config: Config, memory: Memory | None = None) -> Logic[Any]:
    return KINDS[kind].logic(config, memory)


def whole_intent(kind: str, config: Config) -> Intent:
    """All that it may do, as the one order that the gate judges before it starts."""
    settings = config.model_dump(exclude={"symbol"}, exclude_none=True)
    told = ", ".join(f"{name} {_plain(value)}" for name, value in settings.items())
    what = f"{KINDS[kind].label} {'controller' if kind in CONTROLLERS else 'executor'}: {told}"
    if config.opens:
        return Intent(config.order_action, amount=config.commitment, reason=what)
    quantity = to_decimal(settings["quantity"]) if "quantity" in settings else None
    return Intent(config.order_action, quantity, reason=what)


class _Rehearsal(Desk):
    sent: list[Intent]

    def send(self, slot: str, intent: Intent) -> str:
        self.sent.append(intent)
        self.working[slot] = Child(slot, intent.action, Status.WORKING, stop_loss=intent.stop_loss)
        return ""

    def cancel(self, slot: str) -> None:
        del self.working[slot]


def first_orders(kind: str, config: Config, price: Decimal, **seen: Any) -> list[Intent]:
    """What it would send on starting at this price. `seen` has any other fields of a Desk."""
    logic, desk = logic_of(kind, config), _Rehearsal(0, price, **seen)
    logic.check(price)
    desk.sent = []
    logic.step(desk)
    return desk.sent


def _plain(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _schema(name: str, model: type[Config]) -> dict[str, Any]:
    """Without titles and null branches, which a prompt would pay for at every tick."""
    schema = model.model_json_schema()
    fields = {}
    for field, rules in schema["properties"].items():
        flat = rules.get("anyOf", [{}])[0] | rules
        fields[field] = {
            key: value
            for key, value in flat.items()
            if key not in ("anyOf", "title") and value is not None
        }
    first = [*schema["required"], *(field for field in fields if field == "side")]
    return schema | {"title": name, "properties": {f: fields[f] for f in [*first, *fields]}}


def _faults(error: ValidationError, kind: str) -> dict[str, str]:
    faults: dict[str, str] = {}
    known = f"Not a key of {kind}. Use: {', '.join(KINDS[kind].config.model_fields)}"
    for each in error.errors()[:_MOST_FAULTS]:
        if isinstance(own := each.get("ctx", {}).get("error"), BadConfig):
            return own.faults
        field = ascii(each["loc"][0]).strip("'")[:60] if each["loc"] else "config"
        if each["type"] in ("extra_forbidden", "invalid_key"):
            faults[field] = "Nor is this" if known in faults.values() else known
        else:
            faults[field] = each["msg"].removeprefix("Value error, ")
    return faults
