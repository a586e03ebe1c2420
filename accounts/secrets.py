"""Secrets that are shown once and stored only as a hash."""

import hashlib
import secrets


def new_secret(prefix: str = "") -> str:
    return prefix + secrets.token_hex(24)


def digest_of(secret: str) -> str:
    # The secret is 192 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
