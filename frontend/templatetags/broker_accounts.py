"""How an account is named, so that real money is never told from pretend by colour alone."""

from decimal import Decimal

from django import template
from django.utils.safestring import SafeString

from brokers.models import BrokerAccount
from brokers.venues.messages import Offer
from brokers.venues.profiles import profile_of
from frontend.templatetags.tradehelm import badge

register = template.Library()

_MODES = {"paper": "Paper", "demo": "Demo", "live": "REAL MONEY"}


@register.filter
def broker_name(slug: str) -> str:
    return profile_of(slug).name


@register.simple_tag
def mode_badge(account: BrokerAccount) -> SafeString:
    mode = _mode_of(account)
    return badge(mode, _MODES[mode])


@register.simple_tag
def offer_badge(offer: Offer) -> SafeString:
    mode = "live" if offer.live else "demo"
    return badge(mode, _MODES[mode])


@register.filter
def lots(count: Decimal) -> str:
    return f"{round(count, 8).normalize():,f} lot{'' if count == 1 else 's'}"


@register.filter
def sentence(cause: str) -> str:
    return f"{cause.rstrip('.')}."


@register.filter
def with_mode(account: BrokerAccount) -> str:
    """Where only text will do."""
    return account.name if account.is_paper else f"{account.name} ({_MODES[_mode_of(account)]})"


def _mode_of(account: BrokerAccount) -> str:
    return "paper" if account.is_paper else "live" if account.is_live else "demo"
