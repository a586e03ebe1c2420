"""Which addresses a tenant may send requests to. Nothing here looks a name up or connects."""

import os
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from accounts.errors import Invalid
from accounts.text import checked_name

_SETTING = "TRADEHELM_MODEL_PRIVATE_NETWORKS"
PRIVATE = f"The address leads to a private network. The operator can allow that with {_SETTING}."
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Python's own tables have gaps in some releases, and Azure serves its hosts at a public address.
_NEVER_PUBLIC = [ip_network(each) for each in ("192.0.0.0/24", "168.63.129.16/32")]


def allowed_networks() -> list[IPv4Network | IPv6Network]:
    text = os.environ.get(_SETTING, "").strip()
    try:
        return [ip_network(each.strip()) for each in text.split(",")] if text else []
    except ValueError:
        expected = "addresses or networks, such as 127.0.0.1,10.0.0.0/8"
        raise ImproperlyConfigured(f"{_SETTING} must be {expected}, not {text!r}.") from None


def is_permitted(
    address: IPv4Address | IPv6Address, allowed: Iterable[IPv4Network | IPv6Network] = ()
) -> bool:
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return any(address in network for network in allowed) or _is_public(address)


def checked_address(text: str) -> str:
    """A model's, to which paths are added."""
    address = checked_url(text, "https://models.example.com/v1").rstrip("/")
    if "?" in address:
        raise Invalid("address", "Leave out the ? and what follows. A key has a field of its own.")
    return address


def checked_url(text: str, example: str) -> str:
    """An early word for the user. What a name resolves to is checked at each connection."""
    address = checked_name("address", text, 500)
    try:
        parts = urlsplit(address)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or " " in address or not address.isascii():
        raise Invalid("address", f"Give an address such as {example}.")
    if "@" in parts.netloc or "#" in address:
        raise Invalid("address", "Leave out any password or #.")
    try:
        literal = ip_address(parts.hostname or "")
    except ValueError:
        return address
    if not is_permitted(literal, allowed_networks()):
        raise Invalid("address", PRIVATE)
    return address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return _is_public(IPv4Address(int(address) % 2**32))
        if address not in _GLOBAL_UNICAST or address.sixtofour or address.teredo:
            return False
    is_excepted = any(address in network for network in _NEVER_PUBLIC)
    return address.is_global and not address.is_multicast and not is_excepted
