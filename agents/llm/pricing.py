"""What tokens cost, in US dollars. None means that the price is unknown."""

import math
from decimal import Decimal

from agents.llm.chat_model import ChatModel, Prices
from agents.llm.providers import PROVIDERS

# Prompts full of figures take more tokens than the four characters a token of English prose.
_CHARACTERS_A_TOKEN = 3
_MILLION = 1_000_000


def cost_of(
    model: ChatModel,
    input_tokens: int,
    output_tokens: int,
    cache_read_tokens: int = 0,
    cache_write_tokens: int = 0,
) -> Decimal | None:
    """Cached tokens are a part of `input_tokens`."""
    if (prices := model.own_prices) is not None:
        return (prices.input * input_tokens + prices.output * output_tokens) / _MILLION
    if not PROVIDERS[model.provider].hosted:
        return Decimal(0) if PROVIDERS[model.provider].free else None

    # This reads the list that was installed with the package, and fetches nothing.
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cache_read_tokens,
        cache_write_tokens=cache_write_tokens,
    )
    try:
        return calc_price(usage, model.name, provider_id=model.provider).total_price
    except LookupError:
        return None


def prices_of(model: ChatModel) -> Prices | None:
    """At the rate for a short prompt: some models charge more for very long ones."""
    for_input, for_output = cost_of(model, 1_000, 0), cost_of(model, 0, 1_000)
    if for_input is None or for_output is None:
        return None
    return Prices(for_input * 1_000, for_output * 1_000)


def estimate(model: ChatModel, input_characters: int, output_tokens: int) -> Decimal | None:
    """The likely cost of one request. For many, multiply the result and not the arguments."""
    return cost_of(model, tokens_in(input_characters), output_tokens)


def tokens_in(characters: int) -> int:
    return math.ceil(characters / _CHARACTERS_A_TOKEN)


def dollars(amount: Decimal) -> str:
    """To the cent, or finer where a request costs a fraction of one."""
    if 0 < amount < Decimal("0.0001"):
        return "under $0.0001"
    return f"${amount:,.{4 if amount < 1 and amount != round(amount, 2) else 2}f}"
