"""Tells PostgreSQL whose rows a transaction may see. Outside these scopes it sees none.

The settings are local to the transaction, so a pooled connection carries none onward.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.db import connection, transaction

from accounts.statements import prepared

WORKSPACE_SETTING = "tradehelm.workspace"
CROSSING_SETTING = "tradehelm.crossing"

Statement = tuple[str, Sequence[Any]]


class Crossing(StrEnum):
    """Every reason for which code may read across workspaces."""

    OWN_MEMBERSHIPS = "list the workspaces that a user belongs to"
    SECRET_LOOKUP = "find the token, invitation or signal agent that a secret belongs to"
    OVERSIGHT = "let staff and the operator oversee risk"
    SCHEDULER = "find work that is due"
    KEY_ROTATION = "find the stored secrets, to try the keys on them or to change keys"


@contextmanager
def workspace_scope(workspace_id: UUID | str) -> Iterator[None]:
    """A transaction that reads and writes one workspace."""
    with _transaction_with(WORKSPACE_SETTING, str(workspace_id)):
        yield


@contextmanager
def across_workspaces(reason: Crossing) -> Iterator[None]:
    """A transaction that reads every workspace. Writing still needs `workspace_scope`."""
    with _transaction_with(CROSSING_SETTING, reason.name):
        yield


def run_in_workspace(workspace_id: UUID, *statements: Statement) -> list[list[tuple]]:
    """Each statement's rows, in one round trip. Outside a transaction, they make one of their own.

    Inside one, it must be this workspace's.
    It is for the few statements of every tick, where trips and planning cost more than the work.
    """
    scope = ("SELECT set_config(%s, %s, true)", [WORKSPACE_SETTING, str(workspace_id)])
    with connection.cursor() as cursor:
        calls = [(prepared(cursor, text), values) for text, values in statements]
        texts, values = zip(scope, *calls, strict=True)
        cursor.execute(";".join(texts), [value for each in values for value in each])
        return [cursor.fetchall() for _ in statements if cursor.nextset()]


def enter_workspace(workspace_id: UUID) -> None:
    """Scope the rest of a transaction that is already open, such as a request's."""
    if not connection.in_atomic_block:
        raise RuntimeError("a workspace can be entered only inside a transaction")
    _swap(WORKSPACE_SETTING, str(workspace_id))


@contextmanager
def _transaction_with(setting: str, value: str) -> Iterator[None]:
    nested = connection.in_atomic_block
    with transaction.atomic():
        previous = _swap(setting, value)
        yield
        # After an error, the rollback restores it.
        if nested and previous != value and not connection.needs_rollback:
            _swap(setting, previous)


def _swap(setting: str, value: str) -> str:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT current_setting(%s, true), set_config(%s, %s, true)", [setting, setting, value]
        )
        return cursor.fetchone()[0] or ""
