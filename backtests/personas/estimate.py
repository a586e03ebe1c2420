"""What a backtest would cost, from a prompt that is built as its own will be. Nothing is sent."""

import json
from decimal import Decimal
from typing import Any, NamedTuple

from django.conf import settings

from accounts.errors import Invalid
from agents.llm.pricing import cost_of, tokens_in
from agents.personas.context import Context
from agents.personas.mask import Mask
from agents.personas.persona import Persona
from agents.personas.replies import Proposal
from agents.personas.thinking import requests_per_decision
from agents.personas.trading import NO_MODEL
from backtests.models import Backtest
from backtests.personas.drafts import noted_model
from backtests.personas.stage import Stage
from market.context import items
from market.context.models import UploadedArticle
from memory.recall import Recall

# Allowances for what only the run itself will know.
_REPLY_TOKENS, _REPLY_TOKENS_A_SYMBOL = 100, 120
_MEMORY_CHARACTERS = 4_000
_ARTICLE_CHARACTERS = 350
_CALENDAR_CHARACTERS = 2_000


class Estimate(NamedTuple):
    """Money is in US dollars, and None where the model's price is unknown."""

    model: str
    decisions: int
    requests: int
    input_tokens: int
    output_tokens: int
    cost: Decimal | None
    # If every reply ran to the model's limit of output tokens.
    highest_cost: Decimal | None
    sample_prompt: str
    notes: list[str]


def estimate_of(backtest: Backtest) -> Estimate:
    if not backtest.is_persona:
        raise Invalid("agent", "A code agent asks no model, so its backtest costs nothing.")
    run, persona = backtest.persona, Persona.parse(backtest.version.choices)
    sample = _sample_prompt(backtest)
    if (model := noted_model(run)) is None:
        return Estimate("", 0, 0, 0, 0, Decimal(0), Decimal(0), sample, [NO_MODEL])
    each = requests_per_decision(persona)
    requests = run.planned_decisions * each
    written = _REPLY_TOKENS + _REPLY_TOKENS_A_SYMBOL * len(backtest.datasets)
    written = min(written, model.max_output_tokens)
    schema = json.dumps(Proposal.model_json_schema())
    characters = len(sample) + len(schema) + _MEMORY_CHARACTERS + _news_characters(backtest)

    def read(reply: int) -> int:
        """On average: a step of a chain also reads the steps before it."""
        return tokens_in(characters) + reply * (each - 1) // 2

    def cost(reply: int) -> Decimal | None:
        one = cost_of(model, read(reply), reply)
        return None if one is None else one * requests

    notes = [run.hindsight_warning]
    if persona.summarise_news and not run.blind:
        notes.append("News summaries come on top: one request for each batch of new articles.")
    return Estimate(
        model=run.model,
        decisions=run.planned_decisions,
        requests=requests,
        input_tokens=read(written) * requests,
        output_tokens=written * requests,
        cost=cost(written),
        highest_cost=cost(model.max_output_tokens),
        sample_prompt=sample,
        notes=list(filter(None, notes)),
    )


def _sample_prompt(backtest: Backtest) -> str:
    """At the middle bar, with a flat book, and without news or memories."""
    stage = Stage(backtest)
    seen = stage.situation(stage.feed.times.item(len(stage.feed) // 2))
    mask = Mask(list(seen.history), blind=backtest.persona.blind)
    section: dict[str, Any] = {"status": "unavailable", "cause": "", "items": []}
    outside, memories = {"news": section, "calendar": section}, Recall([], [], [], fell_back=False)
    context = Context(seen, mask, lambda symbol: outside, lambda situation: memories)
    return f"{mask.text(backtest.version.prompt)}\n{context.text}"


def _news_characters(backtest: Backtest) -> int:
    if backtest.persona.blind:
        return 0
    symbols = {dataset.symbol.upper() for dataset in backtest.datasets}
    of_one = items.MAX_ARTICLES * _ARTICLE_CHARACTERS
    if settings.FINNHUB_API_KEY:
        return len(symbols) * of_one + _CALENDAR_CHARACTERS
    uploaded = UploadedArticle.objects.within(backtest.workspace_id).filter(
        symbol__in=symbols, time__date__range=(backtest.first_day, backtest.last_day)
    )
    return uploaded.values("symbol").distinct().count() * of_one
