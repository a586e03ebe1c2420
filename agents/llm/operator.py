"""What the operator sets in the environment."""

import os
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any, TypeVar

from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from accounts.outbound.addresses import allowed_networks
from agents.llm.chat_model import OPERATOR_KEY, ChatModel, Prices
from agents.llm.models import DEFAULT_MAX_OUTPUT_TOKENS, OutputMode
from agents.llm.providers import PROVIDERS

Value = TypeVar("Value")


def operator_model() -> ChatModel | None:
    expected = f"provider:name, where the provider is one of {', '.join(PROVIDERS)}"
    named = _setting("TRADEHELM_MODEL", _provider_and_name, expected)
    if named is None:
        return None
    provider, name = named
    address_variable = f"{PROVIDERS[provider].prefix}_BASE_URL"
    address = os.environ.get(address_variable, "").strip()
    if not (address or PROVIDERS[provider].address):
        raise ImproperlyConfigured(f"TRADEHELM_MODEL={provider}:{name} needs {address_variable}.")
    most = _setting("TRADEHELM_MODEL_MAX_OUTPUT_TOKENS", _count, "a whole number above 0")
    mode = _setting("TRADEHELM_MODEL_OUTPUT_MODE", OutputMode, " or ".join(OutputMode.values))
    return ChatModel(
        key=OPERATOR_KEY,
        label=f"{provider}:{name}",
        provider=provider,
        name=name,
        address=address,
        own_prices=_setting("TRADEHELM_MODEL_PRICES", _prices, "two amounts, such as 3,15"),
        training_cutoff=_setting("TRADEHELM_MODEL_CUTOFF", date.fromisoformat, "YYYY-MM-DD"),
        max_output_tokens=most or DEFAULT_MAX_OUTPUT_TOKENS,
        output_mode=mode or OutputMode.AUTO,
    )


def allowance() -> Decimal | None:
    """What each workspace may spend on the operator's model in a month."""
    return _setting("TRADEHELM_MODEL_ALLOWANCE", _amount, "an amount in US dollars, such as 5")


def timeout_seconds() -> float:
    return float(_setting("TRADEHELM_MODEL_SECONDS", _amount, "a number of seconds") or 90)


def check_settings(**_: Any) -> list[checks.CheckMessage]:
    """A system check, so that a mistake stops the start rather than the first decision."""
    try:
        for read in (operator_model, allowance, timeout_seconds, allowed_networks):
            read()
    except ImproperlyConfigured as mistake:
        return [checks.Error(str(mistake))]
    return []


def _setting(variable: str, parse: Callable[[str], Value], expected: str) -> Value | None:
    text = os.environ.get(variable, "").strip()
    try:
        return parse(text) if text else None
    except (ValueError, ArithmeticError):
        raise ImproperlyConfigured(f"{variable} must be {expected}, not {text!r}.") from None


def _provider_and_name(text: str) -> tuple[str, str]:
    provider, _, name = text.partition(":")
    if provider not in PROVIDERS or not name:
        raise ValueError
    return provider, name


def _amount(text: str) -> Decimal:
    amount = Decimal(text)
    if not amount.is_finite() or amount < 0:
        raise ValueError
    return amount


def _count(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def _prices(text: str) -> Prices:
    for_input, for_output = map(_amount, text.split(","))
    return Prices(for_input, for_output)
