"""Waits for the orders worker, which alone calls the broker, by watching the database."""

from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from django.utils import timezone

from accounts.locks import trading_lock
from brokers.models import BrokerAccount, Health
from risk.dispatch import dispatch_later

Found = TypeVar("Found")
Pause = Callable[[float], object]

# Longer than a minute's bar takes to come.
PATIENCE = timedelta(seconds=90)
_GLANCE_SECONDS = 0.5
# A wake-up is dropped while the worker is busy with the account.
_REMIND_AFTER = timedelta(seconds=5)


class CheckFailed(Exception):
    pass


class Waiter:
    def __init__(self, account: BrokerAccount, pause: Pause) -> None:
        self._account, self._pause = account, pause

    def until(
        self,
        awaited: str,
        look: Callable[[], Found | None],
        remind: Callable[[], object] | None = None,
    ) -> Found:
        """What `look` finds. It runs under the trading lock, so it sees no half of a change."""
        account = self._account
        reminder = timezone.now()
        deadline = reminder + PATIENCE
        while True:
            with trading_lock(account.workspace_id):
                account.refresh_from_db()
                if found := look():
                    return found
                if account.health in (Health.REVOKED, Health.UNLINKED):
                    raise CheckFailed(f"{self._health()} Link it again.")
                if timezone.now() >= deadline:
                    waited = f"Waited {PATIENCE.seconds} seconds for {awaited}."
                    raise CheckFailed(f"{waited} {self._hint()}")
                if timezone.now() >= reminder:
                    reminder = timezone.now() + _REMIND_AFTER
                    remind() if remind else dispatch_later(account)
            self._pause(_GLANCE_SECONDS)

    def for_reconciliation(self) -> None:
        """One that begins after this call, so the books then show what the broker says now."""
        account, asked = self._account, timezone.now()
        self.until("the broker's answer", lambda: account.synced_at and account.synced_at > asked)

    def _hint(self) -> str:
        account = self._account
        if account.trouble:
            return self._health()
        if account.synced_at is None or timezone.now() - account.synced_at >= PATIENCE:
            return "The orders worker has not been to the account. Is `up` running?"
        return ""

    def _health(self) -> str:
        account = self._account
        return f"The account is {account.health}. {account.trouble}".rstrip(". ") + "."
