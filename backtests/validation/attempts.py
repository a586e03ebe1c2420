"""Counts the strategies that an agent's versions and forks have tried on the same data."""

import hashlib
import json
from collections.abc import Collection, Mapping
from datetime import date
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from agents.library.models import PinnedLibrary
from agents.models import Agent, AgentVersion
from agents.personas.persona import Persona
from backtests.validation.models import Attempt


class Ground(NamedTuple):
    symbols: list[str]
    first_day: date
    last_day: date


def substance_of(
    version: AgentVersion,
    params: Mapping[str, Any],
    library: PinnedLibrary | str | None,
    policy: str | None = None,
) -> str:
    """A digest of what decides the trades, and not of names, accounts, costs or limits."""
    if version.prompt:
        changes = {} if policy is None else {"policy": policy}
        parts: Any = Persona.parse(version.choices | changes).to_json()
    else:
        # A database may give 2.0 back as 2, or 1e22 as a whole number.
        numbers = json.loads(json.dumps(params), parse_int=float)
        digest = library.sha256 if isinstance(library, PinnedLibrary) else library
        parts = [version.code, numbers, digest or ""]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def code_substance_of(version: AgentVersion, library: PinnedLibrary | None) -> str:
    """The same for every choice of parameters."""
    return substance_of(version, {}, library)


def note_attempt(agent: Agent, substance: str, ground: Ground) -> None:
    own = {"workspace_id": agent.workspace_id, "family": _family(agent), "substance": substance}
    days = {"first_day": ground.first_day, "last_day": ground.last_day}
    rows = [Attempt(**own, **days, symbol=symbol) for symbol in ground.symbols]
    Attempt.objects.bulk_create(rows, ignore_conflicts=True)


def count_attempts(agent: Agent, ground: Ground) -> int:
    return _overlapping(agent, ground).values("substance").distinct().count()


def note_search(agent: Agent, tried: Collection[str], ground: Ground, doubted_code: str) -> None:
    """`doubted_code` is from `code_substance_of`, or empty if the search was robust."""
    rows = _overlapping(agent, ground).filter(substance__in=tried)
    if doubted_code:
        rows = rows.filter(first_day=ground.first_day, last_day=ground.last_day)
    rows.update(doubted_code=doubted_code)


def count_doubted(agent: Agent, code: str, ground: Ground, besides: Collection[str] = ()) -> int:
    """The trials of this code's searches that saw this data and were not robust."""
    rows = _overlapping(agent, ground).filter(doubted_code=code).exclude(substance__in=besides)
    return rows.values("substance").distinct().count()


def _overlapping(agent: Agent, ground: Ground) -> QuerySet[Attempt]:
    rows: QuerySet[Attempt] = Attempt.objects.within(agent.workspace_id).filter(
        family=_family(agent),
        symbol__in=ground.symbols,
        first_day__lte=ground.last_day,
        last_day__gte=ground.first_day,
    )
    return rows


def _family(agent: Agent) -> UUID:
    return UUID(agent.lineage[-1]["agent"]) if agent.lineage else agent.id
