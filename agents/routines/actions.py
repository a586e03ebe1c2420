import re
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db.models import F, Q, QuerySet

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.locks import trading_lock
from accounts.text import checked_json_object, checked_text
from agents.models import Agent
from agents.routines.models import Routine
from agents.routines.running import MOST_BARS, MOST_SYMBOLS, USUAL_BARS, checked_params
from agents.routines.signature import parameters_of
from agents.tools.actions import fetch_tool_user
from market.core.series import Series
from market.models import Dataset

MAX_CODE, MAX_DESCRIPTION, MOST_ROUTINES = 40_000, 500, 200
_NAME = re.compile(r"[a-z][a-z0-9_]{0,59}")


def routines_of(actor: Actor) -> QuerySet[Routine]:
    rows = Routine.objects.within(actor.workspace_id).select_related("agent")
    return rows.order_by("name", F("agent").asc(nulls_last=True))


def routines_for(actor: Actor, agent: Agent) -> dict[str, Routine]:
    """Those that it can run, by name. Its own takes the place of the workspace's."""
    usable = routines_of(actor).filter(Q(agent=agent) | Q(agent=None))
    return {each.name: each for each in usable.reverse()}


def create_routine(
    actor: Actor,
    name: str,
    code: str,
    description: str = "",
    agent: UUID | None = None,
    *,
    by_agent: bool = False,
) -> Routine:
    with trading_lock(actor.workspace_id):
        actor.require(Permission.TRADE)
        owner = fetch_tool_user(actor, agent) if agent else None
        if not _NAME.fullmatch(name):
            raise Invalid("name", "Use up to 60 small letters, digits and _, such as grid_range.")
        if routines_of(actor).filter(agent=owner, name=name).exists():
            raise Invalid("name", f"{owner or 'This workspace'} has a routine of that name.")
        if routines_of(actor).count() >= MOST_ROUTINES:
            raise Conflict(f"A workspace has at most {MOST_ROUTINES} routines. Delete one first.")
        routine = Routine(workspace_id=actor.workspace_id, agent=owner, name=name, version=0)
        _save(actor, routine, code, description, "create", by_agent=by_agent)
    return routine


def update_routine(
    actor: Actor,
    routine_id: UUID,
    code: str | None = None,
    description: str | None = None,
    base_version: int | None = None,
    *,
    by_agent: bool = False,
) -> Routine:
    """Its next run uses the new code, in a running strategy too."""
    with trading_lock(actor.workspace_id):
        routine: Routine = Routine.objects.fetch(actor.workspace_id, routine_id)
        actor.require(Permission.TRADE)
        if base_version not in (None, routine.version):
            raise Conflict("It was saved elsewhere while you edited it.")
        code = routine.code if code is None else code
        description = routine.description if description is None else description
        _save(actor, routine, code, description, "update", by_agent=by_agent)
    return routine


def delete_routine(actor: Actor, routine_id: UUID) -> None:
    routine = Routine.objects.fetch(actor.workspace_id, routine_id)
    actor.require(Permission.TRADE)
    audit.record(actor, "routine.delete", f"Deleted the routine {routine.name}")
    routine.delete()


def prepare_trial(
    actor: Actor,
    routine_id: UUID,
    datasets: Sequence[object],
    params: Mapping[str, Any] | None = None,
    bars: int = USUAL_BARS,
) -> tuple[str, dict[str, Any], list[Series]]:
    """The arguments of `run_routine`, which needs no database, for these datasets' latest bars."""
    routine = Routine.objects.fetch(actor.workspace_id, routine_id)
    actor.require(Permission.TRADE)
    if not 1 <= len(datasets) <= MOST_SYMBOLS:
        raise Invalid("datasets", f"Choose from 1 to {MOST_SYMBOLS} datasets.")
    if not 1 <= bars <= MOST_BARS:
        raise Invalid("bars", f"Choose from 1 to {MOST_BARS:,} bars.")
    chosen = checked_params(routine.code, checked_json_object("params", params or {}))
    found = (Dataset.objects.fetch(actor.workspace_id, each) for each in datasets)
    return routine.code, chosen, [each.load_recent(bars) for each in found]


def checked_code(code: str) -> str:
    code = checked_text("code", code, MAX_CODE).removeprefix("\ufeff").replace("\r\n", "\n")
    parameters_of(code)
    return code


def _save(
    actor: Actor, routine: Routine, code: str, description: str, deed: str, *, by_agent: bool
) -> None:
    routine.code = checked_code(code)
    routine.description = checked_text("description", description.strip(), MAX_DESCRIPTION)
    routine.version, routine.by_agent = routine.version + 1, by_agent
    routine.save()
    summary = f"{f'Had {routine.agent} save' if by_agent else 'Saved'} the routine {routine.name}"
    audit.record(actor, f"routine.{deed}", summary, id=str(routine.id))
