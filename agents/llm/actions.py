import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import transaction

from accounts import audit
from accounts.access import Actor, Permission
from accounts.encryption import encrypt
from accounts.errors import Conflict, Invalid
from accounts.outbound.addresses import checked_address
from accounts.text import checked_name
from agents.llm.budgets import Payer, locked_policy
from agents.llm.catalogue import fetch_model
from agents.llm.chat_model import ChatModel
from agents.llm.errors import ModelError
from agents.llm.models import AgentBudget, OutputMode, WorkspaceModel
from agents.llm.pricing import dollars
from agents.llm.providers import PROVIDERS
from agents.models import Agent

MODEL_FIELDS = (
    *("provider", "name", "label", "address", "input_price", "output_price"),
    *("training_cutoff", "max_output_tokens", "output_mode"),
)
_MAX_MODELS = 50
_MAX_DOLLARS = 1_000_000
_MAX_OUTPUT_TOKENS = 128_000
_FIT_FOR_A_HEADER = re.compile(r"[!-~]{1,1000}")


@dataclass(frozen=True)
class Trial:
    ok: bool
    message: str


@transaction.atomic
def add_model(actor: Actor, *, api_key: str = "", **fields: Any) -> ChatModel:
    """`fields` are those of MODEL_FIELDS."""
    actor.require(Permission.MODELS)
    locked_policy(actor.workspace_id)
    if WorkspaceModel.objects.within(actor.workspace_id).count() >= _MAX_MODELS:
        raise Conflict(f"A workspace can have {_MAX_MODELS} models. Delete one first.")
    row = WorkspaceModel(workspace_id=actor.workspace_id)
    _save(row, fields, api_key)
    audit.record(actor, "model.add", f"Added the model {row.label}", **_for_audit(row))
    return ChatModel.of(row)


@transaction.atomic
def update_model(actor: Actor, key: str, *, api_key: str = "", **fields: Any) -> ChatModel:
    """Without `api_key` the stored one stays, unless the model moves."""
    row = _own_model(actor, key)
    _save(row, fields, api_key)
    summary = f"Changed the model {row.label}{' and its key' if api_key else ''}"
    audit.record(actor, "model.update", summary, **_for_audit(row))
    return ChatModel.of(row)


@transaction.atomic
def delete_model(actor: Actor, key: str) -> None:
    row = _own_model(actor, key)
    audit.record(actor, "model.delete", f"Deleted the model {row.label}", id=str(row.id))
    row.delete()


@transaction.atomic
def set_default_model(actor: Actor, key: str) -> None:
    actor.require(Permission.MODELS)
    policy = locked_policy(actor.workspace_id)
    model = fetch_model(actor.workspace_id, key)
    policy.default_id = None if model.is_operators else UUID(model.key)
    policy.save()
    audit.record(actor, "model.default", f"Made {model.label} the default model", id=model.key)


@transaction.atomic
def set_workspace_budget(actor: Actor, monthly_budget: Decimal | None) -> None:
    """In US dollars. None removes it."""
    actor.require(Permission.MODELS)
    policy = locked_policy(actor.workspace_id)
    policy.monthly_budget = _checked_dollars("monthly_budget", monthly_budget)
    policy.save()
    audit.record(actor, "model.budget", _budget_summary("the workspace", policy.monthly_budget))


@transaction.atomic
def set_agent_budget(actor: Actor, agent_id: UUID, monthly_budget: Decimal | None) -> None:
    """In US dollars, for paper and backtests together. None removes it."""
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    actor.require(Permission.TRADE)
    amount = _checked_dollars("monthly_budget", monthly_budget)
    budgets = AgentBudget.objects.within(actor.workspace_id)
    if amount is None:
        budgets.filter(agent=agent).delete()
    else:
        budgets.update_or_create(
            workspace_id=actor.workspace_id, agent=agent, defaults={"monthly_budget": amount}
        )
    audit.record(actor, "agent.budget", _budget_summary(agent.name, amount), id=str(agent.id))


@transaction.atomic
def try_model(actor: Actor, key: str, report: Callable[[Trial], object]) -> None:
    """Asks one small question, and reports, once the caller's transaction has committed."""
    model = fetch_model(actor.workspace_id, key)
    actor.require(Permission.MODELS)
    audit.record(actor, "model.test", f"Tested the model {model.label}", id=model.key)
    transaction.on_commit(lambda: report(_trial(actor.workspace_id, model)))


def _trial(workspace_id: UUID, model: ChatModel) -> Trial:
    from pydantic import BaseModel

    from agents.llm.asking import ask

    class Readiness(BaseModel):
        ready: bool

    started = time.monotonic()
    try:
        answer = ask(
            Payer(workspace_id, None, "test"),
            model,
            "You reply in JSON.",
            'Reply with {"ready": true}.',
            Readiness,
            retry=False,
        )
    except ModelError as failure:
        return Trial(False, str(failure))
    tokens = answer.input_tokens + answer.output_tokens
    cost = f" ({dollars(answer.cost)})" if answer.cost else ""
    seconds = time.monotonic() - started
    return Trial(True, f"{model.label} works: {tokens:,} tokens{cost} in {seconds:.1f} s.")


def _own_model(actor: Actor, key: str) -> WorkspaceModel:
    model = fetch_model(actor.workspace_id, key)
    actor.require(Permission.MODELS)
    if model.is_operators:
        raise Conflict("Only the operator can change this model, in the environment.")
    locked_policy(actor.workspace_id)
    row: WorkspaceModel = WorkspaceModel.objects.select_for_update().fetch(actor.workspace_id, key)
    return row


def _save(row: WorkspaceModel, fields: Mapping[str, Any], api_key: str) -> None:
    destination = (row.provider, row.address)
    for field, value in fields.items():
        if field not in MODEL_FIELDS:
            raise Invalid(field, f"Unknown field. Use: {', '.join(MODEL_FIELDS)}.")
        setattr(row, field, value)
    _check_description(row)
    _check_terms(row)
    if api_key := api_key.strip():
        if not _FIT_FOR_A_HEADER.fullmatch(api_key):
            raise Invalid("api_key", "A key has no spaces or accents. Copy it again.")
        row.encrypted_key = encrypt(api_key)
    elif row.encrypted_key and (row.provider, row.address) != destination:
        # Otherwise anyone who can edit the address could have the key sent to themselves.
        raise Invalid("api_key", "A stored key never goes to a new address. Enter the key again.")
    elif PROVIDERS[row.provider].hosted and not (row.encrypted_key or row.address):
        raise Invalid("api_key", f"{PROVIDERS[row.provider].label} needs a key.")
    row.save()


def _check_description(row: WorkspaceModel) -> None:
    if row.provider not in PROVIDERS:
        raise Invalid("provider", f"Choose one of {', '.join(PROVIDERS)}.")
    provider = PROVIDERS[row.provider]
    row.name = checked_name("name", row.name, 200)
    row.label = checked_name("label", row.label.strip() or row.name[:100])
    if not (address := row.address.strip() or provider.address):
        raise Invalid("address", "Give the server's address, which usually ends in /v1.")
    address = checked_address(address)
    row.address = "" if address == provider.address else address


def _check_terms(row: WorkspaceModel) -> None:
    row.input_price = _checked_dollars("input_price", row.input_price)
    row.output_price = _checked_dollars("output_price", row.output_price)
    if (row.input_price is None) != (row.output_price is None):
        missing = "input_price" if row.input_price is None else "output_price"
        raise Invalid(missing, "Give both prices, or neither.")
    if not 16 <= row.max_output_tokens <= _MAX_OUTPUT_TOKENS:
        raise Invalid("max_output_tokens", f"Use a number from 16 to {_MAX_OUTPUT_TOKENS:,}.")
    if row.output_mode not in OutputMode.values:
        raise Invalid("output_mode", f"Choose one of {', '.join(OutputMode.values)}.")


def _checked_dollars(field: str, value: Decimal | float | None) -> Decimal | None:
    if value is None:
        return None
    amount = Decimal(str(value))
    if not (amount.is_finite() and 0 <= amount <= _MAX_DOLLARS):
        raise Invalid(field, f"Use an amount from 0 to {_MAX_DOLLARS:,} US dollars.")
    if amount != round(amount, 6):
        raise Invalid(field, "Use at most six decimal places.")
    return Decimal(f"{abs(round(amount, 6)).normalize():f}")


def _budget_summary(whose: str, amount: Decimal | None) -> str:
    if amount is None:
        return f"Removed the model budget of {whose}"
    return f"Set the model budget of {whose} to {dollars(amount)} a month"


def _for_audit(row: WorkspaceModel) -> dict[str, str | None]:
    values = {field: getattr(row, field) for field in ("id", *MODEL_FIELDS)}
    return {field: None if value is None else str(value) for field, value in values.items()}
