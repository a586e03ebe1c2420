from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Invalid
from accounts.events import announce
from accounts.text import checked_name
from brokers.core.terms import InvalidSetting, Terms
from brokers.models import BrokerAccount
from market.feeds.sources import SOURCES
from market.models import Dataset

DEFAULT_BARS_PER_SECOND = 10
_SLOWEST, _FASTEST = 0.001, 1_000_000


def accounts_of(actor: Actor) -> QuerySet[BrokerAccount]:
    accounts = BrokerAccount.objects.within(actor.workspace_id).select_related("replay")
    return accounts.order_by("created_at")


@transaction.atomic
def create_paper_account(
    actor: Actor,
    name: str,
    dataset: object = None,
    *,
    feed: str = "",
    currency: str = "",
    cash: float | None = None,
    bars_per_second: float = DEFAULT_BARS_PER_SECOND,
    fee: float | None = None,
    slippage_bps: float | None = None,
) -> BrokerAccount:
    """On a feed's current prices, or on a replay of a dataset."""
    actor.require(Permission.TRADE)
    if bool(dataset) == bool(feed):
        raise Invalid("feed", "Give either a feed or a dataset to replay.")
    prices = _feed(feed, currency) if feed else _replay(actor, dataset, bars_per_second)
    try:
        terms = Terms.parse({"capital": cash, "fee": fee, "slippage_bps": slippage_bps})
    except InvalidSetting as error:
        field = "cash" if error.name == "capital" else error.name
        raise Invalid(field, f"{field} {error.cause}.") from None
    account: BrokerAccount = BrokerAccount.objects.create(
        workspace_id=actor.workspace_id,
        broker="paper",
        name=checked_name("name", name),
        deposit=terms.capital,
        fee=terms.fee,
        slippage_bps=terms.slippage_bps,
        **prices,
    )
    audit.record(actor, "account.create", f"Opened the paper account {name}", id=str(account.id))
    announce(actor.workspace_id, "trading")
    return account


def _feed(feed: str, currency: str) -> dict[str, Any]:
    if feed not in SOURCES:
        raise Invalid("feed", f"Choose one of {', '.join(SOURCES)}.")
    source = SOURCES[feed]
    if currency and currency not in source.currencies:
        raise Invalid("currency", f"{source.name} has prices in {', '.join(source.currencies)}.")
    return {"feed": feed, "currency": currency or source.currencies[0]}


def _replay(actor: Actor, dataset: object, bars_per_second: float) -> dict[str, Any]:
    replay = Dataset.objects.fetch(actor.workspace_id, dataset)
    if not _SLOWEST <= bars_per_second <= _FASTEST:
        raise Invalid("bars_per_second", f"Choose from {_SLOWEST} to {_FASTEST:,}.")
    return {"replay": replay, "bars_per_second": bars_per_second, "played_to": replay.first_time}
