"""The locks under which orders, fills and halts are written: the platform's, then a workspace's.

One lock covers a whole workspace, because its envelope spans its accounts and its ledger is one
chain. Nothing slow, such as an agent or a remote broker, is ever called under it.
"""

import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from uuid import UUID

from django.db import connection, transaction

from accounts.tenancy import workspace_scope

_PLATFORM, _ACCOUNTS, _SWEEPS = 1, 2, 3
_held: ContextVar[UUID | None] = ContextVar("locked_workspace", default=None)


@contextmanager
def trading_lock(workspace_id: UUID) -> Iterator[None]:
    """A transaction in the workspace's scope. The lock lasts until the outermost one commits."""
    if _held.get() == workspace_id:
        yield
        return
    with workspace_scope(workspace_id):
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_advisory_xact_lock_shared(%s, 0), pg_advisory_xact_lock(%s)",
                [_PLATFORM, workspace_id.int % 2**63],
            )
        token = _held.set(workspace_id)
        try:
            yield
        finally:
            _held.reset(token)


@contextmanager
def platform_lock() -> Iterator[None]:
    """Waits for every workspace's lock, and keeps them all out."""
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s, 0)", [_PLATFORM])
        yield


def try_request_lock(name: str) -> bool:
    """Whether this transaction alone holds the name, until it ends."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_xact_lock(hashtextextended(%s, 0))", [name])
        return bool(cursor.fetchone()[0])


def account_turn(account_id: UUID) -> AbstractContextManager[bool]:
    """Whether we alone may call this account's broker."""
    return _turn(_ACCOUNTS, account_id.int % 2**31)


def sweep_turn(name: str) -> AbstractContextManager[bool]:
    """Whether we alone, of all threads of all workers, are making this sweep."""
    return _turn(_SWEEPS, zlib.crc32(name.encode()) % 2**31)


@contextmanager
def _turn(*key: int) -> Iterator[bool]:
    """It ends with our connection, if we die."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(%s, %s)", key)
        [is_ours] = cursor.fetchone()
    try:
        yield is_ours
    finally:
        if is_ours:
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock(%s, %s)", key)
