from django import template

from agents.llm.pricing import dollars

register = template.Library()
register.filter(dollars)
