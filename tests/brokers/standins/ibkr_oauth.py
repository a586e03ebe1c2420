"""The stand-in's side of Interactive Brokers' OAuth 1.0a. Every signature is verified."""

import hmac
import re
import secrets
import time
from base64 import b64decode, b64encode
from dataclasses import dataclass
from functools import cache
from html import escape
from urllib.parse import quote_plus, unquote, urlencode

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tests.brokers.standins.base import Reply

CONSUMER_KEY = "TRADEHELM"
# The group ffdhe2048 of RFC 7919.
DH_PARAMETERS = """-----BEGIN DH PARAMETERS-----
MIIBCAKCAQEA//////////+t+FRYortKmq/cViAnPTzx2LnFg84tNpWp4TZBFGQz
+8yTnc4kmz75fS/jY2MMddj2gbICrsRhetPfHtXV/WVhJDP1H18GbtCFY2VVPe0a
87VXE15/V8k1mE8McODmi3fipona8+/och3xWKE2rec1MKzKT0g6eXq8CrGCsyT7
YdEIqUuyyOP7uWrat2DX9GgdT0Kj3jlN9K5W7edjcrsZCwenyO4KbXCeAvzhzffi
7MA0BM0oNC9hkXL+nOmFg/+OTxIy7vKBg8P+OxtMb61zO7X8vC7CIAXFjvGDfRaD
ssbzSibBsu/6iGtCOGEoXJf//////////wIBAg==
-----END DH PARAMETERS-----
"""
PRIME = int.from_bytes(b64decode(DH_PARAMETERS.split("-----")[2])[8:-3])


@cache
def private_key(purpose):
    return rsa.generate_private_key(65537, 2048)


def pem(purpose):
    form = serialization.PrivateFormat.TraditionalOpenSSL
    plain = serialization.NoEncryption()
    return private_key(purpose).private_bytes(serialization.Encoding.PEM, form, plain).decode()


class Refused(Exception):
    def __init__(self, status, error, headers=None):
        self.reply = Reply(status, {"error": error, "statusCode": status}, headers)


def unauthorized(cause):
    return Refused(401, f"id: 3931, error: {cause}")


@dataclass
class Grant:
    secret: bytes
    live_token: bytes = b""
    live_until: float = 0


class Authority:
    def __init__(self):
        self.grants, self.requests, self.issued = {}, {}, []
        self.handshakes = 0
        self._nonces = set()

    def grant(self):
        token, secret = secrets.token_hex(10), secrets.token_bytes(32)
        self.grants[token] = Grant(secret)
        sealed = private_key("encryption").public_key().encrypt(secret, padding.PKCS1v15())
        sealed = b64encode(sealed).decode()
        self.issued += [token, sealed, secret.hex()]
        return {"access_token": token, "access_token_secret": sealed}

    def request_token(self, request, url):
        fields, text, signature = self._read(request, url, "RSA-SHA256")
        _verify_rsa(text, signature)
        token = secrets.token_hex(10)
        self.requests[token] = {"callback": fields["oauth_callback"], "until": time.time() + 600}
        return {"oauth_token": token}

    def consent_page(self, request):
        token = (request.query | request.form).get("oauth_token")
        if token not in self.requests:
            return Reply(400, "<h1>Unknown request</h1>")
        choice = (request.query | request.form).get("choice")
        if not choice:
            return Reply(
                200,
                "<title>Stand-in</title><h1>Let Tradehelm trade?</h1><form method='post'>"
                f"<input type='hidden' name='oauth_token' value='{escape(token)}'>"
                "<button name='choice' value='allow'>Allow</button>"
                "<button name='choice' value='deny'>Deny</button></form>",
            )
        asked, back = self.requests[token], {"oauth_token": token}
        if choice == "allow":
            asked["verifier"] = back["oauth_verifier"] = secrets.token_hex(9)
        return Reply(302, None, {"Location": f"{asked['callback']}?{urlencode(back)}"})

    def redeem(self, request, url):
        fields, text, signature = self._read(request, url, "RSA-SHA256")
        _verify_rsa(text, signature)
        asked = self.requests.pop(fields["oauth_token"], {"until": 0})
        if time.time() > asked["until"] or asked.get("verifier") != fields["oauth_verifier"]:
            raise unauthorized("invalid token")

    def live_session_token(self, request, url):
        fields, text, signature = self._read(request, url, "RSA-SHA256")
        grant = self._grant(fields)
        _verify_rsa(grant.secret.hex() + text, signature)
        exponent = secrets.randbits(256)
        shared = pow(int(fields["diffie_hellman_challenge"], 16), exponent, PRIME)
        key = shared.to_bytes(257).lstrip(b"\0")
        grant.live_token = hmac.digest(b"\0" + key if key[0] > 127 else key, grant.secret, "sha1")
        grant.live_until = time.time() + 86400
        self.issued.append(b64encode(grant.live_token).decode())
        self.handshakes += 1
        proof = hmac.digest(grant.live_token, CONSUMER_KEY.encode(), "sha1")
        return {
            "diffie_hellman_response": f"{pow(2, exponent, PRIME):x}",
            "live_session_token_signature": proof.hex(),
            "live_session_token_expiration": int(grant.live_until * 1000),
        }

    def verify(self, request, url):
        """Gives the access token."""
        fields, text, signature = self._read(request, url, "HMAC-SHA256")
        grant = self._grant(fields)
        if time.time() > grant.live_until:
            raise unauthorized("live session token expired")
        if signature != hmac.digest(grant.live_token, text.encode(), "sha256"):
            raise unauthorized(f"invalid signature of {text}")
        return fields["oauth_token"]

    def _grant(self, fields):
        if fields.get("oauth_token") not in self.grants:
            raise unauthorized(f"invalid token {fields.get('oauth_token')}")
        return self.grants[fields["oauth_token"]]

    def _read(self, request, url, algorithm):
        header = request.headers.get("Authorization", "")
        fields = {name: unquote(value) for name, value in re.findall(r'(\w+)="([^"]*)"', header)}
        if not header.startswith("OAuth ") or fields.pop("realm", "") != "limited_poa":
            raise unauthorized("invalid realm")
        if fields["oauth_consumer_key"] != CONSUMER_KEY:
            raise unauthorized("invalid consumer")
        if fields["oauth_signature_method"] != algorithm:
            raise unauthorized("invalid signature method")
        if fields["oauth_nonce"] in self._nonces:
            raise unauthorized("nonce used before")
        self._nonces.add(fields["oauth_nonce"])
        signature = b64decode(fields.pop("oauth_signature"))
        listed = "&".join(f"{name}={fields[name]}" for name in sorted(fields))
        return fields, f"{request.method}&{quote_plus(url)}&{quote_plus(listed)}", signature


def _verify_rsa(text, signature):
    key = private_key("signature").public_key()
    try:
        key.verify(signature, text.encode(), padding.PKCS1v15(), hashes.SHA256())
    except InvalidSignature:
        raise unauthorized(f"invalid signature of {text}") from None
