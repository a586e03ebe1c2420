from datetime import UTC, tzinfo
from pathlib import PurePath
from typing import BinaryIO
from uuid import UUID
from zoneinfo import ZoneInfo, available_timezones

from django.db import transaction
from django.db.models import QuerySet

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Invalid
from accounts.plans.storage import require_fit
from accounts.text import checked_name
from market.context.items import HEADLINE_LENGTH, LABEL_LENGTH, SUMMARY_LENGTH, one_line
from market.context.models import NewsFile, UploadedArticle
from market.context.times import read_time
from market.tables import read_table

_OTHER_NAMES = {
    **dict.fromkeys(("date", "datetime", "timestamp"), "time"),
    "ticker": "symbol",
    "title": "headline",
}


def news_files_of(actor: Actor) -> QuerySet[NewsFile]:
    return NewsFile.objects.within(actor.workspace_id).order_by("-created_at")


@transaction.atomic
def upload_news(actor: Actor, file: BinaryIO, *, name: str = "", timezone: str = "") -> NewsFile:
    actor.require(Permission.TRADE)
    name = checked_name("name", name or PurePath(file.name).stem[:100])
    zone = _zone(timezone)

    def read_row(row: dict[str, str]) -> UploadedArticle:
        return UploadedArticle(
            workspace_id=actor.workspace_id,
            time=read_time("time", row["time"], zone),
            symbol=checked_name("symbol", row["symbol"].upper(), 40),
            headline=checked_name(
                "headline", one_line(row["headline"], HEADLINE_LENGTH), HEADLINE_LENGTH
            ),
            summary=one_line(row["summary"], SUMMARY_LENGTH),
            source=one_line(row["source"], LABEL_LENGTH),
        )

    articles = read_table(file, read_row, ("time", "symbol", "headline"), _OTHER_NAMES)
    news_file = NewsFile.objects.create(
        workspace_id=actor.workspace_id,
        name=name,
        articles=len(articles),
        symbols=sorted({each.symbol for each in articles}),
        first_time=min(each.time for each in articles),
        last_time=max(each.time for each in articles),
    )
    for each in articles:
        each.file = news_file
    UploadedArticle.objects.bulk_create(articles, 2_000)
    require_fit(actor.workspace_id)
    audit.record(actor, "news.upload", f"Uploaded the news file {name}", id=str(news_file.id))
    return news_file


@transaction.atomic
def delete_news(actor: Actor, news_file_id: UUID) -> None:
    news_file = NewsFile.objects.select_for_update().fetch(actor.workspace_id, news_file_id)
    actor.require(Permission.TRADE)
    news_file.delete()
    audit.record(actor, "news.delete", f"Deleted the news file {news_file.name}")


def _zone(name: str) -> tzinfo:
    if not name:
        return UTC
    for known in available_timezones():
        if known.lower() == name.lower():
            return ZoneInfo(known)
    raise Invalid("timezone", "That is no time zone. Use a name such as America/New_York.")
