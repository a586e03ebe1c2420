import json
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone

from accounts.errors import Invalid
from accounts.models import Workspace
from accounts.tenancy import Crossing, across_workspaces
from accounts.text import checked_name
from market.context.items import Item
from market.context.snapshots import outside_context
from market.context.times import read_time


class Command(BaseCommand):
    help = "Print the news and economic calendar that an agent would see for a symbol on a date."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("symbol")
        parser.add_argument("date", help="2024-03-15 for that day's end in UTC, or an ISO time")
        parser.add_argument("--workspace", help="its name or id, if there are several")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            symbol = checked_name("symbol", options["symbol"], 40)
            as_of = read_time("date", options["date"])
        except Invalid as refusal:
            raise CommandError(f"{refusal.field.upper()}: {refusal}") from refusal
        now = timezone.now().replace(microsecond=0)
        if as_of.date() > now.date():
            raise CommandError(f"{options['date']} is in the future.")
        snapshot = outside_context(_workspace(options["workspace"]), symbol, min(as_of, now))
        self.stdout.write(
            json.dumps(snapshot, indent=2) if options["json"] else "\n".join(_lines(snapshot))
        )


def _workspace(choice: str | None) -> UUID:
    with across_workspaces(Crossing.OVERSIGHT):
        workspaces = list(Workspace.objects.filter(closed_at=None).order_by("created_at"))
    if not workspaces:
        raise CommandError("There is no workspace yet. Sign up, or run `token EMAIL`.")
    matching = [each for each in workspaces if choice in (None, each.name, str(each.id))]
    if len(matching) == 1:
        return matching[0].id
    problem = "There are several workspaces." if matching else f"No workspace is called {choice}."
    listed = [f"  {each.id}  {each.name}" for each in (matching or workspaces)[:20]]
    raise CommandError("\n".join([f"{problem} Choose one with --workspace:", *listed]))


def _lines(snapshot: dict[str, Any]) -> Iterator[str]:
    yield f"{snapshot['symbol']} as of {snapshot['as_of']}"
    for title, name, describe in (
        ("News", "news", _article),
        ("Economic calendar", "calendar", _event),
    ):
        section = snapshot[name]
        yield f"\n{title}: {section['status']}. {section['cause']}".rstrip()
        for item in section["items"]:
            yield f"  {item['time'][:16].replace('T', ' ')}  {describe(item)}"
        if not (section["items"] or section["cause"]):
            yield "  Nothing to show."


def _article(item: Item) -> str:
    source = f" ({item['source']})" if item["source"] else ""
    summary = f"\n{'':20}{item['summary']}" if item["summary"] else ""
    return f"{item['headline']}{source}{summary}"


def _event(item: Item) -> str:
    figures = [
        f"{name} {item[name]:g}{item['unit']}"
        for name in ("actual", "estimate", "previous")
        if item[name] is not None
    ]
    notes = [f"{item['impact']} impact", *([] if item["released"] else ["upcoming"]), *figures]
    return f"{item['country']} {item['event']}: {', '.join(notes)}"
