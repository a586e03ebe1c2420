"""Interactive Brokers' OAuth 1.0a: RSA signs a handshake, whose token signs all else by HMAC."""

import hmac
import re
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from secrets import randbits, token_hex
from typing import Any
from urllib.parse import quote

from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.hashes import SHA256

from brokers.venues.errors import LinkFailed, Revoked, VenueError
from brokers.venues.ibkr import NAME
from brokers.venues.ibkr.consumer import Consumer, consumer_of
from brokers.venues.ibkr.wire import Answer, Wire, expected_shape
from brokers.venues.protocol import Secrets

DEAD_TOKEN = re.compile(r"invalid (access |request )?token|token.*(revoked|not found)", re.I)


def handshake(wire: Wire, consumer: Consumer, step: str, prefix: str = "", **fields: str) -> Any:
    def sign(text: bytes) -> bytes:
        return consumer.signing.sign(prefix.encode() + text, PKCS1v15(), SHA256())

    path = f"oauth/{step}"
    header = _header("POST", wire.url + path, consumer.key, "RSA-SHA256", sign, fields)
    answer = wire.send("POST", path, header)
    if answer.refusal:
        raise _explained(answer)
    return answer.body


def with_live_token(wire: Wire, secrets: Secrets) -> Secrets:
    consumer = consumer_of(secrets)
    secret = consumer.decrypt(secrets["access_token_secret"])
    prime, exponent = consumer.group.prime, randbits(256)
    body = handshake(
        wire,
        consumer,
        "live_session_token",
        secret.hex(),
        oauth_token=secrets["access_token"],
        diffie_hellman_challenge=f"{pow(consumer.group.generator, exponent, prime):x}",
    )
    with expected_shape():
        shared = pow(int(body["diffie_hellman_response"], 16), exponent, prime)
        # As Java writes an integer: with room for a sign bit.
        token = hmac.digest(shared.to_bytes(shared.bit_length() // 8 + 1), secret, "sha1")
        proof = hmac.digest(token, consumer.key.encode(), "sha1").hex()
        if not hmac.compare_digest(proof, body["live_session_token_signature"]):
            cause = f"The Diffie-Hellman parameters are not those that {NAME} has"
            raise LinkFailed(cause, "dh_parameters")
        return {
            **secrets,
            "signed_as": consumer.key,
            "live_token": b64encode(token).decode(),
            "live_until": str(int(body["live_session_token_expiration"]) // 1000),
        }


def authorization(method: str, url: str, secrets: Secrets) -> str:
    """Neither the query nor a JSON body is signed."""

    def sign(text: bytes) -> bytes:
        return hmac.digest(b64decode(secrets["live_token"]), text, "sha256")

    fields = {"oauth_token": secrets["access_token"]}
    return _header(method, url, secrets["signed_as"], "HMAC-SHA256", sign, fields)


def _header(
    method: str,
    url: str,
    consumer_key: str,
    algorithm: str,
    sign: Callable[[bytes], bytes],
    extra: dict[str, str],
) -> str:
    fields = {
        "oauth_consumer_key": consumer_key,
        "oauth_nonce": token_hex(16),
        "oauth_signature_method": algorithm,
        "oauth_timestamp": str(int(time.time())),
        **extra,
    }
    listed = "&".join(f"{name}={value}" for name, value in sorted(fields.items()))
    text = "&".join(quote(part, safe="") for part in (method, url, listed))
    fields["oauth_signature"] = b64encode(sign(text.encode())).decode()
    fields["realm"] = "test_realm" if consumer_key == "TESTCONS" else "limited_poa"
    return "OAuth " + ", ".join(f'{k}="{quote(v, safe="")}"' for k, v in sorted(fields.items()))


def _explained(answer: Answer) -> VenueError:
    """In our own words, since theirs may repeat what was signed."""
    said = answer.refusal.lower()
    if "invalid consumer" in said:
        cause = f"{NAME} does not know the consumer key. A new one can take days to start working"
        return LinkFailed(cause, "consumer_key")
    if "signature" in said:
        cause = f"{NAME} refused the signature. Check the signature key and the encryption key"
        return LinkFailed(cause, "signature_key")
    if "timestamp" in said:
        return LinkFailed(f"{NAME} says that this server's clock is wrong")
    if answer.status == 401 and DEAD_TOKEN.search(said):
        return Revoked(f"{NAME} does not accept the access token")
    return LinkFailed(f"{NAME} refused to sign us in, with status {answer.status}")
