"""What the Models page and its REST routes both show."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from uuid import UUID

from agents.llm.catalogue import models_of
from agents.llm.chat_model import ChatModel
from agents.llm.pricing import prices_of


@dataclass(frozen=True)
class Listing:
    """All that members may know of a model: never a key, nor the operator's address."""

    key: str
    label: str
    provider: str
    name: str
    address: str
    is_default: bool
    is_operators: bool
    has_key: bool
    input_price: Decimal | None
    output_price: Decimal | None
    has_own_prices: bool
    training_cutoff: date | None
    max_output_tokens: int
    output_mode: str


def listings(workspace_id: UUID) -> list[Listing]:
    return [_listing(model, place == 0) for place, model in enumerate(models_of(workspace_id))]


def _listing(model: ChatModel, is_default: bool) -> Listing:
    prices = prices_of(model)
    return Listing(
        key=model.key,
        label=model.label,
        provider=model.provider,
        name=model.name,
        address="" if model.is_operators else model.address,
        is_default=is_default,
        is_operators=model.is_operators,
        has_key=bool(model.encrypted_key),
        input_price=prices.input if prices else None,
        output_price=prices.output if prices else None,
        has_own_prices=model.own_prices is not None,
        training_cutoff=model.training_cutoff,
        max_output_tokens=model.max_output_tokens,
        output_mode=model.output_mode,
    )
