"""An alert becomes a decision on each of the agent's books, in the request that brings it."""

import hashlib
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from accounts.errors import Conflict, Invalid, NotFound, Refused, TooMany
from accounts.events import announce
from accounts.locks import trading_lock
from accounts.rate_limits import spend
from accounts.rates import Limit
from accounts.secrets import digest_of
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from agents.llm.replies import storable
from agents.models import Run
from agents.signals.alerts import MAX_BYTES, Reading, intents_of, read_alert, symbol_among
from agents.signals.models import Alert, AlertStatus, Reversal, SignalAddress
from brokers.core.book import LONG, SHORT
from brokers.core.intents import EXITS, Intent
from brokers.core.orders import OPEN, PROTECT
from brokers.models import Book
from risk.admission import propose
from risk.core.gate import Verdict
from risk.decisions import intent_json
from risk.dispatch import dispatch_soon
from risk.live import catch_up
from risk.models import Decision

MOST_A_MINUTE = 30
MINUTE = timedelta(minutes=1)
KEPT_FOR = timedelta(days=30)


def receive(secret: str, body: bytes, sender: str) -> list[Decision] | None:
    """None for a duplicate. What it raises, it has also noted among the agent's alerts."""
    with across_workspaces(Crossing.SECRET_LOOKUP):
        address = SignalAddress.objects.filter(digest=digest_of(secret)).first()
    if address is None:
        spend(Limit.BAD_SECRET, sender)
        raise NotFound("There is no such address.")
    text = storable(body[:MAX_BYTES].decode("utf-8-sig", "replace"))
    alert = Alert(workspace_id=address.workspace_id, agent_id=address.agent_id, text=text)
    with workspace_scope(alert.workspace_id):
        _require_room(alert.agent_id)  # So that a flood never queues for the trading lock.
    with trading_lock(alert.workspace_id):
        _require_room(alert.agent_id)
        announce(alert.workspace_id, "alerts")
        _alerts_of(alert.agent_id).filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
        try:
            with transaction.atomic():
                if len(body) > MAX_BYTES:
                    raise Invalid("body", f"Send at most {MAX_BYTES:,} bytes.")
                return _accept(alert, read_alert(text))
        except Refused as error:
            alert.status, alert.cause, refusal = AlertStatus.REFUSED, str(error), error
            alert.save(force_insert=True)
    raise refusal


def propose_for(
    alert_id: UUID, book: Book, symbol: str, intent: Intent, *, mid_bar: bool = False
) -> Decision:
    decision = propose(book, symbol, intent, evidence=[{"alert": str(alert_id)}], mid_bar=mid_bar)
    if decision.order:
        dispatch_soon(book.account)
    return decision


def _accept(alert: Alert, reading: Reading) -> list[Decision] | None:
    alert.fingerprint = hashlib.sha256((reading.identity or alert.text).encode()).hexdigest()
    accepted = _alerts_of(alert.agent_id).filter(status=AlertStatus.ACCEPTED)
    if not reading.identity:
        # Buy, sell and buy again within a minute are three alerts.
        latest = accepted.filter(created_at__gt=timezone.now() - MINUTE).order_by("-created_at")
        accepted = accepted.filter(pk__in=latest.values("pk")[:1])
    if accepted.filter(fingerprint=alert.fingerprint).update(duplicates=F("duplicates") + 1):
        return None
    runs = Run.objects.filter(agent=alert.agent_id, ended_at=None).select_related("book__account")
    if not (runs and settings.RUNTIME_ENABLED):
        raise Conflict("The agent is not running, so the alert was dropped.")
    alert.status = AlertStatus.ACCEPTED
    alert.save(force_insert=True)
    return list(filter(None, (_decide(alert, run, reading) for run in runs.order_by("created_at"))))


def _decide(alert: Alert, run: Run, reading: Reading) -> Decision | None:
    book = run.book
    symbol = symbol_among(reading.symbol, book.symbols)
    catch_up(book.account, book.symbols)
    held = book.positions.filter(symbol=symbol).values_list("direction", flat=True).first()
    unfilled = unfilled_actions(book, symbol)
    entering = LONG if "buy" in unfilled else SHORT if "short" in unfilled else 0
    now, later = intents_of(reading, held or entering, is_leaving=bool(unfilled & set(EXITS)))
    Reversal.objects.filter(run=run, symbol=symbol).delete()
    if later:
        own = {"workspace_id": run.workspace_id, "run": run, "alert": alert, "symbol": symbol}
        Reversal.objects.create(**own, intent=intent_json(later))
    return propose_for(alert.id, book, symbol, now, mid_bar=True) if now else None


def unfilled_actions(book: Book, symbol: str) -> set[str]:
    """Of its open orders, and of those that wait for approval."""
    orders = book.orders.filter(symbol=symbol, status__in=OPEN).exclude(kind=PROTECT)
    pending = Decision.objects.filter(book=book, symbol=symbol, verdict=Verdict.PENDING)
    return {each for rows in (orders, pending) for each in rows.values_list("action", flat=True)}


def _alerts_of(agent_id: UUID) -> QuerySet[Alert]:
    return Alert.objects.filter(agent=agent_id)


def _require_room(agent_id: UUID) -> None:
    if _alerts_of(agent_id).filter(created_at__gt=timezone.now() - MINUTE).count() >= MOST_A_MINUTE:
        raise TooMany(f"An agent takes {MOST_A_MINUTE} alerts a minute. This one was dropped.", 60)
