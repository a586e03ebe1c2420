"""Asking a model for a reply that fits a schema, and what every request goes through."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import Any, Generic, TypeVar

from django.db import connection

from accounts.tenancy import workspace_scope
from agents.llm.budgets import Payer, add_charge, release, reserve, settle
from agents.llm.chat_model import ChatModel
from agents.llm.completion import Completion
from agents.llm.errors import MalformedReply, ProviderUnavailable
from agents.llm.models import ChargeState, RecordedReply
from agents.llm.operator import timeout_seconds
from agents.llm.pricing import cost_of
from agents.llm.replies import Unreadable, Value, read, storable

RETRY_PAUSES: tuple[float, ...] = (0.5, 2)
_LONGEST_PAUSE = 10
# What a provider puts around our text: roles, and its own words about the schema.
_FRAMING_TOKENS = 1_000

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Answer(Generic[Value]):
    value: Value
    raw: str
    input_tokens: int
    output_tokens: int
    # US dollars. Zero for a replay, and where the price is unknown.
    cost: Decimal
    # What the reply cost when it was first given.
    original_cost: Decimal
    model_key: str
    replayed: bool


@dataclass(frozen=True)
class _Question:
    system: str
    prompt: str
    schema: dict[str, Any]


def ask(
    payer: Payer,
    model: ChatModel,
    system: str,
    prompt: str,
    schema: type[Value],
    *,
    reuse: bool = False,
    retry: bool = True,
) -> Answer[Value]:
    """Raises MalformedReply, ProviderUnavailable or BudgetExhausted.

    With `reuse`, a request that was answered before gets that first reply again, free.
    """
    check_askable(payer, model)
    question = _Question(storable(system), storable(prompt), schema.model_json_schema())
    digest = _digest(model, question)
    if reuse and (recorded := _replay(payer, model, digest)):
        return _answer(recorded, schema, model, Decimal(0), replayed=True)
    reply = with_retries(lambda: _attempt(payer, model, question), retry)
    first = _record(reply, digest)
    # If an identical request overtook this one, a rerun will get its reply, so this run must too.
    return _answer(first if reuse else reply, schema, model, reply.cost, replayed=False)


def _digest(model: ChatModel, question: _Question) -> str:
    # The limit and the mode count, so that changing them can cure a recorded malformed reply.
    identity = [model.provider, model.name, model.url, model.max_output_tokens, model.output_mode]
    return hashlib.sha256(json.dumps([identity, asdict(question)]).encode()).hexdigest()


def _replay(payer: Payer, model: ChatModel, digest: str) -> RecordedReply | None:
    with workspace_scope(payer.workspace_id):
        replies = RecordedReply.objects.within(payer.workspace_id)
        recorded: RecordedReply | None = replies.filter(digest=digest).first()
        if recorded:
            add_charge(payer, model, ChargeState.REPLAYED, Decimal(0))
    return recorded


def _record(reply: RecordedReply, digest: str) -> RecordedReply:
    reply.digest = digest
    with workspace_scope(reply.workspace_id):
        RecordedReply.objects.bulk_create([reply], ignore_conflicts=True)
        first: RecordedReply = RecordedReply.objects.within(reply.workspace_id).get(digest=digest)
    return first


def with_retries(attempt: Callable[[], Outcome], retry: bool = True) -> Outcome:
    for pause in RETRY_PAUSES if retry else ():
        try:
            return attempt()
        except ProviderUnavailable as failure:
            if not failure.transient:
                raise
            time.sleep(min(max(pause, failure.wait), _LONGEST_PAUSE))
    return attempt()


def check_askable(payer: Payer, model: ChatModel) -> None:
    if connection.in_atomic_block:
        raise RuntimeError("a model must be asked outside any transaction")
    if model.workspace_id is not None and str(model.workspace_id) != str(payer.workspace_id):
        raise RuntimeError("the model belongs to another workspace")


def worst_case(model: ChatModel, request_bytes: int) -> Decimal | None:
    """No token is shorter than a byte."""
    return cost_of(model, request_bytes + _FRAMING_TOKENS, model.max_output_tokens)


def paid(
    payer: Payer, model: ChatModel, most: Decimal | None, send: Callable[[], Completion]
) -> tuple[Completion, Decimal]:
    """One request and its cost, with `most` reserved while it is under way."""
    charge = reserve(payer, model, most)
    # A pooled connection goes back to its pool for the wait.
    connection.close_if_unusable_or_obsolete()
    try:
        done = send()
    except ProviderUnavailable as failure:
        if not failure.maybe_billed:
            release(charge)
        raise
    cost = cost_of(
        model,
        done.input_tokens,
        done.output_tokens,
        done.cache_read_tokens,
        done.cache_write_tokens,
    )
    settle(charge, done.input_tokens, done.output_tokens, cost)
    return done, cost or Decimal(0)


def _attempt(payer: Payer, model: ChatModel, question: _Question) -> RecordedReply:
    from agents.llm.wire import complete

    system, prompt, schema = question.system, question.prompt, question.schema
    most = worst_case(model, len((system + prompt + json.dumps(schema)).encode()))
    done, cost = paid(
        payer, model, most, lambda: complete(model, system, prompt, schema, timeout_seconds())
    )
    return RecordedReply(
        workspace_id=payer.workspace_id,
        text=done.text,
        cut_off=done.cut_off,
        input_tokens=done.input_tokens,
        output_tokens=done.output_tokens,
        cost=cost,
    )


def _answer(
    reply: RecordedReply, schema: type[Value], model: ChatModel, cost: Decimal, *, replayed: bool
) -> Answer[Value]:
    facts: dict[str, Any] = {
        "raw": reply.text,
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "cost": cost,
        "original_cost": reply.cost,
        "model_key": model.key,
        "replayed": replayed,
    }
    try:
        return Answer(read(reply.text, reply.cut_off, schema), **facts)
    except Unreadable as problem:
        raise MalformedReply(str(problem), **facts) from None
