"""Accounts and their figures. Real money is told from pretend in words, never by colour alone."""

from decimal import Decimal

from django import template
from django.utils.safestring import SafeString

from brokers.models import BrokerAccount
from brokers.venues.messages import Offer
from brokers.venues.profiles import profile_of
from frontend.templatetags.tradehelm import badge, precise

register = template.Library()

_MODES = {"paper": "Paper", "demo": "Demo", "live": "REAL MONEY"}


@register.filter
def broker_name(slug: str) -> str:
    return profile_of(slug).name


@register.simple_tag
def mode_badge(account: BrokerAccount) -> SafeString:
    return badge(mode(account), _MODES[mode(account)])


@register.simple_tag
def offer_badge(offer: Offer) -> SafeString:
    offered = "live" if offer.live else "demo"
    return badge(offered, _MODES[offered])


@register.filter
def lots(count: Decimal) -> str:
    return f"{round(count, 8).normalize():,f} lot{'' if count == 1 else 's'}"


@register.filter
def price(value: Decimal | float) -> str:
    """Currency pairs are quoted to a fifth decimal, which `precise` would round away."""
    has_a_fifth = value >= 0.1 and round(value, 4) != value == round(value, 5)
    return f"{value:,.5f}" if has_a_fifth else precise(value)


@register.filter
def sentence(cause: str) -> str:
    return f"{cause.rstrip('.')}."


@register.filter
def with_mode(account: BrokerAccount) -> str:
    """Where only text will do."""
    return account.name if account.is_paper else f"{account.name} ({_MODES[mode(account)]})"


@register.filter
def mode(account: BrokerAccount) -> str:
    return "paper" if account.is_paper else "live" if account.is_live else "demo"
