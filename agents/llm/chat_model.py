from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from agents.llm.models import DEFAULT_MAX_OUTPUT_TOKENS, OutputMode, WorkspaceModel
from agents.llm.providers import PROVIDERS

OPERATOR_KEY = "operator"


class Prices(NamedTuple):
    """US dollars for a million tokens."""

    input: Decimal
    output: Decimal


@dataclass(frozen=True)
class ChatModel:
    """A model that can be asked. `key` identifies it; its API key is read only to send it."""

    key: str
    label: str
    provider: str
    name: str
    # Empty for the provider's usual one.
    address: str = ""
    own_prices: Prices | None = None
    training_cutoff: date | None = None
    max_output_tokens: int = DEFAULT_MAX_OUTPUT_TOKENS
    output_mode: str = OutputMode.AUTO
    workspace_id: UUID | None = None
    encrypted_key: str = field(default="", repr=False)

    @classmethod
    def of(cls, row: WorkspaceModel) -> "ChatModel":
        return cls(
            key=str(row.id),
            label=row.label,
            provider=row.provider,
            name=row.name,
            address=row.address,
            own_prices=(
                None if row.input_price is None else Prices(row.input_price, row.output_price)
            ),
            training_cutoff=row.training_cutoff,
            max_output_tokens=row.max_output_tokens,
            output_mode=row.output_mode,
            workspace_id=row.workspace_id,
            encrypted_key=row.encrypted_key,
        )

    @property
    def is_operators(self) -> bool:
        return self.key == OPERATOR_KEY

    @property
    def url(self) -> str:
        return self.address or PROVIDERS[self.provider].address

    @property
    def is_guarded(self) -> bool:
        """Whether a tenant chose where its requests go."""
        return not self.is_operators and bool(self.address or not PROVIDERS[self.provider].hosted)
