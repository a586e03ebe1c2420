"""Why a model gave no answer. Each message is fit to show to a user, and holds no key."""

from decimal import Decimal


class ModelError(Exception):
    pass


class MalformedReply(ModelError):
    """The model answered, and was paid, but not with what the schema asks for."""

    def __init__(
        self,
        problem: str,
        *,
        raw: str,
        input_tokens: int,
        output_tokens: int,
        cost: Decimal,
        original_cost: Decimal,
        model_key: str,
        replayed: bool,
    ) -> None:
        super().__init__(problem)
        self.raw = raw
        self.input_tokens = input_tokens
        self.output_tokens = output_tokens
        self.cost = cost
        self.original_cost = original_cost
        self.model_key = model_key
        self.replayed = replayed


class ProviderUnavailable(ModelError):
    def __init__(
        self, cause: str, *, transient: bool = False, maybe_billed: bool = False, wait: float = 0
    ) -> None:
        super().__init__(cause)
        self.transient = transient
        self.maybe_billed = maybe_billed
        self.wait = wait


class BudgetExhausted(ModelError):
    """Nothing was sent."""


class PriceUnknown(BudgetExhausted):
    """A budget applies, and could not be kept with a model whose price is unknown."""


class OutOfTime(ModelError):
    """The time of one tick, chat message or task."""


class OutOfMoney(ModelError):
    """The money of one tick, chat message or task. Nothing was sent."""
