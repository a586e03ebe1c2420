"""What pages and REST show of accounts, beyond their own rows."""

from uuid import UUID

from django.db.models import F, OuterRef, QuerySet, Subquery
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from accounts.access import Actor, Permission
from brokers.core.orders import PROTECT, Status
from brokers.fields import Exact
from brokers.models import AccountEvent, BrokerAccount, Link, Listing, Order, Position


def positions_of(workspace_id: UUID) -> QuerySet[Position]:
    """Each has `lots` and `stop_at_broker`, which may be None."""
    symbol = OuterRef("symbol")
    listings = Listing.objects.filter(account=OuterRef("book__account"), symbol=symbol)
    lot_size = Subquery(listings.values(size=Cast(KT("rules__lot_size"), Exact())))
    held = Order.objects.filter(
        book=OuterRef("book"), symbol=symbol, kind=PROTECT, status=Status.WORKING
    )
    positions: QuerySet[Position] = Position.objects.within(workspace_id).annotate(
        lots=Cast(F("quantity") / lot_size, Exact()),
        stop_at_broker=Subquery(held.order_by("-created_at").values("stop_loss")[:1]),
    )
    return positions.select_related("book__account").order_by("created_at", "symbol")


def happenings_on(account: BrokerAccount) -> QuerySet[AccountEvent]:
    return account.events.exclude(kind=AccountEvent.EARLIER).order_by("time", "id")


def links_of(actor: Actor) -> QuerySet[Link]:
    """For owners only, since a grant also names accounts that were never brought here."""
    actor.require(Permission.BROKERS)
    return Link.objects.within(actor.workspace_id).select_related("user").order_by("created_at")
