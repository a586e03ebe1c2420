"""Linked accounts as sources of datasets."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from celery import shared_task

from brokers.linked.holder import on_the_holder
from brokers.models import BrokerAccount
from market.downloads import work
from market.downloads.origins import Origin
from market.downloads.tasks import download_threads

_TASK = "brokers.download"
# A page is a request or a few, so this leaves most of each broker's allowance for trading.
_PAUSE_SECONDS = 4
_AS_TRADED = "Prices are as traded, not adjusted."
_BY_BROKER: dict[str, tuple[str, dict[str, Any]]] = {
    "alpaca": (_AS_TRADED, {"page_bars": 9_000}),
    "binance": (_AS_TRADED, {"never_closes": True}),
    # Its longer bars are made from hours, of which a request gives 1,000.
    "ctrader": (
        "Bid prices, with ticks for volume. Any adjustment is the broker's own.",
        {"rescales": True, "longest_page": timedelta(days=41)},
    ),
    "ibkr": (
        "Taken to be adjusted for splits, but not for dividends.",
        {"rescales": True, "page_bars": 1_440},
    ),
}


def linked_origins(workspace_id: UUID) -> list[Origin]:
    accounts = BrokerAccount.objects.within(workspace_id).exclude(link=None).order_by("created_at")
    return [_origin(account) for account in accounts]


@shared_task(name=_TASK)
def advance_download(workspace_id: str, download_id: str) -> None:
    on_the_holder(download_threads, work.advance, UUID(workspace_id), UUID(download_id), _TASK)


def _origin(account: BrokerAccount) -> Origin:
    adjustment, traits = _BY_BROKER[account.broker]
    kind = "live" if account.is_live else "demo"
    return Origin(
        key=str(account.id),
        label=f"{account.feed_label}: {account.name}",
        feed=account.feed,
        credit=f"{account.feed_label}, through a {kind} account. {adjustment}",
        pause_seconds=_PAUSE_SECONDS,
        task=_TASK,
        **traits,
    )
