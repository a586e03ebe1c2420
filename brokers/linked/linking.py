"""From a consent or a set of keys to accounts that agents can trade."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid, NotFound
from accounts.events import announce, enqueue
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from brokers.core.money import ZERO
from brokers.core.terms import Terms
from brokers.linked.source import feed_name
from brokers.linked.vault import NewVault, seal, unseal
from brokers.models import BrokerAccount, Health, Link, LinkAttempt
from brokers.venues.errors import VenueError
from brokers.venues.messages import Offer
from brokers.venues.profiles import SLUGS, Profile, profile_of
from brokers.venues.protocol import Secrets

ATTEMPT_LIFETIME = timedelta(minutes=15)
# For which a grant is kept while none of its accounts has been chosen.
TIME_TO_CHOOSE = timedelta(hours=1)
_LONGEST_KEY = 10_000


class Departure(NamedTuple):
    """Keep `attempt_id` in the person's session, and send them to `url`."""

    attempt_id: UUID
    url: str


class Choice(NamedTuple):
    key: str
    offer: Offer
    # The workspace's account for it, if it has ever been linked here.
    account: BrokerAccount | None


def profile_named(slug: str) -> Profile:
    if slug not in SLUGS:
        raise NotFound(f"There is no such broker to link. There are {', '.join(SLUGS)}.")
    return profile_of(slug)


def redirect_uri(slug: str) -> str:
    return f"{settings.SITE_URL}/brokers/{slug}/callback"


def begin_consent(actor: Actor, slug: str, *, live: bool = False) -> Departure:
    actor.require(Permission.BROKERS)
    profile = profile_named(slug)
    if not profile.app_settings:
        raise Conflict(f"{profile.name} is linked by keys, not by consent.")
    if missing := profile.missing_settings:
        raise Conflict(f"This server's operator must first set {', '.join(missing)}.")
    attempt_id = uuid4()
    with _as_refusal():
        consent = profile.connector.consent(redirect_uri(slug), attempt_id.hex, live)
    LinkAttempt.objects.create(
        id=attempt_id,
        workspace_id=actor.workspace_id,
        broker=slug,
        user=actor.user,
        pending=seal(consent.pending),
        created_at=timezone.now(),
    )
    return Departure(attempt_id, consent.url)


@sensitive_variables()
def finish_consent(
    actor: Actor, slug: str, attempt_id: UUID | None, query: Mapping[str, str]
) -> Link:
    """The attempt is used up even by a refusal, so the caller must not roll that back."""
    actor.require(Permission.BROKERS)
    profile = profile_named(slug)
    attempts = LinkAttempt.objects.within(actor.workspace_id).select_for_update()
    attempt = attempts.filter(pk__in=[attempt_id], user=actor.user, broker=slug).first()
    if attempt is None or not _echoes(profile, query, attempt.id.hex):
        raise Conflict("This link was not begun here by you, or it has been used. Start again.")
    attempt.delete()
    if timezone.now() - attempt.created_at > ATTEMPT_LIFETIME:
        raise Conflict("The consent took too long, and has expired. Start again.")
    with _as_refusal():
        secrets = profile.connector.finish(query, redirect_uri(slug), unseal(attempt.pending))
    return store_grant(actor, profile, secrets)


@sensitive_variables()
def link_by_keys(actor: Actor, slug: str, keys: Mapping[str, str], *, live: bool = False) -> Link:
    actor.require(Permission.BROKERS)
    profile = profile_named(slug)
    if not profile.keys:
        raise Conflict(f"{profile.name} is linked by consent, not by keys.")
    fields = {field.name: keys.get(field.name, "").strip() for field in profile.keys}
    for field in profile.keys:
        value = fields[field.name]
        if not value:
            raise Invalid(field.name, f"{field.label}: this is needed.")
        if len(value) > _LONGEST_KEY or not "".join(value.split()).isprintable():
            raise Invalid(field.name, f"{field.label}: this is not as {profile.name} gave it.")
    with _as_refusal():
        secrets = profile.connector.from_keys(fields, live)
    return store_grant(actor, profile, secrets)


def choices_of(link: Link) -> list[Choice]:
    accounts = BrokerAccount.objects.within(link.workspace_id).filter(broker=link.broker)
    known = {(account.external_id, account.is_live): account for account in accounts}
    return [
        Choice(
            f"{'live' if offer.live else 'demo'}-{offer.id}",
            offer,
            known.get((offer.id, offer.live)),
        )
        for offer in (Offer(*stored) for stored in link.offers)
    ]


@transaction.atomic
def choose_accounts(actor: Actor, link_id: UUID, keys: Collection[str]) -> list[BrokerAccount]:
    """One that was unlinked from this workspace comes back with its books."""
    link = Link.objects.select_for_update(no_key=True).fetch(actor.workspace_id, link_id)
    actor.require(Permission.BROKERS)
    choices = {choice.key: choice for choice in choices_of(link)}
    if not keys or set(keys) - choices.keys():
        raise Invalid("accounts", f"Choose one or more of {', '.join(choices)}.")
    return [
        _attach(actor, link, choice.account or _new_account(link, choice.offer))
        for choice in choices.values()
        if choice.key in keys
    ]


def forget_if_unused(link_id: UUID | None) -> None:
    if link_id:
        Link.objects.filter(pk=link_id, accounts=None).delete()


def forget_abandoned() -> None:
    """So that no secret is kept that nothing uses."""
    now = timezone.now()
    abandoned = (
        LinkAttempt.objects.filter(created_at__lt=now - 2 * ATTEMPT_LIFETIME),
        Link.objects.filter(created_at__lt=now - TIME_TO_CHOOSE, accounts=None),
    )
    for rows in abandoned:
        with across_workspaces(Crossing.SCHEDULER):
            workspace_ids = set(rows.values_list("workspace_id", flat=True))
        for workspace_id in workspace_ids:
            with workspace_scope(workspace_id):
                rows.all().delete()


def _echoes(profile: Profile, query: Mapping[str, str], state: str) -> bool:
    if profile.state_parameter is None:
        return query.get("state", state) == state
    return query.get(profile.state_parameter) == state


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except VenueError as error:
        cause, field = f"{str(error).rstrip('.')}.", getattr(error, "field", "")
        raise (Invalid(field, cause) if field else Conflict(cause)) from None


@sensitive_variables()
def store_grant(actor: Actor, profile: Profile, secrets: Secrets) -> Link:
    """A new grant can end an older one, so the accounts that it covers move over at once."""
    vault = NewVault(secrets)
    with _as_refusal():
        offers = profile.connector.offers(vault)
    if not offers:
        raise Conflict(f"{profile.name} gave access to no account.")
    link: Link = Link.objects.create(
        workspace_id=actor.workspace_id,
        broker=profile.slug,
        user=actor.user,
        secrets=seal(vault.read()),
        offers=offers,
        created_at=timezone.now(),
    )
    audit.record(actor, "broker.connect", f"Connected to {profile.name}")
    for choice in choices_of(link):
        if choice.account and choice.account.link_id:
            _attach(actor, link, choice.account)
    return link


def _new_account(link: Link, offer: Offer) -> BrokerAccount:
    account = BrokerAccount(
        workspace_id=link.workspace_id,
        broker=link.broker,
        name=offer.name[:100],
        external_id=offer.id,
        market=offer.market,
        is_live=offer.live,
        currency=offer.currency,
        deposit=ZERO,
        # Sizing leaves this much room for the broker's own fee.
        fee=Terms().fee,
        slippage_bps=ZERO,
        created_at=timezone.now(),
    )
    account.feed = feed_name(link.broker, offer.market, account.id)
    account.save()
    return account


def _attach(actor: Actor, link: Link, account: BrokerAccount) -> BrokerAccount:
    earlier = account.link_id
    if earlier == link.id:
        return account
    account.link, account.health, account.trouble = link, Health.CONNECTING, ""
    account.sync_due_at = timezone.now()
    try:
        with transaction.atomic():
            account.save(update_fields=["link", "health", "trouble", "sync_due_at"])
    except IntegrityError:
        raise Conflict(f"{account} is linked to another workspace. Unlink it there.") from None
    forget_if_unused(earlier)
    audit.record(actor, "account.link", f"Linked {account}", id=str(account.id))
    enqueue("risk.tend", account.workspace_id, account.id)
    announce(account.workspace_id, "trading")
    return account
