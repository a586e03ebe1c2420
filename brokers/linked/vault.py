"""A grant's secrets. They are read where they are used, and pass through no message."""

import json
from collections.abc import Callable
from uuid import UUID

from accounts.encryption import Undecryptable, decrypt, encrypt
from accounts.tenancy import run_in_workspace, workspace_scope
from brokers.models import Link
from brokers.venues.errors import Declined, Revoked
from brokers.venues.protocol import Secrets


def seal(secrets: Secrets) -> str:
    return encrypt(json.dumps(secrets))


def unseal(ciphertext: str) -> Secrets:
    try:
        return dict(json.loads(decrypt(ciphertext)))
    except Undecryptable:
        raise Declined("None of this server's encryption keys opens its credentials") from None


class StoredVault:
    """Use it outside any transaction, so that a new token is committed as soon as it exists."""

    def __init__(self, workspace_id: UUID, link_id: UUID) -> None:
        self._workspace_id, self._link_id = workspace_id, link_id

    def read(self) -> Secrets:
        return self._read("SELECT secrets FROM brokers_link WHERE id = %s")

    def renew(self, spent: Secrets, refresh: Callable[[Secrets], Secrets]) -> Secrets:
        with workspace_scope(self._workspace_id):
            secrets = self._read("SELECT secrets FROM brokers_link WHERE id = %s FOR NO KEY UPDATE")
            if secrets == spent:
                secrets = refresh(secrets)
                Link.objects.filter(pk=self._link_id).update(secrets=seal(secrets))
        return secrets

    def _read(self, statement: str) -> Secrets:
        [rows] = run_in_workspace(self._workspace_id, (statement, [self._link_id]))
        if not rows:
            raise Revoked("The account was unlinked")
        return unseal(rows[0][0])


class NewVault:
    """For a grant that has yet to be stored."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets

    def read(self) -> Secrets:
        return dict(self._secrets)

    def renew(self, spent: Secrets, refresh: Callable[[Secrets], Secrets]) -> Secrets:
        self._secrets = refresh(spent)
        return self.read()
