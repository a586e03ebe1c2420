from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Invalid
from accounts.events import announce
from accounts.text import checked_name
from brokers.core.terms import InvalidSetting, Terms
from brokers.models import BrokerAccount, FurtherReplay
from market.core.timeline import Timeline
from market.feeds.sources import SOURCES
from market.models import Dataset
from market.portfolios import check_portfolio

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
    datasets: Sequence[object] = (),
    feed: str = "",
    currency: str = "",
    cash: float | None = None,
    bars_per_second: float = DEFAULT_BARS_PER_SECOND,
    fee: float | None = None,
    slippage_bps: float | None = None,
    costs: Mapping[str, Any] | None = None,
) -> BrokerAccount:
    """On a feed's current prices, or on a replay of `dataset` and `datasets`."""
    actor.require(Permission.TRADE)
    ids = filter(None, [dataset, *datasets])
    replays = list(dict.fromkeys(Dataset.objects.fetch(actor.workspace_id, each) for each in ids))
    if bool(replays) == bool(feed):
        raise Invalid("feed", "Give either a feed or a dataset to replay.")
    prices = _feed(feed, currency) if feed else _replay(replays, bars_per_second)
    costs = {name: value for name, value in (costs or {}).items() if value is not None}
    try:
        terms = Terms.parse({"capital": cash, "fee": fee, "slippage_bps": slippage_bps, **costs})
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
        costs={name: terms.to_json()[name] for name in costs},
        **prices,
    )
    FurtherReplay.objects.bulk_create(
        FurtherReplay(workspace_id=actor.workspace_id, account=account, dataset=each)
        for each in replays[1:]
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


def _replay(datasets: list[Dataset], bars_per_second: float) -> dict[str, Any]:
    if not _SLOWEST <= bars_per_second <= _FASTEST:
        raise Invalid("bars_per_second", f"Choose from {_SLOWEST} to {_FASTEST:,}.")
    return {
        "replay": datasets[0],
        "replay_steps": _steps_of(datasets) if len(datasets) > 1 else 0,
        "bars_per_second": bars_per_second,
        "played_to": min(each.first_time for each in datasets),
    }


def _steps_of(datasets: list[Dataset]) -> int:
    check_portfolio(datasets)
    timeline = Timeline([each.load() for each in datasets])
    if symbol := timeline.overlapping():
        raise Invalid(
            "datasets",
            f"Other bars begin while one of {symbol} is still open, so an agent would know its "
            "close too early. Import them in the same time zone.",
        )
    return len(timeline)
