"""The keys of an OAuth consumer: the operator's, or a person's own."""

import os
import re
from base64 import b64decode
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat import asn1
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from brokers.venues.errors import LinkFailed
from brokers.venues.ibkr import NAME, PROFILE

FILES = {
    "signature_key": "TRADEHELM_IBKR_SIGNATURE_KEY_FILE",
    "encryption_key": "TRADEHELM_IBKR_ENCRYPTION_KEY_FILE",
    "dh_parameters": "TRADEHELM_IBKR_DH_PARAMETERS_FILE",
}
# Checking a key and raising to a power take longer with size, so what is pasted has a bound.
LONGEST_PEM = 4000
GROUP_BITS = range(1024, 4097)


@asn1.sequence
class Group:
    """PKCS #3. The library's own reader of it is deprecated."""

    prime: int
    generator: int
    private_bits: int | None


@dataclass(frozen=True, repr=False)
class Consumer:
    key: str
    signing: RSAPrivateKey
    decrypting: RSAPrivateKey
    group: Group

    def decrypt(self, token_secret: str) -> bytes:
        try:
            return self.decrypting.decrypt(b64decode(token_secret, validate=True), PKCS1v15())
        except ValueError:
            cause = "The access token secret is incomplete, or was made for another encryption key"
            raise LinkFailed(cause, "access_token_secret") from None


def consumer_of(secrets: Mapping[str, str]) -> Consumer:
    if "consumer_key" not in secrets:
        return operators_consumer()
    return Consumer(
        secrets["consumer_key"],
        _private_key(secrets["signature_key"], "signature_key"),
        _private_key(secrets["encryption_key"], "encryption_key"),
        _group(secrets["dh_parameters"]),
    )


def operators_consumer() -> Consumer:
    if missing := PROFILE.missing_settings:
        raise LinkFailed(f"{NAME} needs the operator to set {', '.join(missing)}")
    fields = {"consumer_key": os.environ["TRADEHELM_IBKR_CONSUMER_KEY"]}
    for field, setting in FILES.items():
        try:
            fields[field] = Path(os.environ[setting]).read_text(errors="replace")
        except OSError as error:
            raise LinkFailed(f"The file in {setting} cannot be read: {error.strerror}") from None
    try:
        return consumer_of(fields)
    except LinkFailed as error:
        raise LinkFailed(f"The file in {FILES[error.field]} is wrong. {error}") from None


@lru_cache(maxsize=256)
def _private_key(pem: str, field: str) -> RSAPrivateKey:
    try:
        key = load_pem_private_key(pem.encode(), None) if len(pem) <= LONGEST_PEM else None
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        wanted = "a private RSA key of at most 4096 bits, in PEM form and with no passphrase"
        raise LinkFailed(f"The {field.replace('_', ' ')} must be {wanted}", field)
    return key


def _group(pem: str) -> Group:
    found = re.search(r"-----BEGIN DH PARAMETERS-----([^-]+)-----END", pem[:LONGEST_PEM])
    try:
        group = asn1.decode_der(Group, b64decode(found[1])) if found else None
    except ValueError:
        group = None
    if not group or group.prime.bit_length() not in GROUP_BITS or group.prime < 0:
        cause = "The Diffie-Hellman parameters must be the PEM text that `openssl dhparam` wrote"
        raise LinkFailed(f"{cause}, of 1024 to 4096 bits", "dh_parameters")
    return group
