"""A tick as its tools know it. A real one acts on the book, and a dry run's only rehearses."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import transaction
from django.utils import timezone

from accounts.access import Actor
from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from agents.models import Agent
from agents.playbooks.drawdown import watch_drawdown
from agents.playbooks.models import Session, Tick
from agents.playbooks.sessions import Launch
from agents.runtime.control import halt_of, mandate_of, ready_book
from agents.runtime.lease import Lease
from agents.runtime.replayed import replayed_timeline
from brokers.books import fresh_account
from brokers.models import Book
from risk.dispatch import dispatch_soon
from risk.live import catch_up
from risk.mandates import grant
from risk.models import Guard
from risk.replay import play_quiet_bars

Result = TypeVar("Result")
# How far into a fresh replay a dry run looks, since at its start there is nothing to see.
PREVIEW_BARS = 50


class Stopped(Exception):
    pass


class Ticking(ABC):
    tick: Tick

    def __init__(self, session: Session) -> None:
        self.session = session

    @abstractmethod
    def check_in(self) -> None: ...

    @abstractmethod
    def on_book(self, deed: Callable[[Book], Result]) -> Result:
        """Under the trading lock, and only if the tick is still the session's to play."""

    @property
    def source(self) -> dict[str, Any]:
        """For a decision's evidence."""
        return {"id": "tick", "tick": str(self.tick.id), "section": self.session.section}


class RealTick(Ticking):
    def __init__(self, session: Session, lease: Lease) -> None:
        super().__init__(session)
        self._lease = lease

    def check_in(self) -> None:
        self._lease.save()
        if self._lease.run.ended_at:
            raise Stopped

    def on_book(self, deed: Callable[[Book], Result]) -> Result:
        book = self._lease.run.book
        # A limit that acts must stand even if the deed is then refused.
        with trading_lock(book.workspace_id):
            self.check_in()
            catch_up(book.account, book.symbols)
            watch_drawdown(self.session)
        with trading_lock(book.workspace_id):
            self.check_in()
            dispatch_soon(book.account)
            return deed(book)


class DryTick(Ticking):
    """Each deed is really done, after those before it, in a transaction that is rolled back.

    So it is the gate itself that answers, and a dry run's orders count against each other.
    """

    def __init__(self, session: Session, actor: Actor) -> None:
        super().__init__(session)
        self._actor = actor
        self._done: list[Callable[[Book], object]] = []

    def check_in(self) -> None:
        session = self.session
        with workspace_scope(session.workspace_id):
            unfinished = Session.objects.filter(pk=session.pk, finished_at=None)
            if not unfinished.update(claimed_at=timezone.now()):
                raise Stopped("It was stopped")
            if halt := halt_of(session.agent):
                raise Stopped(halt)

    def on_book(self, deed: Callable[[Book], Result]) -> Result:
        with self.rehearsal() as book:
            for earlier in self._done:
                earlier(book)
            result = deed(book)
        self._done.append(deed)
        return result

    @contextmanager
    def rehearsal(self) -> Iterator[Book]:
        """The book as a real start would leave it."""
        session = self.session
        with trading_lock(session.workspace_id), transaction.atomic():
            agent, account = (
                Agent.objects.get(pk=session.agent_id),
                fresh_account(session.account_id),
            )
            book = ready_book(agent, account)
            # A start would refuse full auto without consent. Here the gate says so instead.
            grant(self._actor, book, mandate_of(agent), arming=False)
            Guard.objects.filter(book=book).update(armed_by=self._actor.user)
            Launch(session.playbook, session.config).bind(book)
            if account.replay and not account.bars_played:
                timeline = replayed_timeline(account.workspace_id, account.id)
                play_quiet_bars(account, timeline, max(1, min(PREVIEW_BARS, len(timeline) // 2)))
            catch_up(account, book.symbols)
            yield book
            transaction.set_rollback(True)
