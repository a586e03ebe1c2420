from django.db import transaction
from django.db.models import QuerySet

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Invalid
from accounts.events import announce
from accounts.text import checked_name
from brokers.core.terms import InvalidSetting, Terms
from brokers.models import BrokerAccount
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
    dataset: object,
    *,
    cash: float | None = None,
    bars_per_second: float = DEFAULT_BARS_PER_SECOND,
    fee: float | None = None,
    slippage_bps: float | None = None,
) -> BrokerAccount:
    actor.require(Permission.TRADE)
    replay = Dataset.objects.fetch(actor.workspace_id, dataset)
    if not _SLOWEST <= bars_per_second <= _FASTEST:
        raise Invalid("bars_per_second", f"Choose from {_SLOWEST} to {_FASTEST:,}.")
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
        replay=replay,
        bars_per_second=bars_per_second,
        clock=replay.first_time,
    )
    audit.record(actor, "account.create", f"Opened the paper account {name}", id=str(account.id))
    announce(actor.workspace_id, "trading")
    return account
