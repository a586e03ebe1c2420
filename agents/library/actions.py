import keyword
import re
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid, NotFound
from accounts.events import announce
from accounts.text import checked_text
from agents.checks import MAX_CODE_LENGTH, syntax_problem
from agents.library.models import CustomIndicator, IndicatorVersion
from agents.library.signatures import function_in
from agents.models import Agent
from augy_indicators.catalogue import CATALOGUE

MAX_INDICATORS = 200
_NAME = re.compile("[a-z][a-z0-9_]{0,59}")


def indicators_of(actor: Actor) -> QuerySet[CustomIndicator]:
    return CustomIndicator.objects.within(actor.workspace_id).order_by("name")


def version_of(indicator: CustomIndicator, number: int) -> IndicatorVersion:
    if version := indicator.versions.filter(number=number).first():
        return version
    raise NotFound(f"{indicator.name} has no version {number}.")


@transaction.atomic
def create_indicator(actor: Actor, name: str, code: str) -> CustomIndicator:
    actor.require(Permission.TRADE)
    if not _NAME.fullmatch(name) or keyword.iskeyword(name):
        raise Invalid(
            "name",
            "Code imports it by this name, so use up to 60 lower-case letters, digits and "
            "underscores, starting with a letter, and no Python keyword.",
        )
    if name in CATALOGUE:
        raise Invalid("name", f"{name} is a built-in indicator. Choose another name.")
    code = _checked_code(name, code)
    if indicators_of(actor).count() >= MAX_INDICATORS:
        raise Conflict(f"A workspace may have {MAX_INDICATORS} indicators. Delete one first.")
    indicator, is_new = CustomIndicator.objects.get_or_create(
        workspace_id=actor.workspace_id, name=name
    )
    if not is_new:
        raise Invalid("name", f"This workspace already has an indicator named {name}.")
    _add_version(actor, indicator, code)
    _record(actor, indicator, "create", f"Created the indicator {name}")
    return indicator


@transaction.atomic
def update_indicator(
    actor: Actor, indicator_id: UUID, code: str, base_version: int | None = None
) -> CustomIndicator:
    """Changed code is a new version. With `base_version`, it may not replace a later one."""
    indicator = _locked(actor, indicator_id)
    code = _checked_code(indicator.name, code)
    if code != indicator.current_version.code:
        if base_version not in (None, indicator.version):
            raise Conflict(
                f"Version {indicator.version} was saved while you edited version {base_version}."
            )
        _save_next(actor, indicator, code)
        summary = f"Saved the indicator {indicator.name}, at version {indicator.version}"
        _record(actor, indicator, "update", summary)
    return indicator


@transaction.atomic
def restore_indicator(actor: Actor, indicator_id: UUID, number: int) -> CustomIndicator:
    """As a new version, so that the ones between are kept."""
    indicator = _locked(actor, indicator_id)
    code = version_of(indicator, number).code
    if code != indicator.current_version.code:
        _save_next(actor, indicator, code)
        summary = f"Restored version {number} of {indicator.name}, as version {indicator.version}"
        _record(actor, indicator, "restore", summary)
    return indicator


@transaction.atomic
def delete_indicator(actor: Actor, indicator_id: UUID) -> None:
    """Backtests and runs keep their own copies."""
    indicator = _locked(actor, indicator_id)
    _record(actor, indicator, "delete", f"Deleted the indicator {indicator.name}")
    indicator.delete()


@transaction.atomic
def unpin_agent(actor: Actor, agent_id: UUID) -> Agent:
    """From now on a fork loads the latest versions, and no longer those of its backtest."""
    agent: Agent = Agent.objects.select_for_update(no_key=True).fetch(actor.workspace_id, agent_id)
    actor.require(Permission.TRADE)
    if agent.library_id:
        agent.library = None
        agent.save(update_fields=["library"])
        summary = f"Let {agent.name} load the latest indicators and agents"
        audit.record(actor, "agent.unpin", summary, id=str(agent.id))
        announce(actor.workspace_id, "agent", id=str(agent.id))
    return agent


def _locked(actor: Actor, indicator_id: UUID) -> CustomIndicator:
    indicators = CustomIndicator.objects.select_for_update()
    indicator: CustomIndicator = indicators.fetch(actor.workspace_id, indicator_id)
    actor.require(Permission.TRADE)
    return indicator


def _checked_code(name: str, code: str) -> str:
    """Unlike an agent's, broken code is not saved: every agent that imports it would fail."""
    code = checked_text("code", code, MAX_CODE_LENGTH).removeprefix("\ufeff").replace("\r\n", "\n")
    if problem := syntax_problem(code):
        raise Invalid("code", problem)
    if function_in(code, name) is None:
        raise Invalid("code", f"Define a function with the indicator's name: def {name}(prices).")
    return code


def _save_next(actor: Actor, indicator: CustomIndicator, code: str) -> None:
    indicator.version += 1
    indicator.save()
    _add_version(actor, indicator, code)


def _add_version(actor: Actor, indicator: CustomIndicator, code: str) -> None:
    indicator.current_version = IndicatorVersion.objects.create(
        workspace_id=indicator.workspace_id,
        indicator=indicator,
        number=indicator.version,
        code=code,
        author=actor.user,
    )


def _record(actor: Actor, indicator: CustomIndicator, verb: str, summary: str) -> None:
    audit.record(actor, f"indicator.{verb}", summary, id=str(indicator.id))
