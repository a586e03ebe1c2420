from decimal import Decimal

from django import template

from agents.llm import pricing

register = template.Library()


@register.filter
def dollars(amount: Decimal | str) -> str:
    return pricing.dollars(Decimal(amount))
