from dataclasses import asdict
from datetime import date, timedelta
from pathlib import PurePath
from typing import Any, BinaryIO
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.events import announce, enqueue
from accounts.plans.storage import require_fit, require_storage
from accounts.text import checked_name
from market.actions import datasets_of
from market.screening import universes
from market.screening.criteria import Criteria
from market.screening.models import Screen, ScreenStatus, StockIndex, Universe

UNFINISHED = (ScreenStatus.QUEUED, ScreenStatus.RUNNING)
_MOST_UNFINISHED = 3
_EARLIEST = date(1970, 1, 1)


def screens_of(actor: Actor) -> QuerySet[Screen]:
    return Screen.objects.within(actor.workspace_id).defer("rows").order_by("-created_at")


def indexes_of(actor: Actor) -> QuerySet[StockIndex]:
    return StockIndex.objects.within(actor.workspace_id).order_by("name", "created_at")


def yesterday() -> date:
    return timezone.now().date() - timedelta(days=1)


@transaction.atomic
def start_screen(
    actor: Actor,
    *,
    universe: str = Universe.LARGE_US,
    as_of: date | None = None,
    symbols: list[str] | None = None,
    index: UUID | None = None,
    **criteria: Any,
) -> Screen:
    actor.require(Permission.TRADE)
    as_of = as_of or yesterday()
    if not _EARLIEST <= as_of <= yesterday():
        raise Invalid("as_of", f"Use a day that has ended in UTC, {_EARLIEST} to {yesterday()}.")
    for field, value, kind in (("symbols", symbols, "list"), ("index", index, "index")):
        if value and universe != kind:
            raise Invalid(field, f'This is only for the universe "{kind}".')
    if universe == Universe.INDEX and index is None:
        raise Invalid("index", "Choose an index, or upload one first.")
    chosen = StockIndex.objects.fetch(actor.workspace_id, index) if index else None
    screen = Screen(
        workspace_id=actor.workspace_id,
        as_of=as_of,
        universe=universe,
        title=chosen.name if chosen else Universe(universe).label,
        symbols=_symbols(actor, universe, symbols or [], chosen, as_of),
        criteria=asdict(Criteria(**criteria)),
        warnings=list(filter(None, [universes.survivorship_warning(universe, chosen)])),
    )
    if screens_of(actor).filter(status__in=UNFINISHED).count() >= _MOST_UNFINISHED:
        raise Conflict(f"{_MOST_UNFINISHED} screens are under way. Wait for one, or cancel it.")
    require_storage(actor.workspace_id)
    screen.save()
    audit.record(actor, "screen.start", f"Screened {screen.title} on {as_of}", id=str(screen.id))
    enqueue("market.screen", actor.workspace_id, screen.id)
    announce(actor.workspace_id, "screen")
    return screen


@transaction.atomic
def delete_screen(actor: Actor, screen_id: UUID) -> None:
    """One that is under way stops."""
    screen = Screen.objects.select_for_update().fetch(actor.workspace_id, screen_id)
    actor.require(Permission.TRADE)
    screen.delete()
    audit.record(actor, "screen.delete", f"Deleted the screen of {screen.title} on {screen.as_of}")
    announce(actor.workspace_id, "screen")


@transaction.atomic
def upload_index(actor: Actor, file: BinaryIO, *, name: str = "") -> StockIndex:
    actor.require(Permission.TRADE)
    index = StockIndex.objects.create(
        workspace_id=actor.workspace_id,
        name=checked_name("name", name or PurePath(file.name).stem[:100]),
        spans=universes.read_spans(file),
    )
    require_fit(actor.workspace_id)
    audit.record(actor, "index.upload", f"Uploaded the index {index.name}", id=str(index.id))
    return index


@transaction.atomic
def delete_index(actor: Actor, index_id: UUID) -> None:
    index = StockIndex.objects.select_for_update().fetch(actor.workspace_id, index_id)
    actor.require(Permission.TRADE)
    index.delete()
    audit.record(actor, "index.delete", f"Deleted the index {index.name}")


def _symbols(
    actor: Actor, universe: str, typed: list[str], index: StockIndex | None, as_of: date
) -> list[str]:
    if index:
        found = universes.members_on(index, as_of)
        field, if_none = "index", f"{index.name} has no members on {as_of}."
    elif universe == Universe.LIST:
        found = universes.typed_symbols(typed)
        field, if_none = "symbols", "Give at least one symbol."
    elif universe == Universe.DATASETS:
        found = sorted(set(datasets_of(actor).values_list("symbol", flat=True)))
        field, if_none = "universe", "This workspace has no datasets."
    else:
        return universes.LARGE_US
    if not found:
        raise Invalid(field, if_none)
    if len(found) > universes.MAX_SYMBOLS:
        raise Invalid(field, f"Use at most {universes.MAX_SYMBOLS:,} symbols, not {len(found):,}.")
    return found
