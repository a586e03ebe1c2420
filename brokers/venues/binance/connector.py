"""Links Binance by API key."""

import re
from collections.abc import Callable, Mapping
from contextlib import closing

from brokers.venues.binance import PROFILE
from brokers.venues.binance.calls import CONFIGURATION, KEY_RIGHTS, SPOT
from brokers.venues.binance.client import WRONG_SIGNATURE, Client, DeadKey, Refused
from brokers.venues.binance.perpetual import PerpetualVenue
from brokers.venues.binance.spot import SpotVenue
from brokers.venues.binance.wire import CURRENCY, reading
from brokers.venues.errors import LinkFailed
from brokers.venues.messages import Offer
from brokers.venues.protocol import Secrets, Vault, Venue

_NAMES = {"spot": "spot", "perpetual": "perpetuals"}


def from_keys(fields: Mapping[str, str], live: bool) -> Secrets:
    secrets = {key.name: fields.get(key.name, "").strip() for key in PROFILE.keys}
    for key in PROFILE.keys:
        if "PRIVATE KEY" in secrets[key.name]:
            raise LinkFailed("Use a system-generated (HMAC) key, not RSA or Ed25519", key.name)
        if not re.fullmatch(r"[A-Za-z0-9]{64}", secrets[key.name]):
            raise LinkFailed(f"{key.label} must be 64 letters and digits", key.name)
    return {**secrets, "mode": "live" if live else "demo"}


@reading()
def offers(vault: Vault) -> list[Offer]:
    mode = vault.read()["mode"]
    live = mode == "live"
    with closing(Client(vault, live)) as client:
        try:
            if live and client.call(KEY_RIGHTS)["enableWithdrawals"]:
                raise LinkFailed(
                    "This key may withdraw, so whoever stole it could empty the account. "
                    "Turn off Enable Withdrawals under API Management, and try again",
                    "api_key",
                )
            user = int(client.call(SPOT.account, omitZeroBalances="true")["uid"])
        except (DeadKey, Refused) as error:
            if isinstance(error, DeadKey) and error.code == WRONG_SIGNATURE:
                raise LinkFailed("The secret key is not this API key's", "secret") from None
            advice = f"Check that it is a {mode} key, and that it allows this server's IP address"
            raise LinkFailed(f"{error}. {advice}", "api_key") from None
        markets = ["spot", "perpetual"] if _has_futures(client) else ["spot"]
    return [
        Offer(f"{mode}-{each}-{user}", f"Binance {_NAMES[each]} {user}", CURRENCY, live, each)
        for each in markets
    ]


def connect(vault: Vault, offer: Offer, wake: Callable[[], None]) -> Venue:
    """It holds no stream, so it never wakes the kernel."""
    client = Client(vault, offer.live)
    return SpotVenue(client) if offer.market == "spot" else PerpetualVenue(client)


def _has_futures(client: Client) -> bool:
    if client.live and not client.call(KEY_RIGHTS)["enableFutures"]:
        return False
    try:
        client.call(CONFIGURATION)
    except Refused:
        return False
    return True
