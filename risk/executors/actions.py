"""Create, foresee, stop and list executors and controllers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Count, Max, OuterRef, QuerySet, Subquery, Sum

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from accounts.text import checked_text
from brokers import books
from brokers.core.intents import Intent
from brokers.fields import Exact
from brokers.models import Book, Origin
from risk import ledger
from risk.admission import foresee_for, propose
from risk.core.executors.configs import BadConfig
from risk.core.executors.kinds import (
    CONTROLLERS,
    EXECUTORS,
    first_orders,
    logic_of,
    parse_config,
    whole_intent,
)
from risk.core.gate import Ruling
from risk.decisions import reason_in_words
from risk.dispatch import dispatch_soon
from risk.executors.ending import end_executor
from risk.executors.models import Executor, ExecutorStatus
from risk.executors.running import advance, venue_of
from risk.live import catch_up
from risk.models import Decision
from risk.real_money import require_second_factor

MAX_REASONING = 2_000
# The agents' app says whether a book's agent is running there.
run_checks: list[Callable[[Book], bool]] = []


class Foresight(NamedTuple):
    """What the gate would say of the whole plan, and the orders that it would begin with."""

    ruling: Ruling
    commitment: Decimal
    orders: list[Intent]


@contextmanager
def faults_as_invalid() -> Iterator[None]:
    try:
        yield
    except BadConfig as error:
        raise Invalid(next(iter(error.faults)), str(error)) from None


def executors_of(actor: Actor, *, controllers: bool | None = None) -> QuerySet[Executor]:
    """Newest first, with `fill_count`, `fees`, `pnl` and its `decision`'s seq."""
    plan = Decision.objects.filter(executor=OuterRef("pk"), slot="")
    rows = Executor.objects.within(actor.workspace_id).select_related("book__account")
    if controllers is not None:
        rows = rows.filter(kind__in=CONTROLLERS if controllers else EXECUTORS)
    return rows.order_by("-created_at", "-number").annotate(
        decision=Subquery(plan.values("seq")),
        fill_count=Count("fills"),
        fees=Sum("fills__fill__fee", default=0, output_field=Exact()),
        pnl=Sum("fills__pnl", default=0, output_field=Exact()),
    )


def fetch_executor(actor: Actor, executor_id: object) -> Executor:
    found = Executor.objects.fetch(actor.workspace_id, executor_id)
    return executors_of(actor).get(pk=found.pk)


def book_for(actor: Actor, agent_id: UUID, account_id: UUID | None = None) -> Book:
    """The account may be left out if the agent runs on only one."""
    own = Book.objects.within(actor.workspace_id).filter(closed=False, is_external=False)
    own = own.filter(agent_id=agent_id, **{"account": account_id} if account_id else {})
    found: list[Book] = [book for book in own if is_running(book)] or list(own)
    if not found:
        raise Invalid("agent", "That agent has no book there. Start it on the account first.")
    if len(found) > 1:
        raise Invalid("account", "The agent has several accounts. Choose one.")
    return found[0]


def is_running(book: Book) -> bool:
    return all(check(book) for check in run_checks)


def create_executor(
    actor: Actor,
    book_id: UUID,
    kind: object,
    config: object,
    *,
    reasoning: str = "",
    evidence: Sequence[dict[str, Any]] = (),
    rehearsing: bool = False,
) -> Executor:
    """Its whole plan is one decision of the book's agent, whoever asks, under its autonomy.

    A bad config raises Invalid. A verdict never raises: see the `status` and the `reason`.
    A caller that is `rehearsing` rolls all of it back, and so needs no running agent.
    """
    with trading_lock(actor.workspace_id):
        book = _book(actor, book_id)
        actor.require(Permission.TRADE)
        if not rehearsing:
            require_second_factor(actor, pk=book.account_id)
        executor = _draft(book, kind, config)
        checked_text("reasoning", reasoning, MAX_REASONING)
        if not (rehearsing or is_running(book)):
            raise Conflict(f"{book.name} is not running on {book.account}. Start it first.")
        catch_up(book.account, [executor.symbol])
        _first_orders(executor)
        earlier = Executor.objects.filter(book__agent_id=book.agent_id)
        executor.number = earlier.aggregate(last=Max("number", default=0))["last"] + 1
        executor.save(force_insert=True)
        facts = {"book": book.id, "type": kind, "config": executor.config, "by": actor.user.email}
        ledger.append(book.workspace_id, "executor_created", executor=executor.id, **facts)
        whole = whole_intent(executor.kind, executor.settings)
        whole = whole._replace(reason=f"{whole.reason}. {reasoning}".strip())
        propose(book, executor.symbol, whole, evidence=evidence, executor=executor)
        summary = f"Created {executor} in {executor.symbol} for {book.name}: {executor.status}"
        audit.record(actor, "executor.create", summary, id=str(executor.id))
        advance(book.account)
        return executors_of(actor).get(pk=executor.pk)


def foresee_executor(actor: Actor, book_id: UUID, kind: object, config: object) -> Foresight:
    """At the account's last price. It changes nothing, and the agent need not be running."""
    with workspace_scope(actor.workspace_id):
        executor = _draft(_book(actor, book_id), kind, config)
        orders = _first_orders(executor)
        ruling = foresee_for(executor, whole_intent(executor.kind, executor.settings))
    ruling = ruling._replace(reason=reason_in_words(ruling))
    return Foresight(ruling, executor.settings.commitment, orders)


def stop_executor(
    actor: Actor, executor_id: object, *, close: bool = False, origin: Origin = Origin.PERSON
) -> Executor:
    """Its entries are cancelled. Its position keeps its stop, unless it is to `close`.

    With the origin of an agent, as for a model's tool, that exit is under the agent's autonomy.
    """
    with trading_lock(actor.workspace_id):
        executor: Executor = Executor.objects.fetch(actor.workspace_id, executor_id)
        actor.require(Permission.HALT)
        if executor.is_finished:
            raise Conflict(f"{executor} has already ended: it is {executor.status}.")
        book, was_active = executor.book, executor.status == ExecutorStatus.ACTIVE
        who = actor.user.email if origin == Origin.PERSON else "The agent"
        end_executor(executor, f"{who} stopped it")
        catch_up(book.account)
        held = book.positions.filter(symbol=executor.symbol).first()
        if close and was_active and held:
            exit = Intent(held.exit_action, exit_reason="executor_stopped")
            exit = exit._replace(reason=f"{who} stopped {executor}")
            decision = propose(book, held.symbol, exit, origin, by=actor.user.email)
            if decision.order is None and decision.reason:
                note = f"{executor.reason}. Its position was not closed: {decision.reason}"
                Executor.objects.filter(pk=executor.pk).update(reason=note)
        summary = f"Stopped {executor} of {book.name}"
        audit.record(actor, "executor.stop", summary, id=str(executor.id))
        dispatch_soon(book.account)
        return executors_of(actor).get(pk=executor.pk)


def _book(actor: Actor, book_id: UUID) -> Book:
    book: Book = Book.objects.fetch(actor.workspace_id, book_id)
    if book.closed or book.is_external:
        raise Conflict(f"The book of {book.name} has no agent.")
    return book


def _draft(book: Book, kind: object, config: object) -> Executor:
    with faults_as_invalid():
        settings = parse_config(kind, config)
        if settings.symbol not in book.symbols:
            raise BadConfig({"symbol": f"{book.name} trades {', '.join(book.symbols)} here"})
    return Executor(
        workspace_id=book.workspace_id,
        book=book,
        kind=str(kind),
        symbol=settings.symbol,
        config=settings.model_dump(mode="json", exclude_none=True),
    )


def _first_orders(executor: Executor) -> list[Intent]:
    """Raises Invalid if the config makes no sense at the price, or for the broker."""
    book, config = executor.book, executor.settings
    if (quote := books.quotes_of(book.account_id).get(executor.symbol)) is None:
        return []  # The gate refuses what has no price.
    with faults_as_invalid():
        orders = first_orders(executor.kind, config, quote.price, **venue_of(book, config.symbol))
        if config.opens and not book.account.is_paper:
            least = min(logic_of(executor.kind, config).amounts().values())
            smallest = Intent(config.order_action, amount=least)
            if (cause := foresee_for(executor, smallest, "1").reason).startswith("broker: "):
                problem = f"Its smallest order, of {least:,.2f}, cannot be sent: {cause[8:]}"
                raise BadConfig({"total_amount_quote": problem})
    return orders
