"""Secrets that must be read back, such as a provider's key, and so are stored encrypted."""

import base64
from collections.abc import Iterator

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.apps import apps
from django.conf import settings
from django.db import models, transaction

from accounts.tenancy import Crossing, across_workspaces, workspace_scope

# allauth keeps an app's `secret` and the recovery codes' `seed` inside a JSON field.
_SECOND_FACTOR_SECRETS = frozenset({"secret", "seed"})


class Undecryptable(Exception):
    """None of the installation's keys encrypted it."""


class Ciphertext(models.TextField):
    """Holds what `encrypt` gave, or nothing. `reencrypt_all` finds every field of this class."""


def encrypt(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode()


def decrypt(ciphertext: str) -> str:
    try:
        return _cipher().decrypt(ciphertext).decode()
    except InvalidToken:
        raise Undecryptable from None


def stored_ciphertexts() -> list[str]:
    factors = apps.get_model("mfa.Authenticator").objects.values_list("data", flat=True)
    found = [data[name] for data in factors for name in data.keys() & _SECOND_FACTOR_SECRETS]
    with across_workspaces(Crossing.KEY_ROTATION):
        for rows, field in _rows_with_secrets():
            found += rows.values_list(field, flat=True)
    return found


def is_readable(ciphertext: str) -> bool:
    try:
        decrypt(ciphertext)
    except Undecryptable:
        return False
    return True


def reencrypt_all() -> tuple[int, int]:
    """Move every secret to the first key. Gives how many moved, and how many no key could read."""
    with across_workspaces(Crossing.KEY_ROTATION):
        workspace_ids = list(
            apps.get_model("accounts.Workspace").objects.values_list("id", flat=True)
        )
    moved, unreadable = _reencrypt_second_factors()
    for workspace_id in workspace_ids:
        with workspace_scope(workspace_id):
            for row, field in _locked_secrets():
                try:
                    setattr(row, field, encrypt(decrypt(getattr(row, field))))
                except Undecryptable:
                    unreadable += 1
                else:
                    row.save(update_fields=[field])
                    moved += 1
    return moved, unreadable


@transaction.atomic
def _reencrypt_second_factors() -> tuple[int, int]:
    moved = unreadable = 0
    for row in apps.get_model("mfa.Authenticator").objects.select_for_update():
        for name in row.data.keys() & _SECOND_FACTOR_SECRETS:
            try:
                row.data[name] = encrypt(decrypt(row.data[name]))
            except Undecryptable:
                unreadable += 1
            else:
                row.save(update_fields=["data"])
                moved += 1
    return moved, unreadable


def _locked_secrets() -> Iterator[tuple[models.Model, str]]:
    for rows, field in _rows_with_secrets():
        yield from ((row, field) for row in rows.select_for_update())


def _rows_with_secrets() -> Iterator[tuple[models.QuerySet[models.Model], str]]:
    for model in apps.get_models():
        for field in model._meta.fields:
            if isinstance(field, Ciphertext):
                yield model._default_manager.exclude(**{field.name: ""}), field.name


def _cipher() -> MultiFernet:
    """The first key encrypts, and any of them decrypts."""
    return MultiFernet(_fernet(key) for key in settings.ENCRYPTION_KEYS)


def _fernet(key: str) -> Fernet:
    derived = HKDF(SHA256(), 32, salt=None, info=b"tradehelm secrets").derive(key.encode())
    return Fernet(base64.urlsafe_b64encode(derived))
